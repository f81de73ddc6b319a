"""Jobs and sensors: tasks that hold no worker while they wait."""

from datetime import timedelta

import pytest

import partwise as pw
from partwise.engine.runs.dispatch import Claimant, claim
from partwise.engine.runs.outcomes import Outcome
from partwise.engine.runs.results import finish, interrupt
from partwise.errors import Conflict
from partwise.execution.wire import Report
from partwise.planning.dispatching import Capacity

DAY, OTHER_DAY = "2026-10-05", "2026-10-04"
MINUTE = timedelta(minutes=1)
SOURCE, MODEL = pw.Asset("source", period="day"), pw.Asset("model", period="day")


class Cluster:
    """Each poll takes the next of `answers`, and each cancel the next of `refusals`. An exception is raised."""

    def __init__(self, *answers, refusals=()):
        self.answers, self.refusals = list(answers), list(refusals)
        self.tokens, self.cancelled, self.polled = [], [], []

    def poll(self, handle, partition_key):
        self.polled.append(partition_key)
        answer = self.answers.pop(0) if self.answers else False
        if isinstance(answer, Exception):
            raise answer
        return answer

    def cancel(self, handle):
        if self.refusals:
            raise self.refusals.pop(0)
        self.cancelled.append(handle)

    def dag(self, **options):
        with pw.DAG("train", period="day", schedule=SOURCE) as dag:

            @pw.task.job(**{"poll": self.poll, "cancel": self.cancel, "outlets": [MODEL]} | options)
            def train(job_token):
                self.tokens.append(job_token)
                return {"id": len(self.tokens)}

            train()
        return dag


def started(simulate, cluster, **options):
    sim = simulate(cluster.dag(**options))
    sim.emit(SOURCE, DAY)
    return sim


def state(sim):
    return sim.partition("train", DAY).state


def claim_one(sim):
    (assignment,) = sim.engine.transact(lambda tx: claim(tx, Claimant(1), Capacity(1)))
    return assignment


def answer(sim, assignment, result):
    report = Report.on(assignment)
    report.result = result
    sim.engine.transact(lambda tx: finish(tx, Outcome(report, tx.registry)))


def test_a_job_is_started_once_whatever_restarts(simulate):
    cluster = Cluster(False, ConnectionError("a blip"), False, True)
    sim = started(simulate, cluster)
    sim.advance(2 * MINUTE)
    sim.restart()
    assert (state(sim), sim.events(MODEL)) == ("running", [])
    assert "a blip" in sim.why("train", DAY)[0].message
    sim.advance(2 * MINUTE)
    assert (state(sim), len(cluster.tokens), cluster.polled) == ("success", 1, [DAY] * 4)
    assert [event.partition_key for event in sim.events(MODEL)] == [DAY]


def test_a_start_that_is_interrupted_is_made_again_with_the_same_token(simulate):
    sim = simulate((cluster := Cluster()).dag())
    sim.call("emit", {"asset": "source", "key": DAY}, settle=False)
    first = claim_one(sim)
    sim.engine.transact(lambda tx: interrupt(tx, tx.ledger.attempts.working()))
    again = claim_one(sim)
    assert (again.attempt, again.token, again.call, cluster.tokens) == (first.attempt, first.token, "start", [])


def test_a_handle_counts_even_from_a_worker_that_was_given_up(simulate):
    sim = simulate((cluster := Cluster(True)).dag())
    sim.call("emit", {"asset": "source", "key": DAY}, settle=False)
    start = claim_one(sim)
    sim.engine.transact(lambda tx: interrupt(tx, tx.ledger.attempts.working()))
    answer(sim, start, {"id": 7})
    sim.advance(MINUTE)
    assert (state(sim), cluster.tokens) == ("success", [])


def test_a_retry_is_a_new_job(simulate):
    cluster = Cluster(pw.JobFailed("out of memory"), True)
    sim = started(simulate, cluster, retries=1, retry_delay=MINUTE)
    sim.advance(5 * MINUTE)
    assert (state(sim), len(set(cluster.tokens)), cluster.cancelled) == ("success", 2, [])


@pytest.mark.parametrize("status", ["RUNNING", {"state": "failed"}])
def test_only_true_is_done_and_errors_that_last_are_an_incident(simulate, status):
    sim = started(simulate, Cluster(status, status, status, True))
    sim.advance(2 * MINUTE)
    assert sim.incidents() == []
    sim.advance(MINUTE)
    assert (state(sim), [(incident.kind, incident.subject) for incident in sim.incidents()]) == (
        "running",
        [("job", "train")],
    )
    sim.advance(MINUTE)
    assert (state(sim), sim.incidents()) == ("success", [])


def test_the_next_run_and_the_pool_wait_until_the_cancel_has_worked(simulate):
    cluster = Cluster(refusals=[ConnectionError("not now")])
    sim = started(simulate, cluster, pool=pw.Pool("gpus", 1))
    sim.emit(SOURCE, OTHER_DAY)
    sim.cancel("train", DAY)
    sim.rerun("train", DAY)
    assert (len(cluster.tokens), cluster.cancelled) == (1, [])
    assert "has been cancelled" in sim.why("train", DAY)[0].message
    sim.advance(MINUTE)
    assert (len(cluster.tokens), cluster.cancelled) == (2, [{"id": 1}])


def test_a_cancel_during_the_start_cancels_the_job_that_it_returns(simulate):
    sim = simulate((cluster := Cluster()).dag())
    sim.call("emit", {"asset": "source", "key": DAY}, settle=False)
    start = claim_one(sim)
    sim.cancel("train", DAY)
    answer(sim, start, {"id": 7})
    sim.advance(timedelta(0))
    assert (state(sim), cluster.cancelled, cluster.polled) == ("cancelled", [{"id": 7}], [])


