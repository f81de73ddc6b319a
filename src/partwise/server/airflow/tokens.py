"""Who may use these routes. The server listens on loopback only and has no accounts, so everyone may."""

import secrets
from typing import Annotated

from fastapi import Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer


def token_for(username: str, password: str) -> str:
    """Any login gets a token."""
    return secrets.token_urlsafe(24)


async def require_token(
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> None:
    """Any token is accepted."""
    if bearer is None:
        raise HTTPException(401, "Not authenticated", {"WWW-Authenticate": "Bearer"})
