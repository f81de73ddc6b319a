"""The rule for the ids of Dags and tasks."""

import re

from partwise import limits
from partwise.errors import InvalidValue, shown

_IDENTIFIER = re.compile(r"[\w.-]+")


def check_identifier(value: object, argument: str) -> str:
    name = limits.check_text(value, argument)
    if not _IDENTIFIER.fullmatch(name) or not name.strip("."):
        raise InvalidValue(f"{argument} {shown(name)} may hold only letters, digits, '_', '-' and '.'. Rename it.")
    return name


def check_former_name(former: object, name: str) -> str | None:
    if former == name:
        raise InvalidValue(f"renamed_from is {name!r}, which is its name now. Give the name that it had before.")
    return None if former is None else limits.check_text(former, "renamed_from")
