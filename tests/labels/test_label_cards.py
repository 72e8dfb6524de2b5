from playwright.sync_api import expect

from support.browser import browser, page  # noqa: F401
from support.labels import tickets
from support.viewer import card, link_to, listed_keys

CELL = "refund predicted as billing: 0 → 26, worse"


def test_cells_and_disputes_open_and_the_offline_page_has_the_picture(runs, page, tmp_path):  # noqa: F811
    before, after = tickets()
    after[0] |= {"human_correct": after[0]["label"] != after[0]["prediction"]}
    compared = runs.compare(before, after)
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(link_to(compared))
    expect(card(page, "Classes")).to_contain_text("Allowing for 5 classes")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    expect(page.get_by_title(CELL).locator("strong")).to_have_text("+26")
    assert "repeating-linear-gradient" in page.get_by_title(CELL).evaluate(
        "a => getComputedStyle(a.parentNode).background"
    )

    card(page, "Agreement with the judge").get_by_role("link", name="t0").click()
    expect(page.get_by_role("dialog")).to_contain_text("Ticket 0")
    body = {"run": f"{runs.name}/run-42.ndjson", "key": "t0", "score": True, "author": "<i>qa</i>"}
    written = runs.daemon.http.post("/notes", json=body).json()
    page.keyboard.press("Escape")
    expect(card(page, "Agreement with the judge")).to_contain_text("Notes by <i>qa</i>")
    page.get_by_title(CELL).click()
    expect(listed_keys(page)).to_have_count(26)

    saved = tmp_path / "saved.html"
    saved.write_bytes(runs.daemon.request(f"{compared.path}/export", format="html").content)
    runs.daemon.http.delete("/notes", params={"id": written["id"]})
    page.goto(saved.as_uri())
    expect(page.get_by_title(CELL)).to_be_visible()
    expect(page.locator(".labels a")).to_have_count(0)
    expect(card(page, "Agreement with the judge")).not_to_contain_text("Notes by")
