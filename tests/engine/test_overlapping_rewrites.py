"""An equal version confirms only a run that overlapped no rewrite, finished or not."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.execution.runner import run_attempt
from partwise.planning.dispatching import Capacity
from tests.support.amending import UPHEAVALS
from tests.support.chains import is_green
from tests.support.pipelines import writer

DAY, LATER = "2026-10-05", timedelta(minutes=10)
clean = pw.Asset("clean", period="day")


class Scene:
    """A writer that always gives one version, and its reader, with each task started and ended by hand."""

    def __init__(self, simulate, *, has_partitions):
        def write(context):
            context["outlet_events"][clean].add_partitions(DAY)
            context["outlet_events"][clean].version = "same"

        self.key = DAY if has_partitions else None
        self.dags = {
            "write": writer("write", None, clean, write, period="day" if has_partitions else None),
            "read": writer("read", clean, pw.Asset("report"), period="day"),
        }
        self.sim = simulate(*self.dags.values())
        self.sim.trigger("write", self.key)
        self.running = {}

    def start(self, dag):
        self.sim.call("trigger", dag, self.key if dag == "write" else DAY, force=True, settle=False)
        (self.running[dag],) = self.sim.engine.transact(lambda tx: claim(tx, Claimant(0), Capacity(1)))

    def end(self, dag):
        report = run_attempt(self.running[dag], self.dags, None)
        self.sim.engine.transact(lambda tx: finish(tx, Outcome(report, tx.registry)))

    def cancel(self, dag):
        self.sim.call("cancel_run", self.running[dag].run, settle=False)
        self.end(dag)


ORDERS = {
    "before": ("start read, end read, start write, end write", False),
    "inside": ("start write, start read, end read, end write", True),
    "around": ("start read, start write, end write, end read", True),
    "into": ("start read, start write, end read, end write", True),
    "after a cancel": ("start write, cancel write, start read, end read, start write, end write", True),
    "before a cancel": ("start read, end read, start write, cancel write, start write, end write", False),
}


@pytest.mark.parametrize("has_partitions", [True, False], ids=["partition", "no partitions"])
@pytest.mark.parametrize("steps, runs_again", ORDERS.values(), ids=ORDERS)
def test_the_reader_runs_again_only_if_it_overlapped(simulate, steps, runs_again, has_partitions):
    scene = Scene(simulate, has_partitions=has_partitions)
    for verb, dag in map(str.split, steps.split(", ")):
        getattr(scene, verb)(dag)
    scene.sim.advance(LATER)
    assert (len(scene.sim.ran("read")), is_green(scene.sim, "read", DAY)) == (2 + runs_again, True)


@pytest.mark.parametrize("upheaval", UPHEAVALS.values(), ids=UPHEAVALS)
def test_a_replay_does_not_forget_an_overlap(simulate, upheaval):
    scene = Scene(simulate, has_partitions=True)
    scene.start("write")
    scene.cancel("write")
    scene.sim.rerun("read", DAY)
    upheaval(scene.sim)
    scene.sim.rerun("write", DAY)
    scene.sim.advance(LATER)
    assert len(scene.sim.ran("read")) == 3
