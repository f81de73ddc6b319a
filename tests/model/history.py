"""One random history on one random graph, with the promise checked after each step."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from random import Random

import partwise as pw
from partwise.engine.runs.dispatch import claim
from partwise.engine.runs.results import Outcome, finish
from partwise.errors import Conflict, NotFound
from partwise.execution.runner import run_attempt
from partwise.ledger.database import Database
from partwise.ledger.paging import Paging
from partwise.planning.states import State, Trust
from tests.model.graphs import (
    DAY,
    DAYS,
    HOUR,
    MINUTE,
    PERIODS,
    REGIONS,
    SOURCES,
    STEP,
    TRAILING,
    changed,
    is_before_start,
    random_graph,
    slots_of,
    week_to,
)
from tests.model.warehouse import Warehouse
from tests.support.amending import replay
from tests.support.rig import Rig

NOW = "2026-10-07T23:00:00Z"


class Cluster(Rig):
    """A simulation whose tasks can be slow: one reads its tables when it starts, and writes when it is let finish."""

    def __init__(self, location, warehouse, *definitions):
        self.warehouse, self.slow, self.in_flight = warehouse, False, []
        super().__init__(location, *definitions, now=NOW)

    def _open_database(self):
        return Database.at(self._location) if self._location else Database.in_memory()

    def _settle(self):
        self._in_task = self.slow  # so that only timers fire
        return super()._settle()

    def _run(self, assignment):
        self._begin(assignment)
        self.finish(-1)

    def start(self):
        for assignment in self.engine.transact(lambda tx: claim(tx, 0, 1)):
            self._begin(assignment)

    def finish(self, which):
        report, builds = self.in_flight.pop(which)
        with self.engine.write() as tx:
            before = tx.ledger.counters.event
            finish(tx, Outcome(report, tx.registry))
            for build in builds if tx.ledger.counters.event != before else ():
                self.warehouse.write(build)

    def _begin(self, assignment):
        self.warehouse.building = []
        self.in_flight.append((run_attempt(assignment, self._dags, None), self.warehouse.building))


class History:
    def __init__(self, seed, location=None):
        self.rng = Random(seed)
        self.with_periods = seed % 2 == 1
        self.nodes, self.removed = random_graph(self.rng, self.with_periods), set()
        reads_weeks = any(read.way is TRAILING for node in self.nodes.values() for read in node.reads)
        rates = sorted({*DAYS[:2], *(week_to(DAYS[0]) if reads_weeks else ())})
        self.keys = {"batches": slots_of(DAYS[0]) + slots_of(DAYS[1]), "rates": rates}
        self.keys["sales"] = [f"{region}|{day}" for region in REGIONS for day in DAYS[:2]]
        self.warehouse, self.failing = Warehouse(), set()
        self.waived, self.watermark, self.backfills, self.version = set(), None, [], 0
        self.retracted, self.outages = set(), set()  # of assets and keys
        self.names = {name: name for name in (*SOURCES, *self.nodes)}  # of the assets, as they are deployed
        self.log = [f"seed {seed}", *map(repr, self.nodes.values())]
        self.seen = Counter()
        self.sim = Cluster(location, self.warehouse, *self._definitions())

    def run(self, steps):
        """Returns a count of what it has been through."""
        operations = {
            self.send: 5,
            self.send_many: 2,
            self.correct: 6,
            self.raise_watermark: 1,
            self.send_again: 2,
            self.retract: 2,
            self.retract_stretch: 0.7,
            self.set_watermark_back: 1,
            self.waive_outage: 1,
            self.unwaive_outage: 0.7,
            self.unwaive: 1,
            self.rename: 0.7,
            self.wait: 6,
            self.break_task: 2,
            self.mend_task: 1,
            self.deploy: 2,
            self.remove_or_restore: 0.5,
            self.replay: 0.7,
            self.pause: 1,
            self.resume: 1.5,
            self.waive: 1,
            self.rerun: 2,
            self.force: 0.7,
            self.cancel: 1.5,
            self.backfill: 1.5,
            self.cancel_backfill: 1,
            self.prune: 0.7,
            self.change_pace: 1.5,
            self.work: 8,
        }
        with self.sim:
            try:
                self.send_many(share=0.9)
                for operation in self.rng.choices(list(operations), list(operations.values()), k=steps):
                    with suppress(Conflict, NotFound):  # an operation that does not fit is refused, and does nothing
                        operation()
                    self.check()
                self.mend_everything()
            except BaseException as error:
                error.add_note("\n".join(self.log))
                raise
        return self.seen

    # The promise

    def check(self):
        wrong = self.warehouse.wrong_builds()
        for name, row in self._partitions():
            life, place = row.life, (name, row.key)
            self.seen[life.trust] += 1
            if life.state is State.SUCCESS and not (life.stale or life.partial):
                self.seen["green"] += 1
                assert place not in wrong, f"{place} is green, and holds old data"
                absent = self.warehouse.absent(self.warehouse.builds[place].node, row.key)
                assert all(self._is_excused(place, *each) for each in absent), f"{place} is green without {absent}"
            if life.stale and self.rng.random() < 0.1:
                assert self.sim.why(*place), f"{place} is stale for no reason"

    def _is_excused(self, place, asset, key):
        if self.warehouse.builds[place].node.states_period and self._is_never_written(asset, key):
            return True
        if (*place, asset) in self.waived or (asset, key) in self.outages:
            return True
        is_passed = asset in SOURCES and self.watermark and _time_of(key)[1] <= self.watermark
        return bool(is_passed) and (asset, key) not in self.retracted

    def _is_never_written(self, asset, key):
        """Its Dag, or one above it, may have a start_date. One with no members has no run either."""
        if (node := self.nodes.get(asset)) is None or is_before_start(key):
            return node is not None
        members = [
            (read.asset, each)
            for read in node.reads
            for each in read.way.members(key.rpartition("|")[2] if node.finds_tenants else key)
        ]
        return node.states_period and bool(members) and all(self._is_never_written(*each) for each in members)

    def mend_everything(self):
        """Once nothing fails, nothing is paused and what is only marked has been run, all that is complete is green."""
        self.log.append("mend everything")
        self.failing.clear()
        self.removed.clear()
        self.sim.slow = False
        while self.sim.in_flight:
            self.sim.finish(0)
        self.sim.deploy(*self._definitions())
        self._emit(sorted(self.retracted - self.warehouse.sources.keys()))
        for name in self.nodes:
            self.sim.resume(name)
        self.sim.advance(HOUR)
        self._let_reruns_end()
        for name, row in self._partitions():
            at_rest = not row.life.has_live_run and row.life.trust is not Trust.REBUILDING
            assert at_rest or self._reads_tenants(name), f"{name} {row.key} is stuck: {row.life}"
        for name, node in self.nodes.items():
            for key in sorted(each.key for each in self.sim.partitions(name)):
                if (partition := self.sim.partition(name, key)).state != "waiting" and not _is_green(partition):
                    self._note("mend", name, key)
                    self.sim.trigger(name, key, force=True)
                    if node.in_order:
                        self.sim.advance(10 * MINUTE)
            self._let_reruns_end()
            for partition in self.sim.partitions(name):
                if self._is_complete(node, partition.key):
                    self.seen["complete"] += 1
                    assert _is_green(partition), f"{name} {partition.key} is complete, and {partition}"

    def _let_reruns_end(self):
        while self.sim.engine.look(lambda tx: tx.ledger.partitions.with_rerun_after(tx.now)):
            self.sim.advance(5 * MINUTE)
        self.check()

    def _reads_tenants(self, name):
        """A re-run may wait for ever for a tenant that was declared, and so may all below it."""
        reads = self.nodes[name].reads
        return any(read.declared_by or (read.asset in self.nodes and self._reads_tenants(read.asset)) for read in reads)

    def _is_complete(self, node, key):
        """Whether all that it reads, however far up, is written, and was written by the latest run of its partition."""
        if self.warehouse.absent(node, key):
            return False
        members = [
            (asset, member)
            for read in node.all_reads
            for asset in filter(None, [read.asset, read.declared_by])
            for member in read.way.members(key)
        ]
        parents = {place: self.warehouse.written[place] for place in members if place in self.warehouse.written}
        return (
            all(self._has_data(read, key) for read in node.reads)
            and self.warehouse.orphans().isdisjoint(parents)
            and all(self._is_complete(self.nodes[asset], build.key) for (asset, _), build in parents.items())
        )

    def _has_data(self, read, key):
        if read.way.name == "latest":
            if read.asset in self.nodes and any(each.partial for each in self.sim.partitions(read.asset)):
                return False  # the newest event may be a partial one
            return any(asset == read.asset for asset, _ in (*self.warehouse.sources, *self.warehouse.written))
        members = read.way.members(key)
        declared = [each for each in members if not read.declared_by or self.warehouse.value(read.declared_by, each)]
        return any(self.warehouse.value(read.asset, member) for member in declared)

    # Operations

    def send(self):
        asset = self.rng.choice(list(SOURCES))
        self._emit([(asset, self.rng.choice(self.keys[asset]))])

    def send_many(self, share=0.3):
        self._emit([(asset, key) for asset in SOURCES for key in self.keys[asset] if self.rng.random() < share])

    def correct(self):
        self._emit(self.rng.sample(sorted(self.warehouse.sources), min(1, len(self.warehouse.sources))))

    def raise_watermark(self):
        self._send_watermark(self.rng.choice(self.keys["batches"]))

    def send_again(self):
        """The same data, under the same version."""
        for asset, key in self.rng.sample(sorted(self.warehouse.sources), min(3, len(self.warehouse.sources))):
            self._call("emit", {"asset": asset, "key": key, "version": self.warehouse.sources[asset, key]})

    def retract(self):
        for asset, key in self.rng.sample(sorted(self.warehouse.sources), min(1, len(self.warehouse.sources))):
            self._take_back([(asset, key)])
            self._call("retract", asset, "bad", keys=[key])

    def retract_stretch(self):
        asset, stretch, places = self._some_stretch()
        self._take_back(places)
        self._call("retract", asset, "bad", **stretch)

    def set_watermark_back(self):
        through, _ = _time_of(self.rng.choice(self.keys["batches"]))
        if not (self.watermark and through < self.watermark):
            self._send_watermark(self.keys["batches"][-1])
        self.watermark = through
        for asset in SOURCES:
            self._call("retract", asset, "a wrong clock", complete_through=through)

    def waive_outage(self):
        asset, stretch, places = self._some_stretch()
        self.outages.update(places)
        self._call("waive_asset", asset, reason="down", **stretch)

    def unwaive_outage(self):
        if self.outages:
            asset, stretch, places = self._some_stretch(self.rng.choice(sorted(self.outages)))
            self.outages.difference_update(places)
            self._call("unwaive_asset", asset, **stretch)

    def unwaive(self):
        if self.waived:
            name, key, asset = waived = self.rng.choice(sorted(self.waived))
            if any(read.asset == asset for read in self.nodes[name].all_reads):
                self._call("unwaive", name, key, asset=self._input_name(name, asset))
                self.waived.remove(waived)

    def rename(self):
        name = self.rng.choice(list(self.names))
        self.names[name] = f"{name}_renamed"
        self._note("rename the asset", name)
        self.sim.deploy(*self._definitions())

    def wait(self):
        duration = self.rng.choice([MINUTE / 3, MINUTE / 3, MINUTE, MINUTE, 6 * MINUTE, 25 * MINUTE, 2 * HOUR])
        self._note("wait", duration)
        self.sim.advance(duration)

    def break_task(self):
        name, key = self._some_partition()
        self.failing.add(broken := (name, key, self.rng.choice(["write", "write", "check"])))
        self._note("break", *broken)
        if self.rng.random() < 0.7:
            self._call("rerun", name, key)

    def mend_task(self):
        self._note("mend the tasks")
        self.failing.clear()

    def deploy(self):
        name = self.rng.choice(list(self.nodes))
        self.nodes[name] = changed(self.rng, self.nodes, name)
        self._note("deploy", self.nodes[name])
        self.sim.deploy(*self._definitions())

    def remove_or_restore(self):
        self.removed = set() if self.removed else {self.rng.choice(list(self.nodes))}
        self._note("deploy without", self.removed)
        self.sim.deploy(*self._definitions())

    def replay(self):
        self._note("replay")
        replay(self.sim)

    def pause(self):
        self._call("pause", self.rng.choice(list(self.nodes)))

    def resume(self):
        for name in sorted(self.nodes.keys() - self.removed):
            self._call("resume", name)

    def waive(self):
        name, key = self._some_partition()
        if self.nodes[name].all_reads:
            read = self.rng.choice(self.nodes[name].all_reads)
            self.waived.add((name, key, read.asset))
            self._call("waive", name, key, "lost", asset=self._input_name(name, read.asset))

    def rerun(self):
        self._call("rerun", *self._some_partition())

    def force(self):
        self._call("trigger", *self._some_partition(), force=True)

    def cancel(self):
        self._call("cancel_partition", *self._some_partition(lambda life: life.has_live_run or life.wants_rerun))

    def backfill(self):
        name, _ = self._some_partition()
        keys = sorted(row.key for dag, row in self._partitions() if dag == name) if self.nodes[name].reads else DAYS[:2]
        node = self.nodes[name]
        which = self.rng.choice(["all", "all", "failed", "missing", "stale", "outdated" if node.version else "all"])
        wanted = {
            "which": which,
            "force": self.rng.random() < 0.2,
            "keys": keys if which in ("all", "missing") else None,
        }
        wanted["newest_first"] = not node.in_order and self.rng.random() < 0.3
        self.backfills.append(self._call("backfill", name, **wanted)["id"])

    def cancel_backfill(self):
        if self.backfills:
            self._call("cancel_backfill", self.backfills.pop())

    def prune(self):
        keep = self.rng.choice([timedelta(0), 10 * MINUTE])
        self._note("prune", keep)
        self.sim.prune(keep_days=keep / DAY)

    def change_pace(self):
        self.sim.slow = not self.sim.slow
        self._note("slow tasks" if self.sim.slow else "quick tasks")
        self.sim.advance(timedelta(0))

    def work(self):
        for _ in range(self.rng.randint(1, 4)):
            if self.sim.in_flight and self.rng.random() < 0.5:
                self.sim.finish(which := self.rng.randrange(len(self.sim.in_flight)))
                self._note("finish", which)
            elif self.sim.slow:
                self.sim.start()
                self._note("start", [(build.node.name, build.key) for build in self.warehouse.building])
        self.sim.advance(timedelta(0))

    # Helpers

    def _definitions(self):
        def write(context):
            node = self.nodes[context["dag_run"].dag_id]
            fail_if_broken(context, "write")
            self.warehouse.building = builds = self.warehouse.build(node, [each.key for each in context["partitions"]])
            outlet, versions = (
                context["outlet_events"][self.names[node.name]],
                {key: each.value for each in builds for key in each.keys},
            )
            outlet.add_partitions(versions)
            outlet.version = versions if node.gives_versions else None

        def check(context):
            fail_if_broken(context, "check")

        def fail_if_broken(context, task):
            if any((context["dag_run"].dag_id, each.key, task) in self.failing for each in context["partitions"]):
                raise RuntimeError("broken")

        names = self.names
        dags = [
            node.with_assets(names).dag(write, check, names[name])
            for name, node in self.nodes.items()
            if name not in self.removed
        ]
        stating = [name for name, node in self.nodes.items() if node.finds_tenants or name in self.removed]
        kinds = SOURCES | {name: self.nodes[name].gives for name in stating}
        return [
            *(
                pw.Asset(names[name], period=PERIODS[kind] if self.with_periods else None)
                for name, kind in kinds.items()
            ),
            *(pw.Asset(new, renamed_from=name) for name, new in names.items() if new != name),
            *dags,
        ]

    def _emit(self, places):
        self._note("emit", *places)
        for place in places:
            self.version += 1
            self.warehouse.sources[place] = self.version
        events = [{"asset": asset, "key": key} for asset, key in places]
        for event, place in zip(events, places, strict=True):
            event["version"] = self.warehouse.sources[place] if self.rng.random() < 0.7 else None
        self.sim.call("emit", events)

    def _send_watermark(self, last_batch):
        _, through = _time_of(last_batch)
        self.watermark = max(through, self.watermark or through)
        self._note("watermark", through)
        self.sim.call("emit", [{"asset": asset, "complete_through": through.isoformat()} for asset in SOURCES])

    def _take_back(self, places):
        for place in places:
            self.retracted.add(place)
            self.warehouse.sources.pop(place, None)

    def _some_stretch(self, around=None):
        """An asset, the time of one of its keys, and all its keys with that time."""
        asset = around[0] if around else self.rng.choice(list(SOURCES))
        start, end = time = _time_of(around[1] if around else self.rng.choice(self.keys[asset]))
        return asset, {"start": start, "end": end}, [(asset, key) for key in self.keys[asset] if _time_of(key) == time]

    def _input_name(self, dag, asset):
        return asset if asset == dag else self.names[asset]

    def _call(self, operation, *arguments, **keywords):
        self._note(operation, *arguments, keywords)
        return self.sim.call(operation, *arguments, **keywords)

    def _partitions(self):
        with self.sim.engine.read() as tx:
            return [(tx.registry.dag_names[row.dag_id], row) for row in tx.ledger.partitions.page_by_id(Paging(10_000))]

    def _some_partition(self, is_wanted=None):
        """One that is wanted, if there is one."""
        every = self._partitions()
        wanted = [(name, row) for name, row in every if is_wanted and is_wanted(row.life)]
        if not every:
            raise NotFound("No partition is open.")
        name, row = self.rng.choice(wanted or every)
        return name, row.key

    def _note(self, *words):
        self.log.append(" ".join(map(str, words)))


def _time_of(key):
    time = key.rpartition("|")[2]
    start = datetime.fromisoformat(time).replace(tzinfo=UTC)
    return start, start + (STEP if "T" in time else DAY)


def _is_green(partition):
    return partition.state == "success" and not (partition.stale or partition.partial)
