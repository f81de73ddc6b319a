"""Decides what it means that a watched partition has lost data: "When data is removed" in docs/watchers.md.

Data that is only removed, from the old end of a series that goes on, has *expired*. Any other partition that is emptied
is *retracted*, and any other that still has data is *corrected*. A partition that lost data and has some left is *cut*.
"""

from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from partwise.partitions.instants import DAY

SWEEP = DAY  # how long a lifecycle rule may take to remove the files that are due, and the least age of those


class Loss(StrEnum):
    """Says how a watched partition lost data, as far as its storage tells."""

    PLAIN = "plain"  # data was only removed, so retention may have done it
    SELECTIVE = "selective"  # rows were chosen by something other than their age, or a write was undone
    MIXED = "mixed"  # there was a plain loss, and another change
    UNKNOWN = "unknown"  # its files differ, and the table has forgotten how that came about


class Fate(StrEnum):
    EXPIRED = "expired"
    EXPIRING = "expiring"  # counts as expired, and is decided again when a lifecycle rule would have finished
    SPOILED = "spoiled"  # both corrected and expired: what was built on it is stale, and cannot be built again
    RETRACTED = "retracted"
    CORRECTED = "corrected"

    @property
    def is_expiry(self) -> bool:
        return self in (Fate.EXPIRED, Fate.EXPIRING, Fate.SPOILED)


class Stored(NamedTuple):
    """One partition in a watcher's storage."""

    name: str
    time: int  # that its key names
    written_at: int
    is_empty: bool
    loss: Loss | None = None  # one that is still to be decided
    lost_at: int = 0
    fate: Fate | None = None  # of its last loss, unless it has been written since
    decided_at: int = 0  # that fate
    lost_marker: bool = False


class Storage(NamedTuple):
    """Describes how a watched storage removes data, which helps to tell retention from other removals."""

    is_gradual: bool  # files go one by one and in any order, as folders lose them, and not in one commit
    has_retention: bool  # some of its data has expired before


def fate_outside_series(is_empty: bool) -> Fate:
    """Decide the loss of a partition that retention did not cause, or whose key names no time."""
    return Fate.RETRACTED if is_empty else Fate.CORRECTED


def fates_in_series(partitions: Iterable[Stored], storage: Storage, now: int) -> dict[str, Fate]:
    """Decide each loss in one series: the partitions that differ only in their time."""
    series = _Series(partitions, storage, now)
    swept = {partition.name for partition in series.losers if series.is_at_old_end(partition)}
    corrections = [partition for partition in series.cut if partition.name not in swept]
    has_swept_cut = any(partition.name in swept for partition in series.cut)
    if has_swept_cut and series.shows_selection(corrections, swept):
        return {partition.name: series.fate_in_doubt(partition, swept) for partition in series.losers}
    return {
        partition.name: series.fate_at_old_end(partition) if partition.name in swept else series.other_fate(partition)
        for partition in series.losers
    }


def fate_of_key(fates: Collection[Fate], *, has_data: bool) -> Fate:
    """Combine the fates of the partitions that give one key. `has_data` covers all of the asset's watchers."""
    if not any(fate.is_expiry for fate in fates):
        return fate_outside_series(not has_data)
    is_also_changed = Fate.SPOILED in fates or (has_data and not all(fate.is_expiry for fate in fates))
    return Fate.SPOILED if is_also_changed else Fate.EXPIRED


