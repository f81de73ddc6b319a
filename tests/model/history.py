"""One random history on one random graph, with the promise checked after each step."""

from collections import Counter
from contextlib import suppress
from datetime import timedelta
from random import Random

import partwise as pw
from partwise.catalog.specs import NEXT_RUN
from partwise.errors import Conflict, NotFound
from partwise.ledger.paging import Paging
from tests.model.checks import Checks
from tests.model.cluster import Cluster
from tests.model.graphs import (
    DAY,
    DAYS,
    HOUR,
    MINUTE,
    PERIODS,
    REGIONS,
    SOURCES,
    TRAILING,
    changed,
    random_graph,
    slots_of,
    time_of,
    week_to,
    with_reruns_and_whole_days,
)
from tests.model.jobs import JobSystem
from tests.model.plans import deploy_as_planned
from tests.model.promise import Promise
from tests.model.warehouse import Warehouse
from tests.model.whole_tables import WholeTables
from tests.support.amending import expire, replay

WITH_DRY_RUNS = {"retract", "waive", "waive_asset", "unwaive", "unwaive_asset", "rerun"}


class History:
    def __init__(self, seed, location=None, *, is_plain=False):
        """Make the history of a seed. A plain one has no jobs, no checks and no `OnChange`."""
        self.rng = Random(seed)
        self.with_periods = seed % 2 == 1
        self.nodes, self.removed = random_graph(self.rng, self.with_periods), set()
        if seed % 12 == 5:
            self.nodes = {name: with_reruns_and_whole_days(node) for name, node in self.nodes.items()}
        reads_weeks = any(read.way is TRAILING for node in self.nodes.values() for read in node.reads)
        rates = sorted({*DAYS[:2], *(week_to(DAYS[0]) if reads_weeks else ())})
        self.keys = {"batches": slots_of(DAYS[0]) + slots_of(DAYS[1]), "rates": rates}
        self.keys["sales"] = [f"{region}|{day}" for region in REGIONS for day in DAYS[:2]]
        self.warehouse, self.failing = Warehouse(), set()
        for twin in (node for node in self.nodes.values() if node.twin_of):  # so that some first runs fail
            self.failing.add(
                (twin.name, self.rng.choice(DAYS[:2] if twin.kind == "day" else self.keys["batches"]), "write")
            )
        self.watermark, self.backfills, self.version = None, [], 0
        self.waived = {}  # by Dag, key and asset: the members that were retracted after the waiver
        self.forced, self.marked = set(), set()  # of Dags and keys
        self.node_of_run, self.running = {}, None  # the Dag as it was when each run started; the task at work
        self.retracted, self.outages = set(), set()  # of assets and keys
        self.names = {
            name: name for name in (*SOURCES, *(node.outlet for node in self.nodes.values()))
        }  # of the assets, as they are deployed
        self.log = [f"seed {seed}", *map(repr, self.nodes.values())]
        self.seen = Counter()
        self.jobs = JobSystem(seed) if not is_plain and seed % 5 == 4 else None
        self.checks = Checks(seed) if not is_plain and seed % 3 == 0 else None
        self.whole_tables = WholeTables(seed, self) if not is_plain and seed % 4 > 1 else None
        self.sim = Cluster(location, self, *self.definitions())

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
            self.retract_and_waive: 1,
            self.read_during_rewrite: 1.5,
            self.expire: 0.7,
            self.mark_success: 0.7,
            self.break_relay: 0.7,
            self.cancel_run: 0.7,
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
        promise = Promise(self)
        with self.sim:
            try:
                self.send_many(share=0.9)
                for operation in self.rng.choices(list(operations), list(operations.values()), k=steps):
                    with suppress(Conflict, NotFound):  # an operation that does not fit is refused, and does nothing
                        operation()
                    if self.whole_tables:
                        self.whole_tables.maybe_change()
                    promise.check()
                if self.jobs:
                    self.jobs.is_reliable = True
                promise.mend_everything()
                if self.whole_tables:
                    self.whole_tables.verify_end()
                if self.jobs:
                    assert not (self.jobs.faults or self.jobs.running), (self.jobs.faults, self.jobs.running)
                    self.seen["jobs"] += len(self.jobs.ended)
            except BaseException as error:
                error.add_note("\n".join(self.log))
                raise
        return self.seen

    # Operations

    def send(self):
        asset = self.rng.choice(list(SOURCES))
        self.emit([(asset, self.rng.choice(self.keys[asset]))])

    def send_many(self, share=0.3):
        self.emit([(asset, key) for asset in SOURCES for key in self.keys[asset] if self.rng.random() < share])

    def correct(self):
        self.emit(self.rng.sample(sorted(self.warehouse.sources), min(1, len(self.warehouse.sources))))

    def raise_watermark(self):
        self._send_watermark(self.rng.choice(self.keys["batches"]))

    def send_again(self):
        """The same data, under the same version."""
        for asset, key in self.rng.sample(sorted(self.warehouse.sources), min(3, len(self.warehouse.sources))):
            self.warehouse.expired.discard((asset, key))
            self._call("emit", {"asset": asset, "key": key, "version": self.warehouse.sources[asset, key]})

    def retract(self):
        for asset, key in self.rng.sample(sorted(self.warehouse.sources), min(1, len(self.warehouse.sources))):
            self._take_back([(asset, key)])
            self._call("retract", asset, "bad", keys=[key])

    def retract_stretch(self, around=None):
        asset, stretch, places = self._some_stretch(around)
        self._take_back(places)
        self._call("retract", asset, "bad", **stretch)

    def set_watermark_back(self):
        through, _ = time_of(self.rng.choice(self.keys["batches"]))
        if not (self.watermark and through < self.watermark):
            self._send_watermark(self.keys["batches"][-1])
        self.watermark = through
        for asset in SOURCES:
            self._call("retract", asset, "a wrong clock", complete_through=through)

    def waive_outage(self, around=None):
        asset, stretch, places = self._some_stretch(around)
        values = [self.rng.choice(REGIONS)] if asset == "sales" and self.rng.random() < 0.5 else None
        self.outages.update(place for place in places if not values or place[1].startswith(values[0]))
        self._call("waive_asset", asset, reason="down", values=values, **stretch)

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
                del self.waived[waived]

    def retract_and_waive(self):
        """Do both for one stretch, in either order."""
        asset = self.rng.choice(list(SOURCES))
        place = asset, self.rng.choice(self.keys[asset])
        for operation in self.rng.sample([self.retract_stretch, self.waive_outage], 2):
            operation(place)
        self.sim.advance(MINUTE)

    def read_during_rewrite(self):
        """Force a reader to run while one of its parents runs again, or after that was cancelled."""
        rows = {row.id: (name, row) for name, row in self.partitions()}
        parents = [row.id for name, row in rows.values() if row.has_children and self.nodes[name].gives_versions]
        name, parent = rows[self.rng.choice(parents)] if parents else (None, None)
        children = self.sim.engine.look(lambda tx: tx.ledger.lineage.children([parent.id])) if parent else []
        if not (readers := [rows[child] for child in sorted(children) if child in rows]):
            return
        reader, child = self.rng.choice(readers)
        self.sim.slow = True
        self._call("rerun", name, parent.key)
        self.sim.start(reads_at_once=True)
        if self.rng.random() < 0.3:
            self._call("cancel_partition", name, parent.key)
            self.sim.finish_all()
        self.forced.add((reader, child.key))
        self._call("trigger", reader, child.key, force=True)
        self.sim.start(reads_at_once=True)
        self.sim.finish_all()
        self.sim.slow = False
        with suppress(Conflict):
            self._call("rerun", name, parent.key)
        self.sim.advance(timedelta(0))

    def expire(self):
        for asset, key in self.rng.sample(sorted(self.warehouse.sources), min(1, len(self.warehouse.sources))):
            self.note("expire", asset, key)
            self.warehouse.expired.add((asset, key))
            expire(self.sim, self.names[asset], [key])
            if self.rng.random() < 0.5:
                self.send_many()
                self.sim.advance(MINUTE)

    def mark_success(self):
        """Build a partition elsewhere, from what the tables hold now, and say so."""
        name, key = self._some_partition()
        if name in self.removed or not self.nodes[name].writes_own_key:
            return
        if any(task.assignment.dag == name for task in self.sim.in_flight):
            return
        self.note("mark", name, key)
        if self.sim.call("backfill", name, keys=[key], which="all", mark_success=True, settle=False)["total"]:
            self.marked.add((name, key))
            self.forced.add((name, key))
            self.warehouse.write(*self.warehouse.build(self.nodes[name], [key], self.forced), self.removed)
        self.sim.advance(timedelta(0))

    def break_relay(self):
        for node in self.nodes.values():
            if node.relays:
                self.failing.add(broken := (node.name, None, self.rng.choice(["write", "check"])))
                self.note("break", *broken)

    def cancel_run(self):
        if self.sim.in_flight:
            self._call("cancel_run", self.rng.choice(self.sim.in_flight).assignment.run)

    def rename(self):
        name = self.rng.choice(list(self.names))
        self.names[name] = f"{name}_renamed"
        self.note("rename the asset", name)
        deploy_as_planned(self)

    def wait(self):
        duration = self.rng.choice([MINUTE / 3, MINUTE / 3, MINUTE, MINUTE, 6 * MINUTE, 25 * MINUTE, 2 * HOUR])
        self.note("wait", duration)
        self.sim.advance(duration)

    def break_task(self):
        name, key = self._some_partition()
        self.failing.add(broken := (name, key, self.rng.choice(["write", "write", "check"])))
        self.note("break", *broken)
        if self.rng.random() < 0.7:
            self._call("rerun", name, key)

    def mend_task(self):
        self.note("mend the tasks")
        self.failing.clear()

    def deploy(self):
        name = self.rng.choice(list(self.nodes))
        if name not in self.removed:  # a run may have started while its first task still waits
            for run in self.sim.call("runs", name, state="running", settle=False)["items"]:
                self.node_of_run.setdefault(run["id"], self.nodes[name])
        self.nodes[name] = changed(self.rng, self.nodes, name, self.with_periods)
        self.note("deploy", self.nodes[name])
        deploy_as_planned(self)

    def remove_or_restore(self):
        self.removed = set() if self.removed else {self.rng.choice(list(self.nodes))}
        self.note("deploy without", self.removed)
        deploy_as_planned(self)

    def replay(self):
        self.note("replay")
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
            self.waived[name, key, read.asset] = set()
            self._call("waive", name, key, "lost", asset=self._input_name(name, read.asset))

    def rerun(self):
        self._call("rerun", *self._some_partition())

    def force(self):
        self.forced.add(place := self._some_partition())
        self._call("trigger", *place, force=True)

    def cancel(self):
        self._call("cancel_partition", *self._some_partition(lambda life: life.has_live_run or life.wants_rerun))

    def backfill(self):
        name, _ = self._some_partition()
        keys = sorted(row.key for dag, row in self.partitions() if dag == name) if self.nodes[name].reads else DAYS[:2]
        node = self.nodes[name]
        which = self.rng.choice(["all", "all", "failed", "missing", "stale", "outdated" if node.version else "all"])
        wanted = {
            "which": which,
            "force": self.rng.random() < 0.2,
            "keys": keys if which in ("all", "missing") else None,
        }
        wanted["newest_first"] = not node.in_order and self.rng.random() < 0.3
        if wanted["force"]:
            self.forced.update((name, key) for key in keys)
        foreseen = self.sim.call("preview_backfill", name, **wanted, settle=False)["total"]
        self.note("backfill", name, wanted)
        started = self.sim.call("backfill", name, **wanted, settle=False)
        self.backfills.append(started["id"])
        runs = self.sim.engine.look(lambda tx: tx.ledger.runs.queued_by_backfill(started["id"]))
        assert len(runs) == foreseen or started["state"] == "planning", f"{foreseen} foreseen, and {len(runs)} queued"
        self.sim.advance(timedelta(0))

    def cancel_backfill(self):
        if self.backfills:
            self._call("cancel_backfill", self.backfills.pop())

    def prune(self):
        keep = self.rng.choice([timedelta(0), 10 * MINUTE])
        self.note("prune", keep)
        self.sim.prune(keep_days=keep / DAY)

    def change_pace(self):
        self.sim.slow = not self.sim.slow
        self.note("slow tasks" if self.sim.slow else "quick tasks")
        self.sim.advance(timedelta(0))

    def work(self):
        for _ in range(self.rng.randint(1, 4)):
            if self.sim.in_flight and self.rng.random() < 0.5:
                self.sim.finish(which := self.rng.randrange(len(self.sim.in_flight)))
                self.note("finish", which)
            elif self.sim.slow:
                self.sim.start(reads_at_once=(at_once := self.rng.random() < 0.6))
                started = [task.assignment for task in self.sim.in_flight]
                self.note("start", at_once, [(one.run, one.dag, one.task, one.partition_key) for one in started])
        self.sim.advance(timedelta(0))

    # Helpers

    def definitions(self):
        def write(context):
            node = self.node_of_run[self.running.run]
            outlet = context["outlet_events"][self.running.outlets[0]]
            if self.checks:
                self.checks.record(outlet, is_broken(context, "write"))
            if is_broken(context, "write"):
                if self.checks:
                    return  # the blocking check must fail it
                raise RuntimeError("broken")
            keys = [partition.key for partition in context["partitions"]] if not node.relays else []
            if node.relays:
                events = context["triggering_asset_events"][self.running.inputs[0]]
                keys = sorted({event.partition_key for event in events})
            self.warehouse.building = builds = self.warehouse.build(node, keys, self.forced)
            versions = {key: build.value for build in builds for key in build.keys}
            outlet.add_partitions(versions)
            outlet.version = versions if node.gives_versions else None

        def check(context):
            if is_broken(context, "check"):
                raise RuntimeError("broken")

        def is_broken(context, task):
            keys = [None, *(partition.key for partition in context["partitions"])]
            return any((context["dag_run"].dag_id, key, task) in self.failing for key in keys)

        names = self.names
        dags = [
            node.with_assets(names).dag(write, check, names[node.outlet], self.jobs)
            for name, node in self.nodes.items()
            if name not in self.removed
        ]
        kinds = SOURCES | {
            node.outlet: node.gives
            for name, node in self.nodes.items()
            if not node.writes_own_key or node.twin_of or name in self.removed
        }
        return [
            *(
                pw.Asset(names[name], period=PERIODS[kind] if self.with_periods else None)
                for name, kind in kinds.items()
            ),
            *(pw.Asset(new, renamed_from=name) for name, new in names.items() if new != name),
            *dags,
            *(self.whole_tables.definitions() if self.whole_tables else ()),
        ]

    def emit(self, places):
        self.note("emit", *places)
        for place in places:
            self.version += 1
            self.warehouse.sources[place] = self.version
            self.warehouse.expired.discard(place)
        events = [{"asset": asset, "key": key} for asset, key in places]
        for event, place in zip(events, places, strict=True):
            event["version"] = self.warehouse.sources[place] if self.rng.random() < 0.7 else None
        self.sim.call("emit", events)

    def _send_watermark(self, last_batch):
        _, through = time_of(last_batch)
        self.watermark = max(through, self.watermark or through)
        self.note("watermark", through)
        self.sim.call("emit", [{"asset": asset, "complete_through": through.isoformat()} for asset in SOURCES])

    def _take_back(self, places):
        for place in places:
            self.retracted.add(place)
            self.warehouse.sources.pop(place, None)
            self.warehouse.expired.discard(place)
            self.outages.discard(place)
            for retracted_since in self.waived.values():
                retracted_since.add(place)

    def _some_stretch(self, around=None):
        """An asset, the time of one of its keys, and all its keys with that time."""
        asset = around[0] if around else self.rng.choice(list(SOURCES))
        start, end = time = time_of(around[1] if around else self.rng.choice(self.keys[asset]))
        return asset, {"start": start, "end": end}, [(asset, key) for key in self.keys[asset] if time_of(key) == time]

    def _input_name(self, dag, asset):
        return asset if asset == dag else self.names[asset]

    def _call(self, operation, *arguments, **keywords):
        self.note(operation, *arguments, keywords)
        if operation in WITH_DRY_RUNS:
            return self._call_after_dry_run(operation, arguments, keywords)
        return self.sim.call(operation, *arguments, **keywords)

    def _call_after_dry_run(self, operation, arguments, keywords):
        """Hold that a dry run changes nothing, and counts all that the operation then makes stale."""
        before = self.lives()
        foreseen = self.sim.call(operation, *arguments, **keywords, dry_run=True, settle=False)["affected"]
        assert self.lives() == before, "a dry run changed something"
        result = self.sim.call(operation, *arguments, **keywords, settle=False)
        fresh = {place for place, life in before.items() if not life.stale}
        made_stale = Counter(place[0] for place, life in self.lives().items() if life.stale and place in fresh)
        assert made_stale <= Counter(foreseen), f"the dry run counted {foreseen}, and {made_stale} became stale"
        self.sim.advance(timedelta(0))
        return result

    def lives(self):
        return {(name, row.key): row.life for name, row in self.partitions()}

    def partitions(self):
        with self.sim.engine.read() as tx:
            rows = tx.ledger.partitions.page_by_id(Paging(10_000))
            return [(tx.registry.dag_names[row.dag_id], row) for row in rows if row.key not in (None, NEXT_RUN)]

    def _some_partition(self, is_wanted=None):
        """One that is wanted, if there is one."""
        every = self.partitions()
        wanted = [(name, row) for name, row in every if is_wanted and is_wanted(row.life)]
        if not every:
            raise NotFound("No partition is open.")
        name, row = self.rng.choice(wanted or every)
        return name, row.key

    def note(self, *words):
        self.log.append(" ".join(map(str, words)))
