"""Turns what a task has said in `outlet_events` into the payloads of its report."""

import json
from collections.abc import Mapping
from typing import Any

from partwise import limits
from partwise.authoring.assets import Asset
from partwise.authoring.outlets import OutletEvent, OutletEvents, checked_keys, wrote_nothing
from partwise.errors import InvalidValue, shown
from partwise.execution.wire import Assignment, BatchedPartition
from partwise.partitions.period_keys import period_keys
from partwise.partitions.time_mappers import time_spelled


def payloads(outlets: OutletEvents, assignment: Assignment) -> list[dict[str, Any]]:
    """Build the payload of each outlet. An outlet that was given no keys gets those of the run.

    One that was given an empty list gets them too, in a payload that is marked as empty.
    """
    batch = {part["key"]: part for part in assignment.batch}
    has_own_key = assignment.partition_key is not None or assignment.emits_without_key
    own_keys: list[Any] = list(batch) if batch else [assignment.partition_key] if has_own_key else []
    found = []
    for asset, event in outlets.items():
        extra = json.loads(limits.encode_extra(event.extra))
        destination = {"name": asset.name, "uri": asset.uri}
        if wrote_nothing(event):
            listed = [[key, None, key] for key in own_keys or [None]]
            found.append({"dest_asset_key": destination, "extra": {}, "empty": True} | _key_fields(listed))
            continue
        if not event.partition_keys:
            _check_fills_a_period(asset, assignment)
        keys: list[Any] = sorted(checked_keys(event.partition_keys)) or own_keys
        versions = _versions(asset, event, keys)
        if listed := [[key, versions.get(key), _writer(asset, key, batch) if batch else None] for key in keys]:
            found.append({"dest_asset_key": destination, "extra": extra} | _key_fields(listed))
    return found


def _key_fields(keys: list[list[Any]]) -> dict[str, Any]:
    """Return the fields of a payload that name its keys, each of which comes with its version and its writer."""
    if len(keys) > 1:
        return {"keys": keys}
    key, version, writer = keys[0]
    optional = {"version": version, "written_by": writer}
    return {"partition_key": key} | {name: value for name, value in optional.items() if value is not None}


def _check_fills_a_period(asset: Asset, assignment: Assignment) -> None:
    """Refuse a run's own key for an asset whose periods hold several such runs. The first would complete the period."""
    key = assignment.partition_key
    start = assignment.start
    end = assignment.end
    if assignment.batch:
        key = assignment.batch[0]["key"]
        start = assignment.batch[0]["start"]
        end = assignment.batch[0]["end"]
    if asset.period is None or key is None or start is None or end is None:
        return
    period = period_keys(asset.period.serialize())
    dating = period.dating(key)
    if dating and 0 < 2 * (end - start) <= dating.end - dating.start:
        raise InvalidValue(
            f"The run's key {key!r} is only a part of one period of {asset.name!r}, which is {period}. Name the keys "
            "that the task wrote, with outlet_events[asset].add_partitions(...), or make the two periods agree."
        )


def _versions(asset: Asset, event: OutletEvent, keys: list[str]) -> dict[str, str]:
    given = event.version if isinstance(event.version, Mapping) else dict.fromkeys(keys, event.version)
    if stray := given.keys() - set(keys):
        raise InvalidValue(
            f"The version of {asset.name!r} names the key {shown(stray.pop())}, which the task does not emit. "
            f"It emits {shown(keys, 200)}."
        )
    return {key: limits.check_label(version, "version") for key, version in given.items() if version is not None}


def _writer(asset: Asset, key: str, batch: dict[str, BatchedPartition]) -> str:
    """Return the partition of a batch that a key comes from.

    What is built on the key is then built on that partition.
    """
    if key in batch or len(batch) == 1:
        return key if key in batch else next(iter(batch))
    if len(named := batch.keys() & key.split("|")) == 1:
        return named.pop()
    dating = period_keys(asset.period.serialize()).dating(key) if asset.period else None
    if time := (dating.start, dating.end) if dating else time_spelled(key, []):
        for part in reversed(batch.values()):
            if part["start"] is not None and part["start"] <= time[0] and time[1] <= (part["end"] or 0):
                return part["key"]
    raise InvalidValue(
        f"The key {key!r} of {asset.name!r} lies in no one partition of this batch. Put the partition's key in it, "
        f"as in {f'{key}|{next(iter(batch))}'!r}, or give the asset a period, or remove batch."
    )
