"""Two `OnChange` Dags below the graph of some histories: `total` reads all of one asset, and `summary` reads that."""

from random import Random

import partwise as pw
from partwise.ledger.paging import Paging
from partwise.partitions.instants import NEVER
from partwise.planning.states import State
from tests.model.graphs import HOUR
from tests.model.plans import deploy_as_planned

TOTAL, SUMMARY = "total", "summary"


class WholeTables:
    def __init__(self, seed, history):
        self.rng = Random(seed)
        self.history = history
        self.asset = self.rng.choice([node.outlet for node in history.nodes.values()])
        self.versions = {TOTAL: 1, SUMMARY: 1}
        self.broken = set()
        self.built = {}  # by run: the version of its code, and what it read

    def definitions(self):
        source = pw.Asset(self.history.names[self.asset])
        return [self._dag(TOTAL, source, self._rows), self._dag(SUMMARY, pw.Asset(TOTAL), lambda: self._table(TOTAL))]

    def _dag(self, name, source, read):
        version = self.versions[name]

        @pw.asset(name=name, schedule=pw.OnChange(source), version=str(version))
        def build():
            if name in self.broken:
                raise RuntimeError("broken")
            self.built[self.history.running.run] = version, read()

        return build

    def maybe_change(self):
        name, chance = self.rng.choice(list(self.versions)), self.rng.random()
        if chance < 0.08:
            self.versions[name] += 1
            self.history.note("deploy a new version of", name)
            deploy_as_planned(self.history)
        elif chance < 0.14:
            self.broken ^= {name}
            self.history.note("broken whole tables:", self.broken)

    def verify_start(self, name):
        """Hold that a run starts only while nothing above it runs, and no writer of what it reads has failed."""
        history = self.history
        history.seen["runs on a change"] += 1
        above = self._writers_of(self.asset, however_far=True)
        writers = self._writers_of(self.asset, however_far=False) if name == TOTAL else ()
        for place, life in history.lives().items():
            assert not (place[0] in above and life.state is State.RUNNING), f"{name} starts while {place} runs"
            assert not (place[0] in writers and life.state is State.FAILED), f"{name} starts after {place} failed"
        if name == SUMMARY:
            assert self._runs(TOTAL)[-1].state == "success", f"{name} starts before {TOTAL} is built"

    def verify_end(self):
        """Hold that both have caught up by themselves, but for a run that failed or was cancelled."""
        history, sim = self.history, self.history.sim
        self.broken.clear()
        writers = self._writers_of(self.asset, however_far=False)
        if not self._rows():
            return
        if any(life.stale for place, life in history.lives().items() if place[0] in writers):
            return
        for name in self.versions:
            if self._runs(name)[-1].state in ("failed", "cancelled"):
                sim.trigger(name)
            sim.advance(HOUR)
        assert self._table(TOTAL) == (self.versions[TOTAL], self._rows()), f"{TOTAL} is stuck with old data"
        assert self._table(SUMMARY) == (self.versions[SUMMARY], self._table(TOTAL)), f"{SUMMARY} is stuck with old data"
        history.seen["whole tables"] += 1

    def _rows(self):
        written = self.history.warehouse.written
        return {key: dict(rows) for (asset, key), rows in written.items() if asset == self.asset and rows}

    def _runs(self, name):
        return self.history.sim.engine.look(lambda tx: tx.ledger.runs.page(Paging(NEVER), tx.registry.dag_ids[name]))

    def _table(self, name):
        succeeded = [run.id for run in self._runs(name) if run.state == "success"]
        return self.built[succeeded[-1]] if succeeded else None

    def _writers_of(self, asset, *, however_far):
        history = self.history
        nodes = [node for node in history.nodes.values() if node.outlet == asset and node.name not in history.removed]
        reads = [read for node in nodes for read in node.reads] if however_far else []
        further = (self._writers_of(read.asset, however_far=True) for read in reads)
        return {node.name for node in nodes}.union(*further)
