"""One round of each measure, on a real daemon over HTTP."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from bench.generator import Truth
from support.daemon import Daemon
from support.processes import peak_memory

COMPARE = "/compare/baseline/candidate"
WAIT = 300
START_SECONDS = 6  # A daemon has done its imports and started its workers by then.
APPENDED_LINES = 1000
NEW_VIEWS = (
    "/pairs?sort=delta:scores.accuracy",
    "/pairs?sort=-delta:latency_ms",
    "/pairs?sort=regressions",
    "/pairs?sort=key",
    "/pairs?status=regressed",
    "/pairs?where=category=billing",
    "/pairs?where=candidate.scores.tone<0.1",
    "/diff?fields=output",
)


@contextmanager
def idle_daemon(paths):
    """Its folder is beside the files, so that a hard link can make them appear at once."""
    with (
        tempfile.TemporaryDirectory(dir=paths[0].parent) as scratch,
        Daemon(Path(scratch, "runs"), Path(scratch, "state")) as daemon,
    ):
        daemon.http.timeout = WAIT + 30
        time.sleep(START_SECONDS)
        yield daemon


def appear(daemon, paths):
    for path in paths:
        os.link(path, daemon.folder / path.name)


def timed(daemon, path):
    began = time.perf_counter()
    reply = daemon.http.get(path)
    seconds = time.perf_counter() - began
    assert reply.status_code == 200, reply.text
    return seconds


def check_summary(daemon, truth):
    summary = daemon.get(COMPARE, wait=WAIT)
    assert summary["complete"] and summary["comparable"], summary["note"]
    counts = summary["counts"]
    changed = counts["changed"] + counts["regressed"] + counts["fixed"]
    accuracy = next(row["candidate"] for row in summary["deltas"] if row["metric"] == "scores.accuracy")
    truth.check(Truth(sum(counts.values()), changed, counts["regressed"], counts["fixed"], accuracy), "rundelta")


def cold(paths, truth, with_pages=False):
    with idle_daemon(paths) as daemon:
        began = time.perf_counter()
        appear(daemon, paths)
        check_summary(daemon, truth)
        figures = {"cold": time.perf_counter() - began}
        if with_pages:
            figures |= {("new view", view): timed(daemon, COMPARE + view) for view in NEW_VIEWS}
            figures |= _later_pages(daemon, truth.items)
        stored = sum(path.stat().st_size for path in daemon.state.iterdir())
        return figures | {"memory": peak_memory(daemon.process.pid), "index": stored}


def _later_pages(daemon, items):
    """Each at five depths, none of them asked for before."""
    figures = {("later", "summary"): median(timed(daemon, COMPARE) for _ in range(5))}
    for view, rows in (("/pairs?sort=position", items), (NEW_VIEWS[0], items), (NEW_VIEWS[-1], items // 25)):
        offsets = (rows * tenths // 10 for tenths in (1, 3, 5, 7, 9))
        figures["later", view] = median(timed(daemon, f"{COMPARE}{view}&offset={offset}") for offset in offsets)
    return figures


def first_pairs(paths):
    """Until a page has 100 pairs, each with both of its items."""
    with idle_daemon(paths) as daemon:
        began = time.perf_counter()
        appear(daemon, paths)
        while True:
            pairs = daemon.get(COMPARE + "/pairs", wait=0)["pairs"]
            if sum(bool(pair["baseline"] and pair["candidate"]) for pair in pairs) == 100:
                return {"first pairs": time.perf_counter() - began}
            time.sleep(0.05)


def live(paths, truth):
    """The daemon has followed the candidate up to its last lines, and has not been asked to compare."""
    with paths[1].open("r+b") as candidate:
        candidate.seek(-min(paths[1].stat().st_size, APPENDED_LINES * 10_000), os.SEEK_END)
        last = b"".join(candidate.readlines()[-APPENDED_LINES:])
        candidate.seek(-len(last), os.SEEK_END)
        candidate.truncate()
        try:
            with idle_daemon(paths) as daemon:
                appear(daemon, paths)
                daemon.get("/runs", wait=WAIT)
                began = time.perf_counter()
                candidate.write(last)
                candidate.flush()
                last = b""
                check_summary(daemon, truth)
                return {"live": time.perf_counter() - began}
        finally:
            candidate.write(last)
