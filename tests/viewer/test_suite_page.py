# ruff: noqa: F811
import json

from playwright.sync_api import expect

from support.browser import browser, page  # noqa: F401
from support.suites import write_history
from support.viewer import card, state_of

MARKUP = "<img src=x>"


def test_the_suite_page_marks_the_step_and_a_cell_opens_its_comparison(page, runs):
    broken = dict.fromkeys((MARKUP, "b1", "b2", "b3"), "PPPPEFFFF")
    write_history(
        runs, lambda run: {"model": MARKUP if run > 4 else "old"}, **broken, coin="PFPPEFPFP", fine="PPPPEPPPP"
    )
    ids = [run["id"] for run in runs.daemon.get(f"/suites/{runs.name}/cases")["runs"]]
    page.goto(f"{runs.daemon.url}/?trend={runs.name}")
    expect(card(page, "Changes").locator("tbody tr")).to_contain_text([f"model: old → {MARKUP}"])
    expect(card(page, "Metrics").locator(".step title")).to_have_text("step: 95.8% → 25%")
    keys = card(page, "Cases").locator("tbody th")
    expect(keys).to_have_text([MARKUP, "b1", "b2", "b3", "coin", "fine"])
    assert page.locator("main img").count() == 0

    page.get_by_role("button", name="flaky 1").click()
    expect(keys).to_have_text(["coin"])
    page.get_by_role("button", name="flaky 1").click()
    page.get_by_label("Search keys").fill("b2")
    expect(keys).to_have_text(["b2"])

    page.get_by_title("run-5: failed").click()
    expect(page.get_by_role("dialog")).to_contain_text("b2")
    assert json.loads(state_of(page)["experiments"]) == [ids[3], ids[5]]
    page.keyboard.press("Escape")
    expect(card(page, "Regressions").locator(".badge", has_text="steady for 4 runs")).to_have_count(4)
