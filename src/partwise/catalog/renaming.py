"""What a Dag's stored definition would be, had its assets always had their new names."""

from collections.abc import Mapping
from copy import deepcopy

from partwise.catalog.conditions import Condition
from partwise.catalog.documents import Document
from partwise.partitions.serialization import encoded_values

Names = Mapping[str, str]  # the new name, by the former


def with_assets_renamed(dag: Document, assets: Names) -> Document:
    schedule = dict(dag["schedule"])
    stored = schedule.get("inputs", {})
    if "condition" in schedule:
        schedule["condition"] = _renamed_condition(schedule["condition"], stored, assets)
    if stored:
        schedule["inputs"] = dict(renamed_input(name, read, assets) for name, read in stored.items())
    sides = ("outlets", "inlets")
    tasks = [task | {side: [assets.get(name, name) for name in task[side]] for side in sides} for task in dag["tasks"]]
    return dag | {"schedule": schedule, "tasks": tasks}


def renamed_input(name: str, stored: Document, assets: Names) -> tuple[str, Document]:
    """Return an input's name and its mapper or span, with the assets' new names."""
    asset = stored.get("asset", name)
    stored = deepcopy(stored)
    if "asset" in stored:
        stored["asset"] = assets.get(asset, asset)
    for window in (value["options"] for value in encoded_values(stored) if value["type"] == "RuntimeWindow"):
        window["declared_by"] = assets.get(window["declared_by"], window["declared_by"])
    return input_name(name, asset, assets), stored


def input_name(name: str, asset: str, assets: Names) -> str:
    """Return an input's name after a rename. It starts with that of its asset."""
    return assets[asset] + name.removeprefix(asset) if asset in assets else name


def _renamed_condition(condition: Condition, stored: Mapping[str, Document], assets: Names) -> Condition:
    if isinstance(condition, str):
        return input_name(condition, stored.get(condition, {}).get("asset", condition), assets)
    return {
        operator: [_renamed_condition(part, stored, assets) for part in parts] for operator, parts in condition.items()
    }
