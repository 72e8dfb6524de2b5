# ruff: noqa: F811
import pytest
from playwright.sync_api import expect

from rundelta.queries.compare.case import CaseQuery, get_case
from rundelta.queries.notes import NotesQuery, list_notes
from support.browser import browser, open_page, page  # noqa: F401
from support.conversations import anthropic, call, openai, refund_item, says, user
from support.daemon import Runs
from support.inline import ask, in_process, settle
from support.viewer import answers, card, holding, link_to, link_to_names, listed_keys

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture
def refunds(runs):
    """The candidate's first trial is the only one that passes."""
    before = [refund_item(trial=n) for n in range(3)]
    after = [refund_item(trial=n, amount=each, polite=True, shape=anthropic) for n, each in enumerate((50, 500, 5))]
    return runs.compare(before, after)


def divergence(page):
    return page.get_by_role("group", name="Step 52, another action")


def test_sixty_steps_open_on_their_divergence_in_either_theme_and_a_narrow_window(browser, refunds):
    with open_page(browser) as page:
        page.goto(link_to(refunds, tab="items"))
        for width, height, theme in ((1280, 720, "light"), (360, 640, "dark")):
            page.keyboard.press("Escape")
            page.set_viewport_size({"width": width, "height": height})
            page.emulate_media(color_scheme=theme)
            listed_keys(page).dispatch_event("click")
            expect(divergence(page)).to_be_in_viewport(ratio=1)
            expect(divergence(page).locator("del, ins")).to_have_text(["50", "500"])
            divergence(page).locator("ins").click(trial=True)  # Nothing that sticks covers it.
            assert page.get_by_role("dialog").evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
        assert page.locator(".step").count() < 20
        page.keyboard.press("d")
        expect(page.get_by_role("group", name="Step 60, differs")).to_be_in_viewport()
        while page.locator(".fold").count():
            page.locator(".fold").first.click()
        expect(page.locator(".step")).to_have_count(60)
        page.get_by_role("link", name="candidate trial 1, passed").click()
        expect(card(page, "Conversation")).to_contain_text("Both runs call the same tools, with other words")


def test_the_offline_page_shows_the_conversation_and_takes_no_notes(page, refunds, tmp_path):
    file = tmp_path / "saved.html"
    file.write_bytes(refunds.daemon.request(f"{refunds.path}/export", format="html").content)
    page.goto(f"{file.as_uri()}#row=lamp")
    expect(divergence(page)).to_be_in_viewport(ratio=1)
    for trial in ("baseline trial 3, passed", "candidate trial 3, failed"):
        page.get_by_role("link", name=trial).click()
    expect(divergence(page).locator("del, ins")).to_have_text(["50", "5"])
    page.keyboard.press("n")
    assert page.get_by_role("dialog").locator("form, textarea, [aria-keyshortcuts=n]").count() == 0


def test_steps_and_expected_answers_stay_text(page, runs):
    def run(tool, output):
        messages = openai([user(MARKUP), call(tool, "x " * 2000 + tool, **{MARKUP: MARKUP}), says("Done.")])
        return [{"id": "a", "messages": messages}, {"id": "b", "expected": f"It is {MARKUP}", "output": output}]

    page.goto(link_to(runs.compare(run("look", f"It is {MARKUP}"), run(MARKUP, "It is Sydney")), row="a"))
    expect(page.locator(".diverged .tool")).to_have_text(["look", MARKUP])
    expect(page.locator(".changed .result").last).to_contain_text(MARKUP)
    assert page.locator("dialog :is(img, b)").count() == 0
    expect(page.locator("[data-row]")).to_have_count(2)
    page.keyboard.press("ArrowRight")
    expect(card(page, "Against the expected answer").locator("ins, .badge")).to_have_text(["= as expected", "Sydney"])


def test_a_note_written_behind_a_token_is_found_after_a_restart_and_can_be_deleted(page, start):
    token = "a-long-enough-token-for-a-test"
    daemon = start(token=token)
    runs = Runs(daemon, "suite")
    runs.compare(answers(3), answers(3, wrong=[1]))
    page.goto(link_to_names(daemon, "run-41", "run-42") + "&row=c1")
    page.locator("input").fill(token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog", name="c1")).to_contain_text("Wrong sign in 1.")
    page.keyboard.press("n")
    page.keyboard.type("jn")
    page.keyboard.insert_text(MARKUP)
    page.get_by_label("Score").fill("good")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('"good" is not a score.')
    page.get_by_label("Score").fill(" Pass ")
    page.get_by_label("Author").fill("qa")
    page.keyboard.press("Control+Enter")
    expect(card(page, "Notes").locator("article")).to_contain_text(f"score: 1 jn{MARKUP}")
    page.keyboard.press("j")
    expect(page.get_by_role("dialog", name="c2")).to_contain_text("Question 2?")
    expect(page.get_by_role("dialog")).not_to_contain_text(MARKUP)

    page.keyboard.press("n")
    page.keyboard.insert_text("A slip.")
    page.keyboard.press("Control+Enter")
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator(".notes article")).to_have_count(0)
    page.keyboard.press("k")
    expect(card(page, "Notes")).to_contain_text("qa · suite/run-42.ndjson")

    daemon.stop()
    with in_process(daemon.folder, daemon.state) as service:
        settle(service)
        (note,) = ask(service, get_case, "run-41", "run-42", CaseQuery(key=("c1",))).notes
        assert (note.text, note.score, ask(service, list_notes, NotesQuery()).total) == (f"jn{MARKUP}", 1, 1)


def test_a_note_written_before_its_case_has_loaded_is_saved_and_outlasts_the_older_reply(page, runs):
    page.goto(link_to(runs.compare(answers(3), answers(3, wrong=[1])), row="c1"))
    expect(page.get_by_role("dialog", name="c1")).to_contain_text("Wrong sign in 1.")
    with holding(page, "**/case?*") as wait:
        page.keyboard.press("j")
        wait()
        page.keyboard.press("n")
        page.keyboard.insert_text("A slip.")
        page.keyboard.press("Control+Enter")
        page.get_by_role("button", name="Delete").click()
    expect(page.get_by_role("dialog", name="c2")).to_contain_text("Question 2?")
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator(".notes article")).to_have_count(0)
