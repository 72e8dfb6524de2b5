# ruff: noqa: F811
import base64
import random
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browser import browser, open_page, page  # noqa: F401
from support.command import rundelta
from support.viewer import answers, card, changed_keys, link_to, listed_keys

LINKS = Path(__file__).parents[1] / "fixtures/links"
SECRET = "only-in-the-snapshot"


@pytest.fixture
def compared(runs):
    before = [*answers(130, wrong=[1]), {"id": "gone", "passed": True, "output": SECRET}]
    return runs.compare(before, answers(130, wrong=[2, 125], reworded=[3])[::-1])


def save(compared, folder, **parameters):
    file = folder / "saved.html"
    file.write_bytes(compared.daemon.request(f"{compared.path}/export", format="html", **parameters).content)
    return file.as_uri()


def test_a_share_link_opens_on_an_empty_daemon_and_sends_it_nothing(browser, compared, start):
    with open_page(browser) as page:
        page.goto(link_to(compared, tab="items", status="regressed"))
        page.get_by_role("button", name="Share").click()
        address, _, carried = page.get_by_label("Share link").input_value().partition("#")
    assert address == f"{compared.daemon.url}/"

    empty = start()
    with open_page(browser) as page:
        sent = []
        page.on("request", lambda request: sent.append(request))
        page.goto(f"{empty.url}/#{carried}")
        expect(listed_keys(page)).to_have_text(["c2", "c125"])
        expect(page.locator(".notice").first).to_contain_text("It holds all 131 cases")
        page.get_by_role("button", name="regressed 2").click()
        page.get_by_role("button", name="Load more").first.click()
        expect(listed_keys(page)).to_have_count(131)
        page.get_by_role("searchbox").fill(SECRET)
        expect(listed_keys(page)).to_have_text(["gone"])
        listed_keys(page).click()
        page.reload()
        expect(page.get_by_role("dialog", name="gone")).to_contain_text(SECRET)
        page.keyboard.press("Escape")
        page.get_by_role("link", name="Summary").click()
        expect(card(page, "Regressions")).to_contain_text("Wrong sign in 125.")

        for request in sent:
            path = request.url.removeprefix(empty.url)
            assert path == "/" or (path.startswith("/viewer/") and "?" not in path), path
            assert (request.method, request.post_data) == ("GET", None)
            assert "#" not in request.headers.get("referer", "")

        page.goto(f"{empty.url}/#{carried[:-200]}")
        expect(page.get_by_role("alert")).to_contain_text("cut short")
    assert empty.get("/runs")["total"] == 0


def test_past_the_size_of_a_link_the_file_is_offered(page, runs):
    noise = random.Random(1)
    items = [{"id": n, "passed": True, "output": base64.b64encode(noise.randbytes(9000)).decode()} for n in range(50)]
    page.goto(link_to(runs.compare(items, items)))
    page.get_by_role("button", name="Share").click()
    expect(page.get_by_role("dialog")).to_contain_text("holds up to 500,000 characters")
    expect(page.get_by_label("Share link")).to_have_count(0)
    expect(page.get_by_role("link", name="Download as one HTML file")).to_be_visible()


def test_the_offline_file_filters_and_sorts_as_the_daemon_does(browser, compared, tmp_path):
    file = save(compared, tmp_path)
    with open_page(browser, offline=True) as page:
        for query in [
            {"sort": "regressions"},
            {"sort": "-key"},
            {"sort": "delta:score"},
            {"sort": "-delta:score", "status": "regressed,fixed,removed"},
            {"q": "SURELY"},
            {"fields": "score", "status": "unchanged"},
            {"fields": "latency_ms", "status": "changed"},
        ]:
            state = "&".join(f"{'search' if name == 'q' else name}={value}" for name, value in query.items())
            page.goto(f"{file}#tab=items&{state}")
            expect(listed_keys(page)).to_have_text(compared.keys(**query)[:100])
            expect(changed_keys(page)).to_have_text([row["key"] for row in compared.get("/diff", **query)["diff"]])
        page.get_by_role("link", name="Charts").click()
        expect(card(page, "Baseline against candidate")).to_contain_text("130 cases")
        assert {url.partition("#")[0] for url in page.requested} == {file}


def test_a_file_that_holds_only_part_says_so(page, runs, tmp_path):
    def items(wrong):
        return [{"id": f"c{n}", "passed": n != wrong} for n in range(10_050)]

    page.goto(save(runs.compare(items(None), items(10_040)), tmp_path))
    expect(page.locator(".notice").first).to_contain_text("It holds only 10,000 of the 10,050 cases")
    page.get_by_role("link", name="Read the regression").click()
    expect(page.get_by_role("dialog", name="c10040").locator(".changed")).to_contain_text("truefalse")


def test_the_command_writes_a_file_that_needs_no_daemon(page, runs, compared, tmp_path):
    file = tmp_path / "page.html"
    assert rundelta("compare", runs.folder / "run-41.ndjson", runs.folder / "run-42.ndjson", "--html", file).status == 0
    page.goto(file.as_uri())
    card(page, "Regressions").get_by_role("link", name="c125").click()
    expect(page.get_by_role("dialog", name="c125")).to_contain_text("Wrong sign in 125.")
    assert page.requested == [file.as_uri()]


@pytest.mark.parametrize("link", sorted(LINKS.iterdir()), ids=lambda link: link.stem)
def test_a_link_from_a_release_still_opens(page, shared_daemon, link):
    page.goto(f"{shared_daemon.url}/#tab=items&row=refund&snapshot={link.read_text().strip()}")
    rows = page.get_by_role("dialog", name="refund").get_by_role("row")
    for field, values in (
        ("input.question", "Can I get a refund?"),
        ("scores.tone", "0.90.2"),
        ("usage.tokens", "3131"),
    ):
        expect(rows.filter(has_text=field)).to_contain_text(values)


def test_a_click_on_a_pattern_or_a_failure_group_filters_the_items_live_and_offline(page, runs, tmp_path):
    wrong = range(0, 36, 3)
    before, after = (
        [item | {"area": "a,id=<b>" if n % 3 == 0 else "other"} for n, item in enumerate(answers(45, failing))]
        for failing in ((), [*wrong, 1])
    )
    compared = runs.compare(before, after)
    for address in (link_to(compared), save(compared, tmp_path)):
        page.goto(address)
        page.get_by_role("link", name="Read the 12 regressions with area=a,id=<b>").click()
        expect(listed_keys(page)).to_have_text([f"c{n}" for n in wrong])
        page.go_back()
        card(page, "Patterns").get_by_role("link", name="area=a,id=<b>").click()
        expect(listed_keys(page)).to_have_text([f"c{n}" for n in range(0, 45, 3)])
        page.get_by_role("link", name="Summary").click()
        card(page, "Failure groups").get_by_role("link", name="Wrong sign in <n>.").click()
        expect(listed_keys(page)).to_have_count(13)
        expect(changed_keys(page)).to_have_count(13)
        page.get_by_role("button", name="Only: Wrong sign").click()
        expect(listed_keys(page)).to_have_count(45)
