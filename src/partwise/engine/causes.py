"""Why a partition is not running: follows what it misses up the graph, to the things that someone can act on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from shlex import join
from typing import NamedTuple

from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.controls import is_runnable
from partwise.engine.decisions import awaits_declared_keys, coming_tick, input_ready_from, latest_run, ready_from
from partwise.engine.tally import Tally
from partwise.engine.watermarks import reported_watermarks
from partwise.engine.work import Work
from partwise.ledger import queries
from partwise.ledger.records import CANCELLED, FAILED, QUEUED, RUNNING, SKIPPED, SUCCESS, WAITING
from partwise.partitions import bits
from partwise.partitions.instants import MINUTE, iso
from partwise.planning.progress import slot_ranges
from partwise.planning.readiness import holding_back

# Past this many upstream partitions the rest are named but not followed, so that an answer always comes quickly.
_MOST_FOLLOWED = 1_000


class _Gap(NamedTuple):
    lane: str  # its key, with `*` for the time
    start: int
    end: int


class _Hold(NamedTuple):
    kind: str
    message: str
    commands: list[str]


@dataclass
class Cause:
    """`key` to `last_key` of `asset` are missing, because of `kind`. `path` starts at the partition asked about."""

    kind: str
    asset: str | None
    key: str | None
    message: str
    commands: list[str]
    path: list[tuple[str, str]]
    last_key: str | None = None
    count: int = 1
    members: list[Callable[[], Iterator[str]]] = field(default_factory=list)  # lists each key of the range
    gap: _Gap | None = None  # for joining it to the next range

    def each_key(self) -> Sequence[str | None]:
        return [key for members in self.members for key in members()] or (self.key,)


def why(work: Work, dag: DagSpec, key: str) -> list[Cause]:
    tally = Tally.of(work, dag, key)
    if not tally.is_open:
        dag.check_key(key)
    search = _Search(work)
    search.visit(tally, [], None, key)
    return _join_ranges(search.causes)


class _Search:
    def __init__(self, work: Work) -> None:
        self.causes: list[Cause] = []
        self._work = work
        self._followed = 0
        self._visited: set[tuple[str, str | None]] = set()
        self._noted: set[tuple[str, str]] = set()

    def visit(self, tally: Tally, path: list[tuple[str, str]], asset: str | None, member: str) -> None:
        """`member` of `asset` is what this partition's run would give to the partition before it on the path."""
        dag, partition = tally.dag, tally.partition
        if (dag.name, partition.key) in self._visited:
            return
        self._visited.add((dag.name, partition.key))
        path = [*path, (dag.name, partition.key or "")]
        held_by_pause = tally.state.paused and partition.state in (WAITING, QUEUED, RUNNING)
        if held_by_pause and self._first_time("paused", dag.name):
            command = join(["partwise", "resume", dag.name])
            self.causes.append(Cause("paused", asset, member, f"Dag {dag.name!r} is paused.", [command], path))
        if hold := _own_hold(tally, upstream=asset is not None):
            self.causes.append(Cause(hold.kind, asset, member, hold.message, hold.commands, path))
        elif partition.state == WAITING or (partition.rerun_at is not None and awaits_declared_keys(tally)):
            self._follow_inputs(tally, path)

    def _follow_inputs(self, tally: Tally, path: list[tuple[str, str]]) -> None:
        for asset in _inputs_awaited(tally):
            source, standing = tally.dag.inputs[asset], tally.standing(asset)
            if source.declared_by and not standing.expected:
                producers = self._work.registry.graph.producers.get(source.declared_by, ())
                commands = [
                    join(["partwise", "trigger", each.name]) for each in producers if each.partitioned_at_runtime
                ]
                message = f"{source.declared_by!r} has declared no key for it yet."
                self.causes.append(Cause("undeclared", source.declared_by, None, message, commands, path))
            elif standing.missing:
                unexplained = self._follow_producers(tally, asset, standing.missing, path)
                self.causes += _missing_ranges(tally, asset, unexplained, path)
                if unexplained:
                    self._note_writers(tally, asset, unexplained, path)

    def _follow_producers(self, tally: Tally, asset: str, missing: int, path: list[tuple[str, str]]) -> int:
        """Returns the members that no partition of a Dag would write."""
        producers = self._work.registry.graph.producers.get(asset, ())
        label, explained = tally.labeller(asset), 0
        for member in bits.indexes(missing) if producers and tally.dag.maps_keys else ():
            if self._followed >= _MOST_FOLLOWED:
                break
            self._followed += 1
            found = (_partition_that_writes(tally, asset, member, label(member), each) for each in producers)
            if upstream := next(filter(None, found), None):
                self.visit(upstream, path, asset, label(member))
                explained |= 1 << member
        return missing & ~explained

    def _note_writers(self, tally: Tally, asset: str, missing: int, path: list[tuple[str, str]]) -> None:
        """Names the writers that hold the watermark back, if another has got past the first missing slot."""
        layout, writers = tally.layouts[asset], self._work.registry.graph.assets[asset].writers
        if layout.slots is None or not writers:
            return
        needed = layout.slots.span(layout.slot_of(next(bits.indexes(missing))))[1]
        through = min(layout.slots.end, self._work.now - self._work.now % MINUTE)
        marks = {name: mark.through for name, mark in reported_watermarks(self._work, asset).items() if name in writers}
        for writer in writers if any(mark >= needed for mark in marks.values()) else ():
            if (writer not in marks or marks[writer] < needed) and self._first_time(asset, writer):
                state = f"is at {iso(marks[writer])}" if writer in marks else "has never reported"
                message = f"The writer {writer!r} of {asset!r} {state}, which holds the watermark back."
                command = ["partwise", "emit", asset, "--writer", writer, "--complete-through", iso(through)]
                self.causes.append(Cause("writer", asset, None, message, [join(command)], path))

    def _first_time(self, kind: str, name: str) -> bool:
        new = (kind, name) not in self._noted
        self._noted.add((kind, name))
        return new


