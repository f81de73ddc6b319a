"""Reads the URL of a database."""

import re
from typing import Any

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from partwise.errors import InvalidValue

EXAMPLES = "Write postgresql://user@host/name or sqlite:///path/to/file.db."

# SQLAlchemy takes passwords that libpq's own parser would not, but it does not know libpq's list of hosts.
_SEVERAL_HOSTS = re.compile(r"([\w+]+://(?:[^:/]*(?::[^@]*)?@)?)([^/?@]*,[^/?@]*)(/[^@]*|\?.*|/.*\?.*|)")


def parse_url(url: str) -> URL:
    try:
        return make_url(url)
    except (ArgumentError, ValueError):
        raise InvalidValue(f"--db is not a database URL. {EXAMPLES}") from None


def is_postgresql(url: str) -> bool:
    return re.match(r"postgres(ql)?(\+\w+)?://", url) is not None


def libpq_options(url: str) -> dict[str, Any]:
    several = _SEVERAL_HOSTS.fullmatch(url)
    parsed = parse_url(several[1] + several[3] if several else url)
    options = parsed.translate_connect_args(username="user", database="dbname")
    if several:
        hosts = [parse_url(f"postgresql://{address}") for address in several[2].split(",")]
        options["host"] = ",".join(host.host or "" for host in hosts)
        options["port"] = ",".join(str(host.port or "") for host in hosts)
    options |= {name: ",".join(values) for name, values in parsed.normalized_query.items()}
    if "," in options.get("host", ""):
        options.setdefault("target_session_attrs", "read-write")  # a standby is of no use
    return options
