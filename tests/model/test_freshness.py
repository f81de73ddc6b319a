"""A green partition holds what a build from nothing would, in random histories on random graphs.

`make histories` runs the long form. A failure prints its seed, its graph and each step.
"""

import os
from collections import Counter

import pytest

from partwise import limits
from partwise.engine.actions import amendments
from partwise.engine.amending import applying
from partwise.engine.deploy import outdating
from partwise.engine.ingest import events
from partwise.engine.partitions import parentage, transitions, versions
from partwise.engine.partitions import writers as engine_writers
from partwise.engine.partitions.versions import VersionNotes
from partwise.engine.partitions.writers import WriterNotes
from partwise.engine.runs import checks, on_change, results
from partwise.ledger import lineage
from partwise.planning import freshness, lifecycle, writers
from partwise.planning.amendments import AmendedTime, AmendmentKind
from partwise.planning.cover import Cover
from partwise.planning.readiness import Inputs
from partwise.planning.states import State, Trust
from tests.model.history import History

HISTORIES = int(os.environ.get("HISTORIES", "20"))
TOGETHER, STEPS = 10, 40


@pytest.mark.parametrize("first", range(0, HISTORIES, TOGETHER))
def test_green_is_right_and_all_that_is_complete_becomes_green(first):
    seen = sum((History(seed).run(STEPS) for seed in range(first, first + TOGETHER)), start=Counter())
    assert all(seen[each] for each in ("green", "complete", "jobs", Trust.REBUILDING, Trust.MARKED))
    assert all(seen[each] for each in ("warned", "runs on a change"))


