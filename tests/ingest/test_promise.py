"""Once the files settle, the index equals a fresh rebuild, whatever happened to them and to the daemon.

No whole run that the daemon has read is lost, and every version is something that a file did hold.

To try more histories: RUNDELTA_TEST_SEEDS=200 pytest tests/ingest/test_promise.py
"""

import json
import os
import random
import shutil
import sqlite3
import time
from contextlib import ExitStack, closing, suppress
from hashlib import sha256

import pytest
import zstandard

from rundelta.ingest.continuity import ALWAYS_VERIFIED_BYTES
from rundelta.ingest.job import perform
from rundelta.ingest.process import WorkerDied
from support.daemon import PATIENCE
from support.files import PACKERS, append, as_ndjson, as_table, write_run
from support.inline import contents, in_process, rebuilt, settle

FOLDERS = ["", "x", "x/y", "z"]
NAMES = ["a.ndjson", "b.ndjson", "c.ndjson", "a.csv", "d.json", "e.ndjson.gz", "f.jsonl.zst", "g.toon"]
STEPS = 50


class History:
    """Random changes to a folder, of which the service hears at once, late or never."""

    def __init__(self, seed, scratch):
        self.random = random.Random(seed)
        self.folder, self.state = scratch / "runs", scratch / "state"
        self.steps = []
        self.written = set()  # The hash of every content that a file has had.
        self.served = set()  # Each whole NDJSON run that was read.
        self.running = ExitStack()
        self._fuse = None
        self._start()

    def _start(self):
        self.service = self.running.enter_context(in_process(self.folder, self.state, self._work, True))

    def _work(self, job):
        for message in perform(job):
            if self._fuse is not None:
                self._fuse -= 1
                if self._fuse < 0:
                    self.service.indexer.backlog.close()
                    raise WorkerDied("the test cut the power")
            yield message

    def step(self):
        changes = [self.create] * 4 + [self.append] * 9 + [self.truncate, self.rewrite_in_place, self.rename] * 2
        changes += [self.replace, self.delete, self.move_folder, self.link, self.view, self.view, self.folder_settings]
        change = self.random.choice(changes) if self._files() else self.create
        paths = [os.fsencode(path) for path in change()]
        self.written |= {sha256(path.read_bytes()).hexdigest() for path in self._files()}
        follow = self.random.choice(
            ["hear", "hear", "hear and read", "hear and read", "scan", "miss", "restart", "die"]
        )
        self.steps.append((change.__name__, paths, follow))
        if follow.startswith("hear"):
            self.service.reconciler.notice(self.service.roots[0], paths)
        if follow == "die":
            self._fuse = self.random.randrange(4)
        if follow in ("hear and read", "scan", "die"):
            self.service.await_all(time.monotonic() + PATIENCE)
        if follow in ("hear and read", "scan"):
            runs = [run for run in self.service.index.newest_first() if run.state == "ready" and run.items]
            self.served |= {run.location.read_bytes() for run in runs if run.file_name.endswith(".ndjson")}
        if follow in ("restart", "die"):
            self.restart()

    def restart(self, without_index=False):
        self.running.close()
        for file in self.state.glob("index.db*") if without_index else ():
            file.unlink()
        self._fuse = None
        self._start()

    def _items(self, may_be_large=True):
        """Large ones take a file past the size at which it has several blocks, and is read on from the middle."""
        choose = self.random.choice
        padding = choose([0, 0, 40_000, 150_000]) if may_be_large else 0
        more = choose([{}, {}, {"score": 0.25}, {"score": "high"}, {"deep": {"n": 1}}, {"deep": None}, {"tags": [1]}])
        return [
            {"id": f"c{self.random.randrange(10**6)}", "passed": choose([True, False]), "text": "x" * padding, **more}
            for _ in range(choose([1, 2, 5, 9]))
        ]

    def _files(self, pattern="*.*"):
        found = (path for path in self.folder.rglob(pattern) if not path.is_symlink())
        return sorted(path for path in found if not path.name.endswith(("view.json", ".toml")))

    def _some_file(self):
        """Plain NDJSON most often, since only that is read on from the middle."""
        return self.random.choice(self._files() + self._files("*.ndjson") * 2)

    def _some_place(self, name):
        folder = self.folder / self.random.choice(FOLDERS)
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def create(self):
        path = self._some_place(self.random.choice(NAMES))
        return [write_run(path, self._items("ndjson" in path.name))]

    def append(self):
        path = self._some_file()
        items = self._items(path.suffix == ".ndjson")
        data = (as_table(items).partition("\n")[2] if path.suffix == ".csv" else as_ndjson(items)).encode()
        data = self.random.choice([data] * 4 + [data[:-1], data[:-7], b"\n" + data, b"Retrying...\n" + data, b"x"])
        with path.open("ab") as file:
            file.write(PACKERS.get(path.suffix[1:], bytes)(data))
        return [path]

    def truncate(self):
        path = self._some_file()
        data = path.read_bytes()
        place = self.random.randint(0, len(data))
        os.truncate(path, self.random.choice([0, place, data.rfind(b"\n", 0, place) + 1, max(0, len(data) - 1)]))
        return [path]

    def rewrite_in_place(self):
        """The same inode, size and modification time, or more bytes as well, so that it looks like an append."""
        path = self._some_file()
        data, before = path.read_bytes(), path.stat()
        place = self.random.randint(0, len(data))
        with path.open("r+b") as file:
            file.write(data[:place] + data[place:].replace(b"false", b"true ", 1).replace(b'"c', b'"d', 1))
            file.write(self.random.choice([b"", b'{"id": "late"}\n']))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return [path]

    def replace(self):
        path = self._some_file()
        write_run(path.with_name("." + path.name), self._items(False)).replace(path)
        return [path]

    def rename(self):
        path = self._some_file()
        kind = path.name.partition(".")[2]
        return [path, path.replace(self._some_place(f"{self.random.choice('abh')}.{kind}"))]

    def delete(self):
        path = self.random.choice(sorted(self.folder.rglob("*")))
        shutil.rmtree(path) if path.is_dir() else path.unlink()
        return [path]

    def move_folder(self):
        paths = [self.folder / name for name in self.random.sample(FOLDERS[1:], 2)]
        with suppress(OSError):
            paths[0].rename(paths[1])
        return paths

    def link(self):
        path = self._some_place("latest.ndjson")
        path.unlink(missing_ok=True)
        path.symlink_to(self._some_file())
        return [path]

    def view(self):
        path = self._some_place(self.random.choice(["a.view.json", "b.ndjson.view.json", "view.json"]))
        entries = [{"suite": "s"}, {"key": "position"}, {"compare": "b.ndjson"}, {"compare": "latest.ndjson"}, []]
        return [write_run(path, json.dumps(self.random.choice(entries)))]

    def folder_settings(self):
        path = self._some_place("rundelta.toml")
        path.write_text(f'config = "{self.random.randrange(100)}"')
        return [path]


