"""A real daemon in a process of its own, and folders of runs for it to watch."""

import json
import os
import re
import ssl
import subprocess
import sys
import tempfile
import time
from urllib.parse import quote

import httpx

from support.files import write_run

COMMAND = [sys.executable, "-m", "rundelta"]
PATIENCE = 60
_NO_AUTHORITIES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Else each client loads certificates that it never uses.


def clean_environment(**more):
    return {name: value for name, value in os.environ.items() if not name.startswith("RUNDELTA_")} | more


def eventually(check, seconds=PATIENCE):
    """The first true value that `check` gives. For what no request can wait on, such as the watcher."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "It never came true."
        time.sleep(0.02)
    return value


def _no_constants(name):
    raise AssertionError(f"The reply holds a bare {name}.")


class Daemon:
    """Settings are given as keywords, and reach the daemon as RUNDELTA_* variables."""

    def __init__(self, folder, state, *arguments, environment=None, **settings):
        self.folder, self.state = folder, state
        folder.mkdir(parents=True, exist_ok=True)
        variables = {f"RUNDELTA_{name.upper()}": str(value) for name, value in settings.items()}
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(
            [*COMMAND, "serve", str(folder), "--port", "0", "--state", str(state), *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=clean_environment(**variables, **(environment or {})),
        )
        found = re.search(r"http://\S+", self.process.stdout.readline().decode())
        assert found, self.log()
        self.url = found[0]
        self.http = httpx.Client(base_url=self.url, timeout=PATIENCE + 30, trust_env=False, verify=_NO_AUTHORITIES)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.stdout.close()
            self.http.close()

    def log(self):
        return os.pread(self._log.fileno(), 1 << 24, 0).decode(errors="replace")

    def request(self, path, **parameters):
        """Waits for the index, where the route can and the caller does not say otherwise."""
        url = httpx.URL(path)
        if "wait" not in url.params and not url.path.endswith(("/health", "/openapi.json", "/metrics")):
            parameters.setdefault("wait", PATIENCE)
        return self.http.get(url.copy_merge_params(parameters))

    def get(self, path, **parameters):
        reply = self.request(path, **parameters)
        assert reply.status_code == 200, f"{reply.text}\n{self.log()}"
        return json.loads(reply.content, parse_constant=_no_constants)

    def refusal(self, path, **parameters):
        reply = self.request(path, **parameters)
        assert 400 <= reply.status_code < 500, f"{reply.text}\n{self.log()}"
        assert reply.headers["content-type"] == "application/problem+json"
        return reply.json()

    def rows(self, path, name, **parameters):
        """Every row, by following `next`."""
        page = self.get(path, **parameters)
        rows = page[name]
        while page["next"]:
            page = self.get(page["next"])
            rows += page[name]
        return rows

    def show(self, text):
        return self.http.post("/show", params={"wait": PATIENCE}, content=text)


class Runs:
    """One test's own subfolder of a shared daemon's folder, and so its own suite."""

    def __init__(self, daemon, name, began=1_700_000_000):
        self.daemon, self.name = daemon, name
        self.folder = daemon.folder / name
        self.folder.mkdir()
        self.began = self._clock = began

    def put_away(self, place):
        """Out of the daemon's sight, since it lists every folder whenever it is asked for a name that is new to it.

        A later file with the bytes and the time of one that is gone would count as moved. So a folder stays if a test
        gave a file a time of its own, which another test might give too.
        """
        times = (path.lstat().st_mtime for path in self.folder.rglob("*"))
        if self.folder.is_dir() and all(each % 1 or self.began < each <= self._clock for each in times):
            self.folder.rename(place / self.name)
            self.daemon.get("/runs", limit=1)  # The next test must not see the runs go.

    def write(self, name, content):
        """Each file is newer than the one before."""
        self._clock += 60
        return write_run(self.folder / name, content, self._clock)

    def view(self, name, **entries):
        self.write(f"{name}.view.json", json.dumps({"v": 1, **entries}))

    def ref(self, name):
        return quote(f"{self.name}/{name}", safe="")

    def run(self, name, **parameters):
        return self.daemon.get(f"/runs/{self.ref(name)}", **parameters)

    def items(self, name):
        return self.daemon.rows(f"/runs/{self.ref(name)}/items", "items", limit=1000)

    def between(self, *names):
        return Compared(self.daemon, "/compare/" + "/".join(map(self.ref, names)))

    def compare(self, baseline, candidate, formats=("ndjson", "ndjson")):
        """Writes run-41 and run-42."""
        names = [f"run-41.{formats[0]}", f"run-42.{formats[1]}"]
        for name, content in zip(names, (baseline, candidate), strict=True):
            self.write(name, content)
        return self.between(*names)


class Compared:
    def __init__(self, daemon, path):
        self.daemon, self.path = daemon, path

    def get(self, route="", **parameters):
        return self.daemon.get(self.path + route, **parameters)

    def refusal(self, route="", **parameters):
        return self.daemon.refusal(self.path + route, **parameters)

    def pairs(self, **parameters):
        return self.daemon.rows(self.path + "/pairs", "pairs", **parameters)

    def keys(self, **parameters):
        return [pair["key"] for pair in self.pairs(**parameters)]

    def statuses(self, **parameters):
        return {pair["key"]: pair["status"] for pair in self.pairs(**parameters)}

    def deltas(self, **parameters):
        return {row["metric"]: row for row in self.get(**parameters)["deltas"]}

    def warnings(self, **parameters):
        return {warning["code"] for warning in self.get(**parameters)["warnings"]}
