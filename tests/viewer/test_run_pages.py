# ruff: noqa: F811
import re

import pytest
from playwright.sync_api import expect

from support.browser import browser, page  # noqa: F401
from support.daemon import Daemon, Runs
from support.files import write_run
from support.viewer import answers, card, holding, link_to_names, listed_keys

TOKEN = "a-token-long-enough-for-a-test"
HISTORY = "run,model,accuracy,p95_ms\nr1,a,0.7,900\nr2,a,0.8,850\nr3,b,0.6,400\nr4,a,0.9,870\n"


@pytest.fixture(scope="module")
def shown_to(tmp_path_factory):
    """A show request outlasts its test, so it is kept from the daemon that other modules share."""
    scratch = tmp_path_factory.mktemp("shown")
    with Daemon(scratch / "runs", scratch / "state") as daemon:
        yield daemon


def open_live(page, url):
    page.goto(url)
    expect(page.get_by_text("Live", exact=True)).to_be_visible()


def test_behind_a_token_an_empty_folder_says_what_to_do_and_runs_then_arrive(page, start):
    daemon = start(token=TOKEN)
    page.goto(f"{daemon.url}/?search=")
    page.get_by_label("Token").fill("not-it")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the token.")
    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    expect(page.locator(".empty")).to_contain_text(re.compile(f"No runs yet.*{re.escape(str(daemon.folder))}"))

    write_run(daemon.folder / "run-41.ndjson", answers(4, wrong=[1]), 1_700_000_000)
    write_run(daemon.folder / "run-42.ndjson", '{"id": "c0", "passed": false}\nRetrying\n{"id": "c1", "pas')
    expect(page.locator(".runs tbody tr")).to_have_text(
        [re.compile("run-42.*Line 2 .*partial10%"), re.compile("run-41.*ready475%")]
    )
    page.get_by_role("link", name="Compare").first.click()
    expect(card(page, "Regressions").locator("[data-row]")).to_have_text(["c0"])
    page.get_by_role("button", name="Share").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as one HTML file").click()
    assert "<title>run-41 → run-42" in download.value.path().read_text()

    daemon.stop()
    expect(page.get_by_text("Not connected")).to_be_visible()
    expect(card(page, "Regressions")).to_be_attached()


def test_two_picked_runs_are_compared_and_three_give_the_matrix(page, runs):
    for number in (40, 41, 42):
        runs.write(f"run-{number}.ndjson", answers(4, wrong=[number - 40]))
    page.goto(f"{runs.daemon.url}/?suite={runs.run('run-42.ndjson')['suite']['id']}")
    for number in (42, 40):
        page.get_by_label(f"run-{number}.ndjson").check()
    page.get_by_role("link", name="Compare the two").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("run-40 → run-42")
    with holding(page, "**/runs?*"):  # Only the list tells which of the two is older.
        page.go_back()
        expect(page.get_by_role("link", name="Clear")).to_be_visible()
        expect(page.get_by_role("link", name="Compare the two")).to_have_count(0)
    page.get_by_label("run-41.ndjson").check()
    page.get_by_role("link", name="Matrix").click()
    for number in (40, 41, 42):
        expect(page.get_by_role("navigation", name="Groups")).to_contain_text(f"run-{number}")


def test_a_new_run_never_replaces_what_is_open_but_a_show_request_does(page, shown_to):
    runs = Runs(shown_to, "nightly")
    runs.compare(answers(4), answers(4, wrong=[1])).get()
    open_live(page, link_to_names(shown_to, "newest") + "&tab=charts")
    heading = page.get_by_role("heading", level=1)
    expect(heading).to_have_text("run-41 → run-42")

    runs.write("run-43.ndjson", answers(4, wrong=[1, 3]))
    expect(card(page, "Across the suite's runs").locator(".mark")).to_have_count(3)
    expect(heading).to_have_text("run-41 → run-42")
    page.reload()
    expect(heading).to_have_text("run-41 → run-42")
    expect(page.get_by_text("Live", exact=True)).to_be_visible()

    shown_to.show("show me run 43")
    expect(heading).to_have_text("run-42 → run-43")
    expect(card(page, "Regressions").locator("[data-row]")).to_have_text(["c3"])
    late = []
    page.route("**/show?*", lambda route: late.append(route), times=1)
    with page.expect_request("**/show?*"):
        shown_to.show("compare 42 and 43")
    shown_to.show("compare 41 and 43")
    expect(heading).to_have_text("run-41 → run-43")
    with page.expect_event("requestfinished", lambda request: "/show?" in request.url):
        late[0].continue_()
    page.get_by_role("link", name="Items").click()
    expect(listed_keys(page)).to_have_count(4)
    expect(heading).to_have_text("run-41 → run-43")
    write_run(shown_to.folder / "slicelytics.show.json", '{"run": "nightly/run-41.ndjson"}')
    expect(heading).to_have_text("run-41")

    # The last request is not replayed to a page that is opened later.
    page.requested.clear()
    open_live(page, link_to_names(shown_to, "run-41", "run-42") + "&tab=items")
    expect(listed_keys(page)).to_have_count(4)
    expect(heading).to_have_text("run-41 → run-42")
    assert not [url for url in page.requested if "/show?" in url]


def test_a_shown_file_with_one_row_a_run_draws_one_point_a_run(page, shown_to):
    runs = Runs(shown_to, "summaries")
    runs.write("history.csv", HISTORY)
    runs.view("history", view="visualize", x="run", props=["accuracy", "p95_ms"], chart="line")
    open_live(page, shown_to.url)
    shown_to.show("history")
    expect(page.get_by_role("heading", level=2)).to_have_text(["accuracy", "p95_ms"])
    expect(card(page, "accuracy").locator(".mark")).to_contain_text(
        ["run r1\naccuracy 0.7", "run r2\naccuracy 0.8", "run r3\naccuracy 0.6", "run r4\naccuracy 0.9"]
    )
    expect(card(page, "accuracy").locator(".line")).to_have_count(1)


def test_a_chart_follows_its_view_file(page, runs):
    runs.write("history.csv", HISTORY)
    runs.view("history", x="run", props=["p95_ms"], filters={"model": "a"}, chart="bar")
    open_live(page, runs.run("history.csv")["url"])
    expect(card(page, "p95_ms").locator("rect.mark")).to_contain_text(["900", "850", "870"])
    page.get_by_role("link", name="Drop the filter").click()
    expect(card(page, "p95_ms").locator("rect.mark")).to_have_count(4)

    runs.view("history", x="p95_ms", props=["accuracy"], chart="scatter")
    expect(card(page, "accuracy").locator("path.mark")).to_have_count(4)
    expect(page.locator(".line")).to_have_count(0)

    runs.view("history", x="run", props=["accuracy", "acuracy"], chart="pie")
    expect(page.locator(".notice")).to_contain_text(['"acuracy", which no item has', 'not "pie"'])
