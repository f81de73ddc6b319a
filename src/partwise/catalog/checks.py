"""Finds, when deployed, the mistakes that would otherwise show as a partition that waits for ever."""

from collections.abc import Iterator
from graphlib import CycleError
from itertools import combinations, islice, pairwise

from partwise.catalog.graph import Graph
from partwise.catalog.linking import Condition, digest, encoded_values
from partwise.catalog.problems import Problem, about
from partwise.catalog.specs import DagSpec, Input
from partwise.partitions.format_mistakes import week_year_mistake
from partwise.partitions.formats import TimeFormat
from partwise.partitions.instants import ALWAYS, DAY, HOUR, NEVER, parse_instant
from partwise.partitions.matching.base import OFF_GRID, Matcher
from partwise.partitions.policies import Wait
from partwise.partitions.zones import Zone

# A Monday that starts a year, and two years that hold a leap day and every kind of clock change.
_SAMPLE = parse_instant("2024-01-01T00:00Z", "sample")
_SAMPLE_END = _SAMPLE + 731 * DAY
_MOST_TICKS = 20_000


def errors_in(graph: Graph) -> list[Problem]:
    if broken := [about(dag.document, dag.error) for dag in graph.dags.values() if dag.error]:
        return broken
    try:
        order = graph.order
    except CycleError as error:
        return [_cycle(graph, [graph.dags[name] for name in error.args[1]])]
    printed: dict[str, list[Zone | None]] = {}
    problems: list[Problem] = []
    for dag in (graph.dags[name] for name in order):
        printed[dag.name] = _printed_zones(graph, dag, printed)
        for source in dag.inputs.values():
            problems += _impossible_policy(dag, source)
            problems += _misread_zones(graph, dag, source, printed)
    return problems


def warnings_in(graph: Graph) -> list[Problem]:
    problems: list[Problem] = []
    gaps: dict[str, str | None] = {}  # generated Dags repeat the same pair of schedules many times
    for dag in graph.dags.values():
        if not dag.tasks:
            problems.append(about(dag.document, f"Dag {dag.name!r} has no tasks. Call each @task function inside it."))
        problems += _mixed_years(dag)
        problems += _unsure_deadlines(dag)
        if dag.condition and dag.maps_keys:
            problems += _keys_never_equal(graph, dag, dag.condition)
        for source in dag.inputs.values():
            for producer in graph.producers.get(source.asset, ()) if source.timed else ():
                pair = digest([_own_schedule(producer), dag.document["schedule"]["inputs"][source.asset]])
                if pair not in gaps:
                    gaps[pair] = _gap_left_by(producer, source)
                if gaps[pair] and len(graph.producers[source.asset]) == 1:
                    message = f"Dag {producer.name!r} cannot fill the window of Dag {dag.name!r}: {gaps[pair]}"
                    problems.append(about(dag.document, message))
    return problems


def _mixed_years(dag: DagSpec) -> Iterator[Problem]:
    schedule = dag.document["schedule"]
    formats = {
        (argument, options[argument])
        for options in (schedule, *(value["options"] for value in encoded_values(schedule)))
        for argument in ("key_format", "input_format", "output_format")
        if isinstance(options, dict) and isinstance(options.get(argument), str)
    }
    for argument, pattern in sorted(formats):
        if mistake := week_year_mistake(TimeFormat(pattern, argument), argument):
            yield about(dag.document, f"Dag {dag.name!r}: {mistake}")


def _unsure_deadlines(dag: DagSpec) -> Iterator[Problem]:
    for source in dag.inputs.values():
        has_deadline = source.policy.uses_clock or dag.overdue_after is not None
        if has_deadline and source.matcher and source.matcher.has_unknown_bounds():
            message = (
                f"Dag {dag.name!r} counts its deadline for {source.asset!r} from the end of the last link's window, "
                "but an earlier link of its ChainMapper may move keys in time. If it does, allow for that in the "
                "delay. If a mapper of your own does not, set keeps_time = True on its class."
            )
            yield about(dag.document, message)


