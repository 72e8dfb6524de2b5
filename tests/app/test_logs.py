import io
import logging
import os
import re
import socket
from pathlib import Path

import httpx
import pytest

from rundelta.model.daemon.log_lines import line_handler
from support.daemon import PATIENCE, eventually
from support.files import append, as_ndjson, verdicts, write_run
from support.processes import children, run_first

TOKEN = "c0ffee-0123456789abcdef0123456789"


def events(daemon, about=""):
    """Without their times."""
    lines = [re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:]{8}Z (.*)", line) for line in daemon.log().splitlines()]
    assert all(lines), daemon.log()
    return [line[1] for line in lines if about in line[1]]


def test_a_runs_life_is_a_line_an_event(start, tmp_path):
    run = write_run(tmp_path / "runs/run-1.ndjson", verdicts("PF"))
    daemon = start()
    daemon.get("/runs/run-1")
    append(run, verdicts("P"))
    daemon.get("/runs/run-1")
    append(run, "a customer's words\n")
    daemon.get("/runs/run-1")
    daemon.show("run 1")
    run.unlink()
    daemon.refusal("/runs/run-1")
    daemon.stop()
    assert events(daemon)[0].startswith("INFO Starting rundelta ")
    assert events(daemon)[1:5] == [
        "INFO Read run-1.ndjson: 2 items, ready.",
        "INFO Read run-1.ndjson: 3 items, ready, bad_line at line 4.",
        "INFO Showing run-1.ndjson.",
        "INFO Removed run-1.ndjson.",
    ]


def test_a_failed_run_is_a_warning_without_its_text(runs):
    write_run(runs.folder.parent / ".draft", b"\x1f\x8ba customer's words").rename(runs.folder / "run.ndjson.gz")
    run = runs.run("run")
    expected = f"WARNING Cannot read {run['path']}: damaged_stream. See /runs/{run['id']}."
    assert eventually(lambda: [line for line in runs.daemon.log().splitlines() if expected in line])
    assert "customer" not in runs.daemon.log()


def test_a_files_name_cannot_forge_a_line_or_reach_the_terminal(runs):
    runs.write("a\nERROR \x1b]0;title\x07\x9b2J\u202e.ndjson", as_ndjson(verdicts("P")))
    shown = rf"Read {runs.name}/a\nERROR \x1b]0;title\x07\x9b2J\u202e.ndjson: 1 item"
    assert eventually(lambda: shown in runs.daemon.log())


def test_the_token_is_in_no_log_and_no_worker(start, monkeypatch):
    run_first(
        monkeypatch, "import rundelta.queries.runs.listing as runs\nruns.find_run = lambda context, name: {}[name]"
    )
    daemon = start(token=TOKEN, log_level="debug")
    daemon.http.headers["Authorization"] = f"Bearer {TOKEN}"
    assert daemon.http.get(f"/runs/{TOKEN}").status_code == 500
    assert daemon.http.get(f"/health?token={TOKEN}").status_code == 400
    assert "KeyError: '<token>'" in daemon.log()
    assert "DEBUG GET /health: 400 in " in daemon.log()
    assert TOKEN not in daemon.log()
    for worker in eventually(lambda: children(daemon.process.pid)):
        assert TOKEN.encode() not in Path(f"/proc/{worker}/environ").read_bytes()


def test_malformed_requests_cannot_fill_the_log(shared_daemon):
    url = httpx.URL(shared_daemon.url)
    for _ in range(5):
        with socket.create_connection((url.host, url.port), PATIENCE) as connection:
            connection.sendall(b"not HTTP at all\r\n\r\n")
            assert connection.recv(100).startswith(b"HTTP/1.1 400")
    assert 1 <= shared_daemon.log().count("Invalid HTTP request") < 5


def record(level, message, error=None):
    return logging.LogRecord("rundelta", level, "", 0, message, (), error and (type(error), error, None))


def test_a_traceback_is_indented_below_its_line():
    line = line_handler(io.StringIO(), {}).format(record(logging.ERROR, "It failed.", ValueError("a\nb\x1b[0m")))
    assert line.split(" ", 1)[1].split("\n") == ["ERROR It failed.", "    ValueError: a", r"    b\x1b[0m"]


@pytest.mark.parametrize("is_journal", [True, False])
def test_the_journal_gets_levels_and_no_times(tmp_path, is_journal):
    with (tmp_path / "log").open("w") as stream:
        status = os.fstat(stream.fileno())
        handler = line_handler(stream, {"JOURNAL_STREAM": f"{status.st_dev}:{status.st_ino if is_journal else 0}"})
    line = handler.format(record(logging.WARNING, "Mind."))
    assert line == "<4>Mind." if is_journal else line.endswith("Z WARNING Mind.")
