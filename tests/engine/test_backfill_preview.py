"""A preview leaps over what is not open. It must count what a walk through every partition does."""

import os
import random
from datetime import datetime, timedelta

import pytest

import partwise as pw
from partwise import limits
from partwise.catalog.key_schemes import KeysByMappers, KeysByPeriod
from partwise.engine.actions import backfill_preview
from partwise.engine.partitions.partition import Partition
from partwise.errors import Conflict, InvalidValue
from tests.support.pipelines import periodic, reader
from tests.support.rig import Rig

# Each with a time at which its clock goes back or forward.
CHANGES = [
    ("UTC", "2026-10-25T01"),
    ("Europe/Berlin", "2026-10-25T02"),
    ("America/New_York", "2026-03-08T02"),
    ("Australia/Lord_Howe", "2026-04-05T02"),
    ("America/Havana", "2026-11-01T00"),
    ("Pacific/Apia", "2011-12-30T00"),
]
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)
LENGTHS = {"hour": HOUR, "day": DAY, "15m": HOUR / 4, "30 2,14 * * *": DAY / 2, "0 0 * * MON-FRI": DAY}
SOURCES = {"hour": "30m", "15m": "15m"}


class Scene:
    """A Dag named `job` of a random kind, and things that happen to it within sixty periods of a clock change."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.zone, change = self.random.choice(CHANGES)
        self.change = datetime.fromisoformat(change)
        self.values = self.random.choice([None, None, ["eu", "us"]])
        self.source = None
        self.failing = False
        self.definitions = [self.random.choice([self._by_period, self._by_period, self._by_mapper])()]
        if self.random.random() < 0.15:
            self.definitions.append(reader("next", self.definitions[0]))

    def time(self, earliest=-60, latest=60):
        return (self.change + self.step * self.random.randint(earliest, latest)).isoformat()

    def _body(self, _):
        assert not self.failing

    def _by_period(self):
        choose = self.random.choice
        length = choose(list(LENGTHS))
        self.step = LENGTHS[length]
        skip = choose([(), (), ["sun"]])
        period = pw.Period(length, timezone=self.zone, by=self.values, skip=skip)
        kind = choose(["manual", "clock", "span", "span", "span", "past"])
        if kind in ("manual", "clock"):
            return periodic("job", pw.After(HOUR) if kind == "clock" else None, period, body=self._body)
        own = pw.Period(SOURCES.get(length, "hour"), timezone=self.zone, by=self.values, skip=choose([(), (), skip]))
        self.source = pw.Asset("source", period=own)
        span = choose([self.source, self.source, self.source.last(3), self.source.shift(-2)])
        begins = kind == "past" or choose([False, True])
        options = {"start_date": datetime.fromisoformat(self.time(-70, -30))} if begins else {}
        return periodic("job", span, period, body=self._body, depends_on_past=kind == "past", **options)

    def _by_mapper(self):
        choose = self.random.choice
        self.step, start_of, window = choose(
            [(HOUR, pw.StartOfHourMapper, pw.HourWindow), (DAY, pw.StartOfDayMapper, pw.DayWindow)]
        )
        spelling = start_of.default_output_format
        mapper = start_of(timezone=self.zone, output_format=choose([spelling, spelling + "%z", "%H %d.%m.%Y"]))
        if choose([True, True, False]):
            policy = choose([None, None, pw.MinimumCount(24), pw.MinimumCount(-23)])
            mapper = pw.RollupMapper(upstream_mapper=mapper, window=window(), wait_policy=policy)
        if self.values:
            mapper = pw.ProductMapper(pw.AllowedKeyMapper(self.values), mapper)
        self.source = pw.Asset("source")
        return reader("job", self.source, mapper, body=self._body)

    def stretch(self, longest):
        first = self.random.randint(-60, 60)
        return self.time(first, first), self.time(first + 1, first + longest)

    def happen(self, sim):
        """Leave a few partitions in some state, or say something about a stretch of the source."""
        first, last = self.stretch(2)
        start, end = (f"{time}Z" for time in self.stretch(50))
        self.failing = self.random.random() < 0.3
        value = self.values and self.random.choice(self.values)
        happenings = [lambda: sim.backfill("job", first, last, which="all", force=True)]
        if self.source:
            happenings += [
                lambda: sim.emit("source", value, start=f"{first}Z", end=f"{last}Z"),
                lambda: sim.emit("source", complete_through=end),
                lambda: sim.waive(asset="source", start=start, end=end, values=value and [value]),
                lambda: sim.retract("source", start=start, end=end),
            ]
        happenings += [lambda: sim.cancel("job", self.random.choice(sim.partitions("job")).key)] * bool(
            sim.partitions("job")
        )
        try:
            self.random.choice(happenings)()
        except (Conflict, InvalidValue):
            return  # as for a stretch that has yet to end

    def selection(self, sim):
        chance = self.random.random
        chosen = {"first": self.time(-80, -20), "last": self.time(20, 80)}
        if self.values and chance() < 0.3:
            keys = sim.call("preview_backfill", "job", **chosen, force=True, which="all")["keys"]
            chosen = {"first": keys[0], "last": keys[-2]} if keys else chosen
        with sim.engine.read() as tx:
            newest_first = chance() < 0.3 and not tx.registry.graph.dag("job").runs_in_order
        options = {"force": chance() < 0.3, "mark_success": chance() < 0.2, "newest_first": newest_first}
        return chosen | options | {"which": self.random.choice(["missing", "missing", "all", "failed"])}


def walked(sim, **selection):
    with pytest.MonkeyPatch.context() as patch:
        for scheme in (KeysByPeriod, KeysByMappers):
            patch.setattr(scheme, "regular_calendar", None)
        return sim.call("preview_backfill", "job", **selection)


@pytest.mark.parametrize("seed", range(int(os.environ.get("PREVIEWS", 24))))
def test_it_counts_what_a_walk_counts_and_what_the_backfill_then_does(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(backfill_preview, "_FEWEST_LEAPT", 4)
    scene = Scene(seed)
    with Rig(f"sqlite:///{tmp_path}/ledger.db", *scene.definitions, now=scene.time(0, 90) + "Z") as sim:
        for _ in range(scene.random.randint(0, 6)):
            scene.happen(sim)
        sim.pause("job")
        scene.happen(sim)
        for _ in range(3):
            selection = scene.selection(sim)
            with monkeypatch.context() as patch:
                patch.setattr(limits, "LISTED_MISSING", 3)
                preview = sim.call("preview_backfill", "job", **selection)
                assert preview == walked(sim, **selection)
        if preview["total"] + preview["not_ready"] < 250:  # a paused Dag queues no more
            started = sim.call("backfill", "job", **selection)
            progress = sim.call("backfill_progress", started["id"])
            assert (sum(progress["runs"].values()), progress["not_ready"]) == (preview["total"], preview["not_ready"])


def hourly(zone="Europe/Berlin"):
    return periodic("job", pw.Asset("source", period="1m"), pw.Period("hour", timezone=zone))


@pytest.mark.parametrize("force", [False, True])
def test_it_makes_few_of_the_partitions_of_twenty_years(simulate, monkeypatch, force):
    sim = simulate(hourly())
    sim.backfill("job", "2010-06-01T10", "2010-06-01T10", force=True)
    made = []
    make = Partition.of
    monkeypatch.setattr(Partition, "of", lambda *arguments: made.append(arguments) or make(*arguments))
    preview = sim.call("preview_backfill", "job", first="2000-01-01", last="2019-12-31", force=force)
    # The hour that is repeated each autumn is one partition, and the one that is skipped each spring is none.
    hours = 7305 * 24 - 20 - 1
    assert (preview["total"], preview["not_ready"]) == ((hours, 0) if force else (0, hours))
    assert (preview["affected"], preview["more_affected"]) == ({"job": 100_000} if force else {}, force)
    assert len(made) < 2_000


def test_it_finds_a_partition_that_has_its_date_from_a_former_period(simulate):
    sim = simulate(periodic("job", None, pw.Period("hour", timezone="Pacific/Kiritimati")))
    sim.backfill("job", "2026-01-01T05", "2026-01-01T05")
    sim.deploy(periodic("job", None, "hour"))
    year = {"first": "2025-01-01", "last": "2025-12-31"}
    for selection in (year, year | {"last": "2026-01-01T10"}, {"first": "2026-01-01", "last": "2026-06-30"}):
        assert sim.call("preview_backfill", "job", **selection, newest_first=True) == walked(
            sim, **selection, newest_first=True
        )


def test_marking_goes_through_its_range_once(simulate):
    sim = simulate(periodic("job", None))
    started = sim.call("backfill", "job", first="2026-10-04", last="2026-10-07", which="all", mark_success=True)
    assert sim.ran("job") == ["2026-10-04", "2026-10-05"]
    assert sim.call("backfill_progress", started["id"])["not_ready"] == 2


def test_millennia_are_refused(simulate):
    with pytest.raises(InvalidValue, match="more than 2,000,000 partitions"):
        simulate(hourly("UTC")).call("preview_backfill", "job", first="2000-01-01", last="8000-01-01")
