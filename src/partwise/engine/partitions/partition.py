"""A partition together with its Dag: the progress of each input, and the names of its members."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from itertools import islice
from typing import Any

from partwise import limits
from partwise.catalog.inputs.base import Input
from partwise.catalog.inputs.past import PAST
from partwise.catalog.specs import NEXT_RUN, DagSpec
from partwise.engine.feeds import feed_of
from partwise.engine.feeds.keyed import Feed
from partwise.engine.transaction import Transaction
from partwise.errors import MapperFailed
from partwise.ledger.dag_states import DagState
from partwise.ledger.lineage import Edge
from partwise.ledger.partitions import PartitionRow
from partwise.ledger.runs import Run
from partwise.ledger.waivers import Waiver
from partwise.partitions.instants import NEVER
from partwise.planning.cover import NO_COVER, Cover, cover_of
from partwise.planning.input_progress import InputProgress
from partwise.planning.progress import Progress
from partwise.planning.readiness import Doubt, Inputs, window_end
from partwise.planning.states import Life, State
from partwise.planning.timings import deadline_of

# By input: `counts` (received, excused, required), and the first of what is `missing`.
Summary = dict[str, dict[str, Any]]


class Partition:
    """A partition's row, with its Dag and the progress of its inputs.

    Changes to its progress reach the ledger with `save_progress`. Keep one object for each partition until then.

    Making one raises `MapperFailed` if its custom classes do not answer. With `in_any_case`, and for a reader, it is
    then not current, as if its Dag could not be loaded.
    """

    def __init__(self, tx: Transaction, row: PartitionRow, *, in_any_case: bool = False) -> None:
        self.tx = tx
        self.row = row
        self.dag = dag = tx.registry.dag_by_id(row.dag_id)  # None if it was removed
        self.dag_state = tx.ledger.dag_states[row.dag_id]
        self.sources: dict[str, Input] = dag.inputs if dag else {}
        self._covers: dict[str, Cover] = {}
        if self.dag_state.renaming:
            row.rename_inputs(self.dag_state.renaming.inputs)
        self.error = dag.error if dag else None  # why its members cannot be told here and now
        if dag and dag.runs_users_code:
            try:
                dag.list_members(self.key)
            except MapperFailed as failure:
                if tx.writes and not in_any_case:
                    raise
                self.error = str(failure)
                self.sources = {}
        tx.work += dag.partition_work if dag else limits.PARTITION_WORK
        self._start_counting()

    @classmethod
    def of(cls, tx: Transaction, dag: DagSpec, key: str) -> "Partition":
        """Return the Dag's partition with this key. If it is not open, only `opening.open_partition` stores it."""
        state = tx.state_of(dag)
        dag.list_members(key)
        if row := tx.ledger.partitions.by_key(state.id, key):
            return cls(tx, row)
        row = PartitionRow(0, state.id, key, state.generation, tx.now)
        row.set_dating(tx.registry.graph.dating(dag, key))
        return cls(tx, row)

    @property
    def key(self) -> str:
        return self.row.key or ""

    @property
    def life(self) -> Life:
        return self.row.life

    @property
    def is_open(self) -> bool:
        return self.row.id != 0

    @property
    def is_current(self) -> bool:
        """Tell whether the partition's progress was counted with its Dag's present mappers."""
        loaded = self.dag is not None and self.error is None
        return loaded and self.row.generation == self.dag_state.generation and not self.members_changed

    @property
    def is_outdated(self) -> bool:
        return self.dag is not None and self.life.is_outdated(self.dag.version)

    @cached_property
    def end_of_data(self) -> int | None:
        """Return the end of the time that it waits for. With no inputs, that is its own."""
        ends = (window_end(source.layout(self.key)) for source in self.sources.values() if source.waits_for_keys)
        own = self.row.end_at if self.dag and (self.dag.period or self.dag.clock) else None
        return max((end for end in ends if end is not None), default=own)

    def deadline_for(self, life: Life) -> int:
        """Return when the partition should have succeeded, if it has this life."""
        if self.dag is None or self.dag.deadline is None:
            return NEVER
        return deadline_of(self.dag, life, self.row.timing, self.row.opened_at, self.end_of_data)

    def latest_run(self) -> Run | None:
        runs = self.tx.ledger.runs
        return runs[self.row.run_id] if self.row.run_id else runs.by_revision(self.row.id, self.life.revision)

    def input_id(self, name: str) -> int:
        return self.tx.registry.input_ids[self.row.dag_id, name]

    def asset_of(self, name: str) -> str:
        """Return the asset of an input that its Dag has, or once had. For its own past, that is the Dag's name."""
        asset = self.tx.registry.input_assets.get((self.row.dag_id, name), name)
        return asset if asset != PAST else self.tx.registry.dag_names[self.row.dag_id]

    def feed(self, source: Input) -> Feed:
        return feed_of(self.tx, self.row.dag_id, source)

    # Progress

    def count_afresh(self) -> None:
        """Count the partition again under its Dag's present mappers, from nothing but its waivers."""
        row = self.row
        ledger = self.tx.ledger
        assert self.dag is not None
        if self.life.state is not State.WAITING and row.frozen is None:
            row.frozen = stored_summary(row)
        if self.life.state is not State.RUNNING:  # a running task still reads the events that it was given
            ledger.links.delete(row.id)
        ledger.members.delete(row.id)
        if any("has_versions" in stored for stored in row.progress.values()):
            ledger.versions.delete(row.id)
        ran_without = self._ran_without_as_numbered_now()
        row.generation = self.dag_state.generation
        row.progress = {}
        row.set_dating(self.tx.registry.graph.dating(self.dag, self.key))
        self._start_counting()
        for name, members in ran_without.items():
            self.inputs.by_name[name].progress.ran_without = members
        if self.life.has_started:
            self._reread_doubts()
        else:
            self.forget_former_parents()
        for waiver in ledger.waivers.of_partition(row.id):
            for name in self.inputs_waived_by(waiver):
                self.inputs.by_name[name].waive_again(waiver.members)

    def _ran_without_as_numbered_now(self) -> dict[str, int]:
        """Return, by input, the members that its latest run went without, if their numbers still hold."""
        stored = {name: Progress.from_json(own) for name, own in self.row.progress.items() if "ran_without" in own}
        run = self.tx.ledger.runs.last_started(self.row.id) if stored else None
        if run is None or self.tx.registry.read_otherwise_since(self.row.dag_id, run.start_order):
            return {}
        if self.lists_other_members() or any(progress.numbered for progress in stored.values()):
            return {}
        return {name: progress.ran_without for name, progress in stored.items() if name in self.sources}

    def inputs_waived_by(self, waiver: Waiver) -> list[str]:
        """Return the names of the inputs that a waiver covers.

        A waiver goes by asset, since an input's name changes when its asset comes to be read twice.
        """
        asset = self.tx.registry.input_assets.get((self.row.dag_id, waiver.input), waiver.input)
        return [name for name, source in self.sources.items() if source.ledger_asset == asset]

    def show_present_counts(self) -> None:
        """Stop showing how it stood under earlier mappers, unless pruning has left nothing else to show."""
        if not self.life.pruned:
            self.row.frozen = None

    def missed_while_unread(self, source: Input, event_id: int) -> bool:
        """Tell whether an event or an amendment came after the partition's run, while its Dag did
        not have this input.
        """
        unread_after = self.tx.registry.unread_after.get((self.row.dag_id, source.digest))
        last = self.life.last_event
        return unread_after is not None and last is not None and event_id > max(unread_after, last)

    def summary(self, *, with_names: bool = True) -> Summary:
        missing = self.missing(limits.LISTED_MISSING) if with_names else {}
        return {
            name: {"counts": [tally.received, tally.excused, tally.required]}
            | ({"missing": missing[name]} if name in missing else {})
            for name, tally in ((name, self.inputs.member_status(name)) for name in self.sources)
        }

    def save_progress(self) -> None:
        if self.is_current:
            for counted in self.inputs.by_name.values():
                counted.save_members()
            # Once it no longer waits, this is what it will show if its mappers change and can no longer name members.
            summary = self.summary(with_names=self.life.state is not State.WAITING)
            self.row.progress = {
                name: counted.progress.to_json() | summary[name] for name, counted in self.inputs.by_name.items()
            }
        self.tx.ledger.partitions.save(self.row)

    # Members

    def labeller(self, name: str) -> Callable[[int], str]:
        """Return a function that prints the key of one of an input's members."""
        return self.inputs.by_name[name].labeller()

    def missing(self, limit: int | None = None) -> dict[str, list[str]]:
        found = {}
        for name, counted in self.inputs.by_name.items():
            if absent := self.inputs.member_status(name).missing:
                found[name] = list(islice(counted.labels(absent), limit))
                self.tx.work += len(found[name]) // 2
        return found

    def missing_by_asset(self, limit: int | None = None) -> dict[str, list[str]]:
        return self.by_asset(self.missing(limit))

    def by_asset(self, keys: dict[str, list[str]]) -> dict[str, list[str]]:
        """Join lists of keys, given by input, into one list for each asset."""
        joined: dict[str, list[str]] = {}
        for name, own in keys.items():
            asset = self.asset_of(name)
            joined[asset] = list(dict.fromkeys([*joined[asset], *own])) if asset in joined else own
        return joined

    # Parents

    def note_edges(self, input_id: int, newly_failed: Sequence[Edge] = (), *, mended: bool = True) -> None:
        """Bring the digest of an input's doubts up to date. `mended` says that some edge may be failed no longer."""
        name = self.tx.registry.input_names[input_id]
        doubts = dict(self.inputs.doubts)
        before = doubts.pop(name, Doubt())
        if found := self.tx.ledger.lineage.doubts(self.row.id, input_id, self.row.generation):
            failed: int | None = 0
            if found.any_failed and (mended or before.failed is None):
                failed = self._members_of(
                    name, self.tx.ledger.lineage.failed(self.row.id, input_id, self.row.generation)
                )
            elif found.any_failed:
                more = self._members_of(name, newly_failed)
                failed = None if more is None else more | (before.failed or 0)
            doubts[name] = Doubt(found.rebuilding_since, failed)
        self.inputs.doubts = doubts
        self.row.doubts = doubts or None

    def note_partial_edges(self, name: str, *, without: Iterable[str] = ()) -> None:
        """Note the keys of an input that some writer has left partial. Those in `without` may be so no longer."""
        if name in self.sources and self.row.has_parents:
            lineage = self.tx.ledger.lineage
            progress = self.inputs.by_name[name].progress
            progress.partial.difference_update(without)
            progress.partial |= lineage.partial_identities(self.row.id, self.input_id(name), self.row.generation)

    def forget_former_parents(self) -> None:
        """Drop its lineage under earlier mappers, once its data holds nothing that it read under them."""
        if self.row.has_parents and self.dag_state.generation > 1:
            self.tx.ledger.lineage.delete_former(self.row.id, self.dag_state.generation)
            self._reread_doubts()

    def _reread_doubts(self) -> None:
        for name in list(self.inputs.doubts):
            self.note_edges(self.input_id(name))

    def _members_of(self, name: str, edges: Sequence[Edge]) -> int | None:
        """Return the members of an input that these edges name, as bits. None if this process cannot tell."""
        if not self.is_current or name not in self.sources:
            return None
        counted = self.inputs.by_name[name]
        assets = self.tx.registry.asset_names
        members = 0
        try:
            for edge in edges:
                declares = counted.source.is_declared_by(assets[edge.place.asset_id])
                members |= counted.members_named(edge.key, declares=declares)
        except MapperFailed:
            return None
        return members

    # Reading the row

    def _start_counting(self) -> None:
        row = self.row
        self.members_changed = row.generation == self.dag_state.generation and self.lists_other_members()
        # Not methods: in a cycle, a step's thousands of partitions would wait for one long garbage collection.
        read = partial(_read_inputs, self.tx, row, self.sources, is_current=self.is_current)
        cover = partial(_cover_of, self.dag_state, self._covers)
        self.inputs = Inputs(self.dag, read, cover, row.doubts or {}, row.opened_at, row.end_at)
        self.inputs.are_current = self.is_current
        self.inputs.gathers_events = row.key == NEXT_RUN
        if row.doubts and self.is_current and any(doubt.failed is None for doubt in row.doubts.values()):
            self._reread_doubts()

    def lists_other_members(self) -> bool:
        """Tell whether a custom window, or an upgrade, has changed the members since they were numbered."""
        listed = {name: stored["listing"] for name, stored in self.row.progress.items() if "listing" in stored}
        sources = self.sources
        return any(listed[name] != sources[name].members_digest(self.key) for name in listed if name in sources)


