"""Windows: the members that one partition expects."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any, ClassVar, Self

from partwise import limits
from partwise.errors import InvalidType, InvalidValue, refuse_unsupported, shown
from partwise.partitions import units
from partwise.partitions.calendars import ClockPeriod, UnitCalendar
from partwise.partitions.instants import micros, parse_instant, spoken, to_instant, to_wall
from partwise.partitions.serialization import Serializable, without_none
from partwise.partitions.units import Unit
from partwise.partitions.window_frames import Shape, WindowFrames
from partwise.partitions.zones import zone_of


class Window(Serializable):
    """Lists the members of a partition. Subclass it and write `to_upstream`."""

    class Direction(StrEnum):
        FORWARD = "forward"
        BACKWARD = "backward"

    expected_decoded_type: ClassVar[type] = str
    direction: Direction = Direction.FORWARD

    def __init__(self, *, direction: Direction | str = Direction.FORWARD) -> None:
        if direction not in list(Window.Direction):
            raise InvalidValue(f"direction must be Window.Direction.FORWARD or BACKWARD, not {shown(direction)}.")
        self.direction = Window.Direction(direction)

    def to_upstream(self, decoded_downstream: Any) -> Iterable[Any]:
        """Return the members of the partition that the paired mapper decoded."""
        raise NotImplementedError(f"{type(self).__name__} must define to_upstream(decoded_downstream).")

    def serialize(self) -> dict[str, Any]:
        return {"direction": self.direction.value}


class TimeWindow(Window):
    """A period of the calendar, cut into slots."""

    expected_decoded_type = datetime
    period: ClassVar[Unit]
    default_step: ClassVar[Unit]
    step: timedelta | None = None
    origin: datetime | None = None

    @property
    def shape(self) -> Shape:
        step = self.default_step if self.step is None else Unit(spoken(self.step), micros(self.step))
        origin = None if self.origin is None else to_instant(self.origin)
        return Shape(self.period, step, origin, self.direction is Window.Direction.BACKWARD)

    def to_upstream(self, decoded_downstream: datetime) -> Iterable[datetime]:
        zone = zone_of(decoded_downstream.tzinfo or UTC)
        anchor = to_instant(decoded_downstream.replace(tzinfo=decoded_downstream.tzinfo or UTC))
        frame = WindowFrames(UnitCalendar(units.SECOND, zone), self.shape).frame(
            ClockPeriod(to_wall(decoded_downstream), anchor, anchor)
        )
        moments = map(zone.moment, frame.slots.starts() if frame else ())
        return [moment if decoded_downstream.tzinfo else moment.replace(tzinfo=None) for moment in moments]


class _SteppedWindow(TimeWindow):
    def __init__(
        self,
        *,
        direction: Window.Direction | str = Window.Direction.FORWARD,
        step: timedelta | None = None,
        origin: datetime | None = None,
    ) -> None:
        super().__init__(direction=direction)
        if origin is not None:
            if not isinstance(origin, datetime):
                raise InvalidType(f"origin must be a datetime with a time zone, not {shown(origin)}.")
            parse_instant(origin, "origin")
        if step is not None:
            self._check_step(step, must_divide=origin is None)
        self.step = step
        self.origin = origin

    def _check_step(self, step: object, *, must_divide: bool) -> None:
        if not isinstance(step, timedelta):
            raise InvalidType(f"step must be a timedelta such as timedelta(minutes=5), not {shown(step)}.")
        if not timedelta(0) < step <= timedelta(days=366) or step.microseconds:
            raise InvalidValue(f"step must be a positive whole number of seconds, up to a year, not {step!r}.")
        if must_divide and self.period.length % micros(step):
            raise InvalidValue(
                f"step {step} does not divide the {self.period.name} evenly. Choose one that does, "
                "or give origin= to count slots from a fixed instant."
            )

    def serialize(self) -> dict[str, Any]:
        return super().serialize() | without_none(
            step=self.step and int(self.step.total_seconds()),
            origin=self.origin and self.origin.astimezone(UTC).isoformat(),
        )

    @classmethod
    def deserialize(cls, data: dict[str, Any]) -> Self:
        options = dict(data)
        if options.get("step") is not None:
            options["step"] = timedelta(seconds=options["step"])
        if options.get("origin") is not None:
            options["origin"] = datetime.fromisoformat(options["origin"])
        return cls(**options)


class _UnevenWindow(TimeWindow):
    def __init__(self, *, direction: Window.Direction | str = Window.Direction.FORWARD, **unsupported: object) -> None:
        if unsupported.keys() & {"step", "origin"}:
            raise InvalidType(
                f"{type(self).__name__} takes no step or origin, since a {self.period.name} varies in length. "
                "Roll up into days with DayWindow(step=...) first."
            )
        refuse_unsupported(type(self).__name__, unsupported, ["direction"])
        super().__init__(direction=direction)


class HourWindow(_SteppedWindow):
    """An hour, in minutes or in slots of `step`."""

    period = units.HOUR
    default_step = units.MINUTE


class DayWindow(_SteppedWindow):
    """A day, in hours or in slots of `step`."""

    period = units.DAY
    default_step = units.HOUR


class WeekWindow(_SteppedWindow):
    """A week, in days or in slots of `step`."""

    period = units.WEEK
    default_step = units.DAY


class MonthWindow(_UnevenWindow):
    """A month, in days."""

    period = units.MONTH
    default_step = units.DAY


class QuarterWindow(_UnevenWindow):
    """A quarter, in months."""

    period = units.QUARTER
    default_step = units.MONTH


class YearWindow(_UnevenWindow):
    """A year, in months."""

    period = units.YEAR
    default_step = units.MONTH


class SegmentWindow(Window):
    """A fixed set of names, such as regions."""

    def __init__(self, segments: Iterable[str]) -> None:
        if isinstance(segments, str):
            raise InvalidType(f"SegmentWindow takes a list of names. Write SegmentWindow([{segments!r}]).")
        self.segments = frozenset(limits.check_text(segment, "A segment") for segment in segments)
        if not 0 < len(self.segments) <= limits.WINDOW_MEMBERS:
            raise InvalidValue(f"SegmentWindow needs 1 to {limits.WINDOW_MEMBERS:,} names, not {len(self.segments):,}.")

    def to_upstream(self, decoded_downstream: Any) -> Iterable[str]:
        return sorted(self.segments)

    def serialize(self) -> dict[str, Any]:
        return {"segments": sorted(self.segments)}


class RuntimeWindow(Window):
    """The keys of the asset `declared_by` that map to the same partition: a fan-in whose width is found at run time."""

    def __init__(self, declared_by: object) -> None:
        name = declared_by if isinstance(declared_by, str) else getattr(declared_by, "name", None)
        if not name:
            raise InvalidType(f"RuntimeWindow takes an asset, or a reference by name, not {shown(declared_by)}.")
        self.declared_by = declared_by
        self.asset_name = limits.check_text(name, "declared_by")

    def to_upstream(self, decoded_downstream: Any) -> Iterable[Any]:
        raise InvalidValue(
            f"A RuntimeWindow's members are the keys that {self.asset_name!r} emits. See them in the status."
        )

    def serialize(self) -> dict[str, Any]:
        return {"declared_by": self.asset_name}
