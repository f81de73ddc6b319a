"""The one row of counters, which gives out ids and lets a process notice another's writes with one read."""

import secrets
from dataclasses import dataclass

from partwise.ledger import schema
from partwise.ledger.store import Mapping, Store


@dataclass(slots=True)
class Counters:
    id: int = 1
    changes: int = 0  # transactions that wrote
    catalog: int = 0  # the version of the definitions
    revocations: int = 0  # attempts taken away from their workers
    event: int = 0
    partition: int = 0
    run: int = 0
    start: int = 0
    attempt: int = 0
    other: int = 0
    clock: int = 0  # the latest time at which anything was written
    report_runs_until: int = 0  # runs are queued for OpenLineage until then; a server that sends them renews it
    stopping: int = 0  # strays that are not lost; while it is 0, nothing asks for them
    realm: int = 0  # drawn at the first token or provider, and never reset; it tells this ledger's cookies from others'
    unscrubbed: int = 0  # 1 while definitions that an earlier release stored may hold secrets
    backlog: int = 0  # rows of `run_backlog`; while it is 0, nothing asks for them

    def next_partition(self) -> int:
        self.partition += 1
        return self.partition

    def next_run(self) -> int:
        self.run += 1
        return self.run

    def next_start(self) -> int:
        self.start += 1
        return self.start

    def next_attempt(self) -> int:
        self.attempt += 1
        return self.attempt

    def next_other(self) -> int:
        self.other += 1
        return self.other


def new_realm() -> int:
    """Draw a number for `Counters.realm`."""
    return 1 + secrets.randbelow(1 << 48)


class CounterStore(Store[Counters]):
    _mapping = Mapping(schema.counters, Counters)
