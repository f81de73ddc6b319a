"""Access tokens, of which only the hashes are stored."""

from typing import NamedTuple

from sqlalchemy import select

from partwise.ledger.clauses import deleting
from partwise.ledger.schema import tokens
from partwise.ledger.sql import Sql, Statement


class Token(NamedTuple):
    name: str
    hash: str
    scopes: list[str]
    created_at: int


_ALL = Statement(select(tokens).order_by(tokens.c.name))
_DELETE = deleting(tokens, "name")


class Tokens:
    def __init__(self, sql: Sql) -> None:
        self._sql = sql

    def all(self) -> list[Token]:
        return [Token(name, digest, scopes.split(), at) for name, digest, scopes, at in self._sql.rows(_ALL)]

    def add(self, token: Token) -> None:
        self._sql.add(tokens, [(token.name, token.hash, " ".join(token.scopes), token.created_at)])

    def delete(self, name: str) -> bool:
        """Delete the token with this name. Returns whether there was one."""
        return bool(self._sql.change(_DELETE, name=name))
