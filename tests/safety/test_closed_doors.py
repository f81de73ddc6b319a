"""When a server asks for a token, and whose sessions it takes."""

import re

import httpx
import pytest

from partwise.client import Client
from partwise.secrets.secret import Secret
from partwise.server.public_url import PublicUrl
from tests.support.nginx import nginx, proxy
from tests.support.services import free_port

PIPELINE = "from partwise import *\nAsset('orders')"


def token_for(project, *where):
    return project.run("token", "create", "me", "--scope", "read,emit", *where).stdout.strip()


def sign_in(browser, server, token):
    form = dict(re.findall(r'name="(form_token)" value="([^"]+)"', browser.get(f"{server.url}/sign-in").text))
    assert browser.post(f"{server.url}/sign-in", data=form | {"token": token}).status_code == 303


@pytest.mark.slow
def test_nginx_gets_in_only_with_a_token_in_force(project, monkeypatch):
    project.write(PIPELINE)
    server, plain, telling = project.serve(), free_port(), free_port()
    default = f"server {{ listen 127.0.0.1:{plain}; location / {{ proxy_pass {server.url}; }} }}"
    forwarding = proxy(
        telling, "/", server.url, "proxy_http_version 1.1; proxy_set_header X-Forwarded-For $remote_addr;"
    )

    def statuses(path="/v1/status", **headers):
        addresses = [server.url, f"http://127.0.0.1:{plain}", f"http://127.0.0.1:{telling}"]
        return [httpx.get(address + path, headers=headers, trust_env=False).status_code for address in addresses]

    with nginx(project.folder, plain, default + forwarding) as url:
        assert statuses() == statuses("/") == [200, 403, 403]
        assert statuses("/healthz") == [200, 200, 200]
        token = token_for(project)
        assert statuses(Authorization=f"Bearer {token}") == [200, 200, 200]
        monkeypatch.setenv("producer", token)
        with Client(url, Secret("producer")) as client:
            assert client.emit("orders").accepted == 1
        assert "let nobody in" in project.run("token", "revoke", "me").stdout
        assert statuses() == statuses(Authorization=f"Bearer {token}") == [401, 401, 401]
        assert server.http.post("/auth/token", json={"username": "a", "password": "b"}).status_code == 401


@pytest.mark.slow
@pytest.mark.parametrize(("url", "status"), [("https://partwise.example", 401), ("http://localhost:8080/x", 200)])
def test_a_public_url_that_is_not_local_needs_a_token(project, url, status):
    project.write(PIPELINE)
    server = project.serve("--public-url", url)
    assert server.http.get("/v1/status").status_code == status
    assert ("partwise token create" in server.log) == (status == 401)


def test_the_host_of_a_public_url():
    urls = ["http://[::1]", "http://[::1]:81/x", "https://localhost.example:8443"]
    assert [PublicUrl.parse(url).host for url in urls] == ["::1", "::1", "localhost.example"]


@pytest.mark.slow
def test_a_session_holds_on_the_servers_of_one_ledger_until_the_next_sign_in(project):
    project.write(PIPELINE)
    token = token_for(project)
    project.run("backup", "copy/ledger.db")
    first, second, of_copy = project.serve(), project.serve(), project.serve("--home", "copy")
    with httpx.Client(trust_env=False) as browser:
        sign_in(browser, first, token)
        assert [browser.get(server.url).status_code for server in (first, second, of_copy)] == [200, 200, 303]
        sign_in(browser, of_copy, token)
        assert [browser.get(server.url).status_code for server in (first, second, of_copy)] == [200, 200, 200]
        former = dict(browser.cookies)
        sign_in(browser, second, token)
        assert browser.get(first.url).status_code == 200
        assert httpx.get(first.url, cookies=former, trust_env=False).status_code == 303
