"""/health and /metrics."""

import os
import re
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from rundelta.model.daemon.config import Config
from rundelta.queries.health import health
from rundelta.queries.service import open_service
from support.daemon import eventually
from support.files import append, as_ndjson, verdicts, write_run
from support.processes import children, metric, run_first, samples


def test_files_bytes_and_failures_are_counted(start, tmp_path):
    good = write_run(tmp_path / "runs/good.ndjson", verdicts("PF"))
    bad = write_run(tmp_path / "runs/bad.ndjson.gz", b"\x1f\x8bnot gzip at all")
    write_run(tmp_path / "runs/other.json", '{"name": "no run"}')
    daemon = start()
    daemon.get("/runs")
    append(good, verdicts("P"))
    daemon.get("/runs/good")
    eventually(lambda: metric(daemon, "rundelta_reads_total", result="ready") == 2)
    assert metric(daemon, "rundelta_reads_total", result="failed") == 1
    assert metric(daemon, "rundelta_read_bytes_total") == good.stat().st_size
    assert metric(daemon, "rundelta_file_bytes") == good.stat().st_size + bad.stat().st_size
    assert metric(daemon, "rundelta_items", folder=str(daemon.folder)) == 3
    assert [metric(daemon, "rundelta_files", state=state) for state in ("ready", "failed", "partial")] == [1, 1, 0]
    assert metric(daemon, "rundelta_database_bytes", file="index.db") > 0
    report = daemon.get("/health")
    assert (report["status"], metric(daemon, "rundelta_degraded")) == ("ok", 0)
    assert [folder["runs"] for folder in report["folders"]] == [2]


def test_lag_grows_behind_a_stuck_worker_whose_death_is_counted(start):
    daemon = start()
    (worker,) = eventually(lambda: children(daemon.process.pid))
    os.kill(worker, signal.SIGSTOP)
    try:
        write_run(daemon.folder / "run-1.ndjson", as_ndjson(verdicts("PF")), modified=1)
        eventually(lambda: metric(daemon, "rundelta_lag_seconds") > 0.1)
        assert metric(daemon, "rundelta_queue_depth") == 1
        assert 0.1 < daemon.get("/health")["lag_seconds"] < 3600
    finally:
        os.kill(worker, signal.SIGKILL)
    assert daemon.get("/runs/run-1")["items"] == 2
    assert metric(daemon, "rundelta_failures_total", kind="worker_died") == 1
    eventually(lambda: metric(daemon, "rundelta_lag_seconds") == 0)


def test_requests_are_timed_by_route_and_never_by_url(shared_daemon):
    shared_daemon.refusal("/runs/absent")
    counted = {"method": "GET", "route": "/runs/{run}", "status": "404"}
    before = metric(shared_daemon, "rundelta_requests_total", **counted)
    refused = metric(shared_daemon, "rundelta_refusals_total", code="host_not_allowed")
    shared_daemon.refusal("/runs/secret-1")
    shared_daemon.http.get("/secret-2/a/b/c/d/e/f")
    shared_daemon.http.request("SECRET", "/health")
    shared_daemon.http.get("/health", headers={"Host": "secret.example"})
    assert metric(shared_daemon, "rundelta_requests_total", **counted) == before + 1
    assert metric(shared_daemon, "rundelta_refusals_total", code="host_not_allowed") == refused + 1
    assert metric(shared_daemon, "rundelta_request_seconds_sum", route="/runs/{run}") > 0
    assert "secret" not in shared_daemon.http.get("/metrics").text.lower()


def test_every_metric_is_documented(shared_daemon):
    shared_daemon.get("/health")
    served = {re.sub("_(bucket|sum|count)$", "", each.name) for each in samples(shared_daemon)}
    page = (Path(__file__).parents[2] / "docs/deploy.md").read_text()
    assert {name for name in served if name.startswith("rundelta_")} == set(re.findall(r"`(rundelta_\w+)", page))


def test_a_failing_job_is_a_reason_until_it_succeeds(start, monkeypatch, tmp_path):
    switch = tmp_path / "broken"
    switch.touch()
    run_first(
        monkeypatch,
        "import os\nfrom rundelta.queries.service import Service\n"
        f"Service.rescan = lambda self: os.path.exists({str(switch)!r}) and 1 / 0",
    )
    daemon = start(scan_interval=0.05)
    eventually(lambda: metric(daemon, "rundelta_failures_total", kind="scan") >= 3)
    assert daemon.get("/health")["reasons"] == ["The last scan failed: division by zero."]
    assert metric(daemon, "rundelta_degraded") == 1
    assert daemon.log().count("Traceback") == 1
    switch.unlink()
    eventually(lambda: daemon.get("/health")["status"] == "ok")


@pytest.fixture
def service(tmp_path):
    with open_service(Config(folders=(tmp_path,), state=tmp_path / ".state")) as opened:
        yield opened


@pytest.mark.parametrize(("free", "total", "is_low"), [(9e7, 1e11, True), (2e8, 1e11, False), (9e7, 1e8, False)])
def test_a_disk_that_is_nearly_full_is_a_reason(service, monkeypatch, free, total, is_low):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free, total=total))
    assert health(service, {}).reasons == [f"The disk that holds {service.config.state} is nearly full."] * is_low


def test_a_long_lag_and_a_lost_state_folder_are_reasons(service, monkeypatch, tmp_path):
    monkeypatch.setattr(service.indexer.backlog, "longest_wait", lambda: 601)
    service.config.state.rename(tmp_path / ".moved")
    assert health(service, {}).reasons == [
        f"The state folder {service.config.state} cannot be reached: No such file or directory.",
        "The index is more than 10 minutes behind the files.",
    ]
