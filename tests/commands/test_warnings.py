import pytest

from partwise.cli.tables import print_problems
from partwise.server.web.rendering import _templates

AT = "2026-10-06T10:00:00+00:00"
OF_EVENTS = {"code": "long_gap", "message": "<gap>", "asset": "orders", "key": None, "count": 2, "at": AT}
OF_THE_CLOCK = {"code": "clock_was_ahead", "message": "<clock>", "at": AT}
OF_A_TIMER = {"code": "timer_failed", "message": "<timer>"}


@pytest.mark.parametrize(
    ("warning", "line", "on_the_page"),
    [
        (OF_EVENTS, "Warning (long_gap): hourly: 2 events of orders: <gap>", "2 events of"),
        (OF_THE_CLOCK, "Warning (clock_was_ahead): hourly, at 2026-10-06 10:00:00 UTC: <clock>", "at 2026-10-06 10:00"),
        (OF_A_TIMER, "Warning (timer_failed): <timer>", "timer failed"),
    ],
)
def test_a_warning_shows_with_the_fields_that_it_has(capsys, warning, line, on_the_page):
    print_problems({"dags": [{"dag": "hourly", "inputs": [], "warnings": [warning]}], "assets": [], "errors": []})
    assert capsys.readouterr().out == f"{line}\n"
    item = _templates.get_template("parts.html").make_module({"prefix": ""}).warning_item("hourly", warning)
    assert on_the_page in item and warning["message"] not in item and warning["message"].strip("<>") in item