def objects_in(data):
    """The model: what plain NDJSON holds, by the standard library alone."""
    found = []
    for line in data.split(b"\n"):
        with suppress(ValueError):
            found.append(json.loads(line))
    return [each for each in found if isinstance(each, dict)]


def earlier_versions(service):
    return contents(service, [run for run in service.index.records.everything() if run.version])


def check_versions(history):
    service = history.service
    copies = {path.stem: zstandard.open(path).read() for path in history.state.glob("versions/*.zst")}
    assert copies.keys() == service.ledger.uses.keys() <= history.written
    assert [run for run in history.served if not any(copy.startswith(run) for copy in copies.values())] == []
    earlier = earlier_versions(service)
    for file in service.index.newest_first():
        known = service.ledger.history(file.whole_path)
        assert len({version.number for version in known}) == len(known)
        assert file.state != "ready" or not file.items or service.ledger.current(file)
        for version in known[:-1] if service.ledger.current(file) else known:
            run = earlier[f"{file.path}@{version.number}"]
            if run["format"] == "ndjson" and version.file_name.endswith(".ndjson"):
                assert run["bodies"] == objects_in(copies[version.copy])


def leftovers(state):
    """Rows that no run uses."""
    with closing(sqlite3.connect(state / "index.db")) as sql:
        unused = "SELECT count(*) FROM {} WHERE {} NOT IN (SELECT ifnull(revision, 0) FROM runs)"
        tables = {"revisions": "id", "blocks": "revision", "columns": "revision", "frames": "revision"}
        return sum(sql.execute(unused.format(*table)).fetchone()[0] for table in tables.items())


@pytest.mark.parametrize("seed", range(int(os.environ.get("RUNDELTA_TEST_SEEDS", 5))))
def test_the_index_equals_a_fresh_rebuild_after_any_history(seed, tmp_path, caplog):
    history = History(seed, tmp_path)
    with history.running:
        for _ in range(2):
            for _ in range(STEPS // 2):
                history.step()
            settle(history.service)
            kept, fresh = contents(history.service), rebuilt(history.folder)
            assert kept.keys() == fresh.keys(), history.steps
            for path, run in kept.items():
                assert [name for name in run if run[name] != fresh[path][name]] == [], (path, history.steps)
                if path.endswith(".ndjson") and run["format"] == "ndjson":
                    assert run["bodies"] == objects_in((history.folder / path).read_bytes())
            assert history.service.indexer.last_error is None
            check_versions(history)
        history.service.upkeep()
        assert leftovers(history.state) == 0
        before = earlier_versions(history.service)
        history.restart(without_index=True)
        settle(history.service)
        assert earlier_versions(history.service) == before
    assert "could not be kept" not in caplog.text


def test_a_change_deep_in_a_large_growing_file_is_found_once_it_settles(tmp_path):
    line = {"passed": True, "text": "x" * 100_000}
    count = ALWAYS_VERIFIED_BYTES // 100_000 + 20
    path = write_run(tmp_path / "runs/a.ndjson", as_ndjson([line]) * count)
    with in_process(path.parent, tmp_path / "state") as service:
        settle(service)
        with path.open("r+b") as file:
            file.seek(len(as_ndjson([line])) * (count // 3))
            file.write(b'{"passed":false')
        append(path, [line])
        settle(service)
        run = contents(service)["a.ndjson"]
    assert (run["items"], run["pass_rate"]) == (count + 1, count / (count + 1))


def test_a_last_item_that_more_bytes_spoil_is_dropped(tmp_path):
    path = write_run(tmp_path / "runs/a.ndjson", '{"id": 1}')
    with in_process(path.parent, tmp_path / "state") as service:
        settle(service)
        append(path, "x")
        settle(service)
        assert contents(service) == rebuilt(path.parent)
        assert contents(service)["a.ndjson"]["stored"] == 0
