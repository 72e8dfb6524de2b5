"""Versions under a real daemon, which learns of each write from its watch alone."""

import json
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import combinations
from urllib.parse import parse_qs, quote, urlsplit

import pytest
from playwright.sync_api import expect

from support.browser import browser, page  # noqa: F401
from support.command import rundelta
from support.daemon import eventually
from support.examples import PROJECT
from support.files import verdicts, write_run
from support.versions import FILE


def rows(state):
    with closing(sqlite3.connect(state / "state.db")) as sql:
        return sql.execute("SELECT count(*) FROM versions").fetchone()[0]


def test_ten_overwrites_all_compare_after_kill_9_and_a_deleted_index(start):
    daemon = start()
    for number in range(1, 11):
        write_run(daemon.folder / FILE, verdicts("F" * number + "P" * (10 - number)))
        eventually(lambda count=number: rows(daemon.state) == count)
    daemon.process.kill()
    daemon.stop()
    for file in daemon.state.glob("index.db*"):
        file.unlink()

    daemon = start()
    for older, newer in combinations(range(1, 11), 2):
        counts = daemon.get(f"/compare/{FILE}@{older}/{FILE}@{newer}")["counts"]
        assert (counts["regressed"], counts["fixed"]) == (newer - older, 0)
    versions = daemon.rows(f"/runs/{FILE}/versions", "versions", limit=4)
    assert [(each["version"], each["pass_rate"]) for each in versions] == [(10 - n, n / 10) for n in range(10)]
    assert daemon.get("/runs")["total"] == 1
    assert daemon.get(f"/compare/{FILE}")["baseline"]["name"] == "results@9"
    (case,) = daemon.get("/suites/runs/cases", q="c4")["cases"]
    assert (len(case["outcomes"]), case["state"], case["since"]) == (10, "broken", "results@5")
    groups = daemon.get("/matrix", runs="results@1,results@2,results")["groups"]
    assert [group["name"] for group in groups] == ["results@1", "results@2", "results"]
    assert daemon.show("compare results@2 and results@5").json()["baseline"]["name"] == "results@2"


DYING = """
import os, pathlib, sys
from rundelta.store.ledger import Ledger
from support.versions import Bench
bench = Bench(pathlib.Path(sys.argv[1]))
{step} = lambda *_: os.kill(os.getpid(), 9)
bench.write("FF")
"""


@pytest.mark.parametrize("step", ["os.replace", "Ledger.save", "Ledger._remember"])
def test_kill_9_at_any_step_of_a_copy_loses_nothing_and_leaves_nothing(bench, tmp_path, step):
    bench.write("PP", "PF")
    bench.close()
    died = subprocess.run([sys.executable, "-c", DYING.format(step=step), tmp_path], cwd=PROJECT / "tests", check=False)
    assert died.returncode == -signal.SIGKILL
    bench.start()
    assert bench.history() == {3: "FF", 2: "PF", 1: "PP"}
    assert (len(bench.copies()), list(bench.state.glob("versions/loose/*"))) == (3, [])


def test_links_stay_with_what_was_compared_until_it_is_forgotten(runs):
    daemon = runs.daemon
    for spelled in ("PPP", "PPF"):
        path = runs.write(FILE, verdicts(spelled))
        summary = runs.between(FILE).get()
    runs.write(FILE, verdicts("FFF"))
    again = daemon.get(summary["compare_url"])
    assert (again["candidate"]["name"], again["counts"]) == ("results@2", summary["counts"])
    assert daemon.get(summary["regressions"][0]["trace_url"])["status"] == "regressed"
    for_browser = daemon.http.get(summary["compare_url"], headers={"Accept": "text/html"}).headers["location"]
    assert json.loads(parse_qs(urlsplit(for_browser).query)["experiments"][0])[1] == again["candidate"]["id"]

    done = rundelta("forget", path, "--url", daemon.url)
    assert (done.status, done.out) == (0, f"Erased 3 versions of {path}.\n")
    assert "erased on request" in daemon.refusal(summary["compare_url"])["detail"]
    assert runs.run(FILE)["items"] == 3
    assert rundelta("forget", "no-such-run", "--url", daemon.url).status == 2


def test_forget_means_the_file_that_is_or_was_in_the_current_folder(runs, monkeypatch):
    paths = [runs.write(f"{folder}/twin.jsonl", verdicts("PF")) for folder in ("k1", "k2", "k3")]
    for path in paths:
        runs.daemon.get(f"/runs/{quote(str(path), safe='')}/versions")
    paths[0].unlink()
    for path in paths[:2]:
        monkeypatch.chdir(path.parent)
        assert rundelta("forget", path.name, "--url", runs.daemon.url).out == f"Erased 1 version of {path}.\n"


def test_a_runs_page_lists_its_versions(runs, page):  # noqa: F811
    for spelled in ("PPP", "PPF"):
        runs.write(FILE, verdicts(spelled))
        run = runs.run(FILE)
    page.goto(run["url"])
    page.get_by_role("link", name="Versions").click()
    listed = page.get_by_role("table", name="Versions").locator("tbody tr")
    expect(listed).to_have_text([re.compile("@2.*66.7%current"), re.compile("@1.*100")])
    runs.write(FILE, verdicts("FFF"))
    expect(listed).to_have_count(3)
    page.get_by_role("link", name="Compare with @1").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("results@2")
