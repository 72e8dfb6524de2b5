# ruff: noqa: F811
import re

import pytest
from playwright.sync_api import expect

from support.browser import browser, open_page, page  # noqa: F401
from support.files import append
from support.viewer import answers, card, changed_keys, field_chip, link_to, listed_keys, state_of


@pytest.fixture
def small(runs):
    """c1 is fixed, c2 regressed and c3 reworded."""
    before = answers(12, wrong=[1], model="large", cost_usd=0.004)
    return runs.compare(before, answers(12, wrong=[2], reworded=[3], model="small", cost_usd=0.001)[::-1])


@pytest.fixture
def large(runs):
    return runs.compare(answers(250), answers(250, wrong=[7, 240], reworded=[120])[::-1])


def test_a_compare_url_opens_on_the_summary_in_reading_order(page, small):
    page.goto(link_to(small))
    expect(page.get_by_role("heading", level=1)).to_have_text("run-41 → run-42")
    expect(page.locator(".notice").first).to_contain_text(small.get()["note"])
    headings = [re.compile(text) for text in ("Regressions 1", "Fixes 1", "Metrics", "Cost against", "What differs")]
    expect(page.locator("section h2")).to_have_text(headings)
    expect(card(page, "Regressions").locator("tbody tr")).to_have_text(
        re.compile(r"c2Question 2\?was: .* 2 metres.*-2 metres\.Wrong sign in 2\..*pass → fail")
    )
    cost = card(page, "Metrics").get_by_role("row", name="cost_usd")
    expect(cost).to_contain_text(re.compile(r"\$0\.004.*\$0\.001.*−\$0\.003 −75%.*↓ improved"))  # noqa: RUF001
    expect(card(page, "Metrics").get_by_role("row", name="pass_rate").locator(".interval .span")).to_have_count(1)
    expect(card(page, "What differs").get_by_role("row", name="model")).to_contain_text("largesmall")
    assert all(url.startswith(small.daemon.url) for url in page.requested)

    page.get_by_role("link", name="Read the regression").click()
    expect(page.get_by_role("dialog", name="c2")).to_contain_text("Wrong sign in 2.")
    page.go_back()
    page.get_by_role("link", name="Swap").click()
    expect(card(page, "Regressions").locator("[data-row]")).to_have_text(["c1"])


def test_runs_that_cannot_be_compared_say_so_on_every_tab(page, runs):
    page.goto(link_to(runs.compare(answers(4), answers(6)), tab="items"))
    for tab in ("Items", "Charts", "Summary"):
        page.get_by_role("link", name=tab, exact=True).click()
        expect(page.locator(".notice.tone-warn")).to_contain_text("not comparable")

    runs.view("run-42", compare="gone.ndjson")
    page.goto(f"{runs.daemon.url}/?run={runs.run('run-42.ndjson')['id']}")
    page.get_by_role("link", name="Compare with its baseline").click()
    expect(page.locator(".notice.tone-bad")).to_contain_text(re.compile("Nothing was compared.*gone.ndjson"))


def test_a_benchmark_says_by_how_much_and_long_names_stay_apart(page, runs):
    names = [f"samples_of_a_benchmark_with_a_very_long_name_2026-09-{day}.ndjson" for day in (14, 15)]
    for name, slow in zip(names, (100, 250), strict=True):
        runs.write(name, [{"name": "sort", "time_ms": slow}, {"name": "join", "time_ms": 40}])
    page.goto(link_to(runs.between(*names)))
    expect(card(page, "Regressions")).to_contain_text(re.compile(r"time_ms: 100 → 250.*\(\+150%\)"))
    expect(page.get_by_role("heading", level=1)).to_have_text(re.compile(r"^….{1,39}09-14 → ….{1,39}09-15$"))


def test_the_pass_rate_of_trials_is_not_shown_as_a_score(page, runs):
    def trials(passes):
        return [{"id": "a", "trial": n, "passed": n < passes, "score": 5 if n < passes else 3} for n in range(10)]

    page.goto(link_to(runs.compare(trials(10), trials(1))))
    expect(card(page, "Regressions").locator("td")).to_have_text(re.compile("^100% → 10% of trials pass"))


def test_load_more_on_either_side_brings_both_and_rows_stay_level(page, large):
    page.goto(link_to(large, tab="items"))
    expect(listed_keys(page)).to_have_count(100)
    more = page.get_by_role("button", name="Load more")
    more.first.click()
    expect(listed_keys(page)).to_have_count(200)
    more.last.click()
    expect(listed_keys(page)).to_have_text([f"c{n}" for n in range(250)])
    expect(more).to_have_count(0)
    inputs = page.locator(".pair tr:nth-child(2)").evaluate_all(
        "rows => rows.map(row => [...row.querySelectorAll('td')].map(c => [c.innerText, c.getBoundingClientRect().y]))"
    )
    assert [before[0] for before, _ in inputs] == [f"Question {n}?" for n in range(250)]
    assert all(before == after for before, after in inputs)
    page.reload()
    expect(listed_keys(page)).to_have_count(250)


