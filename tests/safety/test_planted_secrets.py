"""A secret in every place where users' code can put text, and a search for it in all that Partwise keeps or sends."""

import html
import json
import re
from http.server import BaseHTTPRequestHandler

import pytest

from tests.support.folders import write
from tests.support.runs import ended, output, run_of
from tests.support.services import stub_server, wait_for

PIPELINE = """
    import json, os, sys
    from datetime import timedelta
    from pathlib import Path
    from urllib.parse import quote
    from partwise import *

    os.environ["DOTENV_SECRET"] = Path("dotenv").read_text()
    token, password, login = os.environ["API_TOKEN"], os.environ["DB_PASS"], os.environ["LOGIN"]
    url = f"postgresql://app:{quote(password, safe='')}@db/shop"
    print(token, file=sys.stderr)

    def got(name, value):
        Path(f"{name}.json").write_text(json.dumps(value))

    options = {"secret": Secret("mounted"), "more": {"url": url, "key": login, "late": os.environ["DOTENV_SECRET"]}}
    folders = DirectoryWatcher(
        f"share/{token}", key="{dt}", complete=OnMarker(), every=timedelta(seconds=0.2), storage_options=options
    )
    raw = Asset("raw", uri=f"{url}/raw", extra={"note": f"use {token}"}, watchers=[folders])
    Asset("lost", watchers=[DirectoryWatcher(f"nowhere-{token}://x", key="{dt}", complete=OnMarker())])
    properties = {"type": token, "uri": os.environ["WAREHOUSE"]}
    Asset("table", watchers=[IcebergWatcher("a.b", key="{dt}", complete=OnCommit(), properties=properties)])
    written = Asset("written")

    params = {"token": login, "url": url, "mounted": Secret("mounted"), "given": ""}
    with DAG("writer", params=params, description=token, doc_md=f"Log in with {token}", tags=[token]):
        @task(outlets=[written], inlets=[raw], doc_md=token)
        def first(params, outlet_events):
            got("params", params)
            print(params, json.dumps(dict(os.environ)), Secret("late").get(), "sorted by date")
            outlet_events[written].extra = {"url": url, "late": Secret("late").get(), "text": "${secret:late}"}
            return [token, Secret("late").get()]

        @task.bash(env={"A": Secret("for_bash"), "B": f"<{token}>"})
        def second(result):
            got("result", result)
            print(result)
            return 'echo "$A $B" | tee bash.txt'

        second(first())

    @asset(schedule=written)
    def reader(context):
        got("extra", extra := context["triggering_asset_events"][written][0].extra)
        raise RuntimeError(extra)

    @asset(schedule=PartitionedAssetTimetable(raw))
    def loader(context):
        got("path", context["triggering_asset_events"][raw][0].extra["path"])

    class Leaky(PartitionMapper):
        def __init__(self, token):
            super().__init__()
            self.token = token

        def serialize(self):
            return {"token": self.token}

        def to_downstream(self, key):
            print(self.token, file=sys.stderr)
            if key in ("refused", "fails"):
                raise (ValueError if key == "refused" else OSError)(self.token + " " + Secret("for_mapper").get())
            got("mapper", self.token)
            return key

    asset(name="mapped", schedule=PartitionedAssetTimetable(Asset("keys"), None, Leaky(token)))(lambda: None)
"""
BROKEN = {
    "raises.py": "from partwise import *\nraise RuntimeError('refused ' + Secret('for_import').get())",
    "quoted.py": "import os\nfrom partwise import *\nDAG('x', catchup='y' * 66 + os.environ['API_TOKEN'])",
}
VARIABLES = {
    "API_TOKEN": "canary-token-0123456789",
    "DB_PASS": 'canary "pass" é/@',
    "MYSQL_PWD": "canary-pwd",
    "LOGIN": "canary-login",
    "WAREHOUSE": "postgresql://app@db/shop?password=canary-query",
    "PARTWISE_TOKEN": "canary-own",
    "SORT_KEY": "date",
}
FILES = ("mounted", "late", "for_bash", "for_mapper", "for_import")


