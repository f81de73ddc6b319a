"""What the pages say of retractions, batches and versions."""

import re

from tests.support.pages import text_of
from tests.support.services import wait_for

PIPELINE = """
    from partwise import *

    @asset(period="day", schedule=Asset("orders", period="day"), batch=3, version="1")
    def clean(): pass

    @asset(period="day", schedule=clean.last(2))
    def trend(): pass
"""


def test_a_batch_a_retraction_and_a_mark(project):
    project.write(PIPELINE)
    server = project.serve()
    server.post("/v1/events", [{"asset": "orders", "key": f"2024-05-0{day}", "version": "a"} for day in (1, 2)])
    wait_for(lambda: server.runs("trend", state="success"), what="the first runs")
    assert "It is a batch of 2024-05-01 , 2024-05-02" in text_of(server, "/runs/2")
    assert "2024-05-01 version a" in " ".join(re.sub("<[^>]+>", "", server.http.get("/runs/1").text).split())
    server.post("/v1/assets/retract", {"asset": "orders", "keys": ["2024-05-02"], "reason": "corrupt"})
    for dag, key in (("clean", "2024-05-02"), ("trend", "2024-05-02"), ("trend", "2024-05-03")):
        page = text_of(server, f"/dags/{dag}/partition", key=key)
        assert "was taken back" in page and "has not arrived since the retraction" in page
    server.post("/v1/backfills", {"dag": "clean", "keys": ["2024-04-01"], "mark_success": True})
    page = text_of(server, f"/runs/{server.runs('clean', key='2024-04-01')[0]['id']}")
    assert "No task ran" in page and "Not started" not in page
