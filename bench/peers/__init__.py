"""The programs that Partwise is held against. All but Airflow are in the venv that PEERS_VENV names."""

import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.services import needs

DEFINITIONS = Path(__file__).with_name("definitions")


def start(folder, env, program, *arguments):
    """Its output goes to a file in `folder`."""
    venv = needs(os.environ.get("PEERS_VENV"), "The peers' venv (run `make bench`)")
    programs = Path(venv, "bin").absolute()
    env = env | {"HOME": str(folder), "PATH": f"{programs}{os.pathsep}{os.defpath}", "PYTHONPATH": str(DEFINITIONS)}
    with (folder / f"{program}.log").open("a") as log:
        command = [programs / program, *map(str, arguments)]
        return subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log, start_new_session=True)


def stop(process):
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(10)
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
