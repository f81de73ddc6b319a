"""The base of all mappers, and those that know nothing of time."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, ClassVar

from partwise import limits
from partwise.errors import InvalidType, InvalidValue, shown
from partwise.partitions.serialization import Serializable, overrides, without_none


class PartitionMapper(Serializable):
    """Sends an upstream key to the partitions that it feeds. Subclass it and write `to_downstream`.

    Set `keeps_time` if each key that it returns names the same time as the key that it was given. A `ChainMapper` with
    it as an earlier link can then use stretches and watermarks.
    """

    is_rollup: bool = False
    keeps_time: bool = False
    expected_decoded_type: ClassVar[type] = str
    max_downstream_keys: int | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        decodes = cls.decode_downstream is not PartitionMapper.decode_downstream
        if decodes != (cls.encode_upstream is not PartitionMapper.encode_upstream):
            raise InvalidType(f"{cls.__name__} must define both decode_downstream and encode_upstream, or neither.")

    def __init__(self, *, max_downstream_keys: int | None = None) -> None:
        if max_downstream_keys is not None and (type(max_downstream_keys) is not int or max_downstream_keys < 1):
            raise InvalidValue(f"max_downstream_keys must be 1 or more, or None, not {shown(max_downstream_keys)}.")
        self.max_downstream_keys = max_downstream_keys

    def to_downstream(self, key: str) -> str | Iterable[str]:
        """Return the partition, or partitions, that a key feeds. Raise `ValueError` for a key that fits none."""
        raise NotImplementedError(f"{type(self).__name__} must define to_downstream(key).")

    def decode_downstream(self, downstream_key: str) -> Any:
        """Turn a partition's key into the value that a window expands."""
        return downstream_key

    def encode_upstream(self, decoded: Any) -> str:
        """Turn one of a window's members into an upstream key."""
        return str(decoded)

    def to_partition_date(self, downstream_key: str) -> datetime | None:
        """Return the time that a partition's key names, if it names one."""
        return None

    def serialize(self) -> dict[str, Any]:
        return without_none(max_downstream_keys=self.max_downstream_keys)


class IdentityMapper(PartitionMapper):
    """The partition has the event's key."""

    def to_downstream(self, key: str) -> str:
        return key


class AllowedKeyMapper(PartitionMapper):
    """The partition has the event's key, which must be one of `allowed_keys`."""

    def __init__(self, allowed_keys: Iterable[str], *, max_downstream_keys: int | None = None) -> None:
        super().__init__(max_downstream_keys=max_downstream_keys)
        if isinstance(allowed_keys, str):
            raise InvalidType(f"AllowedKeyMapper takes a list of keys. Write AllowedKeyMapper([{allowed_keys!r}]).")
        self.allowed_keys = [limits.check_text(key, "An allowed key") for key in allowed_keys]
        self._allowed = frozenset(self.allowed_keys)
        if not self._allowed:
            raise InvalidValue("AllowedKeyMapper with no keys would allow nothing. List at least one.")

    def to_downstream(self, key: str) -> str:
        if key not in self._allowed:
            raise InvalidValue(f"{shown(key)} is not one of the allowed keys {shown(self.allowed_keys, 200)}.")
        return key

    def serialize(self) -> dict[str, Any]:
        return {"allowed_keys": sorted(self._allowed)} | super().serialize()


class FixedKeyMapper(PartitionMapper):
    """Every event feeds the one partition `downstream_key`."""

    def __init__(self, downstream_key: str, *, max_downstream_keys: int | None = None) -> None:
        super().__init__(max_downstream_keys=max_downstream_keys)
        self.downstream_key = limits.check_text(downstream_key, "downstream_key")

    def to_downstream(self, key: str) -> str:
        return self.downstream_key

    def serialize(self) -> dict[str, Any]:
        return {"downstream_key": self.downstream_key} | super().serialize()


def check_mapper(value: object, argument: str) -> PartitionMapper:
    if not isinstance(value, PartitionMapper):
        hint = " Add () to create one." if isinstance(value, type) else ""
        raise InvalidType(f"{argument} must be a mapper such as StartOfHourMapper(), not {shown(value)}.{hint}")
    if not overrides(value, PartitionMapper, "to_downstream"):
        raise InvalidType(f"{type(value).__name__} must define to_downstream(key).")
    if value.is_rollup and not hasattr(value, "to_upstream"):
        raise InvalidType(f"{type(value).__name__} sets is_rollup, so it must define to_upstream(downstream_key).")
    return value


def as_keys(mapped: str | Iterable[str]) -> Iterable[str]:
    return (mapped,) if isinstance(mapped, str) else mapped


def one_or_list(keys: Iterable[str]) -> str | list[str]:
    distinct = list(dict.fromkeys(keys))
    return distinct[0] if len(distinct) == 1 else distinct
