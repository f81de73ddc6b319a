"""The pages behind a real nginx, on a port of its own."""

import html
import re

import httpx
import pytest
from playwright.sync_api import expect

from partwise.errors import InvalidValue
from partwise.server.public_url import PublicUrl
from tests.support.nginx import nginx, proxy
from tests.support.runs import ended
from tests.support.services import free_port
from tests.web.conftest import PIPELINE


@pytest.mark.browser
def test_a_form_works_when_the_proxy_drops_the_port(project, server, page):
    token = project.json("token", "create", "me", "--scope", "read,operate")["token"]
    with nginx(project.folder, port := free_port(), proxy(port, "/", server.url)) as url:
        page.goto(f"{url}/dags/hourly")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Pause").click()
        expect(page.get_by_role("button", name="Resume")).to_be_visible()
        neighbour = {"Origin": "http://127.0.0.1:1", "Sec-Fetch-Site": "same-site"}
        assert httpx.post(f"{url}/v1/events", json=[], headers=neighbour, trust_env=False).status_code == 403


@pytest.mark.browser
def test_links_forms_and_the_sign_in_work_under_a_prefix(project, browser):
    project.write(PIPELINE)
    port, other_port = free_port(), free_port()
    public = f"http://127.0.0.1:{port}/data/partwise"
    token = project.json("token", "create", "me", "--scope", "read,operate,emit")["token"]
    server = project.serve("--public-url", f"{public}/")
    server.http.headers["Authorization"] = f"Bearer {token}"
    server.send("orders", ["2026-10-06T10:00"])
    ended(server, server.post("/v1/runs", {"dag": "each", "key": "fails", "force": True})["id"])
    stripping, keeping = proxy(port, "/data/partwise/", f"{server.url}/"), proxy(other_port, "/data/", server.url)
    with nginx(project.folder, port, stripping + keeping), browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{public}/dags/hourly/")
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Pause").click()
        expect(page.get_by_role("button", name="Resume")).to_be_visible()
        expect(page).to_have_url(f"{public}/dags/hourly")
        expect(page.locator("#connection")).to_contain_text("Live")
        assert {cookie["path"] for cookie in context.cookies()} == {"/data/partwise"}
        page.get_by_role("button", name="Sign out").click()
        expect(page).to_have_url(f"{public}/sign-in")
        assert not any(cookie["name"].startswith("partwise_session") for cookie in context.cookies())

        for each in (port, other_port):
            with httpx.Client(
                base_url=f"http://127.0.0.1:{each}", headers=server.http.headers, trust_env=False
            ) as http:
                seen = crawl(http, "/data/partwise/")
                assert {"/static/live.js", "/asset", "/runs/N", "/dags/each/partition", "/dags/each/backfill"} <= seen
                assert 'href="/data/partwise/"' in http.get("/data/partwise/runs/999").text


def crawl(http, root):
    """Follows one link for each path, and returns the paths."""
    seen, waiting = set(), [root]
    while waiting:
        link = waiting.pop()
        if (path := re.sub(r"\d+", "N", re.split("[?#]", link)[0].removeprefix(root[:-1]))) not in seen:
            seen.add(path)
            text = http.get(link).raise_for_status().text
            for attribute, target in re.findall(r'\b(href|src|action)="([^"#][^"]*)"', text):
                assert target.startswith(root), (link, target)
                waiting += [] if attribute == "action" else [html.unescape(target)]
    return seen


def test_a_public_url_is_read_as_a_browser_reads_it():
    assert PublicUrl.parse("HTTPS://Example.org:443/Partwise/") == ("https://example.org", "/Partwise")
    assert PublicUrl.parse("http://[::1]:443") == ("http://[::1]:443", "")


@pytest.mark.parametrize(
    "url", ["example.org", "https://a:b@example.org", "http://h/?x", "http://h/..", "http://h/runs"]
)
def test_a_public_url_that_cannot_work_is_refused(url):
    with pytest.raises(InvalidValue, match="--public-url"):
        PublicUrl.parse(url)
