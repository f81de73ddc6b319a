"""When a partition is outdated by its inputs: a run now would read members, or a location, that its last did not."""

import posixpath
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from partwise.catalog.documents import Document
from partwise.catalog.inputs import Input, input_digest
from partwise.jsontext import digest
from partwise.partitions import bits, spans
from partwise.partitions.spans import Span
from partwise.secrets.masking import without_secrets
from partwise.secrets.references import without_references

_NO_TIME = 0, 1


class Reading(NamedTuple):
    """Describes a Dag's inputs and where their data lies, without their wait policies."""

    inputs: dict[str, Document]  # the mapper or the span of each, by name
    has_past: bool
    locations: dict[str, list[str]]  # by asset: a digest of each place that it is known to lie in

    @property
    def digests(self) -> set[str]:
        return {input_digest(name, stored) for name, stored in self.inputs.items()}

    def is_same(self, other: "Reading") -> bool:
        return (self.digests, self.has_past, self.locations) == (other.digests, other.has_past, other.locations)


def reading_of(dag: Document, assets: Mapping[str, Document]) -> Reading:
    """Work out what a stored Dag reads, given the stored assets by name."""
    inputs = dag["schedule"].get("inputs", {})
    read = {stored.get("asset", name) for name, stored in inputs.items()}
    return Reading(inputs, "past_from" in dag["schedule"], {name: _locations_of(assets[name]) for name in read})


def _locations_of(asset: Document) -> list[str]:
    """List where an asset lies: where its watchers look or, with none, at its URI. The list is empty if unknown."""
    places = [(watcher.get("catalog"), watcher["location"]) for watcher in asset.get("watchers", ())]
    if not places and asset.get("uri", asset["name"]) != asset["name"]:
        return [f"uri {digest(_place(asset['uri']))}"]
    return sorted(f"watched {digest([catalog, posixpath.normpath(_place(path))])}" for catalog, path in places)


def _place(location: str) -> str:
    return without_secrets(without_references(location))


def has_moved(asset: str, now: Reading, then: Reading) -> bool:
    """Tell whether an asset is read from a new place. A watcher's path and a URI are not compared with each other."""
    before = then.locations.get(asset, ())
    kinds = {place.split()[0] for place in before}
    return any(place not in before and place.split()[0] in kinds for place in now.locations.get(asset, ()))


def reads_other_members(key: str, source: Input, earlier: Sequence[Input]) -> bool:
    """Tell whether an input has members for a partition that none of the earlier inputs of its asset had.

    Members that lie in time are compared by that, so a finer period or another way to write the input is no change.
    One that was excused counts as read: if it is written after all, that is late data.
    """
    if source.declared_by or source.is_custom:
        return True  # its members cannot be compared with those of another mapper
    had: dict[str, list[Span]] = defaultdict(list)
    for other in earlier:
        for value, times in _members(key, other, with_excused=True).items():
            had[value] = spans.merge([*had[value], *times])
    wanted = _members(key, source, with_excused=False)
    return not all(spans.covers(had[value], *time) for value, times in wanted.items() for time in times)


def _members(key: str, source: Input, *, with_excused: bool) -> dict[str, list[Span]]:
    """Return the time that a partition reads for each value. A member with no time is a value of its own."""
    layout = source.layout(key)
    found: dict[str, list[Span]] = defaultdict(list)
    values: dict[int, str] = {}  # by lane
    for member in bits.indexes(((1 << layout.count) - 1) & ~(0 if with_excused else layout.excused)):
        if layout.slots:
            lane = layout.lane_of(member)
            if lane not in values:
                values[lane] = source.values_in(layout.label(lane, None))[-1]
            found[values[lane]].append(layout.slots.span(layout.slot_of(member)))
        elif not source.is_latest and (time := source.time_of_member(layout, member)):
            found[source.values_in(layout.label(member, None))[-1]].append(time)
        else:
            found[layout.label(member, None)].append(_NO_TIME)
    return {value: spans.merge(times) for value, times in found.items()}
