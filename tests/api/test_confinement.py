"""Nothing outside the watched folders can be read, and nobody else can read the state."""

import json
import os
import stat
from urllib.parse import quote

import pytest

from rundelta.api.routes import ROUTES
from support.daemon import eventually
from support.files import verdicts, write_run

SECRET = "not-for-the-daemon"


@pytest.fixture
def outside(runs):
    """Beside the watched folder, under a name that starts with that folder's."""
    folder = runs.daemon.folder.with_name(f"{runs.daemon.folder.name}-{runs.name}")
    write_run(folder / "private.ndjson", verdicts("PF", output=SECRET))
    write_run(folder / "settings.json", json.dumps({"metadata": {"note": SECRET}, "run": "run-1"}))
    (folder / "settings.toml").write_text(f'suite = "{SECRET}"')
    runs.write("run-1.ndjson", verdicts("PP"))
    return folder


def problem_codes(run):
    return [problem["code"] for problem in run["problems"]]


def test_no_name_leads_outside_on_any_route(runs, outside):
    (runs.folder / "door").symlink_to(outside)
    for folder in (str(outside), f"../{outside.name}", f"{runs.name}/../../{outside.name}", f"{runs.name}/door"):
        name = f"{folder}/private.ndjson"
        assert runs.daemon.show(name).json()["code"] == "run_not_found"
        assert runs.daemon.refusal(f"/runs/{quote(name, safe='')}/items")["code"] == "run_not_found"
        for route in (route for route in ROUTES if route.method == "GET" and route.path != "/events"):
            path = route.path.format_map(dict.fromkeys(route.path_names, quote(name, safe="")))
            given = {"folder": folder, "runs": name, "run": name, "experiments": name, "suite": folder}
            tries = [{key: value} for key, value in given.items() if key in route.query.__struct_fields__]
            for parameters in tries or [{}] * bool(route.path_names):
                reply = runs.daemon.http.get(path, params=parameters)
                assert reply.status_code < 500, reply.url
                assert SECRET not in reply.text, reply.url
    assert [run["name"] for run in runs.daemon.get("/runs", suite=runs.name)["runs"]] == ["run-1"]


def test_a_link_to_an_outside_file_is_a_failed_run(runs, outside):
    (runs.folder / ".step").symlink_to(outside / "private.ndjson")
    (runs.folder / "direct.ndjson").symlink_to(outside / "private.ndjson")
    (runs.folder / "chained.ndjson").symlink_to(".step")
    for name in ("direct", "chained"):
        run = runs.run(name)
        assert (run["state"], run["items"], problem_codes(run)) == ("failed", 0, ["outside_watched_folders"])


def test_a_run_that_becomes_a_link_gives_nothing_more(runs, outside):
    assert runs.run("run-1")["items"] == 2
    (runs.folder / ".new").symlink_to(outside / "private.ndjson")
    (runs.folder / ".new").rename(runs.folder / "run-1.ndjson")
    assert problem_codes(runs.run("run-1")) == ["outside_watched_folders"]
    assert SECRET not in runs.daemon.request(f"/runs/{runs.ref('run-1')}/items").text


def test_a_folder_that_becomes_a_link_gives_nothing_more(runs, outside):
    runs.write("inner/private.ndjson", verdicts("P"))
    run_id = runs.run("inner/private")["id"]
    (runs.folder / "inner").rename(runs.folder / ".inner")
    (runs.folder / "inner").symlink_to(outside)
    assert runs.daemon.refusal(f"/runs/{run_id}/items")["code"] == "run_not_found"


@pytest.mark.parametrize("way", ["absolute", "upwards", "link"])
def test_a_view_file_names_no_baseline_outside(runs, outside, way):
    (runs.folder / "door").symlink_to(outside)
    folder = {"absolute": outside, "upwards": f"../../{outside.name}", "link": "door"}[way]
    runs.view("run-1", compare=f"{folder}/private.ndjson")
    assert problem_codes(runs.run("run-1")) == ["baseline_outside"]
    summary = runs.between("run-1").get()
    assert summary["status"] == "blocked"
    assert SECRET not in json.dumps(summary)


def test_no_file_beside_a_run_is_read_through_a_link(runs, outside):
    (runs.folder / "run-1.view.json").symlink_to(outside / "settings.json")
    (runs.folder / "rundelta.toml").symlink_to(outside / "settings.toml")
    (runs.folder / "rundelta.show.json").symlink_to(outside / "settings.json")
    run = runs.run("run-1")
    assert problem_codes(run) == ["bad_settings_file"] * 2
    assert SECRET not in json.dumps(run)
    refused = f"{runs.name}/rundelta.show.json' was skipped: it is a link to something outside"
    eventually(lambda: refused in runs.daemon.log())


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


def test_state_is_private_whatever_the_umask_and_after_a_restore(start, tmp_path):
    write_run(tmp_path / "runs/run-1.ndjson", verdicts("PF"))
    umask = os.umask(0)
    try:
        daemon = start()
    finally:
        os.umask(umask)
    assert daemon.show("run 1").status_code == 200
    assert modes(tmp_path)["state"] == 0o700
    assert {"index.db", "index.db-wal", "state.db", "state.db-wal"} <= set(modes(daemon.state))
    assert set((modes(daemon.state) | {"versions": 0o600}).values()) == {0o600}
    daemon.stop()
    (daemon.state / "state.db").chmod(0o644)
    (daemon.state / "versions").chmod(0o755)
    found = modes(start().state)
    assert (found.pop("versions"), set(found.values())) == (0o700, {0o600})
