"""Pools, which limit how many tasks use one thing at a time."""

from dataclasses import dataclass

from partwise.authoring.identifiers import check_identifier
from partwise.errors import InvalidValue, shown


@dataclass(frozen=True)
class Pool:
    """At most `slots` of the tasks that have this pool run at once, in all Dags and on all machines.

    With `per_key_part=0`, each value of the first part of the keys, such as `acme` in `acme|2026-10-06`, has its own.
    """

    name: str
    slots: int
    per_key_part: int | None = None

    def __post_init__(self) -> None:
        check_identifier(self.name, "A pool's name")
        if type(self.slots) is not int or self.slots < 1:
            raise InvalidValue(f"slots must be 1 or more, not {shown(self.slots)}. To stop a Dag's tasks, pause it.")
        if self.per_key_part is not None and (type(self.per_key_part) is not int or self.per_key_part < 0):
            raise InvalidValue(f"per_key_part counts a key's parts from 0, so it cannot be {shown(self.per_key_part)}.")

    def share_for(self, key: str | None) -> str:
        """Return what a task of this partition counts against. Keys that lack the part have one share together."""
        if self.per_key_part is None:
            return self.name
        return f"{self.name}|{''.join((key or '').split('|')[self.per_key_part :][:1])}"
