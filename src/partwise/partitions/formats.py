"""Reading and printing the keys that name a time."""

import re
from datetime import UTC, datetime

from partwise.errors import InvalidType, InvalidValue, shown
from partwise.partitions import units
from partwise.partitions.format_guesses import formats_that_fit
from partwise.partitions.instants import FIRST_YEAR, LAST_YEAR, SECOND, from_instant, to_instant
from partwise.partitions.units import Unit
from partwise.partitions.zones import Zone

Reading = tuple[datetime, Unit]  # the time, and the finest unit that the key spells

DIRECTIVE = re.compile(r"%:?.|\{quarter\}")
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M"}
_LARGEST_FIRST = ["%Y", "%m", "%d", "%H", "%M", "%S"]
_RESOLUTIONS = [
    ({"%S", "%s", "%f", "%c", "%X"}, units.SECOND),
    ({"%M"}, units.MINUTE),
    ({"%H", "%I"}, units.HOUR),
    ({"%d", "%j", "%x", "%u", "%w", "%a", "%A"}, units.DAY),
    ({"%V", "%W", "%U"}, units.WEEK),
    ({"%m", "%b", "%B"}, units.MONTH),
    ({"{quarter}"}, units.QUARTER),
]
# What may stand beside %s in a key. Only the seconds and their fraction are read.
_BESIDE_EPOCH = {
    **dict.fromkeys(("%m", "%d", "%H", "%M", "%S", "%y", "%V"), "[0-9]{2}"),
    **dict.fromkeys(("%Y", "%G"), "[0-9]{4}"),
    "%%": "%",
}
_ISO = re.compile(r"\d{4}-?(?:W\d\d(?P<weekday>-?\d)?|(?P<day>\d\d-?\d\d))(?:.(\d\d)(:?\d\d)?(:?\d\d)?)?")


