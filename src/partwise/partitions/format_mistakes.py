"""Recognises time formats that strftime accepts, but that do not print what their author meant."""

import re
from datetime import UTC, datetime
from functools import lru_cache

from partwise.errors import InvalidValue, shown
from partwise.partitions.formats import DIRECTIVE, TimeFormat
from partwise.partitions.instants import from_wall, to_wall
from partwise.partitions.units import Unit

_PERIODS_TRIED = 100  # enough for any field to come round, and no more years than `%y` tells apart
_JAVA_FIELDS = {
    "yyyy": "%Y",
    "YYYY": "%Y",
    "uuuu": "%Y",
    "yy": "%y",
    "YY": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "ww": "%V",
    "dd": "%d",
    "DD": "%d",
    "HH": "%H",
    "hh": "%H",
    "mm": "%M",
    "ss": "%S",
    "SSSSSS": "%f",
    "SSS": "%f",
    "XXX": "%:z",
}
_JAVA_FIELD = re.compile("|".join(_JAVA_FIELDS))
# A whole word made of such fields, so that the `mm` of `summary` is not one.
_JAVA_WORD = re.compile(rf"{DIRECTIVE.pattern}|(?P<word>(?<![A-Za-z])(?:T?(?:{_JAVA_FIELD.pattern}))+Z?(?![A-Za-z]))")


def refuse_java_spelling(pattern: str, argument: str) -> None:
    """Raise for a format such as `yyyyMMddHH`, which strftime would print unchanged."""
    fields = [field for found in _JAVA_WORD.finditer(pattern) for field in _JAVA_FIELD.findall(found["word"] or "")]
    # Beside real directives, one pair of letters may well be a name.
    if len("".join(fields)) > (2 if DIRECTIVE.search(pattern) else 0):
        raise InvalidValue(
            f"{argument} {shown(pattern)} is spelled as in Java, but formats are those of strftime. "
            f"Write {_in_strftime(pattern)!r}."
        )


def _in_strftime(pattern: str) -> str:
    def translate(found: re.Match[str]) -> str:
        return _JAVA_FIELD.sub(lambda field: _JAVA_FIELDS[field[0]], found[0]) if found["word"] else found[0]

    spelled = _JAVA_WORD.sub(translate, pattern).replace("'", "")
    if "%H" not in spelled and "%m" not in spelled:
        spelled = spelled.replace("%M", "%m")  # as in yyyy-mm-dd
    return spelled.replace("%Y", "%G") if "%V" in spelled and "%d" not in spelled else spelled


def week_year_mistake(time_format: TimeFormat, argument: str) -> str | None:
    """Say what is wrong with a format that mixes the calendar's year with that of ISO weeks, and how to mend it."""
    pattern = time_format.pattern
    used = time_format.directives
    first_monday, last_monday = (datetime.fromisoformat(f"2024-{day}T00:00Z") for day in ("01-01", "12-30"))
    if "%V" in used and used & {"%Y", "%y"} and time_format.print(first_monday) == time_format.print(last_monday):
        return (
            f"{argument} {pattern!r} prints the first and the last week of 2024 alike, as "
            f"{time_format.print(first_monday)!r}. The year of %V's weeks is %G: write {_with_year(pattern, '%G')!r}."
        )
    if "%G" in used and not used & {"%V", "%Y", "%y"} and used & {"%m", "%d", "%j", "%W", "%U"}:
        return (
            f"{argument} {pattern!r} prints 30 December 2024 as {time_format.print(last_monday)!r}, since %G is the "
            f"year of %V's weeks. Write {_with_year(pattern, '%Y')!r}."
        )
    return None


@lru_cache(maxsize=256)
def recurring_key_mistake(pattern: str, unit: Unit) -> str | None:
    """Say what is wrong with an `output_format` whose keys come round again though they have a year, as with `%I`.

    A format with no year, such as `%A`, is taken to repeat on purpose.
    """
    time_format = TimeFormat(pattern, "output_format")
    if not time_format.directives & {"%Y", "%y", "%G", "%F"}:
        return None
    first_printed: dict[str, datetime] = {}
    previous_key = None
    wall = unit.floor(to_wall(datetime.fromisoformat("2024-01-01")))
    for _ in range(_PERIODS_TRIED):
        moment = from_wall(wall).replace(tzinfo=UTC)
        key = time_format.print(moment)
        if key != previous_key and first_printed.setdefault(key, moment) != moment:
            return (
                f"output_format {pattern!r} prints {first_printed[key]:%Y-%m-%d %H:%M} and {moment:%Y-%m-%d %H:%M} "
                f"alike, as {key!r}. Write one that tells each {unit.name} from the others, or leave it out."
            )
        previous_key = key
        wall = unit.shift(wall, 1)
    return None


def _with_year(pattern: str, year: str) -> str:
    return DIRECTIVE.sub(lambda found: year if found[0] in ("%Y", "%y", "%G") else found[0], pattern)
