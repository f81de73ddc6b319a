"""Airflow's spellings of patterns, ranges and orders."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from partwise.ledger.searches import Search
from partwise.partitions.instants import to_instant
from partwise.server.airflow.requests import Paging

EVERYTHING = "~"

_LIKE_AS_GLOB = str.maketrans({"%": "*", "_": "?", "*": "[*]", "?": "[?]", "[": "[[]"})


def alternatives(pattern: str | None) -> list[str]:
    """Return the parts of `a | b`. None of them if the pattern lets everything through."""
    parts = [] if pattern in (None, EVERYTHING) else (pattern or "").split("|")
    return [part.strip() for part in parts if part.strip()]


def matches(text: str, pattern: str | None, prefix: str | None) -> bool:
    globs = [f"*{part.lower().translate(_LIKE_AS_GLOB)}*" for part in alternatives(pattern)] or ["*"]
    starts = tuple(alternatives(prefix)) or ""
    return text.startswith(starts) and any(fnmatchcase(text.lower(), glob) for glob in globs)


def narrow_times(search: Search[Any], query: Paging, columns: Mapping[str, str]) -> None:
    """Apply each filter like `start_date_gte`. `columns` has the column behind each of Airflow's fields."""
    for name, moment in query:
        field, _, comparison = name.rpartition("_")
        if field in columns and moment is not None:
            search.compare(columns[field], comparison, to_instant(moment))


def ordering(order_by: Sequence[str], columns: Mapping[str, str]) -> list[tuple[str, bool]]:
    fields = [(term.removeprefix("-"), term.startswith("-")) for term in order_by]
    return list(dict.fromkeys((columns.get(field, field), descends) for field, descends in fields))
