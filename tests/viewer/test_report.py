"""The matrix's report, opened from a file in a real browser."""

import json

import pytest
from playwright.sync_api import expect

from rundelta.analysis.matrix import amounts
from rundelta.viewer.assets import bundle
from support.browser import browser, open_page, page  # noqa: F401
from support.matrix import NEW_ANOVA, OLD_ANOVA, passing, priced, write_directory, write_models

# ruff: noqa: F811

MARKUP = '</script><img src=x onerror="document.title=1"><b>'
BRIGHTNESS = r"+getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]"


@pytest.fixture
def saved(runs, tmp_path):
    def save(**parameters):
        reply = runs.daemon.request("/matrix/report", folder=runs.name, **parameters).raise_for_status()
        (tmp_path / "report.html").write_bytes(reply.content)
        return (tmp_path / "report.html").as_uri()

    return save


@pytest.fixture
def three_models(runs):
    write_models(
        runs,
        big=[priced(passing(count, 40), 1) for count in (36, 35)],
        mid=[priced(passing(35, 40), 0.25)],
        tiny=[priced(passing(4, 40), 0.01)],
    )


@pytest.fixture
def lenient_page(browser):
    """For a frame that is meant to be refused something, which the browser logs as an error."""
    with browser.new_context() as context:
        yield context.new_page()


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def rows(element):
    return [" ".join(text.split()) for text in element.locator("tbody tr").all_inner_texts()]


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 360)])
def test_it_opens_offline_in_either_theme_and_fits_the_window(browser, three_models, saved, theme, width):
    url = saved()
    with open_page(browser, color_scheme=theme, viewport={"width": width, "height": 800}, offline=True) as page:
        page.goto(url)
        expect(region(page, "big")).to_contain_text("2 runs · 40 cases")
        expect(region(page, "mid")).to_contain_text("Best Value")
        expect(region(page, "Cost and Quality").locator("svg[role=group] .mark")).to_have_count(3)
        assert (page.evaluate(BRIGHTNESS) > 128) == (theme == "light")
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.requested == [url]


def test_it_does_not_say_where_the_daemon_or_the_runs_are(runs, three_models):
    served = runs.daemon.request("/matrix/report", folder=runs.name).raise_for_status().text
    assert runs.daemon.url not in served
    assert str(runs.folder) not in served


def test_the_served_page_regroups_and_leads_back_and_a_saved_one_offers_neither(page, runs, saved):
    write_models(runs, a=[passing(1, 4, prompt_version=MARKUP, commit="x"), passing(3, 4, prompt_version="v2")])
    page.goto(f"{runs.daemon.url}/matrix/report?folder={runs.name}&title=Prompts")
    tabs = page.get_by_role("navigation", name="Groups").get_by_role("link")
    expect(tabs).to_have_count(3)
    expect(page.locator(".group-card .settings")).to_have_text(["commit: x"])
    page.get_by_label("Group by").select_option("model")
    expect(tabs).to_have_text(["Comparison", "a"])
    expect(page.get_by_role("note")).to_contain_text("differ in prompt_version and commit")
    assert page.title() == "Prompts"
    page.go_back()
    expect(page.get_by_label("Group by")).to_have_value("auto")
    expect(page.get_by_role("link", name="All runs")).to_have_attribute("href", f"{runs.daemon.url}/")

    page.goto(saved())
    expect(tabs).to_have_count(3)
    expect(page.locator(".controls")).to_have_count(0)


def test_the_theme_is_remembered(page, three_models, saved):
    page.goto(saved())
    page.get_by_role("button", name="Dark theme").click()
    page.reload()
    expect(page.get_by_role("button", name="Light theme")).to_be_visible()
    assert page.evaluate(BRIGHTNESS) < 128


def test_only_gaps_beyond_noise_are_coloured(page, three_models, saved):
    page.goto(saved())
    scores = region(page, "Quality Scores")
    expect(scores.locator("td.best")).to_contain_text("88.8%")
    expect(scores.locator("td.clear")).to_have_text(["▼ worst10%"])
    findings = region(page, "Is the Difference Real?").locator("tbody td:nth-child(2)")
    expect(findings).to_have_text(["Could be chance", "big is better", "mid is better"])
    cases = region(page, "Cases Where Groups Differ")
    assert rows(cases)[0] == "c4 pass pass fail"
    cases.get_by_role("button", name="Show 17 more").click()
    assert rows(cases)[-1] == "c35 1 of 2 pass fail fail"


def test_many_groups_are_numbered_in_the_plot(page, runs, saved):
    write_models(runs, **{f"m{count}": [priced(passing(count, 10), count)] for count in range(1, 10)})
    page.goto(saved())
    plot = region(page, "Cost and Quality")
    expect(plot.get_by_role("listitem")).to_have_text([f"m{count}" for count in range(9, 0, -1)])
    expect(plot.locator("g text")).to_have_text(list("123456789"))