def _inputs_awaited(tally: Tally) -> list[str]:
    now, condition = tally.work.now, tally.dag.condition
    ready = {asset: input_ready_from(tally, asset) for asset in tally.dag.inputs}
    if condition is None or tally.partition.state != WAITING:
        return [asset for asset in ready if ready[asset] > now]
    awaited = holding_back(condition, ready, now)
    return [asset for asset in ready if asset in awaited]


def _own_hold(tally: Tally, *, upstream: bool) -> _Hold | None:
    """What holds a partition, if that is its own state and not its inputs."""
    dag, partition = tally.dag, tally.partition
    name, key = dag.name, partition.key or ""
    subject = f"{name} {key}"
    if dag.error:
        return _Hold("broken", dag.error, [])
    if partition.state == WAITING:
        return _hold_of_waiting(tally, subject)
    if partition.state == SKIPPED:
        message = f"{subject} was skipped: it was complete before the Dag was deployed, or is outside the Dag's dates."
        return _Hold("skipped", message, [_command("trigger", name, key)])
    if partition.state == CANCELLED:
        forced = [] if is_runnable(tally) else ["--force"]
        command = _command("rerun" if partition.revision else "trigger", name, key, *forced)
        return _Hold("cancelled", f"{subject} was cancelled.", [command])
    run = latest_run(tally.work, partition)
    if partition.state == FAILED:
        message = f"{subject} failed in run {run.id}: {run.error}"
        return _Hold("failed", message, [f"partwise logs {run.id}", _command("rerun", name, key)])
    if partition.state == RUNNING:
        return _Hold("running", f"{subject} is running, as run {run.id}.", [f"partwise logs {run.id} --follow"])
    if partition.state == QUEUED and not tally.state.paused:
        at_limit = tally.work.value(queries.RUNNING_COUNT, dag_id=partition.dag_id) >= dag.max_active_runs
        reason = f"the Dag is at its max_active_runs of {dag.max_active_runs}" if at_limit else "it waits for a worker"
        return _Hold("queued", f"{subject} is queued: {reason}.", [])
    if partition.state == SUCCESS and upstream:
        return _Hold("not_emitted", f"{subject} succeeded without emitting this key.", [_command("rerun", name, key)])
    return None


def _hold_of_waiting(tally: Tally, subject: str) -> _Hold | None:
    dag, key = tally.dag, tally.partition.key or ""
    if tally.state.replay:
        return _Hold("replaying", f"Dag {dag.name!r} has changed, and its progress is being worked out again.", [])
    if tick := coming_tick(tally):
        return _Hold("scheduled", f"{subject} runs at {iso(tick)}.", [])
    if not dag.maps_keys and key != NEXT_RUN:
        return _Hold("not_run", f"{subject} has never run.", [_command("trigger", dag.name, key)])
    if ready_from(tally) <= tally.work.now:
        return _Hold("queued", f"{subject} is ready, and starts once a scheduler sees it.", [])
    return None