def _own_schedule(dag: DagSpec) -> object:
    schedule = dag.document["schedule"]
    return list(schedule["inputs"].values()) if dag.maps_keys else schedule


def _cycle(graph: Graph, dags: list[DagSpec]) -> Problem:
    assets = [next(name for name in a.outlets if name in b.upstream_assets) for a, b in pairwise(dags)]
    message = f"These assets form a cycle: {' → '.join([*assets, assets[0]])}. Remove one of them from a schedule."
    return about(dags[0].document, message, *(dag.document for dag in dags))


def _impossible_policy(dag: DagSpec, source: Input) -> Iterator[Problem]:
    def can_hold(members: int) -> bool:
        return source.policy.ready_at(Wait(members, members, 0, 0)) != NEVER

    if source.matcher is None or source.declared_by or can_hold(source.matcher.most_members):
        return
    largest = _largest_window(source.matcher)
    if largest is not None and not can_hold(largest):
        message = (
            f"Dag {dag.name!r} waits for {source.policy} of {source.asset!r}, but its window never has more than "
            f"{largest:,} members. Lower the MinimumCount, or use a smaller step."
        )
        yield about(dag.document, message)


def _largest_window(matcher: Matcher) -> int | None:
    keys = matcher.fixed_keys() or [keys[0] for _, keys in islice(matcher.keys_over(_SAMPLE, _SAMPLE_END), 9000)]
    try:
        if keys:
            return max(matcher.layout(key).count for key in keys)
    except Exception:
        return None
    if matcher.reach is None:
        return matcher.most_members if matcher.most_members > 1 else None
    # Some part of the key is open-ended, so scale the usual size by how much the time part alone can grow.
    step = HOUR if matcher.reach < 2 * DAY else DAY
    counts = [slots.count for at in range(_SAMPLE, _SAMPLE + 366 * DAY, step) for slots in matcher.slots_at(at)[:1]]
    return -(-matcher.most_members * max(counts) // counts[0]) if counts else None


def _printed_zones(graph: Graph, dag: DagSpec, known: dict[str, list[Zone | None]]) -> list[Zone | None]:
    """For each part of a Dag's keys, the zone in which it prints a time with no offset."""
    if dag.cron and dag.cron.format:
        return [None if dag.cron.format.has_offset else dag.cron.cron.zone]
    for source in dag.inputs.values():
        parts = source.matcher.parts() if source.matcher else []
        upstream = next((known[producer.name] for producer in graph.producers.get(source.asset, ())), [])
        if len(parts) == 1 and parts[0].unchanged:
            zones = upstream
        else:
            inherited = upstream if len(upstream) == len(parts) else [None] * len(parts)
            zones = [old if part.unchanged else part.printed_zone for part, old in zip(parts, inherited, strict=True)]
        if any(zones):
            return zones
    return []


def _misread_zones(
    graph: Graph, dag: DagSpec, source: Input, printed: dict[str, list[Zone | None]]
) -> Iterator[Problem]:
    parts = source.matcher.parts() if source.matcher else []
    for producer in graph.producers.get(source.asset, ()):
        zones = printed[producer.name]
        for part, zone in zip(parts, zones if len(zones) == len(parts) else (), strict=False):
            reader = part.reader
            if zone and reader and reader.input_timezone is None and not _same_clock(zone, reader.zone):
                message = (
                    f"Dag {producer.name!r} prints its keys in {zone.name}, but Dag {dag.name!r} would read them in "
                    f"{reader.zone.name}, so the wrong hours would fill its window. "
                    f"Add input_timezone={zone.name!r} to its {type(reader).__name__}."
                )
                yield about(dag.document, message, producer.document)


def _same_clock(one: Zone, other: Zone) -> bool:
    return one is other or one.stretches(_SAMPLE, _SAMPLE_END) == other.stretches(_SAMPLE, _SAMPLE_END)


def _gap_left_by(producer: DagSpec, source: Input) -> str | None:
    """Fill one window with the producer's keys, and say what is left over."""
    matcher = source.matcher
    first = next(producer.keys_over(_SAMPLE + 9 * DAY, _SAMPLE_END), None)
    if matcher is None or first is None:
        return None
    try:
        partition = matcher.locate(first[1][0])[0].partition
        layout = matcher.layout(partition)
        if layout.slots is None or layout.count > _MOST_TICKS:
            return None
        # Wide enough for a consumer that reads the keys on another clock than they were printed on.
        margin = DAY if layout.slots.end - layout.slots.start >= DAY else 0
        ticks = list(islice(producer.keys_over(layout.slots.start - margin, layout.slots.end + margin), _MOST_TICKS))
        hits = [hit for _, keys in ticks for key in keys for hit in matcher.locate(key) if hit.partition == partition]
    except Exception as error:
        return f"{error} Make the producer's key format and the mapper's input_format agree."
    filled = {hit.member for hit in hits if hit.notice is None or hit.notice.code != OFF_GRID}
    if len(ticks) == _MOST_TICKS or source.policy.ready_at(Wait(len(filled), layout.count, 0, 0)) == ALWAYS:
        return None
    example = next((layout.label(member, None) for member in range(layout.count) if member not in filled), None)
    if example is None:
        return None
    return (
        f"its keys fill {len(filled):,} of the {layout.count:,} slots of {partition!r}, and never {example!r}. "
        "Set the window's step to the producer's interval, or change the producer's schedule."
    )


def _keys_never_equal(graph: Graph, dag: DagSpec, condition: Condition) -> Iterator[Problem]:
    if isinstance(condition, str):
        return
    for operator, parts in condition.items():
        joined = [dag.inputs[part] for part in parts if isinstance(part, str)] if operator == "all" else []
        samples = {source.asset: _sample_keys(graph, source) for source in joined}
        for one, other in combinations([source for source in joined if samples[source.asset]][:20], 2):
            mine, theirs = samples[one.asset], samples[other.asset]
            if not any(_prints(graph, other, key) for key in mine) and not any(_prints(graph, one, k) for k in theirs):
                message = (
                    f"Dag {dag.name!r} joins {one.asset!r} and {other.asset!r} with &, but their partitions' keys can "
                    f"never be equal: {mine[0]!r} and {theirs[0]!r}. Give them mappers that print the same keys, "
                    "in partition_mapper_config."
                )
                yield about(dag.document, message)
        for part in parts:
            yield from _keys_never_equal(graph, dag, part)


def _sample_keys(graph: Graph, source: Input) -> list[str]:
    """Some keys of the partitions that an input feeds; none if they are open-ended."""
    assert source.matcher is not None
    if fixed := source.matcher.fixed_keys():
        return fixed
    producers = graph.passes_keys_from(source)
    printer = producers[0] if len(producers) == 1 else source.matcher
    if keys := [keys[0] for _, keys in islice(printer.keys_over(_SAMPLE, _SAMPLE_END), 60)]:
        return keys
    parts = source.matcher.parts()
    made_up = "|".join(part.reader.print_upstream(_SAMPLE + DAY) if part.reader else "x" for part in parts)
    try:
        return [hit.partition for hit in source.matcher.locate(made_up)] if source.matcher.dated else []
    except Exception:
        return []


def _prints(graph: Graph, source: Input, key: str) -> bool:
    assert source.matcher is not None
    try:
        source.matcher.layout(key)
        for producer in graph.passes_keys_from(source)[:1]:
            producer.check_key(key)
            if producer.cron and producer.cron.format:
                return producer.cron.key_at(producer.cron.dating(key).start) == key
    except Exception:
        return False
    return True
