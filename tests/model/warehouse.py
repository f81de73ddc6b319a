"""The tables that the tasks of a random graph read and write, and what they would hold if built from nothing."""

from typing import NamedTuple
from zlib import crc32

from tests.model.graphs import PAST, SOURCES, TENANTS, Node, is_before_start


class Build(NamedTuple):
    """One run of a partition."""

    node: Node  # as it was deployed then
    key: str
    value: int

    @property
    def keys(self):
        """Those that it writes. Which tenants it finds depends on its data."""
        if not self.node.finds_tenants:
            return [self.key]
        return [f"{tenant}|{self.key}" for tenant in TENANTS[: 3 if self.value % 8 == 0 else 2]]


class Warehouse:
    def __init__(self):
        self.sources = {}  # by asset and key: the newest value
        self.written = {}  # by asset and key: the build that last wrote it
        self.builds = {}  # by Dag and key: the last build that was written
        self.building = []  # the builds of the task that has just started

    def build(self, node, keys):
        """Compute partitions in turn, from what the tables hold now and from those before them."""
        built = {}

        def value(asset, key):
            return built[key].value if asset == node.name and key in built else self.value(asset, key)

        for key in keys:
            built[key] = _build(node, key, value)
        return list(built.values())

    def write(self, build):
        self.builds[build.node.name, build.key] = build
        self.written |= {(build.node.name, key): build for key in build.keys}

    def value(self, asset, key):
        if asset in SOURCES:
            return self.sources.get((asset, key))
        return build.value if (build := self.written.get((asset, key))) else None

    def wrong_builds(self):
        """The partitions that hold something else than a build from the newest source data would."""
        rebuilt = {}

        def rebuild(old):
            place = old.node.name, old.key
            if place not in rebuilt:
                rebuilt[place] = _build(self.builds[place].node, old.key, value)
            return rebuilt[place]

        def value(asset, key):
            if asset in SOURCES or (asset, key) not in self.written:
                return self.value(asset, key)
            fresh = rebuild(self.written[asset, key])
            return fresh.value if key in fresh.keys else None

        return {place for place, build in self.builds.items() if rebuild(build).value != build.value}

    def absent(self, node, key):
        """The members of a partition that nothing has written."""
        return {
            (read.asset, member)
            for read in node.all_reads
            for member in read.way.members(key)
            if self.value(read.asset, member) is None and self._is_expected(read, member)
        }

    def orphans(self):
        """The keys that a later run of their partition has not written again."""
        return {place for place, old in self.written.items() if place[1] not in self.builds[place[0], old.key].keys}

    def _is_expected(self, read, member):
        if read.way is PAST:
            return not is_before_start(member)
        return read.declared_by is None or (read.declared_by, member) in self.written


def _build(node, key, value_of):
    inputs = [
        (read.asset, member, value_of(read.asset, member))
        for read in node.all_reads
        for member in read.way.members(key)
    ]
    return Build(node, key, crc32(repr((node.name, key, inputs)).encode()))
