"""What must hold in a random history: after each step, green is right; at the end, nothing is stuck."""

from partwise.planning.states import State, Trust
from tests.model.graphs import HOUR, MINUTE, SOURCES, is_before_start, slots_of, time_of


class Promise:
    def __init__(self, history):
        self.history = history
        self.sim = history.sim
        self.nodes = history.nodes
        self.warehouse = history.warehouse
        self._first_successes = {}

    # After each step

    def check(self):
        history, wrong = self.history, self.warehouse.wrong_builds()
        lives = history.lives()
        for name, row in history.partitions():
            self._check_times((name, row.key), row.life, row.timing)
        for place, life in lives.items():
            history.seen[life.trust] += 1
            if life.state is State.SUCCESS and not (life.stale or life.partial):
                history.seen["green"] += 1
                assert place not in wrong, f"{place} is green, and holds old data"
                absent = self.warehouse.absent(self.warehouse.builds[place].node, place[1])
                assert all(self._is_excused(place, *member) for member in absent), f"{place} is green without {absent}"
                self._check_other_writers(place, lives)
            if life.state is State.SUCCESS and place[0] not in history.removed:
                self._check_outdated(place, life)
            if life.stale and history.rng.random() < 0.1:
                assert self.sim.why(*place), f"{place} is stale for no reason"
            if life.state is State.QUEUED and not self.sim.slow and place[0] not in history.removed:
                self._check_why_queued(place)
        if history.checks:
            history.checks.verify(history)

    def _check_times(self, place, life, timing):
        """Hold that a partition's times are in order, and that nothing changes them after its first success."""
        times = [timing.ready_at, life.first_started_at, timing.succeeded_at]
        assert (timing.succeeded_at is not None) == life.has_ever_succeeded, (place, timing)
        if timing.succeeded_at:
            assert times == sorted(times) and not life.overdue, (place, timing)
            assert self._first_successes.setdefault(place, timing) == timing, (place, timing)

    def _check_why_queued(self, place):
        """Hold that `why` names what keeps a run from starting. Workers are free, so it cannot be them."""
        messages = [cause.message for cause in self.sim.why(*place)]
        assert messages, f"{place} is queued for no reason"
        assert not any("waits for a worker" in message for message in messages), messages

    def _is_excused(self, place, asset, key):
        history = self.history
        if self.warehouse.builds[place].node.states_period and self._is_never_written(asset, key):
            return True
        if place in history.marked or (asset, key) in history.outages:
            return True
        if (asset, key) not in history.waived.get((*place, asset), {(asset, key)}):
            return True
        is_passed = asset in SOURCES and history.watermark and time_of(key)[1] <= history.watermark
        return bool(is_passed) and (asset, key) not in history.retracted

    def _is_never_written(self, asset, key):
        """Tell whether a key lies before a start_date above it. A partition with no members has no run either."""
        if (node := self.nodes.get(asset)) is None or is_before_start(key):
            return node is not None
        if node.scatters and node.kind == "slot":
            members = {member for slot in slots_of(key) for member in _members(slot, node.reads)}
        else:
            members = _members(key.rpartition("|")[2] if node.finds_tenants else key, node.reads)
        return node.states_period and bool(members) and all(self._is_never_written(*member) for member in members)

    def _check_other_writers(self, place, lives):
        """Hold that no green partition reads a key which one of two Dags with a period has yet to write."""
        node = self.nodes[place[0]]
        if _ways(node) != _ways(self.warehouse.builds[place].node):
            return
        for asset, key in _members(place[1], node.reads):
            writers = {asset, f"{asset}_twin"}
            if writers <= self.nodes.keys() - self.history.removed and self.nodes[asset].states_period:
                states = [lives[name, key].state for name in writers if (name, key) in lives]
                is_writing = not {State.QUEUED, State.RUNNING, State.FAILED}.isdisjoint(states)
                is_written = bool(self.warehouse.written.get((asset, key)))
                is_followed = place[0] not in self.history.removed
                assert not (is_writing and is_written and is_followed), (
                    f"{place} is green while {asset} {key} is written"
                )

    def _check_outdated(self, place, life):
        node, built_as = self.nodes[place[0]], self.warehouse.builds[place].node
        now, then = (_members(place[1], one.all_reads) for one in (node, built_as))
        if any(not self._is_never_written(*member) for member in now - then):
            assert life.reads_more, f"{place} is green with no flag, and would now read {now - then}"
        elif _ways(node) == _ways(built_as):
            assert not life.reads_more, f"{place} is outdated, and reads the same"

    # At the end

    def mend_everything(self):
        """Once nothing fails, nothing is paused and what is only marked has been run, all that is complete is green."""
        history, sim = self.history, self.sim
        history.note("mend everything")
        history.failing.clear()
        history.removed.clear()
        sim.deploy(*history.definitions())
        sim.finish_all()
        sim.slow = False
        history.emit(sorted((history.retracted - self.warehouse.sources.keys()) | self.warehouse.expired))
        for name in self.nodes:
            sim.resume(name)
        sim.advance(HOUR)
        self._let_reruns_end()
        for name, row in history.partitions():
            at_rest = not row.life.has_live_run and row.life.trust is not Trust.REBUILDING
            assert at_rest or self._reads_tenants(name), f"{name} {row.key} is stuck: {row.life}"
        for asset in SOURCES:
            self._send_to_relays(asset)
        for name, node in self.nodes.items():
            if not node.relays:
                self._mend(node)
            if f"{name}_twin" not in self.nodes:
                self._send_to_relays(node.outlet)

    def _mend(self, node):
        sim, name = self.sim, node.name
        for key in sorted(partition.key for partition in sim.partitions(name)):
            if (partition := sim.partition(name, key)).state != "waiting" and not _is_green(partition):
                self.history.note("mend", name, key)
                self.history.forced.add((name, key))
                sim.trigger(name, key, force=True)
                if node.in_order:
                    sim.advance(10 * MINUTE)
        self._let_reruns_end()
        for partition in sim.partitions(name):
            if self._is_complete(node, partition.key):
                self.history.seen["complete"] += 1
                assert _is_green(partition), f"{name} {partition.key} is stuck: it is complete, and {partition}"

    def _send_to_relays(self, asset):
        """Send an asset's keys again, as `why` advises, since a Dag with no partitions repeats no failed run."""
        if any(node.relays and node.reads[0].asset == asset for node in self.nodes.values()):
            places = [*self.warehouse.sources, *(place for place, rows in self.warehouse.written.items() if rows)]
            self.history.note("send again", asset)
            self.sim.send(asset, [key for own, key in places if own == asset])
            self._let_reruns_end()

    def _let_reruns_end(self):
        while self.sim.engine.look(lambda tx: tx.ledger.partitions.with_rerun_after(tx.now)):
            self.sim.advance(5 * MINUTE)
        self.check()

    def _reads_tenants(self, name):
        """A re-run may wait for ever for a tenant that was declared, and so may all below it."""
        reads = [read for node in self.nodes.values() if node.outlet == self.nodes[name].outlet for read in node.reads]
        return any(read.declared_by or (read.asset in self.nodes and self._reads_tenants(read.asset)) for read in reads)

    def _is_complete(self, node, key):
        """Tell whether all that a partition reads, however far up, is written by writers that are complete."""
        if self.warehouse.absent(node, key) or not all(self._has_data(read, key) for read in node.reads):
            return False
        members = _members(key, node.all_reads)
        members |= {
            (read.declared_by, member) for read in node.reads if read.declared_by for member in read.way.members(key)
        }
        written = [member for member in members if member in self.warehouse.written]
        return all(self._is_written_whole(*member) for member in written)

    def _is_written_whole(self, asset, key):
        writers = set(self.warehouse.written[asset, key])
        if self.nodes[asset].relays:  # all that a run wrote is built on all that it read
            writers |= {(asset, relayed) for relayed in self.warehouse.relayed[asset]}
        if f"{asset}_twin" in self.nodes:
            writers |= {(name, key) for name in (asset, f"{asset}_twin") if self._has_run(name, key)}
        return bool(writers) and all(self._is_complete(self.nodes[name], own) for name, own in writers)

    def _has_run(self, name, key):
        return (partition := self.sim.partition(name, key)) is not None and partition.state != "waiting"

    def _has_data(self, read, key):
        if read.way.name == "latest":
            if read.asset in self.nodes and any(event["partial"] for event in self._newest_event(read.asset)):
                return False
            return any(asset == read.asset for asset, _ in (*self.warehouse.sources, *self.warehouse.written))
        members = read.way.members(key)
        declared = [each for each in members if not read.declared_by or self.warehouse.value(read.declared_by, each)]
        return any(self.warehouse.value(read.asset, member) for member in declared)

    def _newest_event(self, asset):
        return self.sim.call("events", self.history.names[asset], limit=1, reverse=True)["items"]


def _members(key, reads):
    return {(read.asset, member) for read in reads for member in read.way.members(key)}


def _ways(node):
    return {(read.asset, read.way) for read in node.all_reads}


def _is_green(partition):
    return partition.state == "success" and not (partition.stale or partition.partial)
