"""Shell tasks, and tasks in other interpreters."""

import subprocess
import sys
import zipfile
from datetime import datetime

import pytest

import partwise as pw
from partwise.authoring.params import read_params
from partwise.catalog.deployment import plan_deployment
from partwise.catalog.loading import load_objects
from partwise.testing import Simulation

DAYS = pw.Asset("days", period=pw.Period("day", timezone="Europe/Berlin"))


def run(build, keys=("2026-10-05",), **options):
    """Runs the tasks that `build` calls. Returns the result of the one that it returns, or the run's error."""
    seen = []
    with pw.DAG("d", period=DAYS.period, schedule=DAYS, **options) as dag:
        pw.task(task_id="note")(seen.append)(build())
    with Simulation(dag, now="2026-10-07T10:00Z") as sim:
        sim.pause("d")
        for key in keys:
            sim.emit(DAYS, key)
        sim.resume("d")
        return sim.runs("d")[0].error or seen[0]


def shell(command, **options):
    return pw.task.bash(task_id="shell", **options)(lambda: command)


@pytest.fixture(scope="module")
def bare_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin" / "python"


def test_a_command_gets_its_partition_env_and_folder(tmp_path):
    command = 'echo first; echo "$PARTWISE_KEY $PARTWISE_START $PARTWISE_END $STAGE $PWD"'
    assert run(shell(command, env={"STAGE": "test"}, cwd=tmp_path)) == (
        f"2026-10-05 2026-10-05T00:00:00+02:00 2026-10-06T00:00:00+02:00 test {tmp_path}"
    )


def test_a_batch_has_keys_and_no_key(monkeypatch):
    monkeypatch.setenv("PARTWISE_KEY", "of an outer task")
    printed = run(shell("echo ${PARTWISE_KEY-none} $PARTWISE_KEYS"), ["2026-10-04", "2026-10-05"], batch=2)
    assert printed == "none 2026-10-04 2026-10-05"


@pytest.mark.parametrize(
    ("command", "options", "error"),
    [
        ("exit 3 | cat", {}, "exit code 3"),
        ("(exit 4)\necho published", {}, "exit code 4"),
        ("kill -9 $$", {}, "signal 9"),
        (["no-such-program"], {}, "'no-such-program' cannot be used: No such file"),
        ("true", {"cwd": "no-such-folder"}, "'no-such-folder' cannot be used"),
        (None, {}, "returns its command"),
        (["echo", 3], {}, "must be a string"),
    ],
)
def test_a_command_that_fails_says_how(command, options, error):
    assert error in run(shell(command, **options))


def test_airflows_templates_are_refused_and_other_braces_do_not():
    def errors(build):
        with pw.DAG("d") as dag:
            build()
        return [each.message for each in plan_deployment(load_objects([dag]), {}).errors]

    (in_argument,) = errors(lambda: pw.task(task_id="t")(lambda day: None)({"day": "{{ ds }}"}))
    (in_command,) = errors(pw.task.bash(task_id="t")(lambda: "load {{ params.table }}"))
    assert "{{ ds }} would stay as it is" in in_argument
    assert "$PARTWISE_KEY" in in_command
    assert errors(pw.task.bash(task_id="t")(lambda: "dbt show --inline \"from {{ ref('a') }}\"")) == []
    assert errors(pw.task.bash(task_id="t", literal_braces=True)(lambda: "echo {{ ds }}")) == []


def test_a_command_that_turns_out_to_hold_a_template_fails_unless_it_is_meant():
    assert "literal_braces=True" in run(shell("echo '{{ prev_ds }}'"))
    assert run(shell("echo '{{ prev_ds }}'", literal_braces=True)) == "{{ prev_ds }}"


def test_another_python_gets_json_and_lacks_partwise(bare_python):
    @pw.task.external_python(
        python=bare_python,
    )
    async def far(number: datetime, partition, ds, limit=5) -> pw.DAG:
        import importlib.util

        return [number, partition["start"], ds, limit, importlib.util.find_spec("partwise") is None]

    assert run(lambda: far(3)) == [3, "2026-10-05T00:00:00+02:00", "2026-10-05", 5, True]


def test_what_another_python_cannot_do_is_named(bare_python, capfd):
    def uses_a_global():
        return DAYS

    def returns_a_set():
        return {1}

    def exits():
        import os

        os._exit(0)

    far = pw.task.external_python(python=bare_python)
    assert "must import and define all that it uses" in run(far(uses_a_global))
    assert f'"{__file__}", line {uses_a_global.__code__.co_firstlineno + 1}' in capfd.readouterr().err
    assert "must be JSON" in run(far(returns_a_set))
    assert "ended before exits had returned" in run(far(exits))
    assert "'no/python' cannot be used" in run(pw.task.external_python(python="no/python")(exits))

    def uses_an_outer_name():
        return far

    with pytest.raises(ValueError, match="uses 'far' from outside"):
        far(uses_an_outer_name)


def test_a_virtualenv_is_built_once_for_its_requirements(tmp_path, monkeypatch):
    monkeypatch.setenv("PARTWISE_VENVS", str(tmp_path / "venvs"))
    monkeypatch.setenv("UV_NO_CACHE", "1")
    with zipfile.ZipFile(wheel := tmp_path / "tiny-1.0-py3-none-any.whl", "w") as files:
        files.writestr("tiny.py", "ANSWER = 42")
        files.writestr("tiny-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n")
        files.writestr("tiny-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        files.writestr("tiny-1.0.dist-info/RECORD", "")

    def answer():
        import tiny

        return tiny.ANSWER

    assert run(pw.task.virtualenv(requirements=[str(wheel)])(answer)) == 42
    wheel.unlink()
    assert run(pw.task.virtualenv(requirements=[str(wheel)])(answer)) == 42
    assert "No module named 'tiny'" in run(pw.task.virtualenv(answer))
    assert "Building the virtual" in run(pw.task.virtualenv(requirements=[str(tmp_path / "gone.whl")])(answer))


def test_a_written_param_is_json_unless_its_default_is_text():
    written = ["version=1.10", "full=True", "n=3", "tags=[1]", "where=a=b", "odd=NaN"]
    assert read_params({"version": "1"}, written) == (
        {"version": "1.10", "full": True, "n": 3, "tags": [1], "where": "a=b", "odd": "NaN"}
    )
    with pytest.raises(ValueError, match="NAME=VALUE"):
        read_params(None, ["full"])
