"""The checks that the tasks of some histories record, and the results that each partition should then show."""

from collections import defaultdict
from random import Random

BLOCKING = "is_sound"
WARNINGS = ("has_rows", "is_usual")


class Checks:
    def __init__(self, seed):
        self.rng = Random(seed)
        self.expected = defaultdict(dict)  # by Dag and key: whether each check has passed

    def record(self, outlet, is_broken):
        """Record some of the warnings, and the blocking check."""
        for name in self.rng.sample(WARNINGS, self.rng.randint(0, len(WARNINGS))):
            outlet.check(name, self.rng.random() < 0.7, blocking=False)
        outlet.check(BLOCKING, not is_broken)

    def note_end(self, assignment, report, has_succeeded):
        """Note the results of a writing task that has ended."""
        for key in [batched["key"] for batched in assignment.batch] or [assignment.partition_key]:
            results = self.expected[assignment.dag, key]
            if has_succeeded:
                results.clear()
            results.update({check["name"]: check["passed"] for check in report.checks})

    def verify(self, history):
        """Hold that each partition shows its newest results, and that just the failed warnings are incidents."""
        if self.rng.random() < 0.7:
            return
        for name in history.nodes.keys() - history.removed:
            for partition in history.sim.partitions(name):
                place = name, partition.key
                assert partition.checks == self.expected[place], f"{place} shows {partition.checks}"
                history.seen["blocked"] += partition.checks.get(BLOCKING) is False
                is_built_here = partition.state == "success" and place not in history.marked
                assert not is_built_here or partition.checks[BLOCKING], f"{place} is green, and its check failed"
        warned = {name for (name, _), results in self.expected.items() if False in map(results.get, WARNINGS)}
        shown = {incident.title.partition(":")[0] for incident in history.sim.incidents() if incident.kind == "check"}
        assert shown == warned - history.removed, f"{shown} have an incident, and {warned} a failed check"
        history.seen["warned"] += len(shown)
