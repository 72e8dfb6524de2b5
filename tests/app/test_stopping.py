"""A stopped process and a query that never returns stand for slow ones, so that no test needs a stopwatch."""

import os
import signal
import socket
from contextlib import ExitStack, contextmanager, suppress

import httpx
import pytest

from support.daemon import PATIENCE, eventually
from support.files import verdicts, write_run
from support.processes import children, is_running, run_first


@contextmanager
def ingest_under_way(daemon):
    """Gives the workers, held still in the middle of a job."""
    write_run(daemon.folder / "run-1.ndjson", verdicts("PF"))
    assert daemon.get("/runs/run-1")["state"] == "ready"
    workers = children(daemon.process.pid)
    assert workers
    try:
        for worker in workers:
            os.kill(worker, signal.SIGSTOP)
        write_run(daemon.folder / "run-2.ndjson", verdicts("PFP"))
        assert daemon.get("/runs/run-2", wait=0)["state"] == "indexing"
        yield workers
    finally:
        for worker in filter(is_running, workers):
            with suppress(ProcessLookupError):
                os.kill(worker, signal.SIGKILL)


def unanswered(daemon, request):
    url = httpx.URL(daemon.url)
    connection = socket.create_connection((url.host, url.port), PATIENCE)
    connection.sendall(request.encode())
    daemon.get("/health")  # By its reply, the daemon has seen the earlier request.
    return connection


@pytest.mark.parametrize("cause", [signal.SIGTERM, signal.SIGINT], ids=lambda cause: cause.name)
def test_a_signal_ends_streams_waits_and_workers(start, cause):
    daemon = start()
    with ExitStack() as stack:
        workers = stack.enter_context(ingest_under_way(daemon))
        streams = [stack.enter_context(daemon.http.stream("GET", "/events")) for _ in range(3)]
        stack.enter_context(unanswered(daemon, "GET /runs/run-2?wait=300 HTTP/1.1\r\nHost: localhost\r\n\r\n"))
        daemon.process.send_signal(cause)
        assert all(stream.read().startswith(b": connected") for stream in streams)
        assert daemon.process.wait(PATIENCE) == 0
        eventually(lambda: not any(map(is_running, workers)))
    assert f"INFO Stopping on {cause.name}." in daemon.log()
    assert "ERROR" not in daemon.log()
    if cause == signal.SIGTERM:
        assert start().get("/runs/run-2")["items"] == 3


def test_neither_a_query_nor_a_client_holds_it_up(start, monkeypatch):
    run_first(
        monkeypatch, "import time, rundelta.queries.runs.listing as runs\nruns.find_run = lambda *_: time.sleep(1e6)"
    )
    daemon = start()
    with (
        unanswered(daemon, "GET /runs/any HTTP/1.1\r\nHost: localhost\r\n\r\n"),
        unanswered(daemon, "POST /show HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99\r\n\r\nshow"),
    ):
        daemon.process.terminate()
        assert daemon.process.wait(PATIENCE) == 0
    assert "Stopped without waiting" in daemon.log()
    assert "Traceback" not in daemon.log()


def test_workers_do_not_outlive_a_killed_daemon(start):
    daemon = start()
    with ingest_under_way(daemon) as workers:
        daemon.process.kill()
        eventually(lambda: not any(map(is_running, workers)))
