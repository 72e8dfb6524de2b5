import hashlib
import os
from pathlib import Path

import pytest
import yaml

from support.command import answer, refusal, rundelta
from support.files import as_ndjson, verdicts, write_run
from support.git import clone, commit, git

pytestmark = pytest.mark.usefixtures("repository")


def compared(*arguments, **variables):
    """The baseline's commit, or else its name, and the cases that regressed."""
    summary = answer("compare", *arguments, **variables)
    baseline, keys = summary["baseline"], [each["dataset_item_id"] for each in summary["regressions"]]
    return baseline["commit"]["hash"] if baseline["commit"] else baseline["name"], keys


def test_a_revision_is_read_from_the_working_directory_named_as_text_and_left_alone(repository, monkeypatch):
    first = commit({"evals/-r*.csv.gz": verdicts("PP"), "evals/-rx.csv": verdicts("F")}, "Use [b] \x1b[2J `x` @team")
    commit({"evals/-r*.csv.gz": verdicts("PF")})
    monkeypatch.chdir("evals")
    before = {path: path.stat().st_mtime_ns for path in repository.rglob("*")}
    runs = "main~1:-r*.csv.gz", "./-r*.csv.gz"
    assert compared(*runs, GIT_DIR=".git") == (first, ["c1"])  # As a hook has it.
    heading, origin, *_ = rundelta("compare", *runs).out.splitlines()
    assert heading == "main~1:-r*.csv.gz → -r*.csv.gz"
    assert origin.startswith(f"The baseline is from commit {first[:7]}")
    assert origin.endswith(r"Use [b] \x1b[2J `x` @team")
    assert ": `` Use [b]  [2J `x` @team ``\n" in rundelta("compare", *runs, "--markdown").out
    assert {path: path.stat().st_mtime_ns for path in repository.rglob("*")} == before


def test_each_run_is_read_by_the_settings_of_its_commit():
    def table(order):
        return "topic/good\n" + "".join(f"{topic}/{topic != order[0]}\n" for topic in order)

    settings = {"rundelta.toml": 'delimiter = "/"', "a/b/r.view.json": '{"key": "topic", "metadata": {"prompt": 1}}'}
    commit({"a/b/r.csv": table("xyz"), **settings})
    git("rm", "-q", "rundelta.toml")
    commit({"a/b/r.csv": table("zyx").replace("/", ","), "a/b/r.view.json": '{"metadata": {"prompt": 2}}'})
    Path("a/rundelta.toml").write_text('pass = "good"')
    summary = answer("compare", "HEAD~1:a/b/r.csv", "HEAD:a/b/r.csv")
    assert [each["dataset_item_id"] for each in summary["regressions"]] == ["z"]
    assert summary["metadata_diff"] == [{"field": "prompt", "baseline": 1, "candidate": 2}]


def test_run_directories_and_links():
    def directory(passed, model):
        summary = {"run_id": "r", "judges": {"polite": {}}, "per_case": {"a": {"polite": {"value": passed}}}}
        return {"out/summary.yaml": yaml.dump(summary), "out/run_result.json": f'{{"model": "{model}"}}'}

    Path("latest").symlink_to("out")
    first = commit(directory(True, "big"))
    commit(directory(False, "small"))
    summary = answer("compare", "HEAD~1:latest", "out/")
    assert summary["metadata_diff"] == [{"field": "model", "baseline": "big", "candidate": "small"}]
    assert compared("out") == (first, ["a"])


def test_systems_in_a_file_and_colons_in_names():
    def both(one, other):
        return verdicts(one, model="a:8b") + verdicts(other, model="b")

    first = commit({"r.csv": both("PPP", "PPF")})
    write_run(Path("r.csv"), both("FPP", "PFF"))
    assert compared("main:r.csv", "--split", "model") == (first, ["c2"])
    assert compared("main@{2999-01-01 12:00}:r.csv#model=b", "r.csv#model=b") == (first, ["c1"])
    assert compared("r.csv#model=a:8b") == (first, ["c0"])
    write_run(Path("main:r.csv"), verdicts("P"))
    assert compared("main:r.csv", "main:r.csv") == ("main:r", [])


