import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
import pytest

from rundelta.app.systemd import Notifier
from support.daemon import PATIENCE, clean_environment, eventually
from support.files import verdicts, write_run
from support.processes import run_first

DEPLOY = Path(__file__).parents[2] / "deploy"
SYSTEM_UNIT, USER_UNIT = DEPLOY / "rundelta.service", DEPLOY / "user/rundelta.service"
TOKEN = "c0ffee-0123456789abcdef0123456789"

needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze") and os.environ.get("CI") != "true",
    reason="systemd-analyze is not installed (apt install systemd).",
)


def values(unit, key):
    return re.findall(rf"^{key}=(.*)$", unit.read_text(), re.MULTILINE)


def analyze(*arguments, **variables):
    done = subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Manager:
    """The socket on which systemd would listen."""

    def __init__(self):
        self.address = f"@rundelta-test-{uuid.uuid4().hex}"
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind("\0" + self.address[1:])
        self.socket.settimeout(PATIENCE)

    def next(self, start=""):
        while not (message := self.socket.recv(4096).decode()).startswith(start):
            pass
        return message


@pytest.fixture
def manager():
    listening = Manager()
    with listening.socket:
        yield listening


@needs_systemd
def test_systemd_accepts_both_units(tmp_path):
    assert analyze("verify", "--recursive-errors=no", SYSTEM_UNIT) == ""
    assert analyze("--user", "verify", "--recursive-errors=no", USER_UNIT, XDG_RUNTIME_DIR=str(tmp_path)) == ""


@needs_systemd
def test_the_system_unit_is_confined_and_still_sees_the_run_folders():
    report = analyze("security", "--offline=true", "--threshold=20", SYSTEM_UNIT)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 2.0
    for unit in (SYSTEM_UNIT, USER_UNIT):
        assert (values(unit, "ProtectSystem"), values(unit, "ProtectHome")) == (["strict"], ["read-only"])


@pytest.mark.parametrize("unit", [SYSTEM_UNIT, USER_UNIT], ids=["system", "user"])
def test_a_units_own_commands_start_a_daemon_that_reports_in(unit, manager, tmp_path):
    """Plays systemd's part, with the unit's paths moved below a scratch folder."""

    def moved(line):
        line = line.replace("/etc/", "%E/").replace("%E", f"{tmp_path}/etc").replace("%h", f"{tmp_path}/home")
        return line.removeprefix("+")

    settings = tmp_path / "etc/rundelta"
    settings.mkdir(parents=True)
    (settings / "token").write_text(TOKEN + "\n")
    example = (DEPLOY / "config.toml").read_text()
    (settings / "config.toml").write_text(example.replace("/srv/runs", f"{tmp_path}/runs").replace("8642", "0"))
    write_run(tmp_path / "runs/run-1.ndjson", verdicts("PF"))
    variables = dict(moved(line).split("=", 1) for line in values(unit, "Environment"))
    variables |= {"PATH": f"{Path(sys.executable).parent}:{variables['PATH']}"}
    variables |= {"NOTIFY_SOCKET": manager.address, "WATCHDOG_USEC": "200000"}
    state = tmp_path / "home/.local/state/rundelta"
    if values(unit, "StateDirectory"):
        state = variables["STATE_DIRECTORY"] = tmp_path / "var/lib/rundelta"
    if values(unit, "LoadCredential") == ["token:/etc/rundelta/token"]:
        variables["CREDENTIALS_DIRECTORY"] = settings
    for line in values(unit, "ExecStartPre"):
        subprocess.run(shlex.split(moved(line)), check=True)

    (command,) = values(unit, "ExecStart")
    with subprocess.Popen(shlex.split(moved(command)), env=clean_environment(**variables)) as daemon:
        try:
            url = re.fullmatch(r"READY=1\nSTATUS=Serving (\S+)", manager.next())[1]
            assert [manager.next(), manager.next()] == ["WATCHDOG=1"] * 2
            with httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE) as client:
                assert client.get("/runs").status_code == 401
                assert client.get("/runs", headers={"Authorization": f"Bearer {TOKEN}"}).json()["total"] == 1
            daemon.terminate()
            assert manager.next("STOP") == "STOPPING=1"
            assert daemon.wait(PATIENCE) == 0
        finally:
            daemon.kill()
    assert (state / "state.db").exists()


def test_the_status_follows_health(start, manager):
    daemon = start(environment={"NOTIFY_SOCKET": manager.address}, scan_interval=0.1)
    manager.next("READY=1")
    daemon.folder.rmdir()
    assert str(daemon.folder) in manager.next("STATUS=Degraded: ")
    daemon.folder.mkdir()
    assert manager.next("STATUS=Serving") == f"STATUS=Serving {daemon.url}"
    assert re.search(r"WARNING Degraded: .* INFO Healthy again\.", daemon.log(), re.DOTALL)


def test_a_dead_thread_ends_the_pings(start, manager, monkeypatch):
    run_first(
        monkeypatch, "from rundelta.ingest.folders.watcher import Watcher\nWatcher._supervise = lambda self: 1 / 0"
    )
    daemon = start(environment={"NOTIFY_SOCKET": manager.address, "WATCHDOG_USEC": "4000"})
    manager.next("READY=1")
    eventually(lambda: "thread ended (ZeroDivisionError)" in " ".join(daemon.get("/health")["reasons"]))
    manager.socket.settimeout(0.2)
    with pytest.raises(TimeoutError):
        for _ in range(30):  # More than the socket could hold from before.
            manager.next("WATCHDOG")


def test_a_folders_name_cannot_add_a_message(tmp_path):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listening:
        listening.bind(str(tmp_path / "n"))
        Notifier({"NOTIFY_SOCKET": str(tmp_path / "n")}).status("runs\nSTOPPING=1")
        assert listening.recv(100) == rb"STATUS=runs\nSTOPPING=1"


def test_a_watchdog_is_fed_only_by_its_own_process():
    variables = {"WATCHDOG_USEC": "60000000", "WATCHDOG_PID": str(os.getpid()), "NOTIFY_SOCKET": "@x"}
    assert Notifier(variables | {"WATCHDOG_PID": "1"}).ping_seconds is None
    assert Notifier(variables).ping_seconds == 15
    assert variables == {}


def test_a_missing_socket_is_one_warning(tmp_path, caplog):
    notifier = Notifier({"NOTIFY_SOCKET": str(tmp_path / "gone")})
    notifier.alive()
    notifier.alive()
    assert caplog.messages == ["Cannot notify systemd: No such file or directory."]
