import json
import threading
import time
from urllib.parse import quote

from support.daemon import eventually
from support.files import verdicts, write_run


def listed(runs, **parameters):
    return [run["name"] for run in runs.daemon.rows("/runs", "runs", suite=runs.name, **parameters)]


def test_a_run_is_described(runs):
    runs.write("run-42.ndjson.gz", [item | {"score": n} for n, item in enumerate(verdicts("PPPF", model="bot"))])
    run = runs.run("run-42")
    shown = ("name", "path", "format", "state", "progress", "items", "pass_rate", "metadata")
    assert {name: run[name] for name in shown} == {
        "name": "run-42", "path": f"{runs.name}/run-42.ndjson.gz", "format": "ndjson", "state": "ready",
        "progress": 1, "items": 4, "pass_rate": 0.75, "metadata": {"model": "bot"},
    }  # fmt: skip
    assert run["modified"] == time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(runs.began + 60))
    roles = {field["name"]: field["role"] for field in run["fields"]}
    assert roles == {"id": "key", "passed": "verdict", "model": "metadata", "score": "metric"}
    assert runs.daemon.get(run["url"]) == run


def test_runs_come_newest_first_and_filter(runs):
    for name in ("b.ndjson", "c.csv", "a.json"):
        runs.write(name, verdicts("P"))
    runs.write("cut.json", '[{"id": 1}, {"id"')
    assert listed(runs, limit=1) == ["cut", "a", "c", "b"]
    assert listed(runs, state="partial") == ["cut"]
    assert listed(runs, q="C.CSV") == ["c"]
    page = runs.daemon.get("/runs", suite=runs.name, newest=2)
    assert (len(page["runs"]), page["total"]) == (2, 4)
    runs.write("newer.ndjson", verdicts("P"))
    assert [run["name"] for run in runs.daemon.rows(page["next"], "runs", wait=60)] == ["c", "b"]


def test_what_is_not_a_run_is_not_listed(runs):
    for name in (".hidden.ndjson", ".git/x.ndjson", "node_modules/x.ndjson", "x.tmp.ndjson", "~$x.csv"):
        runs.write(name, verdicts("P"))
    runs.write("x.ndjson.tmp", b'{"id": 1}\n')
    runs.write("package.json", json.dumps({"contributors": [{"name": "x"}]}))
    runs.write("settings.json", json.dumps({"theme": "dark", "editor": {"size": 12}}))
    runs.write("real.ndjson", verdicts("P"))
    assert listed(runs) == ["real"]
    assert "not a run" in runs.daemon.refusal(f"/runs/{runs.ref('settings.json')}")["detail"]


def test_a_run_has_many_names(start):
    daemon = start()
    for age, path in enumerate(["a/run 1.ndjson", "a/twin.csv", "b/twin.csv", "b/twin.json"]):
        write_run(daemon.folder / path, verdicts("P"), modified=2e9 - age)
    run = daemon.get("/runs/run 1")
    for name in (run["id"], "newest", "a%2Frun 1.ndjson", "run 1.ndjson"):
        assert daemon.get(f"/runs/{name}")["id"] == run["id"]
    assert daemon.get("/compare/a%2Ftwin.csv/twin.json")["candidate"]["path"] == "b/twin.json"
    ambiguous = daemon.refusal("/runs/twin.csv")
    assert (ambiguous["status"], ambiguous["code"]) == (409, "ambiguous_run")
    assert [each["path"] for each in ambiguous["candidates"]] == ["a/twin.csv", "b/twin.csv"]
    missing = daemon.refusal("/runs/run 2")
    assert (missing["status"], missing["code"], missing["closest"][0]) == (404, "run_not_found", "run 1")
    assert daemon.refusal("/no/such/route")["code"] == "route_not_found"


def test_a_poll_holds_until_something_changes(start):
    daemon = start()
    unchanged = {"If-None-Match": daemon.http.get("/runs?newest").headers["etag"]}
    assert daemon.http.get("/runs?newest&poll=0.1", headers=unchanged).status_code == 304
    threading.Timer(0.2, write_run, [daemon.folder / "new.ndjson", verdicts("P")]).start()
    assert daemon.http.get("/runs?newest&poll=60", headers=unchanged).json()["runs"][0]["name"] == "new"
    assert eventually(lambda: daemon.http.get("/runs?newest").json()["runs"][0]["pass_rate"]) == 1


def test_the_compare_url_answers_in_every_form(runs):
    compared = runs.compare(verdicts("P"), verdicts("F"))
    summary = compared.get(ignore="passed")
    ids = [summary[side]["experiment_id"] for side in ("baseline", "candidate")]
    path = f"/experiments/{summary['suite']['id']}/compare?experiments="
    assert summary["compare_url"].startswith(
        f"{runs.daemon.url}/default{path}{quote(json.dumps(ids, separators=(',', ':')))}"
    )
    assert runs.daemon.get(summary["compare_url"]) == summary
    for workspace in ("/runs", "/team/projects/p1"):
        assert runs.daemon.get(f"{workspace}{path}{quote(json.dumps(ids))}&tab=items") == compared.get()
    page = runs.daemon.http.get(summary["compare_url"], headers={"Accept": "text/html,*/*"})
    assert (page.status_code, page.headers["content-type"].partition(";")[0]) == (200, "text/html")
    tag = runs.daemon.request(compared.path).headers["etag"]
    assert runs.daemon.http.get(compared.path, headers={"If-None-Match": tag}).status_code == 304
