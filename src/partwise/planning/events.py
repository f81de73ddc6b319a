"""What a producer may say, and the checks that it passes before anything is stored."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from partwise import limits
from partwise.catalog.graph import Graph
from partwise.catalog.specs import AssetSpec
from partwise.errors import InvalidValue, TooLarge, shown, suggestion
from partwise.limits import check_text, encode_extra
from partwise.partitions.instants import SECOND, iso, parse_instant
from partwise.partitions.matching.base import Notice
from partwise.partitions.period_keys import PeriodKeys

FIELDS = frozenset({"asset", "key", "start", "end", "final", "complete_through", "writer", "id", "extra", "version"})

IDLE_VERSION = "idle_version"

EMPTY_SET = "(no keys)"  # what lineage has in the place of a key, for an event that is `empty`

_YEAR_1971 = 365 * 86_400 * SECOND
_TIMED = frozenset({"start", "end", "complete_through", "writer"})


class Event(NamedTuple):
    asset: str
    key: str | None = None
    start: int | None = None
    end: int | None = None
    final: bool = True
    complete_through: int | None = None
    writer: str | None = None
    id: str | None = None
    extra: str | None = None  # as JSON
    partial: bool = False  # written by a run that was missing some of its input
    version: str | None = None
    # It is no data, and only says that the run with this key wrote none. Only a `RuntimeWindow` gets to see it.
    empty: bool = False

    @property
    def is_data(self) -> bool:
        return self.complete_through is None or self.key is not None or self.start is not None

    @property
    def stretch(self) -> tuple[int, int] | None:
        return None if self.start is None or self.end is None else (self.start, self.end)

    @property
    def supersedes(self) -> bool:
        return self.final and self.key is not None and self.start is None


def version_notice(event: Event) -> Notice | None:
    """Return the warning for a version that nothing will compare, or None for any other event."""
    if event.version is None or event.supersedes:
        return None
    return Notice(
        IDLE_VERSION,
        "The version has no effect, since only those of final events with a key and no stretch are compared. "
        "Leave it out, or send the key alone.",
    )


def parse_request(body: object, graph: Graph, now: int) -> list[Event]:
    """Parse one event or a list of them. One bad event refuses them all."""
    if not isinstance(body, list):
        return [parse_event(body, graph, now)]
    if len(body) > limits.REQUEST_EVENTS:
        raise TooLarge(f"The request has {len(body):,} events; the limit is {limits.REQUEST_EVENTS:,}. Split it.")
    events: list[Event] = []
    try:
        events.extend(parse_event(fields, graph, now) for fields in body)
    except InvalidValue as error:
        raise type(error)(f"Event {len(events) + 1} of {len(body)}: {error}", field=error.field) from None
    return events


def parse_event(fields: object, graph: Graph, now: int) -> Event:
    if not isinstance(fields, dict):
        raise InvalidValue(f'An event is an object such as {{"asset": "orders", "key": "eu"}}, not {shown(fields)}.')
    if not FIELDS.issuperset(fields):
        name = str(next(name for name in fields if name not in FIELDS))
        advice = "Did you mean 'key'?" if name == "partition_key" else suggestion(name, FIELDS)
        raise InvalidValue(f"An event has no field {shown(name)}. {advice} Your own data goes in extra.", field=name)
    get = fields.get
    if (named := get("asset")) is None:
        raise InvalidValue("asset is missing. Name the asset that the event is about.", field="asset")
    asset = graph.asset(check_text(named, "asset"))
    key = get("key")
    final = get("final")
    event_id = get("id")
    extra = get("extra")
    if final is not None and not isinstance(final, bool):
        raise InvalidValue(f"final must be true or false, not {shown(final)}.", field="final")
    start = end = watermark = writer = None
    if not _TIMED.isdisjoint(fields):
        start, end = parse_stretch(fields)
        if end is not None and final is not False:
            _check_has_begun(end, asset, graph.period_of(asset.name), now)
        watermark, writer = _watermark(fields, asset, now)
    return Event(
        asset.name,
        None if key is None else check_text(key),
        start,
        end,
        final is not False,
        watermark,
        writer,
        None if event_id is None else limits.check_label(event_id, "id"),
        None if extra is None or extra == {} else encode_extra(extra),
        False,
        None if (version := get("version")) is None else limits.check_label(version, "version"),
    )


def parse_stretch(fields: Mapping[str, Any]) -> tuple[int | None, int | None]:
    given = [name for name in ("start", "end") if fields.get(name) is not None]
    if not given:
        return None, None
    if len(given) == 1:
        absent = "end" if given == ["start"] else "start"
        raise InvalidValue(f"{absent} is missing. A stretch of time needs both start and end.", field=absent)
    start = parse_instant(fields["start"], "start")
    end = parse_instant(fields["end"], "end")
    if end <= start:
        raise InvalidValue(
            f"end {iso(end)} is not after start {iso(start)}. Send the earlier one as start.", field="end"
        )
    return start, end


def _check_has_begun(end: int, asset: AssetSpec, period: PeriodKeys | None, now: int) -> None:
    """Refuse a final stretch that finishes time which has not begun, since its readers would run on no data."""
    if end <= (published := now + asset.ahead):
        return
    if period:
        latest = period.calendar.first_starting_from(published + 1)[0]
    else:
        latest = published + limits.WATERMARK_LEAD_SECONDS * SECOND
    if end > latest:
        raise InvalidValue(
            f"end {iso(end)} is too far ahead: the clock shows {iso(now - now % SECOND)}, so a final stretch of "
            f"{asset.name!r} may reach {iso(latest - latest % SECOND)}. End it where its data ends, or send it with "
            "final=false. If the data is published early, as a forecast is, say how early with "
            "Asset(ahead=timedelta(...)).",
            field="end",
        )


def check_writer(writer: str | None, asset: AssetSpec) -> None:
    if writer is not None and check_text(writer, "writer") not in asset.writers:
        known = suggestion(writer, asset.writers) if asset.writers else "It declares none: leave writer out."
        raise InvalidValue(
            f"writer {shown(writer)} is not declared by the asset {asset.name!r}. {known} "
            "To add it, list it in Asset(writers=[...]).",
            field="writer",
        )


def _watermark(fields: Mapping[str, Any], asset: AssetSpec, now: int) -> tuple[int | None, str | None]:
    given = fields.get("complete_through")
    writer = fields.get("writer")
    check_writer(writer, asset)
    if given is None:
        return None, writer
    watermark = parse_instant(given, "complete_through")
    if watermark < _YEAR_1971:
        raise InvalidValue(
            f"complete_through {iso(watermark)} is an unset watermark: it must be after 1970. "
            "Leave it out until the producer has a real one.",
            field="complete_through",
        )
    if watermark > now + limits.WATERMARK_LEAD_SECONDS * SECOND:
        raise InvalidValue(
            f"complete_through {iso(watermark)} is in the future: the limit is 10 minutes ahead of the clock, "
            f"which shows {iso(now - now % SECOND)}. Check the producer's clock and time zone.",
            field="complete_through",
        )
    if asset.writers and writer is None:
        raise InvalidValue(
            f"writer is missing. A watermark of {asset.name!r} names one of {', '.join(asset.writers[:20])}.",
            field="writer",
        )
    return watermark, writer
