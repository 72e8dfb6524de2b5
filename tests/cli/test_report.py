import json
import re

import pytest

from support.command import fake_browser, rundelta
from support.daemon import PATIENCE
from support.files import write_run
from support.matrix import passing, write_directory


@pytest.fixture
def folder(tmp_path):
    runs = tmp_path / "runs"
    write_directory(runs / "big", {"right": [True, True]}, "<p>Its own</p>", model="big", cost_usd=2)
    write_directory(runs / "deep/small", {"right": [True, False]}, model="small", cost_source="unavailable")
    return runs


def files(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])


def test_the_report_is_one_file_in_the_folder_and_no_input_changes(folder, tmp_path):
    before = files(folder)
    done = rundelta("report", folder, "--no-notes")
    page = folder / "comparison-report/index.html"
    assert done.status == 0, done.err
    assert [" ".join(line.split()) for line in done.out.splitlines()[:5]] == [
        "2 runs in 2 groups, by model",
        "",
        "Group Runs Cases pass_rate right Cost a case",
        "big 1 2 100% 100% $1.00",
        "small 1 2 50% 50% -",
    ]
    assert done.out.endswith(f"Wrote {page}\n")
    assert done.err.startswith("Note: The costs are of different kinds")
    assert {path: found for path, found in files(folder).items() if path != page} == before
    assert data_of(page)["title"] == "Model Comparison"
    assert str(tmp_path) not in page.read_text()


def test_the_terminal_gives_ranges_and_badges_and_obeys_no_name(tmp_path):
    for number, (prompt, count) in enumerate((("[red]v1\x1b[2J", 2), ("[red]v1\x1b[2J", 6), ("v2", 9))):
        write_run(tmp_path / f"{number}.ndjson", passing(count, 10, model="bot", prompt_version=prompt, commit=prompt))
    lines = [" ".join(line.split()) for line in rundelta("report", tmp_path, "--no-notes").out.splitlines()]
    assert lines[:2] == ["3 runs in 2 groups, by prompt_version", "The runs also differ in commit."]
    assert lines[4:6] == [
        "prompt_version=v2 1 10 90%",
        "prompt_version=[red]v1\\x1b[2J 2 10 40% (20% to 60%) Highly Variable",
    ]


def test_the_options(tmp_path):
    for name, count in (("a", 1), ("b", 2)):
        write_run(tmp_path / f"runs/{name}.csv", passing(count, 2, model="same", score=0.9 / count))
    program, opened = fake_browser(tmp_path)
    page = tmp_path / "out/models.html"
    options = ["--output", page, "--title", "Which?", "--overview", "Two tries.", "--group-by", "run"]
    done = rundelta(
        "report", tmp_path / "runs", *options, "--primary", "score", "--no-notes", "--open", BROWSER=program
    )
    assert done.status == 0, done.err
    data = data_of(page)
    assert (data["title"], data["overview"]) == ("Which?", "Two tries.")
    assert [group["name"] for group in data["matrix"]["groups"]] == ["a", "b"]
    assert opened.read_text() == page.as_uri()


def test_a_runs_own_report_is_never_overwritten(folder, monkeypatch):
    before = files(folder)
    monkeypatch.chdir(folder)
    done = rundelta("report", ".", "--output", "big/report.html", "--no-notes")
    assert (done.status, files(folder)) == (2, before)
    assert "belongs to one of the runs" in done.err


@pytest.mark.parametrize("name", ["empty", "missing"])
def test_with_no_runs_nothing_is_written(tmp_path, name):
    (tmp_path / "empty").mkdir()
    done = rundelta("report", tmp_path / name, "--no-notes")
    assert (done.status, done.out) == (2, "")
    assert name in done.err
    assert list(tmp_path.rglob("*")) == [tmp_path / "empty"]


def test_a_section_written_to_the_daemon_is_in_the_report(runs, tmp_path):
    runs.write("a.ndjson", passing(1, 2, model="a"))
    note = {"section": "recommendations", "text": "Add cases.", "author": "qa", "folder": runs.name}
    runs.daemon.http.post("/notes", params={"wait": PATIENCE}, json=note).raise_for_status()
    assert rundelta("report", runs.folder, "--output", tmp_path, "--state", runs.daemon.state).status == 0
    section = data_of(tmp_path / "index.html")["matrix"]["analysis"]["recommendations"]
    assert (section["text"], section["author"], section["stale"]) == ("Add cases.", "qa", False)