def test_a_job_with_no_cancel_is_waited_for_and_its_end_is_no_success(simulate):
    cluster = Cluster(False, True)
    sim = started(simulate, cluster, cancel=None)
    sim.cancel("train", DAY)
    sim.rerun("train", DAY)
    sim.advance(MINUTE)
    assert len(cluster.tokens) == 1
    sim.advance(MINUTE)
    assert (len(cluster.tokens), state(sim), sim.events(MODEL)) == (2, "running", [])


def test_a_later_cancel_gives_up_a_job_that_cannot_be_stopped_and_pruning_does_not(simulate):
    cluster = Cluster(refusals=[ConnectionError("gone")] * 99)
    sim = started(simulate, cluster)
    sim.call("cancel_run", 1)
    with pytest.raises(Conflict, match="cancel again in a minute"):
        sim.call("cancel_run", 1)
    sim.advance(3 * MINUTE)
    sim.prune(keep_days=0)
    sim.trigger("train", DAY, force=True)
    (incident,) = sim.call("status")["incidents"]
    assert (incident["commands"], len(cluster.tokens)) == (["partwise cancel 1"], 1)
    sim.call("cancel_run", 1)
    assert (len(cluster.tokens), sim.incidents()) == (2, [])


def test_a_timeout_cancels_the_job_before_its_retry(simulate):
    cluster = Cluster()
    sim = started(simulate, cluster, every=10 * MINUTE, execution_timeout=25 * MINUTE, retries=1, retry_delay=0)
    sim.advance(25 * MINUTE)
    assert (cluster.cancelled, len(cluster.tokens)) == ([{"id": 1}], 2)
    sim.advance(25 * MINUTE)
    assert "execution_timeout of 0:25:00" in sim.runs("train")[0].error


def test_a_job_that_ended_while_no_server_was_up_is_not_timed_out(simulate):
    sim = started(simulate, Cluster(True), execution_timeout=5 * MINUTE)
    sim.restart(down_for=60 * MINUTE)
    assert state(sim) == "success"


@pytest.mark.parametrize("is_removed", [False, True])
def test_a_job_is_polled_with_the_code_that_started_it(simulate, is_removed):
    old, new = Cluster(False, True), Cluster(True)
    sim = started(simulate, old)
    for _ in range(2):
        sim.deploy(*([SOURCE] if is_removed else [new.dag(task_id="renamed", every=60 * MINUTE)]))
        sim.advance(MINUTE)
    assert ([run.state for run in sim.runs("train")], len(old.polled), new.tokens) == (["success"], 2, [])
    sim.deploy(SOURCE)
    assert sim.engine.look(lambda tx: tx.ledger.definitions.former_code()) == []


def test_a_paused_dag_goes_on_polling(simulate):
    sim = started(simulate, Cluster(True))
    sim.pause("train")
    sim.advance(MINUTE)
    assert state(sim) == "success"


def test_what_each_call_says_of_its_outlets_and_its_handle_is_kept(simulate):
    def poll(handle, outlet_events):
        handle["polls"] += 1
        outlet_events[MODEL].extra[f"poll {handle['polls']}"] = True
        return handle["polls"] == 2

    read = []
    with pw.DAG("train", period="day", schedule=SOURCE) as dag:

        @pw.task.job(poll=poll, outlets=[MODEL])
        def train(outlet_events):
            outlet_events[MODEL].add_partitions(OTHER_DAY)
            return {"polls": 0}

        @pw.task
        def publish(handle):
            read.append(handle)

        publish(train())
    sim = simulate(dag)
    sim.emit(SOURCE, DAY)
    sim.advance(2 * MINUTE)
    assert [(event.partition_key, event.extra) for event in sim.events(MODEL)] == [
        (OTHER_DAY, {"poll 1": True, "poll 2": True})
    ]
    assert read == [{"polls": 2}]


def test_a_handle_that_cannot_be_stored_is_cancelled_at_once(simulate):
    cancelled = []
    with pw.DAG("train", period="day", schedule=SOURCE) as dag:
        pw.task.job(poll=lambda handle: True, cancel=cancelled.append, task_id="train")(lambda: {"a set"})()
    sim = simulate(dag)
    sim.emit(SOURCE, DAY)
    assert (cancelled, "handle is stored, so it must be JSON" in sim.runs("train")[0].error) == ([{"a set"}], True)


def test_a_sensor_is_asked_at_once_and_until_its_timeout(simulate):
    asked = []
    with pw.DAG("train", period="day", schedule=SOURCE) as dag:

        @pw.task.sensor(poke_interval=60, timeout=150, mode="reschedule")
        def is_there(partition_key):
            asked.append(partition_key)
            return partition_key == OTHER_DAY

        is_there()
    sim = simulate(dag)
    sim.send("source", [DAY, OTHER_DAY])
    assert sorted(asked) == [OTHER_DAY, DAY]
    sim.advance(10 * MINUTE)
    assert (asked.count(DAY), [partition.state for partition in sim.partitions("train")]) == (4, ["success", "failed"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs poll="),
        ({"poll": "is_done"}, "poll must be a function"),
        ({"poll": lambda: True}, "does not fit its function"),
        ({"poll": lambda handle, cluster: True}, "no value for its parameter 'cluster'"),
        ({"poll": lambda handle: True, "every": 0}, "at least 0.1 seconds"),
    ],
)
def test_a_job_that_could_not_be_polled_is_refused_when_defined(options, message):
    with pytest.raises(pw.PartwiseError, match=message):
        pw.task.job(**options)(lambda: None)
