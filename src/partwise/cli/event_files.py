"""Reads event files, CSV or JSON Lines, one row at a time."""

import csv
import hashlib
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from partwise import limits
from partwise.catalog.graph import Graph
from partwise.cli.row_order import RowOrder
from partwise.errors import InvalidValue, shown
from partwise.jsontext import Json
from partwise.planning.events import FIELDS, parse_event

_HEADER_WITHIN = 100  # lines
_NOT_IN_LEAD = re.compile("[^0-9A-Za-z]")
# A column `version` may mean anything, so the event's version is the column `data_version`. Both are fields of `extra`,
# and count as such in a row's id, as any other column does.
_OWN_COLUMNS = FIELDS - {"version"}
_FIELD_NAMES = {name.replace("_", ""): name for name in _OWN_COLUMNS} | {"partitionkey": "key"}
_SAYS_SOMETHING = {"key", "start", "end", "complete_through"}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


class _Lines:
    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = lines
        self.ended = False

    def __iter__(self) -> Iterator[str]:
        yield from self._lines
        self.ended = True


class EventFile:
    def __init__(self, path: Path, name: str) -> None:
        self._path = path
        self._name = name
        self._order = RowOrder()

    def check(self, graph: Graph, now: int) -> Iterator[None]:
        """Check the file: yield once for each good row, and raise at the first bad one.

        Run it to the end before storing any.
        """
        for line, fields in self._rows():
            try:
                parse_event(fields, graph, now)
            except InvalidValue as error:
                raise self._refusal(line, str(error)) from None
            self._order.note(fields)
            yield

    def events(self) -> Iterator[Json]:
        """Yield the events in the file's order, unless `check` found it shuffled."""
        return self._order.sorted(self._with_ids()) if self._order.is_shuffled else self._with_ids()

    def _with_ids(self) -> Iterator[Json]:
        """Yield the rows, each with an id.

        A row with no id gets one from its content, and from how often that content came earlier in the file.

        The id is a stored format: were it to change, a file that was loaded before would be stored again.
        """
        earlier: dict[bytes, int] = {}
        for _, fields in self._rows():
            if "id" not in fields:
                text = _canonical({name: value for name, value in fields.items() if name in _OWN_COLUMNS})
                content = hashlib.blake2b(text.encode(), digest_size=12).digest()
                earlier[content] = copies = earlier.get(content, 0) + 1
                fields["id"] = f"{_lead(fields)}-{content.hex()}-{copies}"
            yield fields

    def _rows(self) -> Iterator[tuple[int, Json]]:
        try:
            with self._path.open(encoding="utf-8-sig", newline="") as file:
                head = list(islice(file, _HEADER_WITHIN))
                first = next((line.strip() for line in head if line.strip()), "")
                if re.match(r"\[\s*(\{|\]|$)", first):
                    raise InvalidValue(f"{self._name} holds a JSON array. Write one event on each line, with no [ ].")
                rows = self._json_rows(chain(head, file)) if first[:1] in ("{", "") else self._csv_rows(head, file)
                for line, fields in rows:
                    yield line, self._event(line, fields)
        except UnicodeDecodeError:
            raise InvalidValue(f"{self._name} is not UTF-8 text. Save it as UTF-8 ('CSV UTF-8' in Excel).") from None
        except OSError as error:
            raise InvalidValue(f"Cannot read {self._name}: {error.strerror}. Give a CSV or JSON Lines file.") from None

    def _json_rows(self, lines: Iterable[str]) -> Iterator[tuple[int, Json]]:
        for line, text in enumerate(lines, 1):
            if not text.strip():
                continue
            try:
                fields = json.loads(text)
            except (ValueError, RecursionError) as error:
                cause = (
                    error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply, or too long a number"
                )
                raise self._refusal(line, f"This is not JSON ({cause}). Write one whole event on each line.") from None
            if not isinstance(fields, dict):
                raise self._refusal(line, f"An event is a JSON object, not {shown(fields)}.")
            yield line, {_field_named(name) or name: value for name, value in fields.items() if value is not None}

    def _csv_rows(self, head: list[str], rest: Iterable[str]) -> Iterator[tuple[int, Json]]:
        above, delimiter = self._find_header(head)
        lines = _Lines(chain(head[above:], rest))
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        line = above + 1
        try:
            header = next(reader)
            names = self._column_names(header, line)
            line = above + reader.line_num + 1
            for row in reader:
                if lines.ended:  # the reader hands over a quoted cell that swallowed the rest of the file
                    raise csv.Error("it runs to the end of the file")
                cells = [cell.strip() for cell in row]
                if any(cells[len(names) :]):
                    advice = f"Put quotes around a cell that holds {delimiter!r}."
                    raise self._refusal(line, f"The row has {len(cells)} cells, and the header {len(names)}. {advice}")
                if any(cells) and row != header:
                    yield (
                        line,
                        self._typed(line, {name: cell for name, cell in zip(names, cells, strict=False) if cell}),
                    )
                line = above + reader.line_num + 1
        except csv.Error as error:
            raise self._refusal(
                line, f"The row cannot be read: {error}. Look for a quote that is not closed."
            ) from None

    def _find_header(self, head: list[str]) -> tuple[int, str]:
        for number, text in enumerate(head):
            for delimiter in ",;\t|":
                names = {_field_named(cell) for cell in text.split(delimiter)}
                if "asset" in names and names & _SAYS_SOMETHING:
                    return number, delimiter
        raise InvalidValue(
            f"{self._name} has no header with the column asset and one of key, start or complete_through. "
            "Start it with a line such as: asset,key"
        )

    def _column_names(self, header: list[str], line: int) -> list[str]:
        names = [
            _field_named(cell) or "_".join(cell.lower().split()) or f"column_{place}"
            for place, cell in enumerate(header, 1)
        ]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise self._refusal(line, f"The header has the column {repeated!r} twice. Rename or remove one.")
        return names

    def _typed(self, line: int, cells: Json) -> Json:
        if "final" in cells:
            cells["final"] = _TRUTHS.get(cells["final"].lower(), cells["final"])
        if "extra" in cells:
            try:
                cells["extra"] = json.loads(cells["extra"])
            except (ValueError, RecursionError):
                raise self._refusal(line, f"extra must be a JSON object, not {shown(cells['extra'])}.") from None
        return cells

    def _event(self, line: int, fields: Json) -> Json:
        if _SAYS_SOMETHING.isdisjoint(fields):
            raise self._refusal(line, "The row has no key. Give it a key, a start and an end, or complete_through.")
        others = {name: fields.pop(name) for name in list(fields) if name not in _OWN_COLUMNS}
        if others and isinstance(extra := fields.get("extra", {}), dict):
            if both := sorted(others.keys() & extra.keys()):
                raise self._refusal(line, f"{both[0]!r} is both a column and a field of extra. Rename one.")
            fields["extra"] = extra | others
        for name, value in others.items():
            if _squeezed(name) == "dataversion":
                try:
                    fields["version"] = limits.check_label(value, name)
                except InvalidValue as error:
                    raise self._refusal(line, str(error)) from None
        return fields

    def _refusal(self, line: int, message: str) -> InvalidValue:
        return InvalidValue(f"{self._name}, line {line}: {message} Nothing was stored.")


