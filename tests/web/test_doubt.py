"""What the pages say and offer for partitions that are stale or held."""

import re

import pytest

from partwise.server.web.rendering import CAUSE_LOOKS, SIGNS
from partwise.views.why.causes import Kind
from tests.support.pages import text_of
from tests.support.runs import shared_server
from tests.support.three_levels import PIPELINE, being_rebuilt, fail_rebuild, mark_stale


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with shared_server(tmp_path_factory.mktemp("doubt"), PIPELINE) as started:
        yield started


def buttons(server, path):
    """By label: where each posts to, and whether it stands out."""
    page = server.http.get(path).raise_for_status().text
    found = re.findall(r'<form method="post" action="([^"]+)">.*?<button([^>]*)>([^<]+)', page, re.DOTALL)
    return {label: (action, "primary" in attributes) for action, attributes, label in found}


def test_every_kind_of_cause_has_a_badge():
    assert set(CAUSE_LOOKS) == set(Kind) and set(CAUSE_LOOKS.values()) <= set(SIGNS)


def test_a_rebuild_is_named_and_a_deferred_run_can_be_cancelled_or_forced(server):
    report = "/dags/report/partition?key=a"
    with being_rebuilt(server, "a"):
        overview = text_of(server, "/")
        assert "stale and being rebuilt" in overview and "held until its input has been rebuilt" in overview
        assert "Data came after" not in text_of(server, report)
        assert buttons(server, report) == {"Re-run": ("/dags/report/rerun", False)}
        run = server.post("/v1/partitions/rerun", {"dag": "report", "key": "a"})["id"]
        assert buttons(server, report) == {
            "Cancel the run": (f"/runs/{run}/cancel", False),
            "Yes, force it": ("/dags/report/trigger", False),
        }
        page = text_of(server, f"/runs/{run}")
        assert "deferred" in page and "Revision" not in page and "deferred" in text_of(server, "/runs")


def test_below_a_failure_no_button_offers_what_would_be_refused(server):
    fail_rebuild(server, "b")
    assert "built on has failed since" in text_of(server, "/dags/report/partition?key=b")
    assert "held: some of its input failed" in text_of(server, "/dags/priced/partition?key=b")
    assert 'title="b: failed"' in server.http.get("/dags/priced/partition?key=b").text
    for dag in ("totals", "report", "priced"):
        assert list(buttons(server, f"/dags/{dag}/partition?key=b")) == ["Waive", "Yes, force it"]
    assert buttons(server, f"/runs/{server.runs('report', key='b')[0]['id']}") == {}
    assert buttons(server, "/dags/clean/partition?key=b") == {"Re-run": ("/dags/clean/rerun", True)}
    assert list(buttons(server, f"/runs/{server.runs('clean', key='b')[-1]['id']}")) == ["Re-run"]


def test_a_partition_that_is_only_marked_asks_for_its_rerun(server):
    mark_stale(server, "c")
    archive = "/dags/archive/partition?key=c"
    assert "Data came after its run. Why it is stale ↻ marked" in text_of(server, archive)
    assert buttons(server, archive) == {"Re-run": ("/dags/archive/rerun", True)}
