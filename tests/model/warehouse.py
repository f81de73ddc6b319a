"""The tables that the tasks of a random graph read and write, and what they would hold if built from nothing."""

from collections import defaultdict
from typing import NamedTuple
from zlib import crc32

from tests.model.graphs import DAYS, PAST, SOURCES, TENANTS, Node, is_before_start

EMPTIED, EXPIRED = "emptied", "expired"


class Build(NamedTuple):
    """One run of a partition, or what a run with no partitions makes of one key."""

    node: Node  # as it was deployed then
    key: str
    value: int
    forced_past: frozenset = frozenset()  # the expired members that an operator had it run without

    @property
    def writer(self):
        return self.node.name, self.key

    @property
    def keys(self):
        """List the keys that it writes. Which tenants it finds, and which days it has rows of, depends on its data."""
        if self.node.finds_tenants:
            return [f"{tenant}|{self.key}" for tenant in TENANTS[: 3 if self.value % 8 == 0 else 2]]
        if self.node.scatters:
            return [[], DAYS[:1], DAYS[1:2], DAYS[:2], *[[self.key[:10]]] * 4][self.value % 8]
        return [self.key]


class Warehouse:
    def __init__(self):
        self.sources = {}  # by asset and key: the newest value
        self.expired = set()  # of those: the ones that retention has removed
        self.written = {}  # by asset and key: the rows of each of its writers. It has none once all have dropped it.
        self.builds = {}  # by Dag and key: the last build that was written
        self.relayed = defaultdict(set)  # by Dag with no partitions: the keys that its runs have read
        self.building = []  # the builds of the task that has just run

    def build(self, node, keys, forced):
        """Compute partitions in turn, from what the tables hold now and from those before them."""
        built = {}

        def value(asset, key):
            if asset == node.name and key in built:
                return _joined({built[key].writer: built[key].value})
            return EXPIRED if (asset, key) in self.expired else self.value(asset, key)

        for key in keys:
            forced_past = frozenset(self.expired if (node.name, key) in forced else ())
            built[key] = _build(node, key, value)._replace(forced_past=forced_past)
        if node.relays:
            self.relayed[node.name].update(keys)
        return list(built.values())

    def empty(self, name, key):
        """Delete a partition's rows, as its task does first."""
        for writers in self.written.values():
            if (name, key) in writers:
                writers[name, key] = EMPTIED

    def write(self, build, removed):
        """Replace a partition's rows. Whoever writes a key next takes the place of the `removed` Dags."""
        self.builds[build.writer] = build
        for writers in self.written.values():
            writers.pop(build.writer, None)
        for key in build.keys:
            writers = self.written.setdefault((build.node.outlet, key), {})
            if build.node.name not in removed:
                for writer in [writer for writer in writers if writer[0] in removed]:
                    del writers[writer]
            writers[build.writer] = build.value

    def value(self, asset, key):
        return self.sources.get((asset, key)) if asset in SOURCES else _joined(self.written.get((asset, key)))

    def wrong_builds(self):
        """Find the partitions that hold something else than a build from the newest source data would."""
        rebuilt = {}

        def rebuild(writer):
            if writer not in rebuilt:
                old = self.builds[writer]
                gone = old.forced_past & self.expired
                rebuilt[writer] = _build(old.node, old.key, lambda *place: EXPIRED if place in gone else value(*place))
            return rebuilt[writer]

        def value(asset, key):
            if asset in SOURCES:
                return self.value(asset, key)
            fresh = map(rebuild, self.written.get((asset, key), ()))
            return _joined({build.writer: build.value for build in fresh if key in build.keys})

        return {writer for writer, build in self.builds.items() if rebuild(writer).value != build.value}

    def absent(self, node, key):
        """Find the members of a partition that nothing has written."""
        return {
            (read.asset, member)
            for read in node.all_reads
            for member in read.way.members(key)
            if self.value(read.asset, member) is None and self._is_expected(read, member)
        }

    def _is_expected(self, read, member):
        if read.way is PAST:
            return not is_before_start(member)
        return read.declared_by is None or (read.declared_by, member) in self.written


def _joined(rows_by_writer):
    return crc32(repr(sorted(rows_by_writer.items())).encode()) if rows_by_writer else None


def _build(node, key, value_of):
    inputs = [
        (read.asset, member, value_of(read.asset, member))
        for read in node.all_reads
        for member in read.way.members(key)
    ]
    return Build(node, key, crc32(repr((node.name, key, inputs)).encode()))
