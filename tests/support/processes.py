"""Looks at a daemon from the outside, and starts one with a fault built in."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from support import daemon


def _status(pid):
    """Its state letter and its parent, or None if it is gone."""
    with suppress(OSError):
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
        return state, int(parent)
    return None


def is_running(pid):
    status = _status(pid)
    return status is not None and status[0] not in "ZX"


def children(pid):
    others = (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit())
    return [other for other in others if (_status(other) or (None, None))[1] == pid and is_running(other)]


def peak_memory(pid):
    """The sum of its own peak and each child's, which is no less than their peak together."""
    own = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    return own + sum(map(peak_memory, children(pid)))


def cpu_seconds(pid):
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def run_first(monkeypatch, code):
    """Daemons that this test starts run `code` before anything else."""
    program = f"{code}\nfrom rundelta.cli.main import main\nmain()"
    monkeypatch.setattr(daemon, "COMMAND", [sys.executable, "-c", program])


def samples(running):
    families = text_string_to_metric_families(running.http.get("/metrics").raise_for_status().text)
    return [sample for family in families for sample in family.samples]


def metric(running, name, **labels):
    """The sum of the series that have these labels."""
    found = [each.value for each in samples(running) if each.name == name and labels.items() <= each.labels.items()]
    assert found, f"There is no {name} with {labels}."
    return sum(found)
