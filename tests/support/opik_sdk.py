"""Runs Python that uses the real Opik SDK, with its telemetry off and no address to reach but the daemon's."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from support.daemon import PATIENCE

needs_opik = pytest.mark.skipif(
    find_spec("opik") is None, reason="The Opik SDK is not installed. It comes with: make .venv/installed-peers"
)

_FENCE = """
import atexit, gc, os, sys
from urllib.parse import urlsplit

gc.disable()  # The SDK is very large, and the collector would walk it again and again.
atexit.register(gc.freeze)

_DAEMON = urlsplit(os.environ["OPIK_URL_OVERRIDE"])

def _only_the_daemon(event, arguments):
    address = {"socket.connect": lambda: arguments[1], "socket.getaddrinfo": lambda: arguments}.get(event)
    if address and tuple(address()[:2]) != (_DAEMON.hostname, _DAEMON.port):
        print("The SDK tried to reach", address(), file=sys.stderr, flush=True)
        os._exit(3)

sys.addaudithook(_only_the_daemon)
"""


def run_with_sdk(code, daemon, home, *arguments):
    """What `code` prints. The environment is bare, so that no settings or proxy of the developer's apply."""
    environment = {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "OPIK_URL_OVERRIDE": f"{daemon.url}/api",
        "OPIK_SENTRY_ENABLE": "false",
        "OPIK_ANALYTICS_ENABLE": "false",
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    }
    command = [sys.executable, "-c", _FENCE + code, *map(json.dumps, arguments)]
    done = subprocess.run(command, env=environment, cwd=home, capture_output=True, text=True, timeout=3 * PATIENCE)
    assert done.returncode == 0, done.stderr
    return done.stdout