def _lead(fields: Json) -> str:
    """Return what a row's id starts with, so that rows in order of time stay together in the ledger's index of ids."""
    named = fields.get("key") or fields.get("start") or fields.get("complete_through")
    return _NOT_IN_LEAD.sub("", str(named))[:32]


def _field_named(heading: str) -> str | None:
    return heading if heading in FIELDS else _FIELD_NAMES.get(_squeezed(heading))


@lru_cache(maxsize=1024)
def _squeezed(heading: str) -> str:
    return re.sub(r"""[\s_"'-]""", "", heading).lower()


def as_correction(event: Json, correction: str) -> Json:
    """Give a row an id that it has only in the correction of this name. Like a row's own id, it is a stored format."""
    content = hashlib.blake2b(_canonical([correction, str(event["id"])]).encode(), digest_size=12)
    return event | {"id": f"{_lead(event)}-{content.hexdigest()}-correction"}


@contextmanager
def open_event_file(path: Path) -> Iterator[EventFile]:
    """Open an event file.

    Standard input and pipes are copied first, since a file is read twice: to check it, and to store it.
    """
    if str(path) != "-" and not (path.is_fifo() or path.is_char_device()):
        yield EventFile(path, str(path))
        return
    with tempfile.NamedTemporaryFile() as copy, sys.stdin.buffer if str(path) == "-" else path.open("rb") as stream:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield EventFile(Path(copy.name), "Standard input" if str(path) == "-" else str(path))
