import re
from typing import get_args

import pytest
import yaml

from rundelta.cli.main import commands
from rundelta.demo import write_demo
from rundelta.model.settings import ENTRIES, VIEWER_ENTRIES
from rundelta.replies.matrix import Badge, FootnoteCode, MatrixWarningCode
from rundelta.replies.pairs import Status
from rundelta.replies.summary import WarningCode
from support.daemon import Daemon
from support.examples import PROJECT, Block, blocks_of, check_output, run_shell
from support.opik_sdk import needs_opik, run_with_sdk

SKILL = "deploy/skill/SKILL.md"
PAGES_WITH_EXAMPLES = ("api", "comparing", "meaning", "cli", "gates", "matrix", "notes", "history", "versions")


@pytest.fixture
def demo(tmp_path):
    write_demo(tmp_path / "support-bot")
    with Daemon(tmp_path / "support-bot", tmp_path / "state") as daemon:
        daemon.get("/runs")
        yield daemon


@pytest.mark.parametrize("page", ["README.md", SKILL, *(f"docs/{name}.md" for name in PAGES_WITH_EXAMPLES)])
def test_shell_examples_work_and_leave_the_runs_alone(demo, page):
    originals = {path: path.read_bytes() for path in demo.folder.iterdir()}
    examples = [block for block in blocks_of(page) if block.language == "sh"]
    assert examples
    for example in examples:
        done = run_shell(example.code, demo)
        assert done.returncode == 0, f"{example.code}\n{done.stdout}"
        if example.output:
            check_output(example.output, done.stdout, demo.url)
    assert {path: path.read_bytes() for path in originals} == originals


@needs_opik
def test_the_opik_example(demo, tmp_path):
    (example,) = (block for block in blocks_of("docs/opik.md") if block.language == "python")
    check_output(example.output, run_with_sdk(example.code, demo, tmp_path), demo.url)


def test_an_example_whose_output_is_wrong_is_caught():
    check_output(Block("text", "a … c\n…\ne"), "a b  c\nd\ne", "")
    for wrong in (Block("text", "e\na b c"), Block("text", "a b")):
        with pytest.raises(AssertionError):
            check_output(wrong, "a b  c\nd\ne", "")
    for wrong in ('{"a": []}', '{"a": [2]}', '{"b": null}'):
        with pytest.raises(AssertionError):
            check_output(Block("json", wrong), '{"a": [1]}', "")


def test_every_badge_and_code_of_the_matrix_is_on_its_page():
    page = (PROJECT / "docs/matrix.md").read_text()
    names = {name for kind in (Badge, FootnoteCode, MatrixWarningCode) for name in get_args(kind)}
    assert [name for name in names if name not in page] == []


@pytest.mark.parametrize(
    ("page", "names"),
    [("comparing", (*get_args(Status), *get_args(WarningCode))), ("views", (*ENTRIES, *VIEWER_ENTRIES))],
)
def test_every_status_warning_and_view_entry_is_on_its_page(page, names):
    text = (PROJECT / f"docs/{page}.md").read_text()
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", [PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))], ids=lambda p: p.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path


def test_the_skill_says_when_to_use_it():
    header = yaml.safe_load((PROJECT / SKILL).read_text().split("---\n")[1])
    assert header["name"] == "rundelta"
    assert 0 < len(header["description"]) <= 1024


@pytest.mark.parametrize(
    ("name", "page"), [*((name, "cli") for name in ("compare", "history", "runs", "show")), ("report", "matrix")]
)
def test_every_option_is_on_the_page(name, page):
    named = set(re.findall(r"--[a-z-]+", (PROJECT / f"docs/{page}.md").read_text()))
    assert {flag for each in commands.commands[name].params for flag in each.opts if flag.startswith("--")} <= named