def _read_inputs(
    tx: Transaction, row: PartitionRow, sources: dict[str, Input], *, is_current: bool
) -> dict[str, InputProgress]:
    stored = row.progress if is_current else {}
    by_name = {}
    for name, source in sources.items():
        feed = feed_of(tx, row.dag_id, source)
        counted = by_name[name] = feed.progress_of(row, Progress.from_json(stored.get(name, {})))
        counted.progress.listing = source.members_digest(row.key or "")
        if name not in stored and is_current:
            for found in feed.look_up(row):
                found.count_in(counted)
    return by_name


def _cover_of(state: DagState, known: dict[str, Cover], name: str) -> Cover:
    """Return what covers an input's time without data. `known` keeps what was worked out from its amendments."""
    applied = state.watermarks.get(name)
    watermark = applied.watermark if applied else None
    if not state.amended or name not in state.amended:
        return Cover(watermark) if watermark else NO_COVER
    if name not in known:
        known[name] = cover_of(None, state.amended[name])
    return known[name]._replace(watermark=watermark)


def stored_summary(row: PartitionRow) -> Summary:
    """Return a partition's progress as it was last counted, for when the mappers that counted it are gone."""
    return row.frozen or {
        name: {part: stored[part] for part in ("counts", "missing") if part in stored}
        for name, stored in row.progress.items()
    }
