import json

import pytest

JSON = {"Content-Type": "application/json"}
HUGE = "9" * 30
GOOD = '{"asset": "free", "key": "refused with the rest"}'


def nested(levels):
    return '{"a":' * levels + "1" + "}" * levels


BAD_FIELDS = {
    "long key": (f'"key": "{"k" * 251}"', "key", "250"),
    "blank key": ('"key": " "', "key", "blank"),
    "NUL in key": (r'"key": "a\u0000"', "key", "control"),
    "surrogate in key": (r'"key": "\ud800"', "key", "control"),
    "NaN key": ('"key": NaN', "key", "string"),
    "NaN in extra": ('"extra": {"a": NaN}', "extra", "JSON"),
    "infinity in extra": ('"extra": {"a": 1e999}', "extra", "JSON"),
    "surrogate in extra": (r'"extra": {"a": "\ud800"}', "extra", "JSON"),
    "large extra": (f'"extra": {{"a": "{"x" * 65536}"}}', "extra", "64 KiB"),
    "deep extra": (f'"extra": {nested(33)}', "extra", "32 levels"),
    "very deep extra": (f'"extra": {nested(50_000)}', "extra", "32 levels"),
    "long id": (f'"id": {"9" * 300}', "id", "250"),
    "huge number": (f'"id": {"9" * 5000}', None, "digits"),
    "unset watermark": ('"complete_through": "1970-01-01T00:00:00Z"', "complete_through", "1970"),
    "future watermark": ('"complete_through": "9999-12-31T23:59:59-12:00"', "complete_through", ""),
    "number as time": (f'"start": {HUGE}, "end": 1', "start", ""),
    "no offset": ('"start": "2026-01-01T00:00", "end": "2026-01-02T00:00Z"', "start", "offset"),
    "reversed": ('"start": "2026-01-02T00:00Z", "end": "2026-01-01T00:00Z"', "end", "earlier"),
    "undeclared writer": ('"writer": "w"', "writer", "writers"),
    "unknown field": ('"partition_key": "k"', "partition_key", "'key'"),
    "unknown asset": ('"asset": "ordrs"', "asset", "'orders'"),
}


@pytest.fixture
def refused(api):
    """Sends a request, and checks that the answer is a JSON refusal and that nothing was stored."""

    def stored():
        return api.get("/v1/events", asset="free", reverse=True, limit=1), api.get("/v1/audit", reverse=True, limit=1)

    def send(method, path, content=None, headers=JSON):
        before = stored()
        reply = api.http.request(method, path, content=content, headers=headers)
        assert 400 <= reply.status_code < 500, (path, str(content)[:200], reply.text, api.log[-1500:])
        assert reply.json().keys() == {"message", "field"}
        assert len(reply.json()["message"]) < 1000, reply.text[:300]
        assert stored() == before
        return reply.status_code, reply.json()["field"], reply.json()["message"]

    return send


@pytest.mark.parametrize("case", BAD_FIELDS)
def test_one_bad_event_refuses_its_request(refused, case):
    fields, field, advice = BAD_FIELDS[case]
    _, named, message = refused("POST", "/v1/events", f'[{GOOD}, {{"asset": "free", {fields}}}]')
    assert named == field
    assert advice in message


@pytest.mark.parametrize("path", ["/v1/events", "/v1/runs"])
def test_a_body_that_is_no_json_object_is_refused(refused, path):
    for body in (b"", b"{", b"null", b"[1]", b'{"dag": "\xff"}', b"[" * 50_000, b"9" * 5000, rb'{"\ud800": 1}'):
        assert refused("POST", path, body)[0] == 422
    status, _, message = refused("POST", path, GOOD, {"Content-Type": "text/plain"})
    assert status == 415
    assert "application/json" in message


def test_a_request_past_its_limits_is_refused(refused):
    status, _, message = refused("POST", "/v1/events", f"[{','.join([GOOD] * 10_001)}]")
    assert (status, "10,000" in message) == (413, True)
    chunks = [GOOD.encode(), *[b" " * 2**20] * 16]
    for body in (b"".join(chunks), iter(chunks)):
        status, _, message = refused("POST", "/v1/events", body)
        assert (status, "16 MiB" in message) == (413, True)


def test_an_event_at_the_limits_is_kept_as_sent(api):
    extra = {"deep": json.loads(nested(31)), "nul": "\0", "big": 10**30}
    api.post("/v1/events", {"asset": "free", "key": "k" * 250, "extra": extra})
    (event,) = api.get("/v1/events", asset="free", reverse=True, limit=1)["items"]
    assert (event["key"], event["extra"]) == ("k" * 250, extra)


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/v1/nowhere", None),
        ("/v1/events", "asset"),
        ("/v1/events?asset=%00", "asset"),
        ("/v1/partitions?dag=hourli", "dag"),
        ("/v1/partitions?key=%00", "key"),
        ("/v1/partitions?state=done", "state"),
        ("/v1/partitions?limit=0", "limit"),
        ("/v1/partitions?cursor=1:%00", "cursor"),
        ("/v1/partitions/why?dag=hourly&key=nonsense%00", "key"),
        (f"/v1/runs?cursor={HUGE}", "cursor"),
        ("/v1/runs/one", "run"),
        (f"/v1/runs/{HUGE}", "run"),
        (f"/v1/runs/{10**15}", "run"),
        (f"/v1/runs/{HUGE}/logs?attempt={HUGE}", "attempt"),
        (f"/v1/backfills/{HUGE}", "backfill"),
        (f"/v1/backfills/{10**15}", "backfill"),
        ("/v1/audit?dag=%00", "dag"),
    ],
)
def test_a_bad_query_names_its_field(refused, path, field):
    assert refused("GET", path)[1] == field


def test_a_cursor_past_the_end_gives_an_empty_page(api):
    for path, cursor in (("/v1/runs", 10**17), ("/v1/partitions", f"{10**17}:k"), ("/v1/audit", 10**17)):
        assert api.get(path, cursor=cursor, limit=HUGE) == {"items": [], "next": None}


@pytest.mark.parametrize(
    ("path", "good"),
    [
        ("/v1/runs", {"dag": "hourly", "key": "2026-03-01T10", "force": True}),
        ("/v1/partitions/rerun", {"dag": "hourly", "key": "2026-03-01T10"}),
        ("/v1/partitions/cancel", {"dag": "hourly", "key": "2026-03-01T10"}),
        ("/v1/partitions/waive", {"dag": "hourly", "key": "2026-03-01T10", "reason": "lost", "asset": "orders"}),
        ("/v1/dags/pause", {"dag": "hourly"}),
        ("/v1/backfills", {"dag": "hourly", "first": "2026-03-01T10", "last": "2026-03-01T11", "which": "all"}),
    ],
)
def test_a_bad_field_of_an_operation_is_named(refused, path, good):
    for field in [*good, "unknown"]:
        for value in ("a\0", "\ud800", " ", "x" * 5000, float("nan"), 10**30):
            _, named, message = refused("POST", path, json.dumps(good | {field: value}))
            assert named == field, message
