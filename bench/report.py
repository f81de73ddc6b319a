"""Samples as Markdown tables."""

from statistics import median

SQLITE, POSTGRESQL, AIRFLOW = "SQLite", "PostgreSQL", "Airflow"

_CPU_RESOLUTION = 0.1  # per cent: one clock tick in the ten seconds that are measured

# The name of the samples, the row's title, their scale and unit, and the goal: a ratio that more or less must reach.
_AGAINST_AIRFLOW = [
    ("single", "Events, one in each request, 8 clients", 1, "/s", "more", 25),
    ("batched", "Events, 1,000 in each request", 1, "/s", "more", 400),
    ("latency", "Last key posted to the task's first line", 1000, "ms", "less", 50),
    ("runs", "No-op runs finished", 1, "/s", "more", 50),
    ("start", "Empty folder to first event accepted", 1, "s", "less", 10),
    ("memory", "Idle memory of all processes (PSS)", 1, "MiB", "less", 4),
    ("cpu", "Idle CPU, of one core", 1, "%", "less", 10),
    ("import", "Importing the authoring names", 1000, "ms", "less", 20),
]
_AGAINST_ITSELF = [
    ("Events, 1,000 in each request", "batched", "Bare SQLite inserting the same rows", "bare", 1, "/s", 1 / 20),
    (
        "Latency with 100,000 partitions waiting and 1,000,000 events",
        "loaded",
        "The same, empty",
        "unloaded",
        1000,
        "ms",
        1.25,
    ),
    (
        "An event into a window of 10,080 slots, in random order",
        "wide",
        "Into a window of 12",
        "narrow",
        1000,
        "ms",
        1.5,
    ),
]


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


def spread(samples, scale, unit):
    if not samples:
        return ""
    middle, low, high = (number(scale * pick(samples)) for pick in (median, min, max))
    return f"{middle} {unit}" + (f" ({low} to {high})" if len(samples) > 1 else "")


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
            met, wanted = (ratio >= goal, f"at least {goal}") if goal < 1 else (ratio <= goal, f"at most {goal}")
            held = f"{other_title}: {spread(theirs, scale, unit)}"
            rows.append(
                [title, system, spread(ours, scale, unit), held, f"{ratio:.2f}{'' if met else ', not met'}", wanted]
            )
    return rows


def _times(ratio, better):
    return f"{ratio} times" if better == "more" else f"1/{ratio}"


def print_table(title, rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    print(f"\n## {title}\n", lines[0], "|---" * len(rows[0]) + "|", *lines[1:], sep="\n", flush=True)
