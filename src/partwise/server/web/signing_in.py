"""Sign-in. The cookie holds a session, and never the token."""

import time
from functools import partial

from fastapi import APIRouter, Request, Response

from partwise.engine.actions import sessions
from partwise.engine.actions.tokens import READ, REMEMBERED_SECONDS
from partwise.errors import Forbidden, Unauthorized
from partwise.server.access import Access
from partwise.server.web.forms import Form, go_to
from partwise.server.web.rendering import cookie_path, render

router = APIRouter(include_in_schema=False)


@router.get("/sign-in")
def sign_in_page(request: Request, back: str = "/") -> Response:
    if not request.app.state.access.needs_token:
        return go_to(back, "/")
    return render(request, "sign_in.html", {"back": back, "problem": None})


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    access: Access = request.app.state.access
    token = form.get("token", "").strip()
    try:
        access.admit(token or "?", (READ,))
    except (Unauthorized, Forbidden) as error:
        return render(request, "sign_in.html", {"back": form.get("back", "/"), "problem": str(error)}, 401)
    cookie = access.session_cookie
    former = request.cookies.get(cookie)
    secret = request.app.state.scheduler.inbox.write(partial(sessions.begin, token=token, former=former))
    time.sleep(REMEMBERED_SECONDS)  # until every server knows the session
    response = go_to(form.get("back"), "/")
    secure = request.headers.get("origin", "").startswith("https://")  # a proxy in front ends TLS
    response.set_cookie(cookie, secret, path=cookie_path(request), httponly=True, samesite="lax", secure=secure)
    return response


@router.post("/sign-out")
def sign_out(request: Request, form: Form) -> Response:
    cookie = request.app.state.access.session_cookie
    if secret := request.cookies.get(cookie):
        request.app.state.scheduler.inbox.write(partial(sessions.end, secret=secret))
        time.sleep(REMEMBERED_SECONDS)  # until no server takes it
    response = go_to(None, "/sign-in")
    response.delete_cookie(cookie, path=cookie_path(request))
    return response
