"""Finds the time at which something becomes true, when it can only be asked about one time after another."""

from collections.abc import Callable

from partwise.partitions.instants import SECOND


def first_second(holds: Callable[[int], bool], near: int, within: int) -> int | None:
    """Return the time, whole seconds from `near`, at which `holds` turns true.

    None if that is not found `within` of it.
    """
    held = holds(near)
    direction = -1 if held else 1
    same = 0  # in seconds from `near`: as far as the answer is known to be the same
    other = 1  # the next to ask
    while holds(near + direction * other * SECOND) == held:
        if other * SECOND > within:
            return None
        same = other
        other = 2 * other
    while other - same > 1:
        middle = (same + other) // 2
        same, other = (middle, other) if holds(near + direction * middle * SECOND) == held else (same, middle)
    return near - same * SECOND if held else near + other * SECOND
