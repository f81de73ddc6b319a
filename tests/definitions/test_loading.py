import pytest

from partwise.catalog.deployment import plan_deployment
from partwise.catalog.loading import load_files


def defining(name, reads="Asset('raw')"):
    return f"from partwise import *\n@asset(schedule=PartitionedAssetTimetable({reads}))\ndef {name}():\n    pass\n"


def deploy(project, previous=None, path="."):
    return plan_deployment(load_files(project.folder / path), previous.files if previous else {})


def test_a_folder_with_packages_shared_modules_and_awkward_names(project):
    project.write(defining("first"), "team/first.py")
    project.write("from team.first import first\n" + defining("second", "first"), "second-v1.2.py")
    project.write("import json\njson.dumps(1)\n" + defining("shadowed"), "json.py")
    project.write("raise SystemExit", ".hidden/skipped.py")
    deployment = deploy(project)
    assert deployment.errors == []
    files = {name: dag.document["file"] for name, dag in deployment.graph.dags.items()}
    assert files == {"first": "team/first.py", "second": "second-v1.2.py", "shadowed": "json.py"}


@pytest.mark.parametrize(
    ("source", "line", "message"),
    [
        ("x = 1\ndef broken(:\n", 2, "SyntaxError"),
        ("def f():\n    return 1 / 0\n\nf()\n", 2, "ZeroDivisionError"),
        ("import sys\nsys.exit(0)\n", 2, "exits while it is imported"),
        ("import threading\nthreading.Event().wait()\n", 2, "took more than"),
        ("import ctypes\n\nctypes.string_at(0)\n", 3, "ended the process"),
        ("import os\nos._exit(3)\n", None, "ended the process, with status 3"),
        ("from partwise import *\n\nDAG('x', dagrun_timeout=1)\n", 3, "does not support 'dagrun_timeout'"),
    ],
)
def test_a_bad_file_shows_its_line_and_harms_no_other(project, monkeypatch, source, line, message):
    if "took" in message:
        monkeypatch.setenv("PARTWISE_IMPORT_TIMEOUT", "2")
    project.write(source, "bad.py")
    project.write(defining("good"), "good.py")
    deployment = deploy(project)
    assert [(error.file, error.line) for error in deployment.errors] == [("bad.py", line)]
    assert message in deployment.errors[0].message
    assert list(deployment.graph.dags) == ["good"]


def test_only_the_file_that_brings_a_clash_falls_back(project):
    project.write(defining("one"), "one.py")
    project.write(defining("two"), "two.py")
    before = deploy(project)
    project.write(defining("one"), "two.py")
    project.write(defining("three"), "three.py")
    after = deploy(project, before)
    assert sorted(after.graph.dags) == ["one", "three", "two"]
    assert [path for path, file in after.files.items() if file.error] == ["two.py"]


def test_dags_that_only_a_broken_file_imports_stay_in_force(project):
    project.write(defining("helped"), "helper.py")
    project.write("import helper\n")
    before = deploy(project, path="pipeline.py")
    project.write("oops\nimport helper\n")
    assert list(deploy(project, before, "pipeline.py").graph.dags) == ["helped"]
    project.write("")
    assert list(deploy(project, before, "pipeline.py").graph.dags) == []


def watched_after_two_loads(project):
    first, second = (load_files(project.folder / "pipeline.py") for _ in range(2))
    assert first.errors == second.errors == {}
    return {(each.use, each.path) for each in second.data_files.to_watch(first.data_files)}


def test_what_python_and_libraries_read_to_import_is_not_data(project):
    project.write("", "helper.py")
    project.write("import helper, email.message, cronsim\n" + defining("one"))
    assert watched_after_two_loads(project) == set()


def test_a_file_is_watched_unless_each_import_writes_it(project):
    project.write("""
        import pathlib
        settings, counter = (pathlib.Path(__file__).with_name(name) for name in ("settings", "counter"))
        if not settings.exists():
            settings.write_text("defaults")
        counter.write_text(settings.read_text())
        counter.read_text()
    """)
    assert {path for _, path in watched_after_two_loads(project)} == {str(project.folder / "settings")}


def test_a_folder_that_each_import_adds_to_and_reads_is_not_watched(project):
    project.write("""
        import pathlib, uuid
        folder = pathlib.Path(__file__).with_name("notes")
        folder.mkdir(exist_ok=True)
        notes = [path.read_text() for path in folder.iterdir()]
        (folder / str(uuid.uuid4())).touch()
    """)
    assert ("listed", str(project.folder / "notes")) not in watched_after_two_loads(project)
