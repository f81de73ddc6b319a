"""Tells uv where this machine's pip looks for packages. uv reads none of pip's settings by itself."""

import ast
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from partwise.errors import InvalidValue, needs_extra
from partwise.secrets.masking import without_secrets

_SECTIONS = ("global", "install", ":env:")  # each overrides those before it
_TRUE = ("1", "true", "t", "yes", "y", "on")


class PipSettings(NamedTuple):
    indexes: dict[str, str]  # as uv's environment variables
    others: dict[str, str]  # the same, for folders of wheels and for TLS
    uses_no_index: bool


def read_pip_settings() -> PipSettings:
    """Return the settings from pip's files and from its environment variables."""
    settings = _ask_pip()
    # uv takes a package from the first index that has it, and asks its default index last.
    urls = [*settings.get("index-url", "").split(), *settings.get("extra-index-url", "").split()]
    default = urls.pop() if settings.get("index-url") else ""
    # pip passes over a folder that is not there, where uv would fail.
    links = [link for link in settings.get("find-links", "").split() if "://" in link or Path(link).exists()]
    others = {
        "UV_FIND_LINKS": ",".join(links),
        "UV_INSECURE_HOST": " ".join(settings.get("trusted-host", "").split()),
        "SSL_CERT_FILE": settings.get("cert", ""),
        "SSL_CLIENT_CERT": settings.get("client-cert", ""),
    }
    indexes = {"UV_INDEX": " ".join(urls), "UV_DEFAULT_INDEX": default}
    return PipSettings(_given(indexes), _given(others), settings.get("no-index", "").lower() in _TRUE)


def _ask_pip() -> dict[str, str]:
    if find_spec("pip") is None:
        raise InvalidValue(needs_extra("@task.virtualenv", "virtualenv"))
    listing = subprocess.run([sys.executable, "-P", "-m", "pip", "config", "list"], capture_output=True, text=True)
    if listing.returncode:
        cause = without_secrets(listing.stderr or listing.stdout).strip()
        raise InvalidValue(f"pip's settings cannot be read: {cause}\nCorrect them, so that `pip config list` works.")
    lines = [line.partition("=") for line in listing.stdout.splitlines()]
    return {
        name.removeprefix(f"{section}."): ast.literal_eval(value)
        for section in _SECTIONS
        for name, _, value in lines
        if name.startswith(f"{section}.")
    }


def _given(variables: dict[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value}