def test_the_field_filter_covers_the_whole_run(page, large):
    page.goto(link_to(large, tab="items"))
    expect(changed_keys(page)).to_have_text(["c7", "c120", "c240"])
    expect(page.locator(".pair .changed th")).to_have_text(["≠ output", "≠ passed", "≠ score", "≠ reason"])
    field_chip(page, "score").click()
    expect(changed_keys(page)).to_have_text(["c7", "c240"])
    expect(page.locator(".diff li")).to_have_text(["score 0.9 → 0.1 (−0.8)"] * 2)  # noqa: RUF001
    expect(page.locator(".pair .changed th")).to_have_text(["≠ score"])
    expect(page.locator(".pairs")).to_contain_text("Only changes in score count")
    assert state_of(page)["fields"] == "score"

    field_chip(page, "score").click()
    page.get_by_text("1 other field").click()
    field_chip(page, "latency_ms").click()
    expect(page.locator(".diff")).to_contain_text("100 of 250")


def test_status_search_sort_and_key_are_kept_in_the_url(page, small):
    page.goto(link_to(small, tab="items"))
    page.get_by_role("button", name="regressed 1").click()
    page.get_by_role("button", name="fixed 1").click()
    expect(listed_keys(page)).to_have_text(["c1", "c2"])
    page.get_by_label("Sort").select_option("delta:score")
    expect(listed_keys(page)).to_have_text(["c2", "c1"])
    page.get_by_role("searchbox").fill("question 1")
    expect(listed_keys(page)).to_have_text(["c1"])
    page.reload()
    expect(listed_keys(page)).to_have_text(["c1"])
    expect(page.get_by_role("searchbox")).to_have_value("question 1")
    page.go_back()
    expect(listed_keys(page)).to_have_text(["c2", "c1"])
    page.get_by_label("Pair by").select_option("input")
    expect(listed_keys(page)).to_have_text(["Question 2?", "Question 1?"])
    listed_keys(page).first.click()
    expect(page.get_by_role("dialog")).to_contain_text("Wrong sign in 2.")


def test_opiks_parameters_work(page, large):
    url = link_to(large).replace("/default/", "/my-team/projects/p1/")
    page.goto(f"{url}&tab=items&page=3&size=10")
    expect(listed_keys(page)).to_have_text([f"c{n}" for n in range(20, 30)])
    page.goto(f"{url}&search=surely&row=c120&sorting=%5B%7B%22id%22%3A%22x%22%7D%5D")
    expect(page.get_by_role("dialog", name="c120").locator("ins")).to_have_text(re.compile(r"^ ?surely ?$"))
    expect(listed_keys(page)).to_have_text(["c120"])
    expect(page.locator(".notice")).to_contain_text("sorting are not applied")
    page.goto(f"{url}&tab=scores")
    expect(card(page, "Metrics")).to_be_in_viewport()


def test_a_case_opens_whole_with_its_trials(page, runs):
    long = " ".join(f"word{n}" for n in range(4000))

    def trials(*results):
        cases = [
            {"id": "a", "trial": n, "passed": ok, "output": f"{long} {end}"} for n, (ok, end) in enumerate(results)
        ]
        return [*cases, {"id": "b", "trial": 0, "passed": True, "output": "Fine.", "seen": 2**70 + 1}]

    compared = runs.compare(trials((True, "yes"), (True, "yes")), trials((True, "yes"), (False, "no")))
    page.goto(f"{runs.daemon.url}{compared.path}/case?key=a")
    dialog = page.get_by_role("dialog", name="a")
    expect(dialog).to_contain_text("2/2 passed → 1/2 passed")
    expect(page.locator(".pair .changed", has_text="passed")).to_contain_text("true | false")
    expect(dialog.locator("del, ins")).to_have_text(["yes", "no"])
    assert f"{long} no" in dialog.locator(".whole").inner_text()
    dialog.get_by_role("link", name="candidate trial 1").click()
    expect(dialog.locator(".whole .changed")).to_have_count(0)
    dialog.get_by_role("button", name="Next").click()
    expect(page.get_by_role("dialog", name="b")).to_contain_text(str(2**70 + 1))


def test_the_rows_of_an_unfinished_run_show_at_once_and_follow_it(page, runs):
    compared = runs.compare(answers(6), answers(2))
    append(runs.folder / "run-42.ndjson", '{"id": "c2", "passed": fal')
    page.goto(link_to(compared, tab="items"))
    expect(page.locator(".pair .badge")).to_contain_text(["unchanged"] * 2 + ["pending"] * 4)
    append(runs.folder / "run-42.ndjson", 'se}\n{"id": ')
    expect(page.locator(".pair .badge")).to_contain_text(["unchanged"] * 2 + ["regressed"] + ["pending"] * 3)


