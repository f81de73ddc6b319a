"""Which worker takes which task: queues, and the last free worker."""

from datetime import timedelta
from itertools import pairwise

import partwise as pw
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish
from partwise.engine.timers import agenda_of
from partwise.execution.wire import Report
from partwise.planning.dispatching import Capacity
from partwise.service.served_queues import ServedQueueNotes
from partwise.views.incidents.survey import incident_views

SOURCE = pw.Asset("source", period="day")
DAY = "2026-10-05"
MINUTE = timedelta(minutes=1)


def chain(name, *queues, schedule=SOURCE):
    with pw.DAG(name, period="day", schedule=schedule) as dag:
        tasks = [pw.task(task_id=queue, queue=queue)(lambda: None)() for queue in queues]
        for earlier, later in pairwise(tasks):
            earlier >> later
    return dag


def work(sim, *queues):
    """Run all that a worker of these queues gets, and list it."""
    done = []
    while claimed := sim.engine.transact(lambda tx: claim(tx, Claimant(1), Capacity(1, queues))):
        done.append((claimed[0].dag, claimed[0].task))
        sim.engine.transact(lambda tx: finish(tx, Outcome(Report.on(claimed[0]), tx.registry)))
    return done


def note_served(sim, capacity):
    with sim.engine.write() as tx:
        tx.ledger.served_queues.put(ServedQueueNotes().news(agenda_of(tx), [capacity], tx.now))


def unserved(sim, after):
    sim.restart(down_for=after, settle=False)
    return [(incident["kind"], incident["subject"]) for incident in sim.engine.look(incident_views, is_served=True)]


def test_each_task_waits_for_its_own_queue_and_holds_up_no_other(simulate):
    sim = simulate(chain("heavy", "gpu", "default"), chain("mixed", "default", "gpu"), chain("light", "default"))
    sim.call("emit", {"asset": "source", "key": DAY}, settle=False)
    assert sorted(work(sim, "default")) == [("light", "default"), ("mixed", "default")]
    assert [sim.partition(dag, DAY).state for dag in ("heavy", "mixed", "light")] == ["queued", "running", "success"]
    assert unserved(sim, MINUTE) == [("no_worker", "gpu")]
    assert all("queue 'gpu', which nobody serves" in sim.why(dag, DAY)[0].message for dag in ("heavy", "mixed"))
    assert sorted(work(sim, "gpu")) == [("heavy", "gpu"), ("mixed", "gpu")]
    assert work(sim, "default") == [("heavy", "default")]


def test_a_queue_whose_workers_are_only_busy_is_no_incident_until_they_fall_silent(simulate):
    sim = simulate(chain("heavy", "gpu"))
    sim.call("emit", {"asset": "source", "key": DAY}, settle=False)
    note_served(sim, Capacity(0, ["gpu"]))
    assert unserved(sim, MINUTE) == []
    assert unserved(sim, 2 * MINUTE) == [("no_worker", "gpu")]
    sim.call("cancel_partition", "heavy", DAY, settle=False)
    assert unserved(sim, MINUTE) == []


def test_a_deploy_moves_a_queued_run_to_its_new_queue(simulate):
    sim = simulate(chain("heavy", "gpu"))
    sim.call("emit", {"asset": "source", "key": DAY}, settle=False)
    sim.deploy(chain("heavy", "default"))
    assert sim.partition("heavy", DAY).state == "success"


def test_a_backfill_gets_the_last_worker_after_a_minute_unless_it_has_another(simulate):
    sim = simulate(chain("history", "default", schedule=None))
    sim.call("backfill", "history", "2026-10-01", DAY, settle=False)
    last = Capacity(1, keeps_one_free=True)

    def claimed(capacity):
        return len(sim.engine.transact(lambda tx: claim(tx, Claimant(1), capacity)))

    note_served(sim, last)
    assert claimed(last) == 0 and "last free one is kept for live work" in sim.why("history", DAY)[0].message
    sim.restart(down_for=MINUTE, settle=False)
    assert [claimed(last._replace(runs_backfill=True)), claimed(last), claimed(last)] == [0, 1, 1]
