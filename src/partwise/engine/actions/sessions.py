"""Signing in to the pages. A session can do what its token can, and ends with it, by signing out, or after 14 days."""

import secrets

from partwise.engine.actions.tokens import Holder, hashed
from partwise.engine.transaction import Transaction
from partwise.ledger.tokens import Session
from partwise.partitions.instants import DAY

LASTS = 14 * DAY


def begin(tx: Transaction, token: str, former: str | None = None) -> str:
    """Open a session for a token, and end the `former` one of the same browser. Return its secret, for the cookie."""
    if former:
        end(tx, former)
    secret = secrets.token_urlsafe(32)
    tx.ledger.sessions.delete_ended(tx.now)
    tx.ledger.sessions.add(Session(hashed(secret), hashed(token), tx.now + LASTS))
    return secret


def end(tx: Transaction, secret: str) -> None:
    tx.ledger.sessions.delete(hashed(secret))


def holders(tx: Transaction, of_tokens: dict[str, Holder]) -> dict[str, Holder]:
    """Return who is signed in, by the hash of each open session."""
    sessions = tx.ledger.sessions.open_at(tx.now) if of_tokens else []
    return {session.hash: of_tokens[session.token_hash] for session in sessions if session.token_hash in of_tokens}
