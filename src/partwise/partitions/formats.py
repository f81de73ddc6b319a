"""Reading and printing the keys that name a time."""

import re
from datetime import datetime

from partwise.errors import InvalidType, InvalidValue, shown
from partwise.partitions import calendars
from partwise.partitions.calendars import Unit
from partwise.partitions.instants import FIRST_YEAR, LAST_YEAR

Reading = tuple[datetime, Unit]  # the time, and the finest unit that the key spells

_DIRECTIVE = re.compile(r"%:?.|\{quarter\}")
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M"}
_RESOLUTIONS = [
    ({"%S", "%f", "%c", "%X"}, calendars.SECOND),
    ({"%M"}, calendars.MINUTE),
    ({"%H", "%I"}, calendars.HOUR),
    ({"%d", "%j", "%x", "%u", "%w", "%a", "%A"}, calendars.DAY),
    ({"%V", "%W", "%U"}, calendars.WEEK),
    ({"%m", "%b", "%B"}, calendars.MONTH),
    ({"{quarter}"}, calendars.QUARTER),
]
_ISO = re.compile(r"\d{4}-?(?:W\d\d(?P<weekday>-?\d)?|(?P<day>\d\d-?\d\d))(?:.(\d\d)(:?\d\d)?(:?\d\d)?)?")


class TimeFormat:
    """A strftime format, with `{quarter}` for the quarter's number."""

    def __init__(self, pattern: object, argument: str) -> None:
        if not isinstance(pattern, str):
            raise InvalidType(f"{argument} must be a strftime format such as '%Y-%m-%d', not {shown(pattern)}.")
        self.pattern = pattern
        spelled = _DIRECTIVE.sub(lambda found: _SHORTHANDS.get(found[0], found[0]), pattern)
        used = set(_DIRECTIVE.findall(spelled))
        self.has_offset = bool(used & {"%z", "%:z"})
        self.resolution = next((unit for letters, unit in _RESOLUTIONS if used & letters), calendars.YEAR)
        self._printing = spelled
        self._reading, self._suffix = spelled.replace("%:z", "%z"), ""
        if self.resolution is calendars.WEEK:
            # strptime reads a week number only together with a weekday.
            self._reading, self._suffix = f"{self._reading} %u", " 1"
        elif "%V" in used and "%G" not in used:
            # Beside a full date the week number says nothing new, and strptime refuses %V there but skips %W.
            self._reading = self._reading.replace("%V", "%W")

    def print(self, moment: datetime) -> str:
        pattern = self._printing.replace("{quarter}", str((moment.month + 2) // 3))
        if "%:z" in pattern:
            offset = moment.strftime("%z")
            pattern = pattern.replace("%:z", offset and f"{offset[:3]}:{offset[3:5]}")
        return moment.strftime(pattern)

    def read(self, key: str) -> Reading:
        for quarter in range(1, 5) if "{quarter}" in self._reading else (1,):
            try:
                moment = datetime.strptime(key + self._suffix, self._reading.replace("{quarter}", str(quarter)))
            except (ValueError, re.error):
                continue
            if self.resolution is calendars.QUARTER:
                moment = moment.replace(month=3 * quarter - 2)
            return _in_range(key, moment), self.resolution
        raise InvalidValue(f"{shown(key)} does not match the format {self.pattern!r}, as {self.example!r} does.")

    @property
    def example(self) -> str:
        return self.print(datetime.fromisoformat("2026-10-05T10:05:00Z"))

    def check_readable(self, argument: str) -> None:
        try:
            self.read(self.example)
        except InvalidValue:
            raise InvalidValue(
                f"{argument} {shown(self.pattern)} can read no key. Use the directives of strptime, as in '%Y-%m-%d'."
            ) from None


_DEFAULT_OUTPUTS = [
    (TimeFormat(pattern, "output_format"), unit)
    for pattern, unit in [
        ("%Y-%m-%d (W%V)", calendars.WEEK),
        ("%Y-%m", calendars.MONTH),
        ("%Y-Q{quarter}", calendars.QUARTER),
        ("%Y", calendars.YEAR),
    ]
]


def read_iso(key: str) -> Reading:
    """Read any ISO 8601 spelling, or the default output of any time mapper."""
    try:
        moment = datetime.fromisoformat(key)
    except ValueError:
        return _read_default_output(key)
    return _in_range(key, moment), calendars.SECOND if key[16:17] == key[13:14] == ":" else _iso_resolution(key)


def _iso_resolution(key: str) -> Unit:
    found = _ISO.match(key)
    if found is None or found[5]:
        return calendars.SECOND
    if found[3]:
        return calendars.MINUTE if found[4] else calendars.HOUR
    return calendars.DAY if found["day"] or found["weekday"] else calendars.WEEK


def _read_default_output(key: str) -> Reading:
    for output, unit in _DEFAULT_OUTPUTS if key[:4].isdigit() else ():
        try:
            moment, _ = output.read(key)
        except InvalidValue:
            continue
        if output.print(moment) == key:
            return moment, unit
    raise InvalidValue(f"{shown(key)} is not an ISO 8601 time such as '2026-10-06T10:05:00'.")


def _in_range(key: str, moment: datetime) -> datetime:
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise InvalidValue(f"{shown(key)} is outside the years {FIRST_YEAR} to {LAST_YEAR}.")
    return moment
