"""A small pair costs neither a worker nor the imports of what it does not use."""

import gzip
import json
import os
import signal
import subprocess
import sys

import pytest

from rundelta.ingest.job import perform
from rundelta.ingest.light import LIGHT_BYTES
from support import command
from support.daemon import PATIENCE, clean_environment
from support.files import verdicts, write_run
from support.inline import threads_for_workers

WATCHED = """
import atexit, sys
from rundelta.cli.main import main

sys.addaudithook(lambda event, details: event == "subprocess.Popen" and print("a-process", file=sys.stderr))
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
main()
"""
STUCK = """
import os, signal, time
from rundelta.cli.main import main
from rundelta.readers import registry

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits it ignored.
registry.read = lambda reading: (os.kill(os.getpid(), {number}), time.sleep(600))
main()
"""
HEAVY = {
    *("a-process", "anyio", "apscheduler", "asyncio", "chardet", "duckdb", "litestar", "openpyxl", "polars"),
    *("pyarrow", "rich.progress", "scipy", "toon_format", "uvicorn", "watchfiles", "yaml"),
    *("rundelta.api", "rundelta.viewer", "rundelta.ingest.versions.keeper"),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("flags", "unused"), [([], "rundelta.analysis.gate"), (["--json", "--fail-on", "worse"], "rich")]
)
def test_a_small_pair_imports_nothing_heavy_and_starts_no_process(folder, flags, unused):
    for name, marks in (("a.ndjson", "PPPF"), ("b.csv", "PFPF")):
        items = [item | {"latency_ms": 90 + at * len(name) % 37} for at, item in enumerate(verdicts(marks * 50))]
        write_run(folder / name, [item | {"output": "é", "topic": f"t{at % 4}"} for at, item in enumerate(items)])
    arguments = [sys.executable, "-c", WATCHED, "compare", "a.ndjson", "b.csv", *flags]
    done = subprocess.run(arguments, capture_output=True, text=True, env=clean_environment())
    assert (done.returncode, "50 cases regressed" in done.stdout) == (1 if flags else 0, True), done.stderr
    assert "numpy" in done.stderr.split()
    assert not {*HEAVY, unused}.intersection(done.stderr.split())


def test_a_file_whose_cost_is_large_or_hidden_gets_a_worker(folder, monkeypatch):
    given = set()

    def worker(job):
        given.add(job.run.path)
        return perform(job)

    monkeypatch.setattr(command, "threads_for_workers", lambda: threads_for_workers(worker))
    write_run(folder / "light.ndjson", verdicts("PP"))
    write_run(folder / "large.ndjson", verdicts("PF", output="x" * (LIGHT_BYTES // 2)))
    write_run(folder / "slow.toon", verdicts("PF"))
    (folder / "packed.ndjson").write_bytes(gzip.compress("\n".join(map(json.dumps, verdicts("PF"))).encode()))
    write_run(folder / "padded.ndjson", verdicts("PF"))
    with (folder / "padded.ndjson").open("a") as file:
        file.write("\n" * 30_000)
    heavy = {"padded.ndjson", "large.ndjson", "slow.toon", "packed.ndjson"}
    for name in heavy:
        assert command.answer("compare", "light.ndjson", name)["counts"]["regressed"] == 1
    assert given == heavy


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_does_not_wait_for_a_light_file_and_leaves_nothing_behind(folder, number):
    write_run(folder / "a.ndjson", verdicts("PP"))
    (folder / "temporary").mkdir()
    arguments = [sys.executable, "-c", STUCK.format(number=int(number)), "compare", "a.ndjson", "a.ndjson"]
    environment = clean_environment(TMPDIR=str(folder / "temporary"))
    done = subprocess.run(arguments, capture_output=True, text=True, env=environment, timeout=PATIENCE)
    assert (done.returncode, done.stderr.strip(), os.listdir("temporary")) == (2, "rundelta: Interrupted.", [])


def test_the_limits_hold_for_a_light_file(folder):
    write_run(folder / "a.ndjson", verdicts("PP"))
    (folder / "b.ndjson").write_text((folder / "a.ndjson").read_text() + '{"id": ' + "[" * 100_000 + "\n")
    problems = command.answer("compare", "a.ndjson", "b.ndjson")["candidate"]["problems"]
    assert [(problem["line"], "nested" in problem["detail"]) for problem in problems] == [(3, True)]
