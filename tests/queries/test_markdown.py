from markdown_it import MarkdownIt

from support.daemon import Compared
from support.files import as_ndjson, verdicts

LONGEST_COMMENT = 65_536  # On GitHub.


def exported(compared):
    return compared.daemon.request(compared.path + "/export", format="markdown").text


def test_a_runs_text_never_becomes_markup(runs):
    text = "a|b \\| `c` ``\n# <img src=x> ![i](http://example.com/i) @team **d**"
    before = [{"id": text, "input": text + "?", "passed": True, "model": text}, *verdicts("P", model=text)]
    after = [before[0] | {"passed": False, "reason": text, "model": "<b>"}, *verdicts("P", model="<b>")]
    blocks = MarkdownIt("commonmark").enable("table").parse(exported(runs.compare(before, after)))
    spans = [span for block in blocks for span in block.children or ()]
    assert not {"image", "html_inline", "html_block"} & {token.type for token in (*blocks, *spans)}
    assert all(span.attrs["href"].startswith(runs.daemon.url) for span in spans if span.type == "link_open")
    assert not any("@team" in span.content for span in spans if span.type == "text")
    shown = [span.content.replace("\u2060", "") for span in spans if span.type == "code_inline"]
    assert shown.count(text.replace("\n", " ")) >= 2


def test_it_names_bad_lines_the_judge_and_what_differs(runs):
    before = [{"id": key, "output": key, "passed": True, "model": "large"} for key in "ab"]
    after = [item | {"model": "small", "passed": item["id"] == "b"} for item in before]
    text = exported(runs.compare(before, as_ndjson(after[:1]) + "{oops\n" + as_ndjson(after[1:])))
    assert "Line 2 is not JSON" in text
    assert "(same output, so the judge moved)" in text
    assert "- `model`: `large` → `small`" in text


def test_of_many_metrics_those_that_moved_are_kept(runs):
    def run(last):
        scores = {f"accuracy_{number:03}": 0.5 for number in range(150)}
        return [{"id": case, "scores": scores | {"accuracy_zzz": last + case / 1000 * last}} for case in range(30)]

    text = exported(runs.compare(run(0.9), run(0.1)))
    assert "| `scores.accuracy_zzz` |" in text
    assert "…and 91 more, with no signal." in text
    assert len(text) < LONGEST_COMMENT


def test_a_first_run_lists_failures_without_claiming_a_total(runs):
    runs.write("a.ndjson", verdicts("F" * 30))
    text = exported(Compared(runs.daemon, f"/compare/auto/{runs.ref('a')}"))
    assert "### First failures\n" in text
