import json
from contextlib import contextmanager

import pytest

from support.daemon import Daemon, eventually
from support.files import append, verdicts, write_run

NAMES = ["run-142", "run_041", "run-42", "2026-09-15-night", "cats and dogs", "run-7-final"]


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("show")
    for number, name in enumerate(NAMES):
        write_run(scratch / "runs" / f"{name}.ndjson", verdicts("P"), modified=1e9 + number)
    with Daemon(scratch / "runs", scratch / "state") as started:
        yield started


def shown(reply):
    assert reply.status_code == 200, reply.text
    return tuple(reply.json()[side] and reply.json()[side]["name"] for side in ("baseline", "run"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("show run 42", ("run_041", "run-42")),
        ("Show me run #41, please.", ("run-142", "run_041")),
        ("142", (None, "run-142")),
        ("show run 7", ("cats and dogs", "run-7-final")),
        ("show the latest", ("cats and dogs", "run-7-final")),
        ("show cats and dogs", ("2026-09-15-night", "cats and dogs")),
        ("open run-42.ndjson", ("run_041", "run-42")),
        ("compare 42 and 142", ("run-42", "run-142")),
        ("compare run 42 with run 142", ("run-142", "run-42")),
        ("compare 142 against the latest", ("run-7-final", "run-142")),
    ],
)
def test_requests_in_words(daemon, text, expected):
    assert shown(daemon.show(text)) == expected
    assert shown(daemon.request("/show")) == expected


@pytest.mark.parametrize(
    "body",
    [
        {"json": {"text": "show run 42"}},
        {"json": {"run": "run-42"}},
        {"json": {"run": 42}},
        {"data": {"text": "show run 42"}},
        {"content": "show run 42", "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"content": '{"run": "run-42"}', "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
    ],
)
def test_every_kind_of_body(daemon, body):
    reply = daemon.http.post("/show?wait=60", **body)
    assert shown(reply) == ("run_041", "run-42")
    assert reply.json()["url"] == reply.json()["comparison"]["compare_url"]


@pytest.mark.parametrize(
    ("text", "code"),
    [("show run 4", "run_not_found"), ("show run 9", "run_not_found"), ("", "bad_body"), ('{"rnu": 1}', "bad_body")],
)
def test_a_request_that_fails_changes_nothing(daemon, text, code):
    assert daemon.show("show run 142").json()["comparison"] is None
    assert daemon.show(text).json()["code"] == code
    assert shown(daemon.request("/show")) == (None, "run-142")


def test_a_run_can_be_shown_the_moment_it_is_written(start):
    daemon = start()
    assert daemon.get("/show")["run"] is None
    write_run(daemon.folder / "run-0.ndjson", verdicts("P" * 20))
    for number in range(1, 20):
        write_run(daemon.folder / f"run-{number}.ndjson", verdicts("F" * number + "P" * (20 - number)))
        (daemon.folder / f"run-{number}.view.json").write_text('{"v": 1, "compare": "run-0.ndjson"}')
        comparison = daemon.show(f"show run {number}" if number % 2 else "the latest").json()["comparison"]
        assert (comparison["complete"], comparison["counts"]["regressed"]) == (True, number)
    write_run(daemon.folder / "run-99.ndjson", verdicts("P"))
    daemon.get("/runs/run-99")
    assert daemon.get("/show")["run"]["name"] == "run-19"


def test_a_show_file_acts_once_for_each_write(start):
    daemon = start()

    def showing(name):
        return lambda: (daemon.get("/show")["run"] or {}).get("name") == name

    show_file = write_run(daemon.folder / "sub" / "slicelytics.show.json", '{"run": "a.ndjson"}')
    for name in "ab":
        write_run(daemon.folder / "sub" / f"{name}.ndjson", verdicts("P"))
    eventually(showing("a"))
    daemon.show("show b")
    daemon.stop()
    daemon = start()
    assert daemon.get("/show")["run"]["name"] == "b"
    show_file.write_text('{"run": "a.ndjson"}')
    eventually(showing("a"))


@contextmanager
def following(daemon, **headers):
    def parsed(lines):
        event = {}
        for line in lines:
            name, _, value = line.partition(": ")
            event[name] = value
            if name == "data":
                yield event["id"], event["event"], json.loads(value)

    with daemon.http.stream("GET", "/events", headers=headers) as reply:
        assert reply.headers["content-type"].startswith("text/event-stream")
        yield parsed(reply.iter_lines())


def until(events, kind, **wanted):
    return next(event for event in events if event[1] == kind and wanted.items() <= event[2].items())


def test_events_follow_a_runs_life_and_resume(start):
    daemon = start()
    path = daemon.folder / "run-1.ndjson"
    with following(daemon) as events:
        write_run(path, verdicts("P"))
        added, _, run = until(events, "run.added", name="run-1")
        append(path, verdicts("PF")[1:])
        until(events, "run.updated", items=2, state="ready")
        daemon.show("show run 1")
        until(events, "show", id=run["id"])
        path.unlink()
        until(events, "run.removed", id=run["id"])
    with following(daemon, **{"Last-Event-ID": added}) as events:
        assert next(events)[:2] == (str(int(added) + 1), "run.updated")
        until(events, "run.removed")
    with following(daemon, **{"Last-Event-ID": "1"}) as events:
        assert next(events)[1] == "reset"
