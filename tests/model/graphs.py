"""Random graphs of Dags. Each input also says, in plain Python, which keys a partition reads."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache

import partwise as pw

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
STEP = 8 * HOUR
TENANTS = ("acme", "bolt", "cora")
DAYS = ("2026-10-05", "2026-10-06", "2026-10-07")
LATE_POLICIES = (
    pw.Rerun(),
    pw.Rerun(),
    pw.Rerun(delay=timedelta(0)),
    pw.Rerun(delay=5 * MINUTE),
    pw.Rerun(within=HOUR),
    pw.MarkStale(),
)
WAIT_POLICIES = (None, None, None, pw.MinimumCount(-1), pw.WaitForAll() | pw.After(20 * MINUTE))


@cache
def slots_of(day):
    return [(datetime.fromisoformat(day) + number * STEP).isoformat() for number in range(3)]


@cache
def week_to(day):
    return [(datetime.fromisoformat(day) - back * DAY).date().isoformat() for back in range(7)]


@dataclass(frozen=True)
class Way:
    """A way to read keys of one kind (slot, day or tenant) into partitions of another."""

    name: str
    reads: str
    gives: str
    members: Callable[[str], list[str]]
    mapper: Callable[["Read"], object]


def _rollup(read, window):
    return pw.RollupMapper(upstream_mapper=pw.StartOfDayMapper(), window=window, wait_policy=read.policy)


def _fan_out(_):
    slot = pw.StartOfHourMapper(output_format="%Y-%m-%dT%H:%M:%S")
    return pw.FanOutMapper(
        upstream_mapper=pw.StartOfDayMapper(), window=pw.DayWindow(step=STEP), downstream_mapper=slot
    )


def _gather(read):
    per_day = pw.ProductMapper(pw.FixedKeyMapper("all"), pw.IdentityMapper())
    return pw.RollupMapper(upstream_mapper=per_day, window=pw.RuntimeWindow(pw.Asset(read.declared_by)))


SAME = {
    kind: Way("same", kind, kind, lambda key: [key], lambda _: pw.IdentityMapper())
    for kind in ("slot", "day", "tenant")
}
ROLLUP = Way("rollup", "slot", "day", slots_of, lambda read: _rollup(read, pw.DayWindow(step=STEP)))
TRAILING = Way(
    "trailing", "day", "day", week_to, lambda read: _rollup(read, pw.WeekWindow(direction=pw.Window.Direction.BACKWARD))
)
FAN_OUT = Way("fan out", "day", "slot", lambda key: [key[:10]], _fan_out)
GATHER = Way("gather", "tenant", "total", lambda key: [f"{each}|{key[4:]}" for each in TENANTS], _gather)


@dataclass(frozen=True)
class Read:
    asset: str
    way: Way
    policy: object = None
    declared_by: str | None = None

    def __repr__(self):
        return f"{self.way.name} of {self.asset} ({self.policy})"


@dataclass(frozen=True)
class Node:
    """A Dag, and the asset of its name. With no reads, the clock runs it each day."""

    name: str
    kind: str  # of its partitions' keys
    reads: tuple[Read, ...] = ()
    on_late: object = None
    any_will_do: bool = False  # its inputs are joined by `|`
    finds_tenants: bool = False  # it chooses its keys at run time
    checks_after: bool = False  # a second task follows the one that writes
    retries: int = 0

    @property
    def gives(self):
        return "tenant" if self.finds_tenants else self.kind

    def dag(self, write, check):
        schedule = pw.CronPartitionTimetable("@daily", timezone="UTC", run_offset=-1, key_format="%Y-%m-%d")
        if self.reads:
            assets = [pw.Asset(read.asset) for read in self.reads]
            schedule = pw.PartitionedAssetTimetable(
                assets=assets[0]
                if len(assets) == 1
                else assets[0] | assets[1]
                if self.any_will_do
                else assets[0] & assets[1],
                partition_mapper_config={pw.Asset(read.asset): read.way.mapper(read) for read in self.reads},
                on_late=self.on_late,
            )
        with pw.DAG(self.name, schedule=schedule, default_args={"retries": self.retries, "retry_delay": MINUTE}) as dag:
            written = pw.task(task_id="write", outlets=[pw.Asset(self.name)])(write)()
            if self.checks_after:
                written >> pw.task(task_id="check")(check)()
        return dag


SOURCES = {"batches": "slot", "rates": "day"}


def random_graph(rng):
    """Producers come before their consumers."""
    nodes = {"clock": Node("clock", "day")} if rng.random() < 0.3 else {}
    for number in range(rng.randint(3, 6)):
        first = _random_read(rng, nodes)
        kind = first.way.gives
        node = Node(f"n{number}", kind, (first,), rng.choice(LATE_POLICIES), any_will_do=rng.random() < 0.15)
        node = replace(node, checks_after=rng.random() < 0.25, retries=int(rng.random() < 0.2))
        node = replace(node, finds_tenants=kind == "day" and rng.random() < 0.25)
        nodes[node.name] = with_second_input(rng, nodes, node) if rng.random() < 0.5 else node
    return nodes


def changed(rng, nodes, name):
    """The node as a later deploy has it: with other policies, or with an input more, fewer or swapped."""
    node = nodes[name]
    above = dict(list(nodes.items())[: list(nodes).index(name)])
    if not node.reads:
        return node
    return rng.choice(
        [
            lambda: replace(node, on_late=rng.choice(LATE_POLICIES)),
            lambda: replace(node, reads=tuple(_with_policy(rng, read) for read in node.reads)),
            lambda: replace(node, reads=(rng.choice(node.reads),)),
            lambda: with_second_input(rng, above, replace(node, reads=node.reads[-1:])),
        ]
    )()


def with_second_input(rng, above, node):
    second = _random_read(rng, above, gives=node.kind)
    return replace(node, reads=(*node.reads, second)) if second and second.asset != node.reads[0].asset else node


def _random_read(rng, nodes, gives=None):
    kinds = SOURCES | {name: node.gives for name, node in nodes.items()}
    ways = [*SAME.values(), SAME["day"], ROLLUP, ROLLUP, TRAILING, FAN_OUT, GATHER, GATHER]
    reads = [
        (asset, way) for asset in kinds for way in ways if way.reads == kinds[asset] and gives in (None, way.gives)
    ]
    if not reads:
        return None
    asset, way = rng.choices(reads, [1 if asset in SOURCES else 3 for asset, _ in reads])[0]
    return _with_policy(rng, Read(asset, way, declared_by=_finder_of(nodes, asset) if way is GATHER else None))


def _with_policy(rng, read):
    return replace(read, policy=rng.choice(WAIT_POLICIES)) if read.way in (ROLLUP, TRAILING) else read


def _finder_of(nodes, asset):
    return asset if nodes[asset].finds_tenants else _finder_of(nodes, nodes[asset].reads[0].asset)