def _partition_that_writes(tally: Tally, asset: str, member: int, label: str, producer: DagSpec) -> Tally | None:
    """The producer spells the member's time its own way, so try that spelling, and check that it leads back here."""
    time = _time_as_spelled_by(producer, tally, asset, member)
    for key in dict.fromkeys([tally.layouts[asset].label(member, time), label] if time else [label]):
        upstream = Tally.of(tally.work, producer, key)
        exists = upstream.is_open or _could_open(upstream)
        if exists and (key == label or member in tally.members_named(tally.dag.inputs[asset], key)):
            return upstream
    return None


def _time_as_spelled_by(producer: DagSpec, tally: Tally, asset: str, member: int) -> str | None:
    layout, graph = tally.layouts[asset], tally.work.registry.graph
    if tally.dag.inputs[asset].declared_by:
        return None
    if layout.slots:
        instant = layout.slots.span(layout.slot_of(member))[0]
    elif layout.dating:
        instant = layout.dating.date
    else:
        return None
    # A producer that passes its keys on unchanged spells them as the Dags before it do.
    spellers = [producer, *(each for own in producer.inputs.values() for each in graph.passes_keys_from(own))]
    return next(filter(None, (each.time_part(instant) for each in spellers)), None)


def _could_open(tally: Tally) -> bool:
    """Whether the Dag's own schedule can lead to this partition."""
    dag, partition = tally.dag, tally.partition
    if not (dag.maps_keys or (dag.cron and dag.cron.format)):
        return False
    try:
        dag.check_key(partition.key or "")
    except ValueError:
        return False
    return dag.cron is None or partition.start_at == next(dag.cron.cron.after((partition.date or 0) - 1))


def _missing_ranges(tally: Tally, asset: str, missing: int, path: list[tuple[str, str]]) -> Iterator[Cause]:
    layout, label = tally.layouts[asset], tally.labeller(asset)
    dag, key = path[-1]
    ranges = slot_ranges(layout, missing) if layout.slots else [(member, member) for member in bits.indexes(missing)]
    for first, last in ranges if layout.slots else sorted(ranges, key=lambda each: label(each[0])):
        members = range(first, last + 1, layout.stride)
        cause = Cause("missing", asset, label(first), "", [], path, label(last), len(members))
        cause.members.append(partial(map, label, members))
        if layout.slots:
            start, end = layout.slots.span(layout.slot_of(first))[0], layout.slots.span(layout.slot_of(last))[1]
            cause.gap = _Gap(layout.label(first, "*"), start, end)
        if key == NEXT_RUN:
            cause.commands = [join(["partwise", "emit", asset])]
        else:
            named = ["--member", label(first)] if len(members) == 1 and len(ranges) > 1 else []
            several = ["--asset", asset] if len(tally.dag.inputs) > 1 else []
            cause.commands = [
                _command("emit", asset, label(first)),
                _command("waive", dag, key, *named, *several, "--reason", "WHY"),
            ]
        yield cause


def _join_ranges(causes: list[Cause]) -> list[Cause]:
    """A gap that runs through many partitions of one Dag is one cause."""
    joined: list[Cause] = []
    open_ends: dict[tuple[object, ...], Cause] = {}
    for cause in causes:
        if (gap := cause.gap) is None:
            joined.append(cause)
            continue
        place = (cause.asset, cause.path[-1][0], gap.lane)
        if (earlier := open_ends.pop((*place, gap.start), None)) and earlier.gap:
            earlier.last_key, earlier.count = cause.last_key, earlier.count + cause.count
            earlier.gap = earlier.gap._replace(end=gap.end)
            earlier.members += cause.members
        else:
            joined.append(cause)
        open_ends[*place, gap.end] = earlier or cause
    for cause in joined:
        if cause.kind == "missing":
            _describe_gap(cause)
    return joined


def _describe_gap(cause: Cause) -> None:
    if cause.count == 1:
        cause.message = f"{cause.asset} {cause.key} has not arrived."
        return
    cause.message = f"{cause.asset} {cause.key} to {cause.last_key} ({cause.count:,} slots) have not arrived."
    if cause.gap:
        lane, start, end = cause.gap
        whose = [cause.key or ""] if lane != "*" else []
        cause.commands[0] = _command("emit", cause.asset or "", *whose, "--start", iso(start), "--end", iso(end))


def _command(verb: str, *arguments: str) -> str:
    """Quoted for a shell. A key that starts with a dash goes after `--`, so that it is not read as an option."""
    if len(arguments) > 1 and arguments[1].startswith("-") and arguments[1] != "--start":
        arguments = (*arguments[2:], "--", *arguments[:2])
    return join(["partwise", verb, *arguments])
