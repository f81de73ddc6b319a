"""What a transaction answers from memory about queued and running runs is what the database would answer."""

import random

import pytest

from partwise.ledger.runs import Run
from partwise.planning.states import Priority, RunCause, RunState

DAGS, PRIORITIES = (1, 2), (Priority.LIVE, Priority.BACKFILL)


def change_one(ledger, chance, runs):
    run = ledger.runs[chance.choice(runs)] if runs else None
    if run is None or chance.random() < 0.4:
        dag, priority, age = chance.choice(DAGS), chance.choice(PRIORITIES), chance.randrange(20)
        runs.append(
            ledger.runs.save(Run(ledger.counters.next_run(), dag, None, 1, RunCause.READY, priority, age, 0)).id
        )
    elif run.state is RunState.RUNNING:
        ledger.runs.save(run).state, run.ended_at = RunState.SUCCESS, 2
        runs.remove(run.id)
    elif (kind := chance.randrange(4)) == 0:
        ledger.runs.save(run).state, run.started_at = RunState.RUNNING, 1
    elif kind == 1:
        ledger.runs.save(run).parked = not run.parked
    elif kind == 2:
        ledger.runs.save(run).priority = chance.choice(PRIORITIES)
    else:
        ledger.runs.delete(run)
        runs.remove(run.id)


@pytest.mark.parametrize("seed", range(4))
def test_queues_and_running_counts_keep_up_with_any_change(simulate, seed):
    database, chance, runs = simulate().engine.database, random.Random(seed), []
    for _ in range(25):
        with database.write() as ledger:
            asked = []
            for _ in range(chance.randrange(1, 80)):
                change_one(ledger, chance, runs)
                asked.append((chance.choice(DAGS), chance.choice(PRIORITIES), chance.choice([1, 2, 5, 9])))
                ledger.runs.next_queued(*asked[-1])
                ledger.runs.running_count(asked[-1][0])
            answers = [
                ([run.id for run in ledger.runs.next_queued(*each)], ledger.runs.running_count(each[0]))
                for each in asked
            ]
            ledger.finish(0)
        with database.read() as ledger:
            stored = sorted(map(ledger.runs.find, runs), key=lambda run: (run.parked, run.sort_at, run.id))
        for (dag, priority, count), answer in zip(asked, answers, strict=True):
            own = [run for run in stored if run.dag_id == dag]
            queued = [run.id for run in own if run.state is RunState.QUEUED and run.priority is priority]
            assert answer == (queued[:count], sum(run.state is RunState.RUNNING for run in own))


def test_a_write_that_the_database_refuses_is_undone_apart_from_those_around_it(simulate):
    def add_run(ledger, **fields):
        ledger.runs.save(Run(ledger.counters.next_run(), 1, None, 1, RunCause.READY, Priority.LIVE, 0, 0, **fields))

    database = simulate().engine.database
    with database.write() as ledger:
        add_run(ledger)
        error = ledger.try_in_savepoint(lambda: add_run(ledger, state=RunState.SUCCESS))
        add_run(ledger)
        ledger.finish(0)
    with database.read() as ledger:
        assert "check" in str(error).lower() and [bool(ledger.runs.find(n)) for n in (1, 2, 3)] == [True, False, True]
