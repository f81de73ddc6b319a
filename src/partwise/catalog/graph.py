"""All the definitions in force, and how their Dags and assets connect."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

from partwise.catalog.specs import AssetSpec, DagSpec, Input
from partwise.errors import InvalidValue, unknown
from partwise.partitions.matching.base import Dating


class Consumer(NamedTuple):
    """One use that a Dag makes of an asset's events: as data, or to declare the members of an input."""

    dag: DagSpec
    input: Input
    declares: bool


class Graph:
    def __init__(self, assets: Iterable[AssetSpec], dags: Iterable[DagSpec]) -> None:
        self.assets = {asset.name: asset for asset in assets}
        self.dags = {dag.name: dag for dag in dags}
        self.consumers: dict[str, list[Consumer]] = defaultdict(list)
        self.producers: dict[str, list[DagSpec]] = defaultdict(list)
        for dag in self.dags.values():
            for source in dag.inputs.values():
                self.consumers[source.asset].append(Consumer(dag, source, declares=False))
                if source.declared_by:
                    self.consumers[source.declared_by].append(Consumer(dag, source, declares=True))
            for name in dag.outlets:
                self.producers[name].append(dag)

    def dag(self, name: str) -> DagSpec:
        if name not in self.dags:
            raise unknown("Dag", name, self.dags, field="dag")
        return self.dags[name]

    def asset(self, name: str) -> AssetSpec:
        if name not in self.assets:
            raise unknown("asset", name, self.assets, field="asset")
        return self.assets[name]

    @cached_property
    def order(self) -> list[str]:
        """The Dags, producers before their consumers. Raises `graphlib.CycleError`."""
        upstream = {
            name: [producer.name for asset in dag.upstream_assets for producer in self.producers.get(asset, ())]
            for name, dag in sorted(self.dags.items())
        }
        return list(TopologicalSorter(upstream).static_order())

    def passes_keys_from(self, source: Input) -> list[DagSpec]:
        """The producers whose keys an input takes over unchanged."""
        parts = source.matcher.parts() if source.matcher else []
        return self.producers.get(source.asset, []) if parts and all(part.unchanged for part in parts) else []

    def time_part(self, dag: DagSpec, instant: int) -> str | None:
        """The part of a Dag's key that names an instant. One that passes keys on spells it as its producers do."""
        producers = (producer for source in dag.inputs.values() for producer in self.passes_keys_from(source))
        return dag.time_part(instant) or next(filter(None, (self.time_part(each, instant) for each in producers)), None)

    def dating(self, dag: DagSpec, key: str) -> Dating | None:
        """Where a partition lies in time. One that takes its key from a producer lies where the producer's does."""
        if dag.cron and dag.cron.format:
            try:
                return dag.cron.dating(key)
            except InvalidValue:
                return None
        known = [dating for source in dag.inputs.values() if (dating := source.layout(key).dating)]
        if known:
            return known[0]._replace(start=min(each.start for each in known), end=max(each.end for each in known))
        producers = (producer for source in dag.inputs.values() for producer in self.passes_keys_from(source))
        return next(filter(None, (self.dating(producer, key) for producer in producers)), None)
