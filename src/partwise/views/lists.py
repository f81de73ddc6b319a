"""Lists, one page at a time. A cursor names the last row, so a page costs the same wherever it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple, Protocol, TypeVar

from partwise import limits
from partwise.engine.partitions.partition import Partition
from partwise.engine.transaction import Transaction
from partwise.errors import InvalidValue, shown, unknown
from partwise.ledger.audit import AuditEntry
from partwise.ledger.paging import Paging
from partwise.ledger.partitions import KeyPaging, PartitionRow
from partwise.ledger.runs import RunFilter
from partwise.partitions.formats import read_iso
from partwise.partitions.instants import iso, to_instant, to_wall
from partwise.planning.states import OUTDATED, Flag, RunState, State
from partwise.secrets.masking import masked_json
from partwise.views import shapes
from partwise.views.assets import event_view
from partwise.views.partitions import partition_view
from partwise.views.runs import backfill_view, run_view

MOST_ITEMS = 1_000


class _HasId(Protocol):
    @property
    def id(self) -> int: ...


_Row = TypeVar("_Row", bound=_HasId)
_Choice = TypeVar("_Choice", bound=StrEnum)


class PageWanted(NamedTuple):
    limit: int = shapes.DEFAULT_LIMIT
    cursor: str | None = None
    reverse: bool = False


def partitions(
    tx: Transaction,
    wanted: PageWanted,
    dag: str | None = None,
    key: str | None = None,
    state: str | None = None,
    containing: str | None = None,
) -> shapes.Page[shapes.Partition]:
    """List partitions by key. `state` may also be a flag, or `outdated`."""
    choices: list[State | Flag] = [*State, *Flag]
    chosen = None if state == OUTDATED else _one_of(state, choices, OUTDATED)
    dag_id = _dag_id(tx, dag)
    after = None
    if wanted.cursor is not None:
        number, _, after_key = limits.check_text(wanted.cursor, "cursor", 300).partition(":")
        after = _position(number), after_key
    paging = KeyPaging(_one_more(wanted), after, wanted.reverse)
    key = _text(key, "key")
    containing = _text(containing, "search")
    if state == OUTDATED:
        found = list(islice(_outdated(tx, paging, dag_id, key, containing), paging.limit))
    else:
        found = tx.ledger.partitions.page(paging, dag_id, key, chosen, containing)
    return _page(found, wanted, lambda row: partition_view(Partition(tx, row)), lambda row: f"{row.dag_id}:{row.key}")


def _outdated(
    tx: Transaction, paging: KeyPaging, dag_id: int | None, key: str | None, containing: str | None
) -> Iterator[PartitionRow]:
    """Yield the outdated partitions. Each Dag has its own version, so they are asked in turn."""
    counts = tx.ledger.partitions.counts()
    page = tx.ledger.partitions.page_outdated
    every = {tx.registry.dag_ids[name]: dag.version for name, dag in tx.registry.graph.dags.items()}
    versions = {own: version for own, version in every.items() if version or (own, OUTDATED) in counts}
    for own in sorted((versioned for versioned in versions if dag_id in (None, versioned)), reverse=paging.reverse):
        if paging.after and paging.after[0] == own:
            yield from page(paging, own, versions[own], key, containing)
        elif paging.after is None or (own < paging.after[0]) == paging.reverse:
            yield from page(paging._replace(after=None), own, versions[own], key, containing)


def runs(
    tx: Transaction,
    wanted: PageWanted,
    dag: str | None = None,
    key: str | None = None,
    state: str | None = None,
    since: str | None = None,
    until: str | None = None,
    backfill: int | None = None,
) -> shapes.Page[shapes.Run]:
    chosen = RunFilter(_one_of(state, RunState), _time(since, "since"), _time(until, "until"), backfill)
    if chosen.since is not None and chosen.until is not None and chosen.until <= chosen.since:
        raise InvalidValue(f"until {until} is not after since {since}. Swap them.", field="until")
    dag_id = _dag_id(tx, dag)
    key = _text(key, "key")
    if dag_id is None or key is None:
        found = tx.ledger.runs.page(_by_id(wanted), dag_id, chosen, key=key)
    else:
        row = tx.ledger.partitions.by_key(dag_id, key)
        found = tx.ledger.runs.page_of_partition(row.id if row else 0, _by_id(wanted), chosen)
    return _page(found, wanted, lambda run: run_view(tx, run))


def events(tx: Transaction, wanted: PageWanted, asset: str) -> shapes.Page[shapes.AssetEvent]:
    asset = tx.registry.graph.former_names.get(asset, asset)
    if asset not in tx.registry.asset_ids:  # which also has those that were removed
        raise unknown("asset", asset, tx.registry.graph.assets, field="asset")
    return _page(tx.ledger.events.of_asset(asset, _by_id(wanted)), wanted, event_view)


def audit(tx: Transaction, wanted: PageWanted, dag: str | None = None) -> shapes.Page[shapes.AuditEntry]:
    _dag_id(tx, dag)
    return _page(tx.ledger.audit.page(_by_id(wanted), dag), wanted, _audit_view)


def backfills(tx: Transaction, wanted: PageWanted, dag: str | None = None) -> shapes.Page[shapes.Backfill]:
    found = tx.ledger.backfills.page(_by_id(wanted), _dag_id(tx, dag))
    return _page(found, wanted, lambda backfill: backfill_view(tx, backfill))


def _audit_view(entry: AuditEntry) -> shapes.AuditEntry:
    _, at, actor, action, dag, key, detail = entry
    return {"at": iso(at), "actor": actor, "action": action, "dag": dag, "key": key, "detail": masked_json(detail)}


def _dag_id(tx: Transaction, dag: str | None) -> int | None:
    return None if dag is None else tx.registry.id_of(dag)


def _text(value: str | None, field: str) -> str | None:
    return None if value is None else limits.check_text(value, field)


def _time(text: str | None, field: str) -> int | None:
    """Read a time that filters a list. A date, or a time with no offset, is read in UTC, as lists show their times."""
    try:
        moment = None if text is None else read_iso(text)[0]
    except InvalidValue:
        raise InvalidValue(
            f"{field} must be a time such as 2026-10-06 or 2026-10-06T10:00Z, not {shown(text)}.", field=field
        ) from None
    return None if moment is None else to_instant(moment) if moment.tzinfo else to_wall(moment)


def _one_of(state: str | None, choices: Iterable[_Choice], *others: str) -> _Choice | None:
    by_name = {choice.value: choice for choice in choices}
    if state is not None and state not in by_name:
        raise InvalidValue(f"state must be one of {', '.join([*by_name, *others])}, not {shown(state)}.", field="state")
    return None if state is None else by_name[state]


def _one_more(wanted: PageWanted) -> int:
    """Return how many rows to read. One more row than the page holds tells whether there is a next page."""
    if wanted.limit < 1:
        raise InvalidValue(f"limit must be 1 or more, not {wanted.limit}.", field="limit")
    return min(wanted.limit, MOST_ITEMS) + 1


def _by_id(wanted: PageWanted) -> Paging:
    return Paging(_one_more(wanted), None if wanted.cursor is None else _position(wanted.cursor), wanted.reverse)


def _position(text: str) -> int:
    if not limits.is_row_id(text):
        raise InvalidValue("cursor is not valid. Pass the `next` of the page before, unchanged.", field="cursor")
    return int(text)


def _page(
    found: Sequence[_Row],
    wanted: PageWanted,
    view: Callable[[_Row], shapes.Item],
    cursor: Callable[[_Row], str] = lambda row: str(row.id),
) -> shapes.Page[shapes.Item]:
    rows = found[: min(wanted.limit, MOST_ITEMS)]
    return {"items": list(map(view, rows)), "next": cursor(rows[-1]) if len(found) > len(rows) else None}
