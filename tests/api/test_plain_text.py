"""Whatever a run holds, and wherever it holds it, comes out as text."""

import csv
import io
import re
import subprocess

import pytest
from markdown_it import MarkdownIt

from support.daemon import COMMAND, PATIENCE, clean_environment

FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(1)", "\t=1+1", "\r=1+1", " =1+1", "\n=1+1", '",=1+1', "\uff1d1+1"]
MARKUP = [
    "[x](https://marker.example)",
    "![x](https://marker.example)",
    "<img src=marker>",
    "<https://marker.example>",
    "`` ` **marker** `",
    "\\`*marker*",
    "a | b \\| **marker** |",
    "\n\n# marker\n\n- item",
    "~~marker~~ _marker_",
    "](https://marker.example) [",
]
ESCAPES = ["\x1b[2J", "\x1b]8;;https://marker.example\x1b\\", "\x9b2J", "a\rb\x08\x07", "\u202eabc"]


def everywhere(runs, texts, name=""):
    """Two runs with the texts as keys, inputs, outputs, reasons, field names, metric names and metadata."""

    def items(passed):
        return [
            {"id": text, "input": text, "output": f"{text}{passed}", "passed": passed, "reason": text}
            | {"trace_url": text, "model": f"{texts[0]}{passed}", f"{text}_note": f"{text}{passed}"}
            | {"scores": dict.fromkeys(texts, -1.5 if passed else -2.5)}
            for text in texts
        ]

    runs.write(f"{name}a.ndjson", [*items(True), {"id": f"{texts[-1]} gone", "passed": True}])
    runs.write(f"{name}b.ndjson", items(False))
    runs.view(f"{name}b", key="id")
    return runs.between(f"{name}a.ndjson", f"{name}b.ndjson")


def exported(compared, file_format):
    return compared.daemon.request(f"{compared.path}/export", format=file_format).raise_for_status().content.decode()


def test_no_cell_of_a_csv_export_is_a_formula(runs):
    text = exported(everywhere(runs, FORMULAS), "csv").removeprefix("\ufeff")
    cells = [cell for row in csv.reader(io.StringIO(text, newline="")) for cell in row]
    assert {"'=1+1", "'\t=1+1", "-1.5", "-2.5"} <= set(cells)
    for cell in cells:
        is_number = re.fullmatch(r"-[\d.]+", cell)
        assert is_number or not re.match(r"[\t\r\n]|\s*[-=+@\uff1d]", cell), cell


def test_nothing_in_a_markdown_export_is_markup(runs):
    compared = everywhere(runs, MARKUP, name="`**marker**<i>")
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(exported(compared, "markdown"))
    inline = [token for block in blocks for token in block.children or ()]
    assert not {token.type for token in (*blocks, *inline)} & {
        "html_block",
        "html_inline",
        "image",
        "em_open",
        "s_open",
    }
    assert "bullet_list_open" not in {block.type for block in blocks}
    assert "h1" not in {block.tag for block in blocks}
    assert all(token.attrs["href"].startswith(runs.daemon.url) for token in inline if token.type == "link_open")
    shown = "\n".join(token.content for token in inline)
    assert all(text in shown for text in MARKUP if "\n" not in text and "|" not in text)


@pytest.mark.parametrize("command", ["compare", "runs", "show"])
def test_nothing_reaches_a_terminal_as_an_escape_sequence(runs, command):
    name = "\x1b[2J\x9b"
    everywhere(runs, ESCAPES, name).get()
    arguments = {
        "compare": [runs.folder / f"{name}{each}.ndjson" for each in "ab"],
        "runs": ["--url", runs.daemon.url, "--suite", runs.name],
        "show": [runs.run(f"{name}b")["id"], "--url", runs.daemon.url],
    }
    done = subprocess.run(
        [*COMMAND, command, *arguments[command]], capture_output=True, env=clean_environment(), timeout=PATIENCE
    )
    printed = (done.stdout + done.stderr).decode()
    assert done.returncode == 0, printed
    assert "2J" in printed
    assert not re.findall("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", printed)
