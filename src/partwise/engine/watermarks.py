"""Watermarks: an asset's own, and the sweep that lays it over a Dag's partitions in bounded steps.

A Dag's `feeds[asset]` holds `earliest` (the window of the oldest data so far) until the first watermark, and then
`floor` and `through` (the watermark), `opened` (quiet partitions that start before this are open), `swept` (waiting
partitions were decided under this watermark), `sweep` (the place in an unfinished pass) and `history` (how much of the
watermark was found rather than seen to advance).
"""

from typing import Any, NamedTuple

from partwise.catalog.graph import Consumer
from partwise.catalog.specs import DagSpec, Input
from partwise.engine.decisions import decide
from partwise.engine.tally import Tally
from partwise.engine.work import Work
from partwise.ledger import queries, schema
from partwise.ledger.records import DagState, Partition
from partwise.partitions.instants import ALWAYS, DAY
from partwise.planning.events import Event
from partwise.planning.placement import Placement

OWN = ""  # the writer under which an asset's own watermark is kept
STEP = 500  # partitions in one transaction


class Reported(NamedTuple):
    through: int
    at: int


def reported_watermarks(work: Work, asset: str) -> dict[str, Reported]:
    """By writer."""
    rows = work.rows(queries.WATERMARKS, asset_id=work.registry.asset_ids[asset])
    return {writer: Reported(through, at) for _, writer, through, at in rows}


class AssetWatermarks:
    """The watermarks of one asset's writers, read once and written once for a whole request."""

    def __init__(self, work: Work, asset: str) -> None:
        self._work = work
        self._asset_id = work.registry.asset_ids[asset]
        spec = work.registry.graph.assets.get(asset)
        self._writers = spec.writers if spec else ()
        self._through = {writer: mark.through for writer, mark in reported_watermarks(work, asset).items()}
        self._stored = set(self._through)
        self._reported: set[str] = set()

    def report(self, writer: str | None, through: int) -> int | None:
        """Returns the asset's watermark, if this moved it."""
        if writer is not None:
            self._through[writer] = max(through, self._through.get(writer, ALWAYS))
            self._reported.add(writer)
            through = min((self._through.get(each, ALWAYS) for each in self._writers), default=through)
        if through <= self._through.get(OWN, ALWAYS):
            return None
        self._through[OWN] = through
        self._reported.add(OWN)
        return through

    def store(self) -> None:
        work = self._work
        for writer in self._reported:
            values = {"through": self._through[writer], "reported_at": work.now}
            if writer in self._stored:
                work.tx.change(queries.UPDATE_WATERMARK, of_asset_id=self._asset_id, of_writer=writer, **values)
            else:
                work.new_rows(schema.watermarks).append((self._asset_id, writer, *values.values()))


def note_data(work: Work, placement: Placement, event: Event) -> None:
    """Remember the window of the earliest data, since that is where watermarks will begin."""
    dag, source, _ = placement.consumer
    state = work.state_of(dag)
    if source.matcher is None or "through" in state.feeds.get(source.asset, ()):
        return
    windows = source.matcher.slots_at(event.start) if event.start is not None else []
    windows = windows or [slots for hit in placement.hits if (slots := source.matcher.layout(hit.partition).slots)]
    # Of the sliding windows that hold the data, the latest, so that no time before it is excused.
    start = max(slots.start for slots in windows)
    if start < state.feeds.setdefault(source.asset, {}).get("earliest", start + 1):
        state.feeds[source.asset]["earliest"] = start
        work.dag_states.save(state)


def raise_to(work: Work, feed: Consumer, through: int, *, history: bool) -> None:
    state, matcher = work.state_of(feed.dag), feed.input.matcher
    marks = state.feeds.setdefault(feed.input.asset, {})
    if matcher and "through" not in marks:
        floor = marks.pop("earliest", None)
        if floor is None:
            floor = max((slots.start for slots in matcher.slots_at(through - 1)), default=through)
        marks.update(floor=floor, opened=floor, swept=ALWAYS)
    marks["through"] = through
    if history:
        marks["history"] = through
    state.due_at = work.now
    work.dag_states.save(state)


def needs_sweep(state: DagState) -> bool:
    return any(
        "through" in marks and min(marks["opened"], marks["swept"]) < marks["through"] for marks in state.feeds.values()
    )


def sweep(work: Work, dag: DagSpec) -> None:
    """One step for each input whose watermark is ahead of the Dag's partitions."""
    state = work.dag_states.save(work.state_of(dag))
    for asset, marks in state.feeds.items():
        if "through" in marks and marks["swept"] < marks["through"]:
            _decide_passed(work, dag, marks)
        if "through" in marks and marks["opened"] < marks["through"]:
            _open_quiet(work, dag, dag.inputs[asset], marks)
    work.dag_states.save(state)


def _decide_passed(work: Work, dag: DagSpec, marks: dict[str, Any]) -> None:
    # A partition's bounds cover all its inputs, which may be on other clocks, and slots from an origin reach past them.
    reach = max(matcher.reach or 0 for matcher in dag.matchers)
    overhang = max(source.overhang for source in dag.inputs.values())
    target, after_end, after_id = marks.pop("sweep", None) or (marks["through"], marks["swept"] - overhang + 1, 0)
    passed = work.partitions.select(
        queries.WAITING_BY_END,
        dag_id=work.registry.dag_ids[dag.name],
        after_end=after_end,
        after_id=after_id,
        last_end=target + 2 * (reach + DAY),
        starts_before=target + overhang,
        limit=STEP,
    )
    for partition in passed:
        partition.history |= marks["swept"] < marks.get("history", ALWAYS) and _is_history(partition, marks)
        decide(Tally(work, dag, partition))
    if len(passed) == STEP:
        marks["sweep"] = [target, passed[-1].end_at, passed[-1].id]
    else:
        marks["swept"] = target


def _open_quiet(work: Work, dag: DagSpec, source: Input, marks: dict[str, Any]) -> None:
    assert source.matcher is not None
    keys: list[str] = []
    begin, marks["opened"], last = marks["opened"], marks["through"], None
    for start, more in source.matcher.keys_over(begin, marks["through"]):
        if len(keys) >= STEP and start != last:
            marks["opened"] = start
            break
        if start >= begin:
            keys += more
            last = start
    work.preload_partitions(work.registry.dag_ids[dag.name], keys)
    for key in keys:
        if work.find_partition(work.registry.dag_ids[dag.name], key) is None:
            tally = Tally.blank(work, dag, key).open()
            tally.partition.history = _is_history(tally.partition, marks)
            decide(tally)


def _is_history(partition: Partition, marks: dict[str, Any]) -> bool:
    found = marks.get("history", ALWAYS)
    return bool(found == marks["through"] or (partition.end_at or 0) <= found)
