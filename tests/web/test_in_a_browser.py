import pytest
from playwright.sync_api import expect

from tests.support.pipelines import keys_from
from tests.support.services import wait_for

pytestmark = pytest.mark.browser

HOUR, BATCHES = "2026-10-06T10", keys_from("2026-10-06T10:00", 12)
NASTY = 'a/b|100% <script>alert(1)</script> "q" &amp; +#? fails'


def test_the_missing_batch_is_one_click_away_and_its_waiver_is_seen_to_run(server, page):
    server.send("orders", BATCHES[:7] + BATCHES[8:])
    page.goto("/")
    expect(page.locator("#waiting")).to_contain_text("11 / 12")
    page.locator("#waiting").get_by_role("link", name=HOUR).click()
    expect(page.locator("#inputs .members .missing")).to_have_attribute("aria-label", f"{BATCHES[7]}: missing")
    page.evaluate("window.notReloaded = true")
    page.get_by_label("Reason").fill("<b>lost</b> upstream")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("success")
    expect(page.locator("#inputs .members .excused")).to_have_count(1)
    expect(page.locator("#history")).to_contain_text("<b>lost</b> upstream")
    assert page.evaluate("window.notReloaded")


def test_a_live_update_keeps_what_is_being_typed(server, page):
    server.send("orders", BATCHES[:3])
    page.goto(f"/dags/hourly/partition?key={HOUR}")
    page.get_by_label("Reason").fill("half a thought")
    server.send("orders", BATCHES[3:5])
    expect(page.locator("#about")).to_contain_text("5 / 12")
    expect(page.get_by_label("Reason")).to_have_value("half a thought")
    page.get_by_label("What").select_option(label=f"orders {BATCHES[3]}")
    page.get_by_role("button", name="Waive").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing to waive")
    page.get_by_text("Force a partial run").click()
    assert server.runs("hourly") == []
    page.get_by_role("button", name="Yes, force it").click()
    expect(page.locator("h1")).to_contain_text("partial")
    page.get_by_label("What").select_option(index=0)
    page.get_by_role("button", name="Waive").click()
    expect(page.locator("#history")).to_contain_text("half a thought")
    server.kill()
    expect(page.locator("#connection")).to_contain_text("Not connected")


def test_a_log_grows_and_users_text_stays_text_along_every_link(project, server, page):
    (project.folder / "hold").touch()
    server.post("/v1/events", {"asset": "s3://lake/<items>", "key": NASTY, "extra": {"note": "<img src=x>"}})
    page.goto("/dags/each")
    expect(page.locator("#about")).to_contain_text("<i>each</i> item")
    page.locator("#calendar a.square").click()
    expect(page.locator("h1")).to_contain_text(NASTY)
    page.get_by_role("link", name="Run 1").click()
    expect(page.locator(".log")).to_have_text(f"first {NASTY}")
    (project.folder / "hold").unlink()
    expect(page.locator(".log")).to_contain_text("second")
    expect(page.locator("h1")).to_contain_text("failed")
    page.get_by_role("button", name="Re-run").click()
    expect(page.locator("h1")).to_contain_text("Run 2")
    page.get_by_role("link", name="s3://lake/<items>").first.click()
    expect(page.locator("#events")).to_contain_text("<img src=x>")
    assert page.locator("main script, main img, main i").count() == 0


def test_a_backfill_is_previewed_and_then_started(server, page):
    server.send("orders", keys_from("2026-10-06T08:00", 36))
    wait_for(lambda: len(server.runs("hourly", state="success")) == 3)
    page.goto("/dags/hourly/backfill")
    page.get_by_label("From").fill("2026-10-06T09")
    page.get_by_label("To", exact=True).fill("2026-10-06")
    page.get_by_label("Partitions").select_option("all")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("heading", name="2 partitions would run")).to_be_visible()
    assert len(server.runs("hourly")) == 3
    page.get_by_label("From").fill("2026-10-06T10")
    expect(page.get_by_role("button", name="Start")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="1 partition would run")).to_be_visible()
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#backfills")).to_contain_text("1 success")
    page.get_by_role("link", name="Runs of").click()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_without_scripts_an_edited_range_is_previewed_and_not_started(server, browser):
    server.send("orders", keys_from("2026-10-06T08:00", 36))
    wait_for(lambda: len(server.runs("hourly", state="success")) == 3)
    with browser.new_context(base_url=server.url, java_script_enabled=False) as context:
        (page := context.new_page()).goto("/dags/hourly/backfill?first=2026-10-06T08&last=2026-10-06T10&which=all")
        page.get_by_label("From").fill("2026-10-06T09")
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_role("heading", name="2 partitions would run")).to_be_visible()
        assert server.get("/v1/backfills")["items"] == []
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#backfills")).to_contain_text("2 in all")


def test_keyboard_theme_and_phone_width(server, page):
    server.send("orders", keys_from("2026-10-05T10:00", 300)[1:])
    page.goto("/dags/hourly")
    page.locator(".calendar a[tabindex='-1']").first.wait_for()
    page.locator(".calendar a:not([tabindex])").focus()
    for key in ("ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text("2026-10-05T11")

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.get_by_role("button", name="Dark theme").click()
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/dags/hourly")
    assert page.locator(".calendar .square").first.bounding_box()["width"] >= 24
    paths = ["/", "/dags/hourly", "/dags/daily/partition?key=2026-10-05", "/runs", "/runs/1", "/asset?name=orders"]
    for path in [*paths, "/assets", "/graph", "/incidents", "/dags/hourly/backfill"]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
