"""What a reader does while a reply is on its way still stands when it has come."""

# ruff: noqa: F811
import re

import pytest
from playwright.sync_api import expect

from support.browser import browser, page  # noqa: F401
from support.files import append
from support.viewer import answers, card, field_chip, holding, link_to, listed_keys, state_of


@pytest.fixture
def compared(runs):
    def trials(wrong):
        return [item | {"trial": trial} for trial in range(3) for item in answers(3, wrong)]

    return runs.compare(trials([]), trials([1]))


def test_in_a_case(page, runs, compared):
    dialog = page.get_by_role("dialog")
    with holding(page, "**/pairs?*"):
        page.goto(link_to(compared, row="c0"))
        expect(dialog).to_contain_text("Question 0?")
        page.keyboard.press("j")
    expect(dialog).to_contain_text("Question 1?")

    with holding(page, "**/case?*"):
        page.keyboard.press("j")
        expect(page.get_by_role("dialog", name="c2")).not_to_contain_text("Question 1?")

    expect(dialog).to_contain_text("Question 2?")
    with holding(page, "**/case?*"):
        for trial in ("baseline trial 2", "candidate trial 3"):
            page.get_by_role("link", name=trial).click()
    assert state_of(page)["trial"] == "2,3"

    expect(page.get_by_role("link", name="candidate trial 3")).to_have_attribute("aria-current", "true")
    with holding(page, "**/case?*"):
        append(runs.folder / "run-42.ndjson", [answers(3)[2] | {"trial": 3}])
        page.get_by_text("Every trial's result").click()
    expect(page.get_by_role("rowheader", name="Trial 4")).to_be_visible()

    # The page is drawn again between Esc and the event that tells of the closing.
    dialog.evaluate("dialog => (dialog.requestClose(), dispatchEvent(new PopStateEvent('popstate')))")
    expect(dialog).to_be_hidden()


def test_in_a_note(page, compared):
    page.goto(link_to(compared, tab="summary", row="c1"))
    page.get_by_role("button", name="Add note").click()
    page.keyboard.insert_text("First.")
    with holding(page, "**/notes"):
        page.keyboard.press("Control+Enter")
        page.keyboard.insert_text(" Second.")
    expect(card(page, "Notes").locator("article .value")).to_have_text("First.")
    expect(page.get_by_role("textbox", name="Note")).to_have_value("Second.")

    page.get_by_role("textbox", name="Score").fill("pass")
    with holding(page, "**/notes"):
        page.keyboard.press("Control+Enter")
        page.get_by_role("button", name="Close").click()
    expect(page.get_by_role("region", name="Agreement")).to_be_visible()


def test_among_the_items(page, compared):
    page.goto(link_to(compared, tab="items"))
    expect(field_chip(page, "score")).to_be_visible()
    with holding(page, "**/diff?*"):
        for name in ("score", "output", "score", "reason"):
            field_chip(page, name).click()
    assert re.findall(r"fields=(\w+)", page.evaluate("location.search")) == ["output", "reason"]

    with holding(page, re.compile(r"/compare/[^/]+/[^/]+\?")):
        page.get_by_label("Pair by").select_option("input")
        expect(listed_keys(page).first).to_have_text("Question 0?")
        expect(page.get_by_label("Pair by")).to_have_value("input")
        page.get_by_label("and", exact=True).select_option("trial")
        assert re.findall(r"key=(\w+)", page.evaluate("location.search")) == ["input", "trial"]
        page.get_by_role("button", name="regressed").hover()
        page.mouse.down()
    page.wait_for_timeout(100)  # A click takes as long.
    page.mouse.up()
    expect(listed_keys(page)).to_have_text([f"Question 1?|{trial}" for trial in range(3)])
