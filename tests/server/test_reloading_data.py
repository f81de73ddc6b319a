import json

import pytest

from tests.support.runs import printed_by
from tests.support.services import wait_for

pytestmark = pytest.mark.slow

FACTORY = """\
import json, pathlib
import partwise as pw

here = pathlib.Path(__file__).parent
{preamble}
words = json.loads((here / "dags.json").read_text())
words |= {{path.stem: path.read_text() for path in here.glob("more/*.txt")}}
if (here / "extra").exists():
    words["extra"] = "extra"
for name, word in words.items():
    pw.asset(name=name, schedule=None)(lambda word=word: print(word))
"""
WRITES_FILES = """\
import subprocess, uuid
with open(here / "imports.log", "a") as log:
    log.write("imported\\n")
(here / "imports.log").read_text()
(here / "more").mkdir(exist_ok=True)
(here / "more" / f"{uuid.uuid4()}.tmp").touch()
subprocess.run(f"echo {uuid.uuid4()} > generated", shell=True, cwd=here)
(here / "generated").read_text()
"""


def serve(project, preamble=""):
    project.write(FACTORY.format(preamble=preamble))
    project.write(json.dumps({"first": "one"}), "dags.json")
    return project.serve("--workers", 1)


def wait_for_dags(server, *names):
    wait_for(lambda: {dag["dag"] for dag in server.get("/v1/status")["dags"]} == set(names), what=f"the Dags {names}")


def test_edits_to_the_data_of_a_factory_reach_the_server_and_its_workers(project):
    server = serve(project)
    assert printed_by(server, "first") == "one"
    project.write(json.dumps({"first": "changed"}), "dags.json")
    wait_for(lambda: printed_by(server, "first") == "changed")
    added = project.write("two", "more/second.txt")
    wait_for_dags(server, "first", "second")
    assert printed_by(server, "second") == "two"
    added.unlink()
    wait_for_dags(server, "first")
    project.write("", "extra")
    wait_for_dags(server, "first", "extra")


def test_broken_data_is_shown_and_the_last_good_dags_keep_running(project):
    project.write("import partwise as pw\npw.asset(name='other', schedule=None)(lambda: None)", "other.py")
    server = serve(project, "import other")
    assert printed_by(server, "first") == "one"
    project.write("{", "dags.json")
    (error,) = wait_for(lambda: server.get("/v1/status")["errors"])
    assert "JSONDecodeError" in error["message"]
    assert printed_by(server, "first") == "one"
    project.write(json.dumps({"mended": "two"}), "dags.json")
    wait_for_dags(server, "mended", "other")
    assert printed_by(server, "mended") == "two"


def test_files_that_the_definitions_write_cause_no_deploy(project):
    server = serve(project, WRITES_FILES)
    assert printed_by(server, "first") == "one"
    # The first load, the worker, and the one load that the worker's writes bring about.
    wait_for(lambda: (project.folder / "imports.log").read_text().count("imported") >= 3)
    # That load may still be reading, and must not find the file half written.
    project.write(json.dumps({"second": "two"}), "next.json").replace(project.folder / "dags.json")
    wait_for_dags(server, "second")
    assert printed_by(server, "second") == "two"
    assert server.log.count("deployed") == 2
