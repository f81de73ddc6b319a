"""The ticks of a cron expression, as instants."""

from collections.abc import Iterator
from datetime import datetime

from cronsim import CronSim, CronSimError

from partwise.errors import InvalidType, InvalidValue, shown
from partwise.partitions.instants import HOUR, to_instant
from partwise.partitions.zones import Zone

_PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@quarterly": "0 0 1 */3 *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


class Cron:
    def __init__(self, expression: object, zone: Zone) -> None:
        if not isinstance(expression, str):
            raise InvalidType(f"A cron expression is a string such as '*/5 * * * *', not {shown(expression)}.")
        self.expression = " ".join(_PRESETS.get(expression.strip(), expression).split())
        self.zone = zone
        advice = f"Write minute, hour, day, month and weekday, as in '*/5 * * * *', or one of {', '.join(_PRESETS)}."
        # cronsim would read a sixth field as leading seconds, where other tools read it as trailing.
        if len(self.expression.split()) != 5:
            raise InvalidValue(f"The cron expression {shown(expression)} must have five fields. {advice}")
        try:
            next(CronSim(self.expression, datetime(2024, 1, 1)))
        except (CronSimError, StopIteration) as error:
            cause = str(error).lower() or "it never ticks"
            raise InvalidValue(f"The cron expression {shown(expression)} is not valid: {cause}. {advice}") from None

    def after(self, instant: int) -> Iterator[int]:
        """The ticks later than an instant, in order."""
        return (tick for tick in self._ticks(self._clear_of_changes(instant, -1), reverse=False) if tick > instant)

    def before(self, instant: int) -> Iterator[int]:
        """The ticks earlier than an instant, latest first."""
        start = self._clear_of_changes(instant + 1_000_000, 1)
        return (tick for tick in self._ticks(start, reverse=True) if tick < instant)

    def shift(self, tick: int, count: int) -> int:
        """The tick `count` ticks later, or earlier."""
        ticks = self.after(tick) if count > 0 else self.before(tick)
        for _ in range(abs(count)):
            tick = next(ticks)
        return tick

    def _ticks(self, start: int, *, reverse: bool) -> Iterator[int]:
        last = None
        for tick in map(to_instant, CronSim(self.expression, self.zone.moment(start), reverse=reverse)):
            if tick != last:
                yield tick
            last = tick

    def _clear_of_changes(self, instant: int, direction: int) -> int:
        # Started inside a repeated hour, cronsim can answer with a tick on the wrong side.
        near_a_change = len(self.zone.stretches(instant - 2 * HOUR, instant + 2 * HOUR)) > 1
        return instant + direction * 5 * HOUR if near_a_change else instant