@pytest.fixture
def outside():
    """Stands for a webhook and for an OpenLineage back end. Keeps the bodies that it is sent, by path."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            stub.bodies[self.path] = stub.bodies.get(self.path, "") + str(
                self.rfile.read(int(self.headers["Content-Length"]))
            )
            self.send_response(200)
            self.end_headers()

        def log_message(self, *_):
            pass

    with stub_server(Handler) as stub:
        stub.bodies = {}
        yield stub


def pages_of(server):
    """Follow every link from the overview, but not those that only filter or page."""
    pages, waiting = {}, ["/"]
    while waiting:
        if (link := waiting.pop()) not in pages:
            pages[link] = server.http.get(link).text
            links = map(html.unescape, re.findall(r'href="(/[^"#]*)', pages[link]))
            waiting += [link for link in links if "?" not in link or re.search(r"\?(name|id|key)=[^&]*$", link)]
    return pages


def replies_of(server):
    """Ask every route that needs no more than a Dag, an asset or a run."""
    replies = {}
    for path, methods in server.get("/openapi.json")["paths"].items():
        for dag, asset, run in (("writer", "raw", 1), ("reader", "written", 2), ("mapped", "keys", 3)):
            if "get" in methods:
                address = re.sub(r"\{\w+\}", str(run), re.sub(r"\{dag(_id)?\}", dag, path))
                reply = server.http.get(
                    address, params={"dag": dag, "asset": asset}, headers={"Authorization": "Bearer x"}
                )
                replies[str(reply.url)] = reply.text
    return replies


@pytest.mark.slow
def test_no_planted_secret_is_kept_or_sent_and_the_code_gets_each(project, outside):
    def got(name):
        return json.loads((project.folder / f"{name}.json").read_text())

    for name, source in {"pipeline.py": PIPELINE, **BROKEN}.items():
        project.write(source, f"defs/{name}")
    for name in FILES:
        project.write(f"canary-{name}\n", f"secrets/{name}")
    project.write("canary-dotenv", "dotenv")
    write(share := project.folder / "share" / VARIABLES["API_TOKEN"], "dt=a/part", "dt=a/_SUCCESS")
    project.env |= VARIABLES | {
        "PARTWISE_SECRETS": str(project.folder / "secrets"),
        "PARTWISE_ALERT": f"json://127.0.0.1:{outside.server_port}/canary-hook",
        "PARTWISE_ALERT_DELAY_SECONDS": "0.1",
        "OPENLINEAGE_URL": outside.url,
        "no_proxy": "127.0.0.1",
    }
    server = project.serve(definitions="defs")

    receipts = [server.http.post("/v1/events", json={"asset": "keys", "key": key}).text for key in ("a", "refused")]
    run = ended(server, server.post("/v1/runs", {"dag": "writer"})["id"])
    (failed,) = wait_for(lambda: server.runs("reader", state="failed"))
    receipts.append(server.http.post("/v1/events", json={"asset": "keys", "key": "fails"}).text)
    wait_for(lambda: "OSError: *** ***" in server.http.get("/v1/status").text)
    wait_for(lambda: server.get("/v1/events", asset="raw")["items"])
    write(share, "dt=b/part", "dt=b/_SUCCESS")
    wait_for(lambda: server.runs("loader", state="success"))
    wait_for(lambda: server.log.count("watcher failed") >= 2)
    wait_for(lambda: all(text in outside.bodies.get("/canary-hook", "") for text in ("RuntimeError: {", "refused ***")))
    wait_for(lambda: "RuntimeError: {" in outside.bodies.get("/api/v1/lineage", ""))

    url, token = "postgresql://app:canary%20%22pass%22%20%C3%A9%2F%40@db/shop", VARIABLES["API_TOKEN"]
    assert got("params") == {"token": "canary-login", "url": url, "mounted": "canary-mounted", "given": ""}
    assert got("result") == [token, "canary-late"]
    assert got("extra") == {"url": url, "late": "canary-late", "text": "${secret:late}"}
    assert got("mapper") == token
    assert got("path").startswith(f"share/{token}/dt=")
    assert (project.folder / "bash.txt").read_text() == f"canary-for_bash <{token}>\n"
    printed = output(server, run, 0)
    assert "*** sorted by date" in printed and "PARTWISE_TOKEN" not in printed and '"PARTWISE_ALERT"' not in printed
    assert "*** ***" in receipts[1] and "'late': '***'" in failed["error"]

    files = [file for file in (project.folder / ".partwise").rglob("*") if file.is_file()]
    pages = pages_of(server)
    assert {"/dags/writer", "/asset?name=written", f"/runs/{run['id']}"} <= pages.keys()
    places = {
        **{file.name: file.read_bytes().decode("latin-1") for file in files},
        **pages,
        **replies_of(server),
        "sent": str(list(outside.bodies.values())),
        "receipts": str(receipts),
        "log": server.log,
        "check": str(project.run("check", "defs", expect=1)),
    }
    assert {place: found for place, text in places.items() if (found := re.findall(".{0,60}canary.{0,20}", text))} == {}


@pytest.mark.slow
def test_what_requests_bring_is_masked_as_shown_and_is_never_read_as_a_reference(project):
    project.write("""
        from pathlib import Path
        from partwise import *

        @asset(schedule=Asset("source"))
        def job(context):
            print(params := context["params"])
            with Path("got").open("a") as file:
                print(params, [event.extra for event in context["triggering_asset_events"]["source"]], file=file)
    """)
    project.env["API_TOKEN"] = "canary-token"
    server = project.serve()
    params, extra = {"password": "canary-given", "x": "${secret:API_TOKEN}"}, {"x": "${secret:API_TOKEN}"}
    run = ended(server, server.post("/v1/runs", {"dag": "job", "params": params})["id"])
    server.post("/v1/events", {"asset": "source", "extra": extra | {"y": "canary-token"}})
    wait_for(lambda: len(server.runs("job", state="success")) == 2)
    assert (project.folder / "got").read_text() == f"{params} []\n{{}} {[extra | {'y': 'canary-token'}]}\n"
    shown = [run, output(server, run), server.get("/v1/audit"), server.get("/v1/events", asset="source")]
    assert "canary" not in str(shown)


@pytest.mark.slow
def test_a_secret_is_masked_however_soon_after_reading_it_is_printed(project):
    project.write("""
        from pathlib import Path
        from partwise import *

        @asset(schedule=None)
        def job():
            for number in range(200):
                Path("rotating").write_text(f"canary-{number}-value")
                print(Secret("rotating").get())
    """)
    project.env["PARTWISE_SECRETS"] = str(project.folder)
    server = project.serve()
    assert output(server, run_of(server, "job")) == "***\n" * 200
