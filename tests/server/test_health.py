import threading

from partwise import limits
from partwise.service import health
from tests.support.services import wait_for


def test_a_pass_that_does_not_end_is_trouble_and_turns_requests_away(monkeypatch):
    monkeypatch.setattr(limits, "STALL_SECONDS", 0.05)
    monkeypatch.setattr(health, "_TICK_SECONDS", 0.01)
    state, refusals, stopped = health.Health(), [], threading.Event()
    threading.Thread(target=state.watch, args=(refusals.append, stopped), daemon=True).start()
    with state.in_pass():
        wait_for(lambda: refusals)
        assert "in one transaction for more than" in state.trouble == str(refusals[0])
    stopped.set()
    assert state.trouble is None