@pytest.mark.parametrize("first", range(0, HISTORIES // 2, TOGETHER))
def test_the_same_when_little_work_fits_in_a_transaction(first, monkeypatch):
    monkeypatch.setattr(limits, "WORK_AT_ONCE", 40)
    monkeypatch.setattr(limits, "WORK_IN_A_STEP", 20)
    monkeypatch.setattr(limits, "TASK_EVENTS_AT_ONCE", 1)
    assert sum((History(seed).run(STEPS) for seed in range(first, first + TOGETHER)), start=Counter())["green"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_the_same_on_postgresql(seed, postgres):
    assert History(seed, postgres.new_database()).run(STEPS)["green"]


def trusting(is_trusted):
    """Takes the events of some partitions for current, whatever they are worth."""

    def doubt_about(parent, write, *, from_latest_run):
        trust = writers.doubt_about(parent, write, from_latest_run=from_latest_run)
        return Trust.CURRENT if is_trusted(parent, trust) else trust

    return [(module, "doubt_about", doubt_about) for module in (lineage, parentage)]


def only_late_data_is_stale(life, facts):
    stale, trust = freshness.freshness_of(life, facts)
    return freshness.Freshness(stale and life.late, trust)


def deaf_while_running(life, priority, facts, take_data=lifecycle._take_data):
    return life if life.state is State.RUNNING else take_data(life, priority, facts)


def never_due(life, facts):
    return lifecycle.Step(life)


def losing_nothing(kind):
    """Takes no notice of what amendments of one kind cost a partition."""

    def change_in(partition, consumer, amendment, real=applying.change_in):
        change = real(partition, consumer, amendment)
        change.loses &= amendment.kind is not kind
        return change

    return [(applying, "change_in", change_in)]


def any_version_repeats(notes, partition, each, hit, member, stored, is_repeat=VersionNotes.is_repeat):
    return is_repeat(notes, partition, each, hit, member, stored) or stored.event.version is not None


def newest_writer_only(notes, store=WriterNotes.store):
    """Lets each new edge take the place of the key's other writers."""
    lineage = notes._partition.tx.ledger.lineage
    for edge in notes._emitted.values():
        lineage.delete([other for other in lineage.of_asset(*edge.place[:3]) if other.place == edge.place])
    return store(notes)


def older_waivers_count(cover, values=(), newer_than=0, waived_time=Cover.waived_time):
    return waived_time(
        cover._replace(waivers=[w for w in cover.waivers if w.kind is not AmendmentKind.RETRACTION]), values
    )


def always(answer):
    return lambda *_, **__: answer


# Each with a seed whose history shows it, so that the search below is short.
BROKEN_RULES = {
    "a rebuild puts events in doubt": (trusting(lambda _, trust: trust is Trust.REBUILDING), 3),
    "a failure puts events in doubt": (trusting(lambda _, trust: trust is Trust.FAILED), 0),
    "a marked partition puts events in doubt": (trusting(lambda life, _: life.trust is Trust.MARKED), 0),
    "a key that is not emitted again is in doubt": (trusting(lambda life, _: life.trust is Trust.CURRENT), 21),
    "doubt goes further than one Dag": (trusting(lambda life, _: life.stale and not life.late), 0),
    "what is built on doubt is stale": ([(lifecycle, "freshness_of", only_late_data_is_stale)], 0),
    "data that comes during a run is late": ([(lifecycle, "_take_data", deaf_while_running)], 90),
    "a former input still counts": ([(events, "mark_former_readers", lambda *_: None)], 20),
    "a pending re-run starts": ([(lifecycle, "_decide_rerun", never_due)], 0),
    "what was built on a retraction is stale": (losing_nothing(AmendmentKind.RETRACTION), 3),
    "what a watermark no longer excuses is stale": (losing_nothing(AmendmentKind.SET_BACK), 2),
    "another version is late data": ([(VersionNotes, "is_repeat", any_version_repeats)], 1),
    "a key is built on every writer": ([(WriterNotes, "store", newest_writer_only)], 10),
    "rows that a writer has removed are late data": ([(engine_writers, "may_have_read_before", always(False))], 10),
    "a first run counts as writing its key": ([(transitions, "is_writing", always(False))], 39),
    "a version confirms no run that overlapped a rewrite": ([(versions, "may_have_read_during", always(False))], 3),
    "a replaced key puts a keyless run in doubt": ([(events, "note_replacements", always(None))], 0),
    "a retracted key puts a keyless run in doubt": ([(amendments, "note_removal", always(None))], 0),
    "a later keyless run ends the doubt": ([(results, "make_up_for_earlier_runs", always(None))], 0),
    "expired data needs force": ([(Inputs, "expired", always([]))], 76),
    "new members outdate": ([(outdating, "reads_other_members", always(False))], 2),
    "only a watermark ends partial": ([(Inputs, "ran_without_nothing", always(True))], 1),
    "a waiver is only for its values": ([(AmendedTime, "is_about", always(True))], 36),
    "a retraction outranks older waivers": ([(Cover, "waived_time", older_waivers_count)], 7),
}


@pytest.mark.parametrize("rule", BROKEN_RULES)
def test_it_fails_when_a_rule_is_broken(rule, monkeypatch):
    breakages, first_seed = BROKEN_RULES[rule]
    for breakage in breakages:
        monkeypatch.setattr(*breakage)
    with pytest.raises(AssertionError, match=r"is green|is stuck"):
        for seed in range(first_seed, first_seed + 200):
            History(seed, is_plain=True).run(STEPS)


BROKEN_RULES_OF_EXTRAS = {
    "a success drops earlier checks": ((checks, "_drop_earlier", always(None)), "shows|have an incident"),
    "a run on a change waits for work above it": ((on_change, "_is_at_work", always(False)), "starts while"),
    "a run on a change waits for a failure to end": (
        (on_change, "_why_unusable", always(None)),
        "starts (after|before)",
    ),
}


@pytest.mark.parametrize("rule", BROKEN_RULES_OF_EXTRAS)
def test_it_fails_when_a_rule_of_checks_or_of_on_change_is_broken(rule, monkeypatch):
    breakage, message = BROKEN_RULES_OF_EXTRAS[rule]
    monkeypatch.setattr(*breakage)
    with pytest.raises(AssertionError, match=message):
        for seed in range(6, 600, 12):  # these have both
            History(seed).run(STEPS)
