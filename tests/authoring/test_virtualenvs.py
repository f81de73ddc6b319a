"""Where `@task.virtualenv` gets its packages, with the real uv and pip, and indexes on loopback."""

import os
import subprocess
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from partwise.authoring.virtualenvs import interpreter_with

INDEXES = {"private": ["1.0", "2.0"], "public": ["9.0"]}


def write_wheel(folder, version):
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"tiny-{version}-py3-none-any.whl", "w") as files:
        info = f"tiny-{version}.dist-info"
        files.writestr("tiny.py", f"print({version!r})")
        files.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n")
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        files.writestr(f"{info}/RECORD", "")


@pytest.fixture
def url(tmp_path, monkeypatch):
    """Serve both indexes, on a machine whose only setting makes `public` uv's default."""
    for name, versions in INDEXES.items():
        for version in versions:
            write_wheel(tmp_path / name / "tiny", version)
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("PARTWISE_VENVS", str(tmp_path / "work" / "venvs"))
    monkeypatch.setenv("UV_NO_CACHE", "1")
    for name in ("work", "uv"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        (tmp_path / "uv" / "uv.toml").write_text(f'[[index]]\nurl = "{address}/public"\ndefault = true\n')
        yield address
        server.shutdown()


def installed(*requirements):
    return subprocess.check_output([interpreter_with(list(requirements), None), "-m", "tiny"], text=True).strip()


@pytest.mark.parametrize(
    "variables",
    [
        {"PIP_INDEX_URL": "{url}/private"},
        {"PIP_EXTRA_INDEX_URL": "{url}/private"},
        {"PIP_INDEX_URL": "{url}/private", "PIP_EXTRA_INDEX_URL": "{url}/public"},
        {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "../gone ../private/tiny"},
        {"PIP_INDEX_URL": "{url}/public", "UV_INDEX_URL": "{url}/private"},
        {"PIP_EXTRA_INDEX_URL": "{url}/private", "UV_INDEX": "{url}/empty"},
    ],
    ids="-".join,
)
def test_a_private_name_comes_from_the_index_that_is_set(url, monkeypatch, variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(url=url))
    assert installed("tiny") == "2.0"


def test_pips_file_counts_as_soon_as_it_names_an_index_unless_the_requirements_do(url, tmp_path, monkeypatch):
    assert installed("tiny") == "9.0"
    settings = f"[global]\nindex-url = {url}/public\nextra-index-url =\n[install]\nindex-url = {url}/private\n"
    (tmp_path / "pip.conf").write_text(settings)
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    assert installed("tiny") == "2.0"
    assert installed(f"--index-url {url}/public", "tiny") == "9.0"
    (tmp_path / "pip.conf").write_text("no section")
    with pytest.raises(ValueError, match="pip's settings cannot be read"):
        installed("tiny")


def test_the_working_folders_project_changes_no_version(url, tmp_path):
    project = '[project]\nname = "mine"\nversion = "1"\n[tool.uv]\noverride-dependencies = ["tiny==1.0"]\n'
    (tmp_path / "work" / "pyproject.toml").write_text(project)
    assert installed(f"--extra-index-url {url}/private", "tiny==2.0") == "2.0"


def test_an_edit_to_an_included_file_builds_again(url, tmp_path):
    (folder := tmp_path / "work" / "my pins").mkdir()
    (folder / "all.txt").write_text(f"--extra-index-url {url}/private\ntiny\n-c pins.txt  # shared\n")
    for version in INDEXES["private"]:
        (folder / "pins.txt").write_text(f"tiny=={version}\n")
        assert installed(f"-r {folder}/all.txt") == installed("--requirement=my pins/all.txt") == version
    with pytest.raises(ValueError, match=r"gone\.txt cannot be read"):
        installed("-r gone.txt")
