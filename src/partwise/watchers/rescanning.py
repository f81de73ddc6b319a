"""Goes through the folders that polls no longer list, a few at each poll, to find those that were written again.

A cursor cannot hold every old folder. So a file there is news if it is later than the *horizon*, which is a while
before the last rescan began. Only a folder with a later file that has been reported already is remembered.
"""

from partwise.authoring.watchers import RESCAN_EVERY
from partwise.jsontext import Json
from partwise.partitions.instants import DAY, SECOND, micros

_MARGIN = DAY  # a file can show up long after the time that it bears
_FOLDERS_PER_SECOND = 10
_FEWEST_FOLDERS = 100


class Rescan:
    """One poll's share of the rescan, if one is under way."""

    def __init__(self, document: Json, cursor: Json | None, now: int) -> None:
        state = _state_in(cursor, now)
        is_due = state["began"] + document.get("rescan_every", micros(RESCAN_EVERY)) <= now
        if state["after"] is None and is_due:
            state = _begun(state, now)
        self.horizon: int = state["horizon"]
        self._began, self._found = state["began"], state["found"]
        self._after: list[str] | None = state["after"]  # the parts of the last path that it took; None if it has ended
        self._resumes_at: list[str] | None = self._after
        self._remembered: Json = dict(state["remembered"])
        self._allowance = max(_FEWEST_FOLDERS, _FOLDERS_PER_SECOND * document["every"] // SECOND)
        self._is_cut_short = False

    def takes(self, path: str) -> bool:
        """Whether to list a folder that the poll would pass over. Ask in order, a parent before its children."""
        if self._resumes_at is None:
            return False
        if (parts := path.split("/")) <= self._resumes_at:
            return parts == self._resumes_at[: len(parts)]  # on the way to where it stopped
        if self._allowance == 0:
            self._is_cut_short = True
            return False
        self._allowance, self._after = self._allowance - 1, parts
        return True

    def note_change(self) -> None:
        self._found += 1

    def remember(self, path: str, node: Json, written_at: int) -> None:
        if written_at > self.horizon:
            self._remembered[path] = node | {"written_at": written_at}

    def recall(self, path: str) -> Json | None:
        """What the folder held when it was last listed. It is forgotten until it is remembered again."""
        node: Json | None = self._remembered.pop(path, None)
        return node

    def to_json(self) -> Json:
        has_ended = self._resumes_at is not None and not self._is_cut_short
        horizon = max(self.horizon, self._began - _MARGIN) if has_ended else self.horizon
        return {
            "began": self._began,
            "after": None if has_ended else self._after,
            "found": self._found,
            "horizon": horizon,
            "remembered": {path: node for path, node in self._remembered.items() if node["written_at"] > horizon},
        }


def with_rescan_begun(cursor: Json, now: int) -> Json:
    return cursor | {"rescan": _begun(_state_in(cursor, now), now)}


def is_rescanning(cursor: Json) -> bool:
    return cursor.get("rescan", {}).get("after") is not None


def found_by_rescan(cursor: Json) -> int:
    """How many changed folders the last rescan has found."""
    found: int = cursor["rescan"]["found"]
    return found


def _state_in(cursor: Json | None, now: int) -> Json:
    """A first poll lists everything. A cursor from before rescans has reported no file later than its `latest`."""
    horizon = cursor["latest"] if cursor else now - _MARGIN
    fresh: Json = {"began": now, "after": None, "found": 0, "horizon": horizon, "remembered": {}}
    state: Json = (cursor or {}).get("rescan", fresh)
    return state


def _begun(state: Json, now: int) -> Json:
    return state | {"began": now, "after": [], "found": 0}
