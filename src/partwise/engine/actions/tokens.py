"""Access tokens. Only their hashes are stored; they are long and random, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import NamedTuple

from partwise import limits
from partwise.engine.transaction import Transaction
from partwise.errors import Conflict, InvalidValue, unknown
from partwise.ledger.counters import new_realm
from partwise.ledger.tokens import Token

READ, EMIT, OPERATE, WORK = SCOPES = ("read", "emit", "operate", "work")

# How long a server goes by the tokens that it last read.
REMEMBERED_SECONDS = 0.25


class Holder(NamedTuple):
    name: str
    scopes: frozenset[str]


class NewToken(NamedTuple):
    name: str
    scopes: list[str]
    token: str


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def holders(tx: Transaction) -> dict[str, Holder]:
    """Return the holder of each token, by the token's hash."""
    return {token.hash: Holder(token.name, frozenset(token.scopes)) for token in tx.ledger.tokens.all()}


def create(tx: Transaction, actor: str, name: str, scopes: Sequence[str]) -> NewToken:
    limits.check_text(name, "A token's name")
    if not scopes:
        raise InvalidValue(f"A token needs at least one --scope: {', '.join(SCOPES)}.")
    for scope in scopes:
        if scope not in SCOPES:
            raise unknown("scope", scope, SCOPES)
    if any(token.name == name for token in tx.ledger.tokens.all()):
        raise Conflict(f"There is a token named {name!r}. Choose another name, or revoke it first.")
    token = f"pw_{secrets.token_urlsafe(32)}"
    granted = [scope for scope in SCOPES if scope in scopes]
    tx.ledger.tokens.add(Token(name, hashed(token), granted, tx.now))
    tx.ledger.counters.realm = tx.ledger.counters.realm or new_realm()
    tx.audit(actor, "create token", None, name=name, scopes=granted)
    return NewToken(name, granted, token)


def revoke(tx: Transaction, actor: str, name: str) -> None:
    if not tx.ledger.tokens.delete(limits.check_text(name, "A token's name")):
        raise unknown("token", name, [token.name for token in tx.ledger.tokens.all()])
    tx.audit(actor, "revoke token", None, name=name)
