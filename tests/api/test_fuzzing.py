"""schemathesis tries every route of our own spec on a daemon of its own. FUZZ_SEED and FUZZ_EXAMPLES go further."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from rundelta.api.routes import ROUTES
from support.daemon import clean_environment
from support.files import verdicts, write_run
from support.processes import samples

pytestmark = pytest.mark.skipif(
    find_spec("schemathesis") is None, reason="schemathesis is not installed: make .venv/installed-peers"
)

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
HOOKS = Path(__file__).parents[1] / "support/fuzzing_hooks.py"


def write_runs(folder):
    def run(spelled, number):
        more = {
            "output": f"answer {number}",
            "grade": "AB"[number % 2],
            "model": f"m{number}",
            "cost_usd": number / 100,
        }
        return [
            item | {"input": f"question {row}", "scores": {"f1": row / number}}
            for row, item in enumerate(verdicts(spelled, **more))
        ]

    write_run(folder / "empty.ndjson", "", 1)
    write_run(folder / "broken.json.gz", b"\x1f\x8bnot gzip at all", 2)
    write_run(folder / "run-41.ndjson", run("PPFP", 41) + run("F", 41), 3)
    write_run(folder / "run-42.ndjson", run("PFP-P", 42), 4)
    write_run(folder / "run-43.csv", run("FF", 43), 5)


def test_no_request_gets_a_server_error_or_a_reply_outside_its_schema(start, tmp_path):
    write_runs(tmp_path / "runs/nightly")
    daemon = start()
    daemon.get("/compare/run-41/run-42")
    options = {
        "--seed": os.environ.get("FUZZ_SEED", "1"),
        "--max-examples": os.environ.get("FUZZ_EXAMPLES", "15"),
        "--phases": "examples,fuzzing",
        "--checks": CHECKS,
        "--exclude-path": "/events",  # It never ends.
        "--generation-database": "none",
        "--suppress-health-check": "all",
        "--request-timeout": "120",
    }
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{daemon.url}/openapi.json", "--no-shrink"]
    done = subprocess.run(
        [*command, *(part for option in options.items() for part in option)],
        cwd=tmp_path,
        env=clean_environment(SCHEMATHESIS_HOOKS=str(HOOKS), NO_PROXY="*", no_proxy="*", NO_COLOR="1"),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, f"{done.stdout}{done.stderr}{daemon.log()}"
    assert "Traceback" not in daemon.log()
    counted = [each for each in samples(daemon) if each.name == "rundelta_requests_total"]
    asked = {(each.labels["method"], each.labels["route"]) for each in counted}
    assert {(route.method, route.path) for route in ROUTES} - asked == {("GET", "/events")}
    answered = {each.labels["route"] for each in counted if each.labels["status"] == "200"}
    assert {route.path for route in ROUTES if route.path.startswith(("/runs", "/compare"))} <= answered
