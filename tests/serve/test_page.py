"""The page in headless Chromium, and the example alerts in promtool."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
from command import MARKUP, NEWS
from long_history import add_stages
from playwright.sync_api import sync_playwright

ALERTS = Path(__file__).parents[2] / "docs" / "alerts.yml"
PHONE, DESK = {"width": 360, "height": 740}, {"width": 1100, "height": 800}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    # No name is ever looked up, so Chromium reaches nothing but loopback.
    offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


def visit(browser, address, viewport=DESK, scheme="light"):
    page = browser.new_page(viewport=viewport, color_scheme=scheme)
    page.requested = []
    page.on("request", lambda request: page.requested.append(request.url))
    page.goto(address)
    return page


def fits(page):
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    return page.evaluate(
        """[...document.querySelectorAll('section, html')].every(one => one.scrollWidth <= one.clientWidth)"""
    )


def test_the_box_asks_both_models_and_markup_stays_text(browser, learned, tmp_path):
    question = learned.stored_questions()[0]
    with learned.serving() as address:
        page = visit(browser, address, PHONE)
        for asked in (f'"><b>{MARKUP}', question):
            page.get_by_label("Question").fill(asked)
            with page.expect_navigation(timeout=120_000):
                page.get_by_role("button").click()
            assert page.get_by_label("Question").input_value() == asked
        exported = httpx.get(f"{address}/metrics").text
    base, current = page.locator("#ask article").all_inner_texts()
    assert "verified" not in base
    assert NEWS[0]["text"] in current
    assert f"verified {MARKUP}" in current
    assert fits(page)
    assert MARKUP in page.locator("#stages").inner_text()
    assert page.locator("script, img").count() == 0
    assert all(url.startswith(address) for url in page.requested)
    assert page.locator(".grid td").all_inner_texts() == ["100", "100", "", "100"]
    assert "against a limit of 2.3%" in page.locator("#buffer").inner_text()
    assert all(f"# TYPE {name} " in exported for name in re.findall(r"siud_\w+", ALERTS.read_text()))


def test_the_report_of_an_empty_home(browser, siud, tmp_path):
    siud("init")
    siud("report", tmp_path / "report.html")
    page = visit(browser, (tmp_path / "report.html").as_uri(), PHONE)
    assert "siud feeds add" in page.locator("#health").inner_text()
    assert "No stage has run yet." in page.inner_text("main")
    assert (page.locator("form").count(), len(page.requested), fits(page)) == (0, 1, True)


def test_the_report_of_500_stages_on_a_phone_in_the_dark(browser, copy, tmp_path):
    add_stages(copy.home, 498)
    copy("report", tmp_path / "report.html")
    page = visit(browser, (tmp_path / "report.html").as_uri(), PHONE, "dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 26)"
    assert page.evaluate("document.body.scrollHeight") < 6 * PHONE["height"]
    assert (page.locator(".stage").count(), page.locator(".grid tr").count()) == (500, 13)
    assert "failed: new probes" in page.locator(".stage", has_text="Stage 497 ").inner_text()
    assert fits(page)


def test_each_example_alert_fires_on_its_trouble_and_none_on_health(program, tmp_path):
    healthy = {
        "siud_last_promotion_timestamp_seconds": "0+3600x100",
        "siud_queue_passages": "10+0x100",
        "siud_queue_wait_seconds": "60+0x100",
        "siud_stage_setbacks": "0+0x100",
        "siud_feed_failing_seconds": "0+0x100",
        "siud_disk_free_bytes": "90+0x100",
        "siud_disk_needed_bytes": "10+0x100",
        "siud_daemon_up": "1+0x100",
    }
    troubles = {
        None: {},
        "SiudNoPromotion": {"siud_last_promotion_timestamp_seconds": "0+0x100"},
        "SiudRepeatedRejections": {"siud_stage_setbacks": "3+0x100"},
        "SiudDeadFeed": {"siud_feed_failing_seconds": "0+3600x100"},
        "SiudGrowingQueue": {"siud_queue_passages": "10+20x100"},
        "SiudLowDisk": {"siud_disk_free_bytes": "15+0x100"},
        "SiudDaemonDown": {"siud_daemon_up": "0+0x100"},
    }
    tests = [
        {
            "interval": "1h",
            "input_series": [{"series": name, "values": own} for name, own in (healthy | changes).items()],
            "promql_expr_test": [
                {
                    "expr": "count by (alertname) (ALERTS)",
                    "eval_time": "96h",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] * bool(alert),
                }
            ],
        }
        for alert, changes in troubles.items()
    ]
    file = tmp_path / "tests.yml"
    file.write_text(json.dumps({"rule_files": [str(ALERTS)], "evaluation_interval": "1h", "tests": tests}))
    done = subprocess.run([program("promtool"), "test", "rules", file], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