def test_alone_a_run_meets_the_last_commit_that_differs_on_its_own_branch():
    oldest = commit({"old.jsonl": verdicts("PPPP")})
    git("mv", "old.jsonl", "r.jsonl")
    renamed = commit({})
    git("switch", "-c", "side")
    commit({"r.jsonl": verdicts("FPPP")})
    commit({"r.jsonl": verdicts("PFPP")})
    git("switch", "main")
    git("merge", "--no-ff", "-m", "Merge", "side")
    merged = git("rev-parse", "HEAD")
    write_run(Path("r.jsonl"), as_ndjson(verdicts("PFPP")).replace("\n", "\r\n"))
    assert compared("r.jsonl") == (renamed, ["c1"])
    write_run(Path("r.jsonl"), verdicts("PFFP"))
    assert compared("r.jsonl") == (merged, ["c2"])
    assert compared("HEAD:r.jsonl") == (renamed, ["c1"])
    assert "no earlier commit of it differs" in refusal("compare", f"{renamed}:r.jsonl")
    runs = answer("history", "r.jsonl")["runs"]
    assert [run["commit"] and run["commit"]["hash"] for run in runs] == [oldest, merged, None]


def test_a_view_files_baseline_comes_first_and_is_never_replaced():
    commit({"main/b.csv": verdicts("PP"), "new/r.csv": verdicts("FP")})
    second = commit({"new/r.csv": verdicts("FF"), "new/r.view.json": '{"compare": "../main/b.csv"}'})
    assert compared("new/r.csv") == ("b", ["c0", "c1"])
    os.remove("main/b.csv")
    assert compared("HEAD:new/r.csv") == (second, ["c0", "c1"])
    assert "names ../main/b.csv as its baseline. Cannot read main/b.csv" in refusal("compare", "new/r.csv")
    Path("new/r.view.json").write_text("{")
    assert "so no other is used" in refusal("compare", "new/r.csv")


def test_a_file_written_once_meets_its_folders_last_sound_run_in_any_clone(monkeypatch):
    crashed = verdicts("-" * 20, error="timeout")
    commit({"run-8.jsonl": verdicts("P" * 20), "run-9.jsonl": verdicts("P" * 18 + "FF"), "run-10.jsonl": crashed})
    commit({"results.csv": verdicts("P"), "run-11.jsonl": verdicts("P" * 19 + "F")})  # A copy of run-8, to git.
    commit({"run-12.jsonl": verdicts("F" * 20)})
    for folder in (clone(), clone("--depth=1")):
        monkeypatch.chdir(folder)
        assert compared("run-11.jsonl") == ("run-9", [])
    assert "This clone is shallow" in refusal("compare", "results.csv")
    assert "git fetch --unshallow" in refusal("compare", "HEAD~1:results.csv", "results.csv")
    assert "may lack earlier runs" in answer("history", "results.csv")["notes"][0]


def test_what_git_does_not_have(monkeypatch):
    commit({"r.csv": verdicts("P"), "folder/x.csv": verdicts("P")})
    git("branch", "other")
    monkeypatch.chdir(clone())
    for given, said in {
        "mian:r.csv": 'git knows no revision "mian"',
        "other:r.csv": "Write origin/other:r.csv.",
        "--output=x:r.csv": "git knows no revision",
        "main..other:r.csv": "git knows no revision",
        "main:gone.csv": "holds no gone.csv",
        "main:folder": "holds no folder/summary.yaml",
        "main:../r.csv": "is in no git repository",
    }.items():
        assert said in refusal("compare", "--", given, "r.csv")
    assert "There is no run before r.csv" in refusal("compare", "r.csv")
    assert "git cannot be run" in refusal("compare", "r.csv", PATH="")
    assert sorted(os.listdir()) == [".git", "folder", "r.csv"]


def test_git_lfs():
    def pointer(spelled):
        data = as_ndjson(verdicts(spelled)).encode()
        name = hashlib.sha256(data).hexdigest()
        write_run(Path(".git/lfs/objects", name[:2], name[2:4], name), data)
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize {len(data)}\n"

    first = commit({"r.jsonl": pointer("PP")})
    (fetched,) = Path(".git/lfs/objects").glob("*/*/*")
    commit({"r.jsonl": pointer("PF")})
    assert "git lfs pull" in refusal("compare", "r.jsonl")
    write_run(Path("r.jsonl"), verdicts("PF"))
    assert compared("r.jsonl") == (first, ["c1"])
    fetched.unlink()
    assert f"git lfs fetch origin {first}" in refusal("compare", "r.jsonl")
    assert "Left out" in answer("history", "r.jsonl")["notes"][0]


def test_a_branch_cannot_make_its_own_regression_look_flaky(repository):
    def run(number, broken=False):
        return {"r.jsonl": verdicts("PF"[broken] + "P" * 59, commit=f"c{number}")}

    for number in range(3):
        commit(run(number))
    git("checkout", "-b", "change")
    for number in range(3, 8):
        commit(run(number, broken=number % 2))
    git("checkout", "main")
    commit(run(8))
    git("checkout", "change")
    done = rundelta("compare", "main:r.jsonl", "r.jsonl", "--history", "r.jsonl", "--fail-on", "worse")
    assert (done.status, "has not flipped in 4 runs" in done.err) == (1, True), done.err
