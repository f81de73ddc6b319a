"""Partwise as users get it: installed outside the checkout, with the dependencies that the tests run with."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.services import needs

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_once_installed(source, tmp_path):
    copy = tmp_path / "source"
    for name in ("src", "examples"):
        shutil.copytree(CHECKOUT / name, copy / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, copy)
    if source == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, cwd=copy)  # by way of the sdist
        wanted = next(tmp_path.glob("*.whl"))
    else:
        needs(shutil.which("git"), "git")
        author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for arguments in (["init", "-q"], ["add", "."], [*author, "commit", "-qm", "Copy"]):
            run("git", *arguments, cwd=copy)
        wanted = f"git+{copy.as_uri()}"
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    # A folder named in a .pth file lends its packages but not its own .pth files, so the checkout stays out of reach.
    (next(home.glob("lib/*/site-packages")) / "lent.pth").write_text(sysconfig.get_path("purelib"))
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    run(home / "bin/python", "-m", "pip", "install", *options, wanted, cwd=tmp_path)
    shutil.rmtree(copy)

    package = Path(run(home / "bin/python", "-c", "import partwise; print(partwise.__path__[0])", cwd=tmp_path).strip())
    assert package.is_relative_to(home) and (package / "py.typed").exists()
    shown = run(home / "bin/partwise", "demo", cwd=tmp_path)
    assert "11 / 12" in shown and "12 / 12" in shown