class UnreadableTime(InvalidValue):
    """A key is not spelled as its reader expects."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key

    def with_advice(self, argument: str, owner: str) -> InvalidValue:
        """Add to the error which `argument` to give `owner`, if the key shows its format."""
        choices = " or ".join(f"{argument}={pattern!r}" for pattern in formats_that_fit(self.key))
        return InvalidValue(f"{self} To read such keys, give {owner} {choices}." if choices else str(self))


class TimeFormat:
    """A strftime format, with `{quarter}` for the quarter's number and `%s` for the seconds since 1970 in UTC."""

    def __init__(self, pattern: object, argument: str) -> None:
        if not isinstance(pattern, str):
            raise InvalidType(f"{argument} must be a strftime format such as '%Y-%m-%d', not {shown(pattern)}.")
        self.pattern = pattern
        spelled = DIRECTIVE.sub(lambda found: _SHORTHANDS.get(found[0], found[0]), pattern)
        self.directives = used = frozenset(DIRECTIVE.findall(spelled))
        self.has_offset = bool(used & {"%z", "%:z", "%s"})  # whether a key names one instant, whatever the zone
        self._epoch_key = _epoch_pattern(spelled) if "%s" in used else None
        self.resolution = next((unit for letters, unit in _RESOLUTIONS if used & letters), units.YEAR)
        fields = DIRECTIVE.findall(spelled.removesuffix("%z").removesuffix("%:z"))
        self.sorts_by_time = fields == _LARGEST_FIRST[: len(fields)]  # as the clock shows it
        self._printing = spelled
        self._reading = spelled.replace("%:z", "%z")
        self._suffix = ""
        if self.resolution is units.WEEK:
            # strptime reads a week number only together with a weekday.
            self._reading = f"{self._reading} %u"
            self._suffix = " 1"
        elif "%V" in used and "%G" not in used:
            # Beside a full date the week number says nothing new, and strptime refuses %V there but skips %W.
            self._reading = self._reading.replace("%V", "%W")

    def print(self, moment: datetime) -> str:
        pattern = self._printing.replace("{quarter}", str((moment.month + 2) // 3))
        if self._epoch_key:
            # strftime would take the time for one on this machine's clock.
            seconds = str(to_instant(moment if moment.tzinfo else moment.replace(tzinfo=UTC)) // SECOND)
            pattern = DIRECTIVE.sub(lambda found: seconds if found[0] == "%s" else found[0], pattern)
        if "%:z" in pattern:
            offset = moment.strftime("%z")
            pattern = pattern.replace("%:z", offset and f"{offset[:3]}:{offset[3:5]}")
        return moment.strftime(pattern)

    def read(self, key: str) -> Reading:
        moment = _read_epoch(self._epoch_key, key) if self._epoch_key else self._read_fields(key)
        if moment is None:
            raise UnreadableTime(
                f"{shown(key)} does not match the format {self.pattern!r}, as {self.example!r} does.", key
            )
        return _in_range(key, moment), self.resolution

    def read_on_clock(self, key: str, zone: Zone) -> Reading:
        """Read a key's time. Seconds since 1970, which spell no wall time, are given that of `zone`."""
        moment, resolution = self.read(key)
        return zone.moment(to_instant(moment)) if self._epoch_key else moment, resolution

    def _read_fields(self, key: str) -> datetime | None:
        for quarter in range(1, 5) if "{quarter}" in self._reading else (1,):
            try:
                moment = datetime.strptime(key + self._suffix, self._reading.replace("{quarter}", str(quarter)))
            except (ValueError, re.error):
                continue
            return moment.replace(month=3 * quarter - 2) if self.resolution is units.QUARTER else moment
        return None

    @property
    def example(self) -> str:
        return self.print(datetime.fromisoformat("2026-10-05T10:05:00Z"))

    def check_readable(self, argument: str, known_cause: str | None) -> None:
        """Raise unless the format reads what it prints. `known_cause` replaces the general message."""
        try:
            self.read(self.example)
        except InvalidValue:
            advice = "Use the directives of strptime, as in '%Y-%m-%d'."
            raise InvalidValue(known_cause or f"{argument} {shown(self.pattern)} can read no key. {advice}") from None


def _epoch_pattern(pattern: str) -> re.Pattern[str]:
    """Build a pattern that matches the keys of a format with `%s`, which strptime cannot read."""
    unread = {"%s": "(?P<seconds>-?[0-9]{1,20})", "%f": "(?P<fraction>[0-9]{1,6})"}
    pieces = re.split(f"({DIRECTIVE.pattern})", pattern)  # text and directives in turn
    pieces[::2] = map(re.escape, pieces[::2])
    pieces[1::2] = [unread.pop(directive, _BESIDE_EPOCH.get(directive, ".+?")) for directive in pieces[1::2]]
    return re.compile("".join(pieces))


def _read_epoch(pattern: re.Pattern[str], key: str) -> datetime | None:
    if (found := pattern.fullmatch(key)) is None:
        return None
    fraction = found.groupdict().get("fraction", "")
    try:
        return from_instant(int(found["seconds"]) * SECOND + int(fraction.ljust(6, "0")))
    except OverflowError:
        raise InvalidValue(
            f"{shown(key)} is outside the years {FIRST_YEAR} to {LAST_YEAR}. %s counts seconds, not milliseconds."
        ) from None


_DEFAULT_OUTPUTS = [
    (TimeFormat(pattern, "output_format"), unit)
    for pattern, unit in [
        ("%Y-%m-%d (W%V)", units.WEEK),
        ("%Y-%m", units.MONTH),
        ("%Y-Q{quarter}", units.QUARTER),
        ("%Y", units.YEAR),
    ]
]


def read_iso(key: str) -> Reading:
    """Read any ISO 8601 spelling, or the default output of any time mapper."""
    try:
        moment = datetime.fromisoformat(key)
    except ValueError:
        return _read_default_output(key)
    return _in_range(key, moment), units.SECOND if key[16:17] == key[13:14] == ":" else _iso_resolution(key)


def _iso_resolution(key: str) -> Unit:
    found = _ISO.match(key)
    if found is None or found[5]:
        return units.SECOND
    if found[3]:
        return units.MINUTE if found[4] else units.HOUR
    return units.DAY if found["day"] or found["weekday"] else units.WEEK


def _read_default_output(key: str) -> Reading:
    if key[:4].isdigit():
        for output, unit in _DEFAULT_OUTPUTS:
            try:
                moment, _ = output.read(key)
            except InvalidValue:
                continue
            if output.print(moment) == key:
                return moment, unit
    raise UnreadableTime(f"{shown(key)} is not an ISO 8601 time such as '2026-10-06T10:05:00'.", key)


def _in_range(key: str, moment: datetime) -> datetime:
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise InvalidValue(f"{shown(key)} is outside the years {FIRST_YEAR} to {LAST_YEAR}.")
    return moment
