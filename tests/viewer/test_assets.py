import pytest
from playwright.sync_api import expect

from rundelta.viewer import assets
from support.browser import browser, page  # noqa: F401

DRAWING = """
import { barChart, intervalChart, lineChart as line, scatterChart } from "./shared/charts.js";
import { h } from "./shared/dom.js";
import { asText } from "./shared/format.js";
import { embeddedData } from "./shared/json.js";

const { series, values } = embeddedData();
document.body.append(
  ...[line, barChart, scatterChart].map((draw) => draw({ series })),
  intervalChart({ value: 1, low: -1, high: 3 }),
  ...values.map((value) => h("p", null, asText(value))),
);
"""


@pytest.fixture
def with_files(monkeypatch):
    real = assets.static_files()
    yield lambda more: monkeypatch.setattr(assets, "static_files", lambda: real | more)
    assets.bundle.cache_clear()


def test_an_offline_page_draws_its_data_and_keeps_text_as_text(page, tmp_path, with_files):  # noqa: F811
    with_files({"drawing.js": DRAWING})
    markup = "</script><!--<script><img src=x>"
    points = [{"x": "a", "y": 1}, {"x": "b", "y": None}, {"x": markup, "y": -2.5}]
    data = {"series": [{"points": points}], "values": [markup, {"id": 2**70 + 1}, "12345678901234567890", 0.1 + 0.2]}
    file = tmp_path / "page.html"
    file.write_bytes(assets.offline_page(markup, "drawing.js", ["shared/theme.css"], data))
    page.goto(file.as_uri())
    expect(page.locator("p")).to_have_text(
        [markup, '{"id":1180591620717411303425}', "12345678901234567890", "0.30000000000000004"]
    )
    expect(page.locator(".chart .mark")).to_have_count(6)
    expect(page.locator(".interval .span")).to_have_count(1)
    assert page.title() == markup
    assert page.requested == [file.as_uri()]


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        ("export default 1;", "cannot be inlined"),
        ('import * as dom from "./shared/dom.js";', "cannot be inlined"),
        ('const end = "</script>";', "cannot be inlined"),
        ('import { a } from "./odd.js";', "import each other"),
    ],
)
def test_a_module_that_would_break_the_page_is_refused(with_files, source, complaint):
    with_files({"odd.js": source})
    with pytest.raises(ValueError, match=complaint):
        assets.bundle("odd.js")
