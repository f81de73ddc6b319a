"""Access tokens. Only their hashes are stored; they are long and random, so a fast hash is enough."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

from partwise import limits
from partwise.engine.work import Work
from partwise.errors import Conflict, InvalidValue, unknown
from partwise.ledger import queries, schema
from partwise.partitions.instants import iso

READ, EMIT, OPERATE, WORK = SCOPES = ("read", "emit", "operate", "work")

# How long a server goes by the tokens that it last read.
REMEMBERED_SECONDS = 0.25


class Holder(NamedTuple):
    name: str
    scopes: frozenset[str]


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def holders(work: Work) -> dict[str, Holder]:
    """By hash."""
    return {
        digest: Holder(name, frozenset(scopes.split())) for name, digest, scopes, _ in work.rows(queries.ALL_TOKENS)
    }


def listing(work: Work) -> list[dict[str, Any]]:
    rows = work.rows(queries.ALL_TOKENS)
    return [{"name": name, "scopes": scopes.split(), "created_at": iso(at)} for name, _, scopes, at in rows]


def create(work: Work, actor: str, name: str, scopes: Sequence[str]) -> dict[str, Any]:
    limits.check_text(name, "A token's name")
    if not scopes:
        raise InvalidValue(f"A token needs at least one --scope: {', '.join(SCOPES)}.")
    for scope in scopes:
        if scope not in SCOPES:
            raise unknown("scope", scope, SCOPES)
    if any(each["name"] == name for each in listing(work)):
        raise Conflict(f"There is a token named {name!r}. Choose another name, or revoke it first.")
    token, granted = f"pw_{secrets.token_urlsafe(32)}", [scope for scope in SCOPES if scope in scopes]
    work.new_rows(schema.tokens).append((name, hashed(token), " ".join(granted), work.now))
    work.audit(actor, "create token", None, name=name, scopes=granted)
    return {"name": name, "scopes": granted, "token": token}


def revoke(work: Work, actor: str, name: str) -> None:
    if not work.change(queries.DELETE_TOKEN, name=limits.check_text(name, "A token's name")):
        raise unknown("token", name, [each["name"] for each in listing(work)])
    work.audit(actor, "revoke token", None, name=name)