def test_a_card_says_when_a_score_rests_on_few_cases(page, runs, saved):
    write_directory(runs.folder / "a", {"right": [True] * 4, "rare": [True, None, None, None]}, model="a")
    page.goto(saved())
    expect(region(page, "a").locator("dt", has_text="rare")).to_contain_text("1 of 4 cases")


def test_each_runs_own_report_is_in_a_sandboxed_frame(lenient_page, runs, saved):
    page = lenient_page
    own = """<h1>First</h1><script>
      try { parent.document.title = "taken" } catch { document.querySelector("h1").textContent = "Kept out" }
    </script>"""
    write_directory(runs.folder / "first", {"right": [True]}, own)
    write_directory(runs.folder / "second", {"right": [False]})
    page.goto(saved())
    page.get_by_role("navigation", name="Groups").get_by_role("link", name="bot").click()
    heading = page.frame_locator("iframe").locator("h1")
    expect(page.locator("iframe")).to_have_attribute("sandbox", "")
    expect(heading).to_have_text("First")
    page.get_by_role("button", name="Run its scripts").click()
    expect(heading).to_have_text("Kept out")
    assert page.title() == "Model Comparison"

    page.get_by_role("navigation", name="Runs").get_by_role("link", name="second").click()
    expect(page.get_by_text("This run has no HTML report of its own.")).to_be_visible()
    expect(page.locator("iframe")).to_have_count(0)


def test_a_runs_own_report_cannot_load_anything(lenient_page, runs, saved):
    address = f"{runs.daemon.url}/health"
    own = f'<link rel=stylesheet href="{address}"><img src="{address}"><p>Waiting</p><script>'
    own += f'fetch("{address}").catch(() => document.querySelector("p").textContent = "Refused")</script>'
    write_directory(runs.folder / "a", {"right": [True]}, own)
    page, sent = lenient_page, []
    page.context.route(address, lambda route: (sent.append(route.request.url), route.abort()))
    page.goto(saved() + "#group=bot")
    page.get_by_role("button", name="Run its scripts").click()
    expect(page.frame_locator("iframe").locator("p")).to_have_text("Refused")
    assert sent == []


def test_markup_stays_text(page, runs, saved):
    # A run's own report loosens the page's policy, so this is the harder case.
    for name, value in ((MARKUP, True), ("__proto__", False)):
        write_directory(runs.folder / str(value), {MARKUP: [value], "constructor": [value]}, "<p>Own</p>", model=name)
    runs.write("anova.json", json.dumps({"anova": {"method": MARKUP, "factor": MARKUP, "p_value": MARKUP}}))
    note = {"section": "bottom_line", "text": MARKUP, "author": MARKUP, "folder": runs.name}
    runs.daemon.http.post("/notes", params={"wait": 60}, json=note).raise_for_status()
    url = saved(title=MARKUP, overview=MARKUP)
    page.goto(url)
    for name in ("Overview", "Bottom Line", "Quality Scores", "Statistical Significance (ANOVA)"):
        expect(region(page, name)).to_contain_text(MARKUP)
    expect(region(page, "Bottom Line")).to_contain_text(f"Written by {MARKUP}")
    page.get_by_role("navigation", name="Groups").get_by_role("link", name=MARKUP).click()
    expect(region(page, "Figures")).to_contain_text(MARKUP)
    assert (page.title(), page.locator("img, b").count(), page.requested) == (MARKUP, 0, [url])


@pytest.mark.parametrize(
    ("anova", "words", "table"),
    [
        (OLD_ANOVA, ["Not significant at α = 0.05", "F = 1.5", "11 cases; 2 replications", "c7"],  # noqa: RUF001
         ["model Not significant 0.250"]),
        (NEW_ANOVA, ["Holm's correction over 2 tests", "reference levels", "valid (It never varies)"],
         ["model Significant 0.004 0.008", "model:effort Not significant 0.300 0.300",
          "big vs small Significant +0.25 0.07 0.002 0.004", "big vs tiny Not tested: no variance – – – –",  # noqa: RUF001
          "polite model Not significant 12 0.020 0.060"]),
        ({"anova": [], "design": 7, "contrasts": {"x": None}, "per_judge": "?"}, ["Not tested."], []),
    ],
)  # fmt: skip
def test_anova_is_shown(page, runs, saved, anova, words, table):
    write_directory(runs.folder / "a", {"right": [True]})
    runs.write("anova.json", json.dumps(anova))
    page.goto(saved())
    section = region(page, "Statistical Significance (ANOVA)")
    for each in words:
        expect(section).to_contain_text(each)
    assert rows(section) == table


def test_the_sections_round_as_the_tables_do(page):
    script = bundle("report/parts.js")
    values = [0, 0.0004, 0.00405, 0.04, 0.125, 0.4825, 0.8925, 0.9996, 1, 4.815, 1234.5]
    spell = f'async (values) => {{ {script} const {{ amount }} = modules["report/parts.js"];'
    spell += ' return values.map((value) => ["share", "usd"].map((unit) => amount({ unit }, value))) }'
    assert page.evaluate(spell, values) == [[amounts.percentage(each), amounts.dollars(each)] for each in values]
