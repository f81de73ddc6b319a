"""Samples as Markdown tables."""

from statistics import median, quantiles

SQLITE, POSTGRESQL, AIRFLOW = "SQLite", "PostgreSQL", "Airflow"

_CPU_RESOLUTION = 0.1  # per cent: one clock tick in the ten seconds that are measured

# The name of the samples, the row's title, their scale and unit, and the goal: a ratio that more or less must reach.
_AGAINST_AIRFLOW = [
    ("single", "Events, one in each request, 8 clients", 1, "/s", "more", 50),
    ("batched", "Events, 1,000 in each request", 1, "/s", "more", 400),
    ("latency", "Last key posted to the task's first line", 1000, "ms", "less", 117),
    ("runs", "No-op runs, from keys posted one by one", 1, "/s", "more", 200),
    ("start", "Empty folder to first event accepted", 1, "s", "less", 10),
    ("memory", "Idle memory of all processes (PSS)", 1, "MiB", "less", 4),
    ("cpu", "Idle CPU, of one core", 1, "%", "less", 10),
    ("import", "Importing the authoring names", 1000, "ms", "less", 20),
]
_AGAINST_ITSELF = [
    ("Events, 1,000 in each request", "batched", "Bare SQLite inserting the same rows", "bare", 1, "/s", None),
    ("An event into a window of 10,080 slots, in any order", "wide", "Into a window of 12", "narrow", 1000, "ms", 1.5),
]


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def spread(samples, scale, unit):
    if not samples:
        return ""
    middle, low, high = (number(scale * pick(samples)) for pick in (median, min, max))
    return f"{middle} {unit}" + (f" ({low} to {high})" if len(samples) > 1 else "")


def at_least(ratio, goal):
    """The cells for a ratio and its goal."""
    return number(ratio) + ("" if ratio >= goal else ", not met"), f"at least {goal}"


def at_most(ratio, goal):
    return number(ratio) + ("" if ratio <= goal else ", not met"), f"at most {goal}"


def against_airflow(results):
    rows = [["Work", "Airflow", "Partwise, SQLite", "Partwise, PostgreSQL", "SQLite to Airflow", "Goal"]]
    peer = results.get(AIRFLOW, {})
    for name, title, scale, unit, better, goal in _AGAINST_AIRFLOW:
        cells = [spread(results.get(system, {}).get(name), scale, unit) for system in (AIRFLOW, SQLITE, POSTGRESQL)]
        ratio = ""
        if peer:
            # Airflow has no call for a batch, so that row is held against the best rate that it reached.
            theirs = max(peer["single"] + peer["one client"]) if name == "batched" else median(peer[name])
            cells[0] = cells[0] or f"no such call; at best {number(theirs)} /s"
            ours = median(results[SQLITE][name]) or _CPU_RESOLUTION
            times = ours / theirs if better == "more" else theirs / ours
            ratio = _times(number(times), better) + ("" if times >= goal else ", not met")
        rows.append([title, *cells, ratio, _times(goal, better)])
    return rows


def against_itself(results):
    rows = [["Work", "Database", "Measured", "Held against", "Ratio", "Goal"]]
    for title, name, other_title, other, scale, unit, goal in _AGAINST_ITSELF:
        for system in (system for system in (SQLITE, POSTGRESQL) if other in results[system]):
            ours, theirs = results[system][name], results[system][other]
            ratio = median(ours) / median(theirs)
            judged = at_most(ratio, goal) if goal else (number(ratio), "")
            held = f"{other_title}: {spread(theirs, scale, unit)}"
            rows.append([title, system, spread(ours, scale, unit), held, *judged])
    return rows


def against_dagster(ours, theirs):
    yield "Work", "Dagster", "Partwise, SQLite", "Ratio"
    for name, title, scale, unit, better, _ in (row for row in _AGAINST_AIRFLOW if row[0] in theirs):
        ratio = median(ours[name]) / median(theirs[name])
        cells = (spread(each[name], scale, unit) for each in (theirs, ours))
        yield title, *cells, _times(number(ratio if better == "more" else 1 / ratio), better)


def slowest_starts(results):
    yield "Last key posted to the task's first line", "Median", "99th percentile"
    for system in (SQLITE, POSTGRESQL):
        samples = results[system]["latency"]
        yield system, *(f"{number(1000 * each)} ms" for each in (median(samples), quantiles(samples, n=100)[98]))


def _times(ratio, better):
    return f"{ratio} times" if better == "more" else f"1/{ratio}"


def print_table(title, rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    print(f"\n## {title}\n", lines[0], "|---" * len(rows[0]) + "|", *lines[1:], sep="\n", flush=True)
