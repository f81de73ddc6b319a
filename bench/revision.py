"""This tree beside another revision of the repository, which REVISION names. They take turns at each sample."""

import compileall
import os
import subprocess
import sys
import tomllib
from collections import defaultdict
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

from packaging.requirements import Requirement

from bench import growth, measures, report
from bench.systems import Partwise, process_tree, proportional_mib

_RELEASE = "b01d02c"  # 0.2.0
_REPOSITORY = Path(__file__).parent.parent

# The name of the samples, the row's title, their scale and unit, and how this tree's ratio to the other is judged.
_ROWS = [
    ("latency", "Last key posted to the task's first line", 1000, "ms", report.at_most, 1.1),
    ("batched", "Events, 1,000 in each request", 1, "/s", report.at_least, 0.9),
    ("single", "Events, one in each request, 8 clients", 1, "/s", report.at_least, 0.9),
    ("memory", "Idle memory of all processes (PSS)", 1, "MiB", report.at_most, 1.1),
    ("start", "Empty folder to first event accepted", 1, "s", report.at_most, 1.1),
    ("import", "Importing the authoring names", 1000, "ms", report.at_most, 1.1),
    ("preview", "A backfill's preview of 100,000 partitions", 1000, "ms", report.at_most, 0.1),
]


def chosen():
    return os.environ.get("REVISION", _RELEASE)


def dependencies(folder):
    listed = tomllib.loads((folder / "pyproject.toml").read_text())["project"]["dependencies"]
    return {Requirement(each).name: each for each in listed}


def extract(revision, folder):
    """The folder from which that revision's package is imported, with those dependencies that this tree lacks."""
    folder.mkdir()
    command = ["git", "archive", revision, "src", "pyproject.toml"]
    archive = subprocess.run(command, cwd=_REPOSITORY, stdout=subprocess.PIPE, check=True)
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    ours = dependencies(_REPOSITORY)
    if lacking := [each for name, each in dependencies(folder).items() if name not in ours]:
        subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--target", folder / "src", *lacking], check=True)
    compileall.compile_dir(folder, quiet=1)
    return folder / "src"


def measure_alone(system, found):
    """No other server runs meanwhile, since the two would share the memory of their libraries."""
    found["start"].append(measures.seconds_of(system.start))
    measures.latencies([system], 1, 0.5)  # once a task has run, all its processes have started
    found["memory"].append(sum(map(proportional_mib, process_tree(system.process_ids()))))
    found["import"] += measures.import_seconds(system, repeats=3)


def measure_side_by_side(systems, results):
    for found, samples in zip(results, measures.latencies(systems, 150, 0.02), strict=True):
        found["latency"] = samples
    for _ in range(7):
        for system, found in zip(systems, results, strict=True):
            found["batched"] += measures.batched_event_rates(system, count=15_000, repeats=1)
            found["single"] += measures.single_event_rates(system, 2_000, clients=8, repeats=1)
    for system, found in zip(systems, results, strict=True):
        found["preview"].append(growth.preview_seconds(system, 100_000))


def table(folder):
    sources = {"theirs": extract(chosen(), folder / "revision"), "ours": _REPOSITORY / "src"}
    theirs, ours = results = [defaultdict(list) for _ in sources]

    def server(name, turn):
        return closing(Partwise(name, folder / f"{name}-{turn}", env={"PYTHONPATH": str(sources[name])}))

    for turn in range(5):
        for name, found in zip(sources, results, strict=True):
            with server(name, turn) as system:
                measure_alone(system, found)
    with ExitStack() as stack:
        systems = [stack.enter_context(server(name, "together")) for name in sources]
        for system in systems:
            system.start()
        measure_side_by_side(systems, results)
    yield "Work", chosen(), "This tree", "Ratio", "Goal"
    for name, title, scale, unit, judge, goal in _ROWS:
        cells = (report.spread(found[name], scale, unit) for found in results)
        yield title, *cells, *judge(median(ours[name]) / median(theirs[name]), goal)
