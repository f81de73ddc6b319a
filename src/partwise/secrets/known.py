"""The secrets that this process knows: those in its environment, and those that it has read or been told."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache

from partwise.secrets.recognizing import can_be_secret, secrets_in


class KnownSecrets:
    """Holds this process's secrets. Each collection is replaced and never changed, so that any thread may read it."""

    def __init__(self) -> None:
        self.read: dict[str, str] = {}  # the last value of each `Secret`, by its name
        self.imported_variables: dict[str, str] = {}  # set by importing the definitions, in another process
        self._remembered: dict[str, None] = {}
        self._on_new: Callable[[list[str]], None] | None = None

    def environment(self) -> dict[str, str]:
        """Return the variables as the definitions saw them."""
        return {**current_environment(), **self.imported_variables}

    def values(self) -> frozenset[str]:
        """Return all that must be masked. A secret that was rotated is still among them."""
        return _secrets_in(tuple(self.environment().items())).union(self._remembered)

    def remember(self, secrets: Iterable[str]) -> None:
        """Mask these from now on."""
        new = [secret.strip() for secret in secrets if can_be_secret(secret) and secret.strip() not in self._remembered]
        if new and self._on_new:
            self._on_new(new)
        self._remembered = self._remembered | dict.fromkeys(new)

    def note_read(self, name: str, value: str) -> None:
        """Keep the value that a `Secret` has just given."""
        self.remember([value, *secrets_in({name: value})])
        self.read = self.read | {name: value}

    def adopt(self, secrets: Iterable[str], variables: Mapping[str, str]) -> None:
        """Take over what the process that imported the definitions has learnt, as from a `.env` file."""
        self.remember(secrets)
        self.imported_variables = self.imported_variables | dict(variables)

    @contextmanager
    def telling(self, on_new: Callable[[list[str]], None]) -> Iterator[None]:
        """Pass on each new secret inside the block, before any code can print it."""
        self._on_new = on_new
        try:
            yield
        finally:
            self._on_new = None


def current_environment() -> Mapping[str, str]:
    """Return the environment as it is now. Callers share the mapping, so none may change it."""
    # Going through `os.environ` each time would take a third of a short task's Python time.
    return _decoded(tuple(os.environb._data.items()))  # type: ignore[attr-defined]


@lru_cache(maxsize=1)
def _decoded(variables: tuple[tuple[bytes, bytes], ...]) -> Mapping[str, str]:
    return {os.fsdecode(name): os.fsdecode(value) for name, value in variables}


@lru_cache(maxsize=4)
def _secrets_in(variables: tuple[tuple[str, str], ...]) -> frozenset[str]:
    return frozenset(secrets_in(dict(variables)))


known_secrets = KnownSecrets()