def test_it_can_be_used_by_keyboard_alone(page, small):
    page.goto(link_to(small))
    page.get_by_role("link", name="Summary").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(listed_keys(page)).to_have_count(12)
    expect(page.get_by_role("link", name="Items")).to_be_focused()
    for key in ("j", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name="c1")).to_be_visible()
    page.keyboard.press("j")
    expect(page.get_by_role("dialog", name="c2")).to_be_visible()
    page.keyboard.press("Escape")
    expect(listed_keys(page).nth(2)).to_be_focused()
    assert "row" not in state_of(page)
    page.keyboard.press("/")
    page.keyboard.type("surely")
    expect(listed_keys(page)).to_have_text(["c3"])


def test_charts_draw_each_case_and_each_run(page, runs, small):
    page.goto(link_to(small, tab="charts", metric="score"))
    cases = card(page, "Baseline against candidate")
    expect(cases.locator(".chart > svg .mark title")).to_have_text(
        ["c1 baseline 0.1 candidate 0.9", "10 cases baseline 0.9 candidate 0.9", "c2 baseline 0.9 candidate 0.1"]
    )
    trend = card(page, "Across the suite's runs").locator(".mark")
    expect(trend).to_have_count(2)
    runs.write("run-43.ndjson", answers(12))
    expect(trend).to_contain_text(["run-41\nscore 0.833333", "run-42\nscore 0.833333", "run-43\nscore 0.9"])
    cases.locator(".chart > svg .tone-bad .mark").click()
    expect(page.get_by_role("dialog", name="c2")).to_be_visible()


def test_a_narrow_dark_window_needs_no_sideways_scrolling(browser, small):
    with open_page(browser, viewport={"width": 360, "height": 700}, color_scheme="dark") as page:
        page.goto(link_to(small))
        for link, part in [("Summary", ".metrics"), ("Charts", ".mark"), ("Items", ".pair"), ("Runs", ".runs")]:
            page.get_by_role("link", name=link, exact=True).click()
            expect(page.locator(part).first).to_be_visible()
            widths = "[document.documentElement, ...document.querySelectorAll('.scroll')].map(e => e.scrollWidth)"
            assert max(page.evaluate(widths)) <= 360, link
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
        page.get_by_role("button", name="light and dark").click()
        page.reload()
        expect(page.locator("body")).to_have_css("background-color", "rgb(245, 246, 248)")


def test_markup_in_an_item_stays_text(page, runs, tmp_path):
    markup = '</script><img src=x onerror="document.title=1"><b>bold</b>'

    def items(passed, trace):
        shared = {"input": markup, markup: passed, "source": "javascript:void(0)", "page": "https://example.com/a"}
        broken = {"id": markup, "passed": passed, "output": f"{markup} {passed}", "reason": markup, "trace_url": trace}
        return [broken | shared, {"id": "plain", "passed": True}]

    runs.write("<i>old.ndjson", items(True, ""))
    runs.write("<i>new.ndjson", items(False, "javascript:void(0)"))
    runs.view("<i>new", metadata={markup: markup}, suite=markup)
    compared = runs.between("<i>old.ndjson", "<i>new.ndjson")
    file = tmp_path / "saved.html"
    file.write_bytes(runs.daemon.request(f"{compared.path}/export", format="html").content)

    def check(part):
        expect(page.locator(part).first).to_contain_text(markup)
        assert page.locator("main :is(img, b, i, script)").count() == 0
        assert not page.locator("a[href^=javascript]").count()

    for url in (file.as_uri(), link_to(compared)):
        page.goto(url)
        check(".findings")
        page.get_by_role("link", name="Items").click()
        check(".pair")
        check(".diff article")
        listed_keys(page).first.click()
        check("dialog .whole")
        expect(page.get_by_role("dialog").get_by_role("link")).to_have_text(["https://example.com/a"] * 2)
        assert page.title() == "<i>old → <i>new · rundelta"
    page.goto(runs.run("<i>new.ndjson")["url"])
    check(".run-items")
    assert all(url.startswith((runs.daemon.url, file.as_uri())) and not url.endswith("/x") for url in page.requested)


def test_a_conversation_shows_as_what_was_asked_and_answered(page, runs):
    def run(answer, call):
        said = [{"role": "user", "content": "Where is it?"}, {"role": "assistant", "content": answer, "id": call}]
        return [{"log": said, "passed": answer == "Here."}]

    page.goto(link_to(runs.compare(run("Here.", "a1"), run("Gone.", "b2")), tab="items"))
    rows = page.locator(".pair tr")
    expect(rows.filter(has_text="log.input")).to_contain_text("Where is it?")
    expect(rows.filter(has_text="log.output")).to_contain_text("Here.Gone.")
