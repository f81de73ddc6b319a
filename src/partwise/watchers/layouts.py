"""Reads a partition's values from the names of its folders."""

import re
from string import Formatter
from urllib.parse import unquote

Values = dict[str, str | None]

_NULL = "__HIVE_DEFAULT_PARTITION__"


class HiveLayout:
    """Folders named `column=value`. A partition's folder is the first that gives every column of the key."""

    def __init__(self, columns: list[str]) -> None:
        self._columns = frozenset(columns)

    def read(self, name: str, depth: int) -> Values | None:
        column, equals, value = name.partition("=")
        return {unquote(column): _decode(value)} if column and equals else None

    def is_partition(self, values: Values, depth: int) -> bool:
        return self._columns.issubset(values)


class TemplateLayout:
    """Folders named as a format string says, such as `{y}/{m}/{d}` or `logs/{y}-{m}-{d}--{h}`."""

    def __init__(self, template: str) -> None:
        self._levels = [_level(part) for part in template.split("/") if part]

    def read(self, name: str, depth: int) -> Values | None:
        pattern, columns = self._levels[depth]
        match = pattern.fullmatch(name)
        return dict(zip(columns, map(_decode, match.groups()), strict=True)) if match else None

    def is_partition(self, values: Values, depth: int) -> bool:
        return depth == len(self._levels)


def _level(template: str) -> tuple[re.Pattern[str], list[str]]:
    pattern = ""
    columns = []
    for literal, column, width, _ in Formatter().parse(template):
        pattern += re.escape(literal)
        if column is not None:
            pattern += f"([0-9]{{1,{int(width)}}}|{_NULL})" if width else "(.+)"
            columns.append(column)
    return re.compile(pattern), columns


def _decode(value: str) -> str | None:
    return None if value in (_NULL, "") else unquote(value)
