"""Airflow's login, over Partwise's tokens. Admission has already checked the token of every other request."""

from typing import Annotated

from fastapi import Depends
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from partwise.errors import Unauthorized
from partwise.server.access import Access


def token_for(access: Access, password: str) -> str:
    """Return the token for a login, whose password is a Partwise token.

    On a server that asks for none, any login will do.
    """
    if not access.needs_token:
        return "not-needed"
    access.holder_of(password)
    return password


async def require_token(
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> None:
    """Refuse a request with no token, as Airflow does, even on a server that asks for none."""
    if bearer is None:
        raise Unauthorized("Not authenticated")
