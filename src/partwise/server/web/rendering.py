"""Templates, and the headers that every page carries."""

import json
import secrets
from collections.abc import Callable, Mapping
from datetime import datetime
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote, urlencode

from fastapi import Request, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from starlette.types import Scope

from partwise.partitions.zones import zone_of
from partwise.server.access import ACTOR
from partwise.server.public_url import prefix_of
from partwise.server.web import cells, diagram
from partwise.views.shapes import is_deferred
from partwise.views.why.causes import Kind

FORM_COOKIE = "partwise_form"
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Every state has a sign of its own, so that colour is never the only cue.
SIGNS = {
    "success": "✓",
    "failed": "✕",
    "overdue": "!",
    "waiting": "…",
    "stale": "↻",
    "partial": "◐",
    "outdated": "≠",
    "running": "▸",
    "queued": "○",
    "cancelled": "⊘",
    "skipped": "»",
    "paused": "‖",
    "ready": "○",
    "interrupted": "↯",
    "done": "✓",
    "received": "✓",
    "excused": "≈",
    "missing": "✕",
    "touched": "◔",
    "warning": "!",
    "none": "·",
    "ahead": "·",
}
CAUSE_LOOKS = {
    Kind.MISSING: "missing",
    Kind.NOT_DUE: "ahead",
    Kind.UNDECLARED: "warning",
    Kind.WRITER: "warning",
    Kind.PAUSED: "paused",
    Kind.BROKEN: "failed",
    Kind.REPLAYING: "running",
    Kind.SCHEDULED: "ahead",
    Kind.NOT_RUN: "warning",
    Kind.SKIPPED: "skipped",
    Kind.QUEUED: "queued",
    Kind.POOL: "queued",
    Kind.RUNNING: "running",
    Kind.FAILED: "failed",
    Kind.CANCELLED: "cancelled",
    Kind.RERUN_PENDING: "queued",
    Kind.MARKED: "stale",
    Kind.NOT_EMITTED: "warning",
}


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, quote_via=quote, safe=':')}" if given else path


def dag_link(dag: str, page: str = "", **query: object) -> str:
    return link(f"/dags/{quote(dag, safe='')}{page}", **query)


def partition_link(dag: str, key: str) -> str:
    return dag_link(dag, "/partition", key=key)


def _under_prefix(make_link: Callable[..., str]) -> Callable[..., str]:
    """For templates, whose links start with the path of `--public-url`."""

    @pass_context
    def prefixed(context: Context, /, *arguments: object, **query: object) -> str:
        return f"{context['prefix']}{make_link(*arguments, **query)}"

    return prefixed


def _time(moment: str | None, zone: str = "UTC") -> str:
    if not moment:
        return ""
    local = datetime.fromisoformat(moment).astimezone(zone_of(zone).info)
    return f"{local:%Y-%m-%d %H:%M:%S %Z}"


def _between(start: str | None, end: str | datetime | None) -> str:
    if not start or not end:
        return ""
    later = datetime.fromisoformat(end) if isinstance(end, str) else end
    seconds = max(0.0, (later - datetime.fromisoformat(start)).total_seconds())
    for size, unit, least in ((86_400, "days", 2), (3_600, "h", 2), (60, "min", 2)):
        if seconds >= least * size:
            return f"{seconds // size:,.0f} {unit}"
    return f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.0f} s"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    time=_time,
    until=_between,
    number=lambda value: f"{value:,}",
    json=lambda value: json.dumps(value, ensure_ascii=False),
)
_templates.globals.update(
    link=_under_prefix(link),
    dag_link=_under_prefix(dag_link),
    partition_link=_under_prefix(partition_link),
    asset_link=_under_prefix(lambda name, **query: link("/asset", name=name, **query)),
    run_link=_under_prefix(lambda run, action="": f"/runs/{run}{action}"),
    look_of=cells.look_of,
    is_deferred=is_deferred,
    SIGNS=SIGNS,
    CAUSE_LOOKS=CAUSE_LOOKS,
    LOOKS=cells.LOOKS,
    NODE=(diagram.NODE_WIDTH, diagram.NODE_HEIGHT),
)


def path_and_query(scope: Scope) -> str:
    query = scope["query_string"].decode("latin-1")
    return quote(scope["path"], errors="replace") + (f"?{query}" if query else "")


def is_page(path: str) -> bool:
    return path == "/" or path.startswith(("/dags/", "/runs", "/asset", "/backfills/", "/sign-"))


def cookie_path(request: Request) -> str:
    """Keeps our cookies from whatever else a proxy serves on the same host."""
    return prefix_of(request.scope) or "/"


def error_page(scope: Scope, status: int, message: str, headers: Mapping[str, str] | None) -> Response:
    return _page(scope, "error.html", {"title": HTTPStatus(status).phrase, "message": message}, status, headers)


def _page(
    scope: Scope, template: str, content: Mapping[str, object], status: int, headers: Mapping[str, str] | None = None
) -> Response:
    page = _templates.get_template(template).render(
        {"version": "", "user": None, "prefix": prefix_of(scope), **content}
    )
    return Response(page.encode(errors="backslashreplace"), status, {**HEADERS, **(headers or {})}, "text/html")


def render(request: Request, template: str, content: Mapping[str, object], status: int = 200) -> Response:
    """Renders a template, with the token that its forms must send back."""
    # A form is accepted only if its token matches this cookie, which other sites cannot read.
    token = request.cookies.get(FORM_COOKIE) or secrets.token_urlsafe(24)
    response = _page(
        request.scope,
        template,
        {"form_token": token, "here": path_and_query(request.scope), "user": request.scope.get(ACTOR), **content},
        status,
    )
    if FORM_COOKIE not in request.cookies:
        response.set_cookie(FORM_COOKIE, token, path=cookie_path(request), httponly=True, samesite="lax")
    return response
