"""Keeps the databases that a release writes as SQL, and lays them out again somewhere else.

At each release: `PYTHONPATH=tests .venv/bin/python -m support.released`. Never change the files of an earlier one.
"""

import json
import os
import re
import shutil
import sqlite3
import tempfile
from base64 import b64encode
from contextlib import closing
from hashlib import blake2b
from pathlib import Path

from rundelta import __version__
from support.daemon import PATIENCE, Daemon
from support.files import verdicts, write_run

RELEASES = Path(__file__).parents[1] / "fixtures/databases"
DATABASES = ("index", "state")
SUITE = "nightly"
REWRITTEN = "rewritten/results.jsonl"  # Its first version is pinned and noted. Release 0.1.0 kept no versions.
VERSION_NOTE = {"run": f"{REWRITTEN}@1", "key": "c0", "text": "Before the rewrite."}
COPIES = "versions"
NOTES = [
    {"run": "run-42", "key": "c1", "text": "It refused — wrongly.", "author": "qa"},
    {"run": "run-42", "key": "c2", "score": 0.5, "metric": "tone"},
    {"suite": SUITE, "section": "bottom_line", "text": "Keep run-40.", "author": "qa"},
]


def place_bound(root):
    """What in the databases depends on where the runs lie, by the name that stands for it in a dump.

    Ids are worked out here and not by the product, so that a change to them, which would orphan every note, fails.
    """

    def short_hash(relative, size):
        return blake2b(os.fsencode(root) + b"\0" + relative.encode(), digest_size=size).hexdigest()

    values = {"root": str(root), "root in base64": b64encode(os.fsencode(root)).decode(), "suite": short_hash(SUITE, 4)}
    values["rewritten suite"] = short_hash(os.path.dirname(REWRITTEN), 4)
    for file in root.glob("*/*"):
        status = file.stat()
        stamp = [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        values[f"id of {file.name}"] = short_hash(str(file.relative_to(root)), 6)
        values[f"stamp of {file.name}"] = json.dumps(stamp, separators=(",", ":"))
    return {f"<<{name}>>": value for name, value in values.items()}


def restore(release, root, state):
    """As if that release had been stopped here a moment ago."""
    state.mkdir()
    for folder in filter(Path.is_dir, release.iterdir()):
        shutil.copytree(folder, (state if folder.name == COPIES else root) / folder.name)
    _set_times(root)
    values = place_bound(root)
    for name in DATABASES:
        script = re.sub("<<[^<>]+>>", lambda found: values[found[0]], (release / f"{name}.sql").read_text("utf-8"))
        with closing(sqlite3.connect(state / f"{name}.db")) as database:
            database.executescript(script)


def _set_times(root):
    """git keeps none."""
    for number, file in enumerate(sorted(root.glob("*/*"))):
        os.utime(file, (1_700_000_000 + 60 * number,) * 2)


def _write_runs(folder):
    for name, spelled in {"run-40.csv": "PPF", "run-41.json": "PFF", "run-42.ndjson": "PFP"}.items():
        items = verdicts(spelled, model=name[:6])
        write_run(folder / name, [item | {"cost_usd": int(name[4:6]) / 2**row} for row, item in enumerate(items)])


def _dump(path, values):
    def readable(blob):
        data = bytes.fromhex(blob[1])
        is_text = data.isascii() and data.decode().isprintable()
        return "CAST('{}' AS BLOB)".format(data.decode().replace("'", "''")) if is_text else blob[0]

    with closing(sqlite3.connect(path)) as database:
        pragmas = ("auto_vacuum", "user_version", "journal_mode")
        lines = [f"PRAGMA {name} = {database.execute(f'PRAGMA {name}').fetchone()[0]};" for name in pragmas]
        text = re.sub("X'([0-9A-F]+)'", readable, "\n".join([*lines, *database.iterdump(), ""]))
    for name, value in values.items():
        text = text.replace(value, name)
    return text


def record(release):
    with tempfile.TemporaryDirectory() as scratch:
        root, state = Path(scratch).resolve() / "runs", Path(scratch) / "state"
        _write_runs(root / SUITE)
        _set_times(root)
        write_run(root / REWRITTEN, verdicts("PPP"), modified=1_600_000_000)
        with Daemon(root, state) as daemon:
            daemon.http.params = {"wait": PATIENCE}
            daemon.http.put("/suites/rewritten/baseline", json={"run": REWRITTEN}).raise_for_status()
            write_run(root / REWRITTEN, verdicts("PFF"))
            _set_times(root)
            for run in daemon.get("/runs")["runs"]:
                daemon.get(f"/runs/{run['id']}/versions")  # Which waits for its copy.
            daemon.http.put(f"/suites/{SUITE}/baseline", json={"run": "run-40"}).raise_for_status()
            daemon.show("compare 41 and 42").raise_for_status()
            for note in (*NOTES, VERSION_NOTE):
                daemon.http.post("/notes", json=note).raise_for_status()
        shutil.copytree(root, release, dirs_exist_ok=True)
        shutil.copytree(state / COPIES, release / COPIES, ignore=shutil.ignore_patterns("loose"))
        for name in DATABASES:
            (release / f"{name}.sql").write_text(_dump(state / f"{name}.db", place_bound(root)), "utf-8")


if __name__ == "__main__":
    record(RELEASES / __version__)
