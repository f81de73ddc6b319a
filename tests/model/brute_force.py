"""An hourly rollup worked out minute by minute from the full list of events, with none of the engine's bookkeeping.

Times are minutes since midnight, and a partition is its hour.
"""

from dataclasses import dataclass, field

DEADLINE = 20


@dataclass(frozen=True)
class Data:
    number: int
    start: int
    end: int | None  # None for an event with a key
    final: bool


@dataclass
class Model:
    now: int
    step: int
    policy: str
    data: list[Data] = field(default_factory=list)
    writers: dict[str, int] = field(default_factory=dict)
    watermark: int | None = None
    floor: int | None = None
    waived: set[int] = field(default_factory=set)
    opened: dict[int, int] = field(default_factory=dict)  # by hour: when
    ran: set[int] = field(default_factory=set)
    recounted: set[int] = field(default_factory=set)  # ran under other mappers, so their counts stay as they were
    deployed_at: int = 0
    started_at: int = -1

    def add(self, data):
        self.data.append(data)
        for hour in self._hours_of(data):
            self.opened.setdefault(hour, self.now)
            self.recounted.discard(hour)

    def report(self, writer, through):
        self.writers[writer] = max(through, self.writers.get(writer, through))
        if len(self.writers) < 2:
            return
        self.watermark = min(self.writers.values())
        if self.floor is None:
            self.floor = min((data.start for data in self.data), default=self.watermark - 1) // 60 * 60
        for start in range(self.floor, self.watermark, 60):
            self.opened.setdefault(start // 60, self.now)

    def redeploy(self, step, policy):
        if (step, policy) == (self.step, self.policy):
            return
        self.step, self.policy, self.deployed_at, self.recounted = step, policy, self.now, set(self.ran)
        for hour in set(self.opened) - self.ran:
            quiet = self.watermark is not None and self.floor <= hour * 60 < self.watermark
            waived = any(minute // 60 == hour for minute in self.waived)
            if not (self.behind(hour) or policy == "deadline" or waived or quiet):
                del self.opened[hour]

    def settle(self):
        if self.policy == "deadline":
            for hour in range(self.deployed_at // 60, self.now // 60 + 1):
                self.opened.setdefault(hour, max(hour * 60, self.deployed_at))
        self.ran |= {hour for hour in self.opened if self._is_ready(hour)}

    def counts(self, hour):
        """Received, excused and required."""
        done = [slot for slot in self._slots(hour) if slot not in self.missing(hour)]
        received = sum(map(self._is_touched, done))
        return received, len(done) - received, 60 // self.step

    def missing(self, hour):
        return [
            slot
            for slot in self._slots(hour)
            if not all(self._is_finished(minute, slot) for minute in range(slot, slot + self.step))
        ]

    def behind(self, hour):
        """The numbers of the events that a run of the hour would be given now."""
        return [
            data.number
            for data in self.data
            if hour in self._hours_of(data)
            and not any(
                data.end is later.end is None and later.final and later.start == data.start
                for later in self.data
                if later.number > data.number
            )
        ]

    def _is_ready(self, hour):
        missing = len(self.missing(hour))
        if self.policy != "deadline":
            return missing <= (self.policy == "all but one")
        due = hour * 60 + 60 + DEADLINE
        due = self.opened[hour] + DEADLINE if self.opened[hour] > due else due
        return missing == 0 or self.now >= (self.started_at + 1 if due <= self.started_at else due)

    def _slots(self, hour):
        return range(hour * 60, hour * 60 + 60, self.step)

    def _hours_of(self, data):
        return {minute // 60 for minute in range(data.start, data.end or data.start + 1)}

    def _is_touched(self, slot):
        return any(data.start < slot + self.step and (data.end or data.start + 1) > slot for data in self.data)

    def _is_finished(self, minute, slot):
        if minute in self.waived:
            return True
        if self.watermark is not None and minute < self.watermark and (slot >= self.floor or self._is_touched(slot)):
            return True
        return any(
            data.final and (data.start == slot if data.end is None else data.start <= minute < data.end)
            for data in self.data
        )
