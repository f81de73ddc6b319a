"""Joins the documents of all files: merges assets, resolves references, and finds what clashes."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from partwise.catalog.documents import FORMAT, Document
from partwise.catalog.problems import Problem, about
from partwise.errors import suggestion

Condition = str | dict[str, list["Condition"]]  # an asset's name, or {"all": [...]} or {"any": [...]}

_NOT_IN_FINGERPRINT = {"on_late", "overdue_after", "run_immediately"}


@dataclass
class Linked:
    assets: dict[str, Document] = field(default_factory=dict)
    dags: dict[str, Document] = field(default_factory=dict)
    errors: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)


def link(files: Mapping[str, Document]) -> Linked:
    linked = Linked()
    _merge_assets(files, linked)
    for document in files.values():
        for dag in document["dags"]:
            if first := linked.dags.get(dag["id"]):
                where = f" The other is in {first['file']}, line {first['line']}." if first["file"] else ""
                linked.errors.append(about(dag, f"Two Dags have the id {dag['id']!r}.{where} Rename one.", first))
            else:
                linked.dags[dag["id"]] = _DagLinker(dag, linked).link()
    return linked


def fingerprint(dag: Document) -> str:
    """Covers what decides which partitions exist and when they are ready, and not the tasks."""
    schedule = {name: value for name, value in dag["schedule"].items() if name not in _NOT_IN_FINGERPRINT}
    if "condition" in schedule:
        schedule["condition"] = _unordered(schedule["condition"])
    return digest(schedule)


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def assets_of(condition: Condition) -> Iterator[str]:
    if isinstance(condition, str):
        yield condition
    else:
        yield from (name for parts in condition.values() for part in parts for name in assets_of(part))


def describe_condition(condition: Condition, *, nested: bool = False) -> str:
    if isinstance(condition, str):
        return condition
    ((operator, parts),) = condition.items()
    text = (" & " if operator == "all" else " | ").join(describe_condition(part, nested=True) for part in parts)
    return f"({text})" if nested else text


def _unordered(condition: Condition) -> Condition:
    if isinstance(condition, str):
        return condition
    return {operator: sorted(map(_unordered, parts), key=str) for operator, parts in condition.items()}


def _merge_assets(files: Mapping[str, Document], linked: Linked) -> None:
    given_in: dict[tuple[str, str], str] = {}
    for path, document in files.items():
        for asset in document["assets"]:
            merged = linked.assets.setdefault(asset["name"], {})
            for option, value in asset.items():
                other = given_in.setdefault((asset["name"], option), path)
                if merged.setdefault(option, value) != value:
                    message = (
                        f"The asset {asset['name']!r} is defined twice, with {option}={merged[option]!r} and "
                        f"{option}={value!r}. Define it once, and use Asset.ref(name={asset['name']!r}) elsewhere."
                    )
                    linked.errors.append(Problem(message, path or None, also_in=(other,)))


class _DagLinker:
    def __init__(self, dag: Document, linked: Linked) -> None:
        self._dag = dag
        self._linked = linked

    def link(self) -> Document:
        tasks = [
            task | {side: list(dict.fromkeys(map(self._name, task[side]))) for side in ("outlets", "inlets")}
            for task in self._dag["tasks"]
        ]
        return self._dag | {"format": FORMAT, "tasks": tasks, "schedule": self._schedule(dict(self._dag["schedule"]))}

    def _schedule(self, schedule: Document) -> Document:
        if "condition" in schedule:
            schedule["condition"] = self._condition(schedule["condition"])
        if "default_mapper" in schedule:
            inputs = dict.fromkeys(assets_of(schedule["condition"]), schedule.pop("default_mapper"))
            for reference, mapper in schedule.pop("mappers"):
                if (name := self._name(reference)) in inputs:
                    inputs[name] = mapper
                else:
                    self._refuse(
                        f"has a mapper for {name!r}, which is not among its assets. Add it, or drop the mapper."
                    )
            schedule["inputs"] = inputs
            for window in (each for each in encoded_values(inputs) if each["type"] == "RuntimeWindow"):
                self._name({"name": window["options"]["declared_by"]})
        return schedule

    def _condition(self, condition: Document) -> Condition:
        ((operator, parts),) = condition.items()
        if operator not in ("all", "any"):
            return self._name(condition)
        return self._condition(parts[0]) if len(parts) == 1 else {operator: [self._condition(part) for part in parts]}

    def _name(self, reference: Document) -> str:
        assets = self._linked.assets
        if uri := reference.get("uri"):
            names = [name for name, asset in assets.items() if asset.get("uri", name) == uri]
            if len(names) != 1:
                self._refuse(f"refers to the uri {uri!r}, which {len(names)} assets have. Define exactly one with it.")
            return next(iter(names), str(uri))
        name: str = reference["name"]
        if name not in assets:
            message = f"Dag {self._dag['id']!r} refers to the asset {name!r}, which nothing defines."
            self._linked.warnings.append(about(self._dag, f"{message} {suggestion(name, assets)}"))
            assets[name] = {"name": name}
        return name

    def _refuse(self, message: str) -> None:
        self._linked.errors.append(about(self._dag, f"Dag {self._dag['id']!r} {message}"))


def encoded_values(value: Any) -> Iterator[Document]:
    """Every mapper, window and policy inside part of a document."""
    if isinstance(value, dict) and isinstance(value.get("type"), str) and "options" in value:
        yield value
    if isinstance(value, (dict, list)):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from encoded_values(inner)
