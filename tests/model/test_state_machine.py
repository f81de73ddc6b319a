"""Events, duplicates, watermarks, waivers, time, redeploys and restarts in any order, against a brute-force model."""

import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import partwise as pw
from tests.model.brute_force import DEADLINE, Data, Model
from tests.support.pipelines import hours, reader
from tests.support.rig import Rig

MIDNIGHT, MINUTE, START = datetime(2026, 10, 6, tzinfo=UTC), timedelta(minutes=1), 10 * 60 + 30
POLICIES = {
    "all": pw.WaitForAll(),
    "all but one": pw.MinimumCount(-1),
    "deadline": pw.WaitForAll() | pw.After(DEADLINE * MINUTE),
}
orders = pw.Asset("orders", writers=["a", "b"], ahead=timedelta(days=1))  # stretches come at any time
steps, policies = st.sampled_from([10, 20, 30]), st.sampled_from(sorted(POLICIES))
minutes = st.one_of(st.integers(48, 71).map(lambda tens: tens * 10), st.integers(8 * 60, 12 * 60 - 1))


def at(minute):
    return (MIDNIGHT + minute * MINUTE).isoformat()


def key_of(hour):
    return at(hour * 60)[:13]


class Pipeline(RuleBasedStateMachine):
    def __init__(self, location):
        super().__init__()
        self.location, self.rig, self.sent, self.seen = location, None, [], {}

    def definitions(self, step, policy):
        def remember(context):
            events = context["triggering_asset_events"][orders]
            self.seen[context["partition_key"]] = [event.extra["number"] for event in events]

        hourly = reader("hourly", orders, hours(step * MINUTE, POLICIES[policy]), body=remember)
        return hourly, reader("report", hourly)

    @initialize(step=steps, policy=policies)
    def start(self, step, policy):
        self.model = Model(START, step, policy, deployed_at=START)
        self.rig = Rig(self.location, *self.definitions(step, policy), now=at(START))

    @rule(batch=st.lists(st.tuples(minutes, st.none() | st.integers(1, 70), st.integers(0, 4)), min_size=1, max_size=4))
    def send(self, batch):
        request = []
        for start, length, finality in batch:
            data = Data(len(self.model.data), start, length and start + length, finality < 4)
            self.model.add(data)
            where = (
                {"start": at(start), "end": at(data.end)} if length else {"key": at(start)[: 16 + 9 * (finality % 2)]}
            )
            request.append(
                {"asset": "orders", "id": data.number, "final": data.final, "extra": {"number": data.number}, **where}
            )
        assert self.rig.call("emit", request).accepted == len(request)
        self.sent += request

    @precondition(lambda self: self.sent)
    @rule(choice=st.data())
    def send_again(self, choice):
        receipt = self.rig.call("emit", choice.draw(st.sampled_from(self.sent)))
        assert (receipt.accepted, receipt.duplicates) == (0, 1)

    @rule(writers=st.sampled_from(["a", "b", "ab"]), behind=st.integers(0, 130))
    def watermark(self, writers, behind):
        for writer in writers:
            self.model.report(writer, self.model.now - behind)
            self.rig.emit("orders", complete_through=at(self.model.now - behind), writer=writer)

    @precondition(lambda self: any(map(self.model.missing, set(self.model.opened) - self.model.ran)))
    @rule(choice=st.data(), everything=st.booleans())
    def waive(self, choice, everything):
        model = self.model
        hour = choice.draw(st.sampled_from(sorted(filter(model.missing, set(model.opened) - model.ran))))
        slots = model.missing(hour) if everything else [choice.draw(st.sampled_from(model.missing(hour)))]
        model.waived |= {minute for slot in slots for minute in range(slot, slot + model.step)}
        self.rig.waive("hourly", key_of(hour), None if everything else [at(slots[0])], reason="lost")

    @rule(duration=st.sampled_from([1, 7, 20, 45]))
    def wait(self, duration):
        self.model.now += duration
        self.rig.advance(duration * MINUTE)

    @rule(step=steps, policy=policies)
    def redeploy(self, step, policy):
        self.model.redeploy(step, policy)
        self.rig.deploy(*self.definitions(step, policy))

    @rule(down_for=st.sampled_from([0, 3, 50]))
    def restart(self, down_for):
        self.model.now = self.model.started_at = self.model.now + down_for
        self.rig.restart(down_for * MINUTE)

    @invariant()
    def each_ready_partition_has_one_first_run_and_no_other_has_any(self):
        self.model.settle()
        for dag in ("hourly", "report"):
            first = [run.partition_key for run in self.rig.runs(dag) if run.revision == 1]
            assert sorted(first) == [key_of(hour) for hour in sorted(self.model.ran)]

    @invariant()
    def counts_add_up_and_match(self):
        self.model.settle()
        partitions = self.rig.partitions("hourly")
        assert [partition.key for partition in partitions] == [key_of(hour) for hour in sorted(self.model.opened)]
        for hour, partition in zip(sorted(self.model.opened), partitions, strict=True):
            missing = partition.missing.get("orders", [])
            assert partition.received + partition.excused + len(missing) == partition.required
            if hour not in self.model.recounted:
                assert (partition.received, partition.excused, partition.required) == self.model.counts(hour)
                assert missing == [at(slot)[:19] for slot in self.model.missing(hour)]

    def teardown(self):
        """Once re-runs have flowed through, each partition's last run has seen all its data."""
        if self.rig:
            with self.rig:
                self.wait(3)
                self.model.settle()
                assert self.seen == {key_of(hour): self.model.behind(hour) for hour in self.model.ran}


@pytest.mark.parametrize(("kind", "examples"), [("sqlite", 120), ("postgresql", 15)])
def test_the_engine_agrees_with_a_brute_force_model(kind, examples, request, tmp_path):
    def machine():
        if kind == "sqlite":
            return Pipeline(Path(tempfile.mkdtemp(dir=tmp_path), "ledger.db"))
        return Pipeline(request.getfixturevalue("postgres").new_database())

    # Shrinking takes minutes here. Add Phase.shrink while you work on a failure.
    run_state_machine_as_test(
        machine, settings=settings(max_examples=examples, stateful_step_count=30, phases=[Phase.generate])
    )
