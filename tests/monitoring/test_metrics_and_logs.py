import json

from prometheus_client.parser import text_string_to_metric_families

from tests.monitoring.test_alerts import PIPELINE
from tests.support.services import wait_for


def samples(server):
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    return {
        (s.name.removeprefix("partwise_"), *sorted(s.labels.values())): s.value for f in families for s in f.samples
    }


def test_metrics_and_json_logs(project, database_url):
    project.write(PIPELINE)
    server = project.serve("--db", database_url, "--json-logs")
    at_start = samples(server)
    assert at_start["runs_total", "failed", "hourly"] == at_start["runs_total", "hourly", "success"] == 0
    server.send("orders", ["2024-05-06T10:00", "2024-05-06T10:30", "2024-05-06T11:00", "teatime"])
    server.post("/v1/events", {"asset": "orders", "complete_through": "2024-05-06T11:10:00Z"})
    server.http.post("/v1/events", json={"asset": "absent"})
    wait_for(lambda: "run succeeded" in server.log and server.get("/v1/partitions", state="overdue")["items"])

    values = samples(server)
    assert [name for name in values if name[0].endswith(("_total", "_count")) and name not in at_start] == []
    assert values["partitions_waiting", "hourly"] == 1
    assert values["partitions_overdue", "hourly"] == values["runs_total", "hourly", "success"] == 1
    assert values["ingest_events_total", "accepted"] == 5 and values["events_stored_total",] == 6
    assert values["ingest_refusals_total", "404"] == values["ingest_warnings_total", "hourly", "unmappable"] == 1
    assert values["ingest_seconds_count",] == 2 and values["run_seconds_count", "hourly"] == 1
    assert values["oldest_wait_seconds", "hourly"] > 0 and values["watermark_lag_seconds", "orders"] > 86_400
    assert not any("2024" in part for name in values for part in name)

    entries = {entry["event"]: entry for entry in map(json.loads, server.log.splitlines())}
    assert entries["run succeeded"]["key"] == "2024-05-06T10" and entries["listening"]["level"] == "info"
