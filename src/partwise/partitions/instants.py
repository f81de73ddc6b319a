"""Time as integers: an *instant* is microseconds since 1970 in UTC, a *wall* time is that count on a local clock."""

from datetime import UTC, datetime, timedelta

from partwise.errors import InvalidType, InvalidValue, shown

SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

ALWAYS = -(2**62)
NEVER = 2**62

# Far enough from datetime's own limits that a window around any accepted time can be computed.
FIRST_YEAR = 1002
LAST_YEAR = 9996

_MICROSECOND = timedelta(microseconds=1)
_WALL_EPOCH = datetime(1970, 1, 1)
_EPOCH = _WALL_EPOCH.replace(tzinfo=UTC)
EARLIEST, LATEST = ((datetime(year, 1, 1) - _WALL_EPOCH) // _MICROSECOND for year in (FIRST_YEAR, LAST_YEAR + 1))


def micros(duration: timedelta) -> int:
    return timedelta.__floordiv__(duration, _MICROSECOND)  # a subclass, such as pendulum's, has other arithmetic


def to_instant(moment: datetime) -> int:
    return datetime.__sub__(moment, _EPOCH) // _MICROSECOND


def to_wall(moment: datetime) -> int:
    wall = moment if moment.tzinfo is None else moment.replace(tzinfo=None)
    return datetime.__sub__(wall, _WALL_EPOCH) // _MICROSECOND


def from_instant(instant: int) -> datetime:
    return _EPOCH + timedelta(0, 0, instant)


def from_wall(wall: int) -> datetime:
    return _WALL_EPOCH + timedelta(0, 0, wall)


def iso(instant: int) -> str:
    return f"{from_wall(instant).isoformat()}Z"


def optional_iso(instant: int | None) -> str | None:
    return None if instant is None else iso(instant)


def parse_instant(value: object, field: str) -> int:
    """Read an ISO 8601 string or a datetime. It must carry an offset, since guessing a zone moves data silently."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InvalidValue(
            f"{field} {shown(value)} is not an ISO 8601 time. Write it like 2026-10-06T10:05:00Z.", field=field
        ) from None
    if moment.utcoffset() is None:
        raise InvalidValue(
            f"{field} {moment.isoformat()!r} has no offset. Add Z for UTC, or an offset such as +02:00.", field=field
        )
    if not FIRST_YEAR <= moment.year <= LAST_YEAR:
        raise InvalidValue(
            f"{field} {moment.isoformat()!r} is outside the years {FIRST_YEAR} to {LAST_YEAR}. Send a real time.",
            field=field,
        )
    return to_instant(moment)


def spoken(duration: timedelta) -> str:
    """Print a duration in the largest unit that fits evenly, such as "5 minutes"."""
    for size, unit in ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute")):
        if duration and micros(duration) % size == 0:
            return f"{micros(duration) // size} {unit}{'' if micros(duration) == size else 's'}"
    return f"{duration.total_seconds():g} second{'' if micros(duration) == SECOND else 's'}"


def check_duration(value: object, name: str) -> timedelta:
    if not isinstance(value, timedelta):
        raise InvalidType(f"{name} must be a timedelta such as timedelta(minutes=5), not {shown(value)}.")
    if getattr(value, "months", 0) or getattr(value, "years", 0):
        raise InvalidValue(f"{name} is {value}, and months and years differ in length. Give it in days.")
    if not 0 <= micros(value) <= 36_500 * DAY:
        raise InvalidValue(f"{name} must lie between zero and 100 years, not {value}.")
    return timedelta(microseconds=micros(value))
