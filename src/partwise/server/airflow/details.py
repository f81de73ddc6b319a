"""The `detail` of an error, in the shapes that Airflow's clients read."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from partwise.errors import shown

_FIELD_NAMES = {"key": "partition_key", "asset": "asset_id"}
_UNSUPPORTED = "Partwise does not support this. Leave it out; /openapi.json lists what each route takes."


def applies_to(path: str) -> bool:
    return f"{path}/".startswith(("/api/v2/", "/auth/"))


def of_refusal(status: int, message: str, field: str | None) -> object:
    if status == 409:
        reason = "Unique constraint violation"
        return {"reason": reason, "statement": "hidden", "orig_error": "hidden", "message": message}
    if status == 422:
        place = ["body", _FIELD_NAMES.get(field, field)] if field else ["body"]
        return [{"type": "value_error", "loc": place, "msg": message, "input": None}]
    return message


def of_validation(errors: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    return [_entry(error) for error in errors[:20]]


def _entry(error: Mapping[str, Any]) -> dict[str, Any]:
    message = _UNSUPPORTED if error["type"] == "extra_forbidden" else error["msg"]
    entry = {"type": error["type"], "loc": error["loc"], "msg": message, "input": _echo(error.get("input"))}
    if context := error.get("ctx"):
        entry["ctx"] = {name: _echo(value) for name, value in context.items()}
    return entry


def _echo(value: object) -> object:
    """Return the value itself if it is short and JSON can hold it, else a description."""
    try:
        return value if len(json.dumps(value, allow_nan=False)) <= 2000 else shown(value)
    except (TypeError, ValueError, RecursionError):
        return f"({type(value).__name__})"
