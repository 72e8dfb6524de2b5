"""These only list runs, with no `wait`. That never looks at the disk, so the watcher alone must see each change."""

import os
import shutil

from support.daemon import eventually
from support.files import append, as_ndjson, verdicts, write_run


def sees(daemon, expected, shown=lambda run: (run["state"], run["items"], run["pass_rate"])):
    eventually(lambda: {run["path"]: shown(run) for run in daemon.get("/runs", wait=0)["runs"]} == expected)


def test_new_appended_rewritten_renamed_and_deleted_files(start):
    daemon = start(scan_interval=3600)
    path = write_run(daemon.folder / "deep/er/a.ndjson", as_ndjson(verdicts("PF"))[:-9])
    sees(daemon, {"deep/er/a.ndjson": ("partial", 1, 1)})
    append(path, as_ndjson(verdicts("PF"))[-9:])
    sees(daemon, {"deep/er/a.ndjson": ("ready", 2, 0.5)})

    before = path.stat()
    path.write_text(path.read_text().replace("false", "true "))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    sees(daemon, {"deep/er/a.ndjson": ("ready", 2, 1)})

    path.rename(path.with_name("b.ndjson"))
    sees(daemon, {"deep/er/b.ndjson": ("ready", 2, 1)})
    (daemon.folder / "deep").rename(daemon.folder / "moved")
    sees(daemon, {"moved/er/b.ndjson": ("ready", 2, 1)})
    shutil.rmtree(daemon.folder / "moved")
    sees(daemon, {})


def test_settings_files_apply_whenever_they_arrive(start):
    daemon = start(scan_interval=3600)
    view = write_run(daemon.folder / "sub/a.view.json", '{"suite": "viewed"}')
    write_run(daemon.folder / "sub/a.csv.zst", verdicts("P"))
    for suite, change in [
        ("viewed", view.unlink),
        ("sub", lambda: (daemon.folder / "rundelta.toml").write_text('suite = "folder"')),
        ("folder", lambda: None),
    ]:
        sees(daemon, {"sub/a.csv.zst": suite}, lambda run: run["suite"]["name"])
        change()


def test_several_folders_and_a_state_folder_inside_one(start, tmp_path):
    write_run(tmp_path / "other/b.ndjson", verdicts("F"))
    daemon = start(tmp_path / "other", "--state", tmp_path / "runs/kept")
    write_run(tmp_path / "runs/kept/not-a-run.ndjson", verdicts("P"))
    write_run(daemon.folder / "a.ndjson", verdicts("P"))
    sees(daemon, {"a.ndjson": ("ready", 1, 1), "b.ndjson": ("ready", 1, 0)})
    assert [folder["runs"] for folder in daemon.get("/health")["folders"]] == [1, 1]
    assert os.listdir(tmp_path / "other") == ["b.ndjson"]


def test_cases_missing_from_a_growing_run_are_pending_until_it_settles(start):
    daemon = start(settle=3)
    write_run(daemon.folder / "a.ndjson", verdicts("PPP"))
    path = write_run(daemon.folder / "b.ndjson", verdicts("P"))
    assert daemon.get("/compare/a/b")["counts"]["removed"] == 2
    append(path, verdicts("PP")[1:])
    summary = daemon.get("/compare/a/b")
    assert (summary["counts"]["pending"], summary["warnings"][0]["code"]) == (1, "unfinished")
    eventually(lambda: daemon.get("/compare/a/b")["counts"]["removed"] == 1)


def test_a_restart_reads_only_what_changed(start):
    daemon = start()
    for name in "abc":
        write_run(daemon.folder / f"{name}.ndjson", verdicts("PP"))
    before = {run["name"]: run["id"] for run in daemon.get("/runs")["runs"]}
    daemon.stop()
    append(daemon.folder / "b.ndjson", verdicts("PPF")[2:])
    (daemon.folder / "c.ndjson").unlink()

    daemon = start()
    after = {run["name"]: (run["id"], run["items"]) for run in daemon.get("/runs")["runs"]}
    assert after == {"a": (before["a"], 2), "b": (before["b"], 3)}
    daemon.show("show b")
    with daemon.http.stream("GET", "/events", headers={"Last-Event-ID": "0"}) as events:
        since_start = ""
        for text in events.iter_text():
            since_start += text
            if "event: show" in since_start:
                break
    assert before["b"] in since_start
    assert before["a"] not in since_start
