"""A real nginx on loopback."""

import subprocess
from contextlib import contextmanager

from tests.support.services import program, wait_until_listening

_TEMPORARY = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


@contextmanager
def nginx(folder, port, http_block):
    """Runs with nginx's defaults for all that `http_block` does not set. Yields its address."""
    paths = "".join(f"{name}_temp_path {folder}/{name};" for name in _TEMPORARY)
    config = folder / "nginx.conf"
    config.write_text(
        f"daemon off; master_process off; pid {folder}/nginx.pid; error_log stderr; events {{}}\n"
        f"http {{ access_log off; {paths}\n{http_block}\n}}"
    )
    with subprocess.Popen([program("nginx"), "-e", "stderr", "-c", config]) as process:
        try:
            wait_until_listening(process, port)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


def proxy(port, location, target, more=""):
    """The server block that most guides give."""
    passing = f"proxy_pass {target}; proxy_set_header Host $host; {more}"
    return f"server {{ listen 127.0.0.1:{port}; location {location} {{ {passing} }} }}"