class _Series:
    def __init__(self, partitions: Iterable[Stored], storage: Storage, now: int) -> None:
        ordered = sorted(partitions, key=lambda partition: partition.time)
        self._storage = storage
        self._now = now
        self.losers = [partition for partition in ordered if partition.loss]
        self.cut = [partition for partition in self.losers if not partition.is_empty]
        self._left = [partition for partition in ordered if not partition.is_empty]
        self._untouched = [partition for partition in self._left if not _is_being_removed(partition)]

    def is_at_old_end(self, partition: Stored) -> bool:
        """Tell whether retention would explain a loss."""
        goes_on = bool(self._untouched) and self._untouched[-1].time > partition.time
        if partition.loss is Loss.SELECTIVE or not goes_on:
            return False
        if self._oldest_before(partition, self._left) is None:
            follows_emptied = self.losers[0].is_empty and self.losers[0].time < partition.time
            return partition.loss is not Loss.UNKNOWN or follows_emptied
        if not self._storage.is_gradual or self._is_sweep_over(partition):
            return False
        oldest = self._oldest_before(partition, self._untouched)
        return oldest is None or self._are_due_together(oldest, partition)

    def shows_selection(self, corrections: Sequence[Stored], swept: Collection[str]) -> bool:
        """Tell whether the delete that cut the old end also cut later partitions, as that of one customer does."""
        if not self._storage.is_gradual:
            return any(partition.loss is Loss.PLAIN for partition in corrections)
        newest = self._left[-1].time
        # A producer often removes files of its own from its newest folders. That says nothing of the old ones.
        if any(partition.time + SWEEP <= newest for partition in corrections):
            return True
        following = next(partition for partition in self._left if partition.name not in swept)
        return following in corrections or self._was_just_corrected(following)

    def fate_at_old_end(self, partition: Stored) -> Fate:
        if self._storage.is_gradual and self._was_just_corrected(partition):
            # Its first loss started runs, which may have read a folder that was half gone.
            return fate_outside_series(partition.is_empty)
        if partition.loss is not Loss.PLAIN:
            return Fate.SPOILED
        is_all_gone = partition.is_empty and self._oldest_before(partition, self._left) is None
        if not self._storage.is_gradual or is_all_gone or self._is_sweep_over(partition):
            return Fate.EXPIRED
        return Fate.EXPIRING

    def other_fate(self, partition: Stored) -> Fate:
        """Decide a loss that is no retention. What retention has already cut must not be built again from the rest."""
        was_cut = partition.fate in (Fate.EXPIRED, Fate.SPOILED)
        if was_cut and not partition.is_empty:
            return Fate.SPOILED
        return fate_outside_series(partition.is_empty)

    def fate_in_doubt(self, partition: Stored, swept: Collection[str]) -> Fate:
        """Decide a loss beside a selective delete. Where retention is at work too, it may have been either."""
        if self._storage.has_retention and partition.name in swept and not partition.is_empty:
            return Fate.SPOILED
        return self.other_fate(partition)

    def _oldest_before(self, partition: Stored, others: Sequence[Stored]) -> Stored | None:
        """Find the oldest of some partitions that retention would have removed before this one."""
        earlier = takewhile(lambda other: other.time < partition.time, others)
        return next((other for other in earlier if not self._outlives(other, partition)), None)

    def _outlives(self, earlier: Stored, partition: Stored) -> bool:
        """Tell whether retention would keep an earlier folder longer than this one.

        A lifecycle rule goes by the age of files, so it keeps an earlier folder that was written again.
        """
        is_younger = earlier.written_at >= partition.written_at + SWEEP
        return self._storage.is_gradual and self._storage.has_retention and is_younger

    def _are_due_together(self, oldest: Stored, partition: Stored) -> bool:
        """Tell whether one sweep of a lifecycle rule could take files of both folders, in either order."""
        if partition.time + SWEEP > self._left[-1].time:
            return False
        distance = partition.time - oldest.time
        # One day's sweep takes the last files of one daily folder, and the first files of the next.
        return distance < SWEEP or (distance == SWEEP and self._storage.has_retention and not partition.is_empty)

    def _is_sweep_over(self, partition: Stored) -> bool:
        return partition.lost_at + SWEEP <= self._now

    def _was_just_corrected(self, partition: Stored) -> bool:
        """Tell whether a partition lost files a short while ago.

        The rest of a sweep may be seen a day later, by the next rescan.
        """
        return partition.fate is Fate.CORRECTED and self._now < partition.decided_at + 2 * SWEEP


def _is_being_removed(partition: Stored) -> bool:
    has_expired = partition.fate is not None and partition.fate.is_expiry
    return partition.loss is Loss.PLAIN or partition.lost_marker or has_expired
