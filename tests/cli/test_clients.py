"""The commands that ask a daemon."""

import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from rundelta.cli.main import commands
from support.command import fake_browser, rundelta
from support.daemon import COMMAND, clean_environment
from support.files import verdicts


def ask(runs, *arguments, **variables):
    return rundelta(*arguments, "--url", runs.daemon.url, **variables)


def test_runs_are_listed_newest_first(runs):
    runs.compare(verdicts("PP"), verdicts("PF")).get()
    heading, first, second = (line.split() for line in ask(runs, "runs", "--suite", runs.name).out.splitlines())
    assert (heading[0], second[0]) == ("Run", f"{runs.name}/run-41.ndjson")
    assert first[-4:] == ["ready", "2", "50.0%", runs.run("run-42")["id"]]
    assert "1 more" in ask(runs, "runs", "--suite", runs.name, "--limit", 1).out
    assert json.loads(ask(runs, "runs", f"{runs.name}/run-41", "--json").out)["total"] == 1
    assert ask(runs, "runs", "no run has this").out == "No run matches.\n"


def test_show_asks_the_daemon_and_prints_the_comparison(runs):
    runs.write("run-90041.ndjson", verdicts("PP"))
    runs.write("run-90042.ndjson", verdicts("PF"))
    done = ask(runs, "show", "run", "90042")
    assert (done.status, "Regressions (1)\n- c1" in done.out) == (0, True)
    shown = runs.daemon.get("/show")
    assert (shown["run"]["name"], done.out.splitlines()[-1]) == ("run-90042", f"Open: {shown['url']}")
    assert json.loads(ask(runs, "show", "compare 90042 and 90041", "--json").out)["baseline"]["name"] == "run-90042"
    assert "### Regressions (1)" in ask(runs, "show", "90042", "--markdown").out
    assert "It has no baseline" in ask(runs, "show", "90041").out
    assert "first usable run" in ask(runs, "show", "90041", "--markdown").out


@pytest.mark.parametrize("name", ["run-41", "run-42"], ids=["alone", "with a baseline"])
def test_show_opens_a_page(runs, tmp_path, name):
    runs.compare(verdicts("PP"), verdicts("PF"))
    browser, opened = fake_browser(tmp_path)
    command = [*COMMAND, "show", runs.run(name)["id"], "--open", "--url", runs.daemon.url]
    subprocess.run(command, env=clean_environment(BROWSER=browser), capture_output=True, check=True)
    assert opened.read_text().startswith(runs.daemon.url)
    page = runs.daemon.http.get(opened.read_text(), headers={"Accept": "text/html"}, follow_redirects=True)
    assert (page.status_code, page.headers["content-type"].partition(";")[0]) == (200, "text/html")


def test_a_name_that_fits_no_run_or_several_says_which_there_are(runs):
    for folder in "ab":
        runs.write(f"{folder}/{runs.name}-twin.ndjson", verdicts("P"))
        runs.run(f"{folder}/{runs.name}-twin")
    several, none = ask(runs, "show", f"{runs.name}-twin"), ask(runs, "show", f"{runs.name}-twine")
    assert (several.status, none.status) == (2, 2)
    assert all(f"{folder}/{runs.name}-twin.ndjson" in several.err for folder in "ab")
    assert f"{runs.name}-twin" in none.err.partition("closest")[2]


@pytest.mark.parametrize("command", [["runs"], ["show", "42"]])
def test_with_no_daemon_it_says_how_to_start_one(command):
    with socket.socket() as held:  # Bound but not listening, so nothing else can answer there.
        held.bind(("127.0.0.1", 0))
        done = rundelta(*command, RUNDELTA_PORT=str(held.getsockname()[1]))
    assert (done.status, done.out) == (2, "")
    assert "rundelta serve DIR" in done.err


def test_another_server_is_told_from_a_daemon():
    class Other(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Other) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        done = rundelta("runs", RUNDELTA_URL=f"127.0.0.1:{server.server_port}")
    assert (done.status, "is not a rundelta daemon (HTTP 404)" in done.err) == (2, True)


def test_the_token_comes_from_a_variable_or_a_file(start, tmp_path):
    url = start(token="open-sesame").url
    (tmp_path / "token").write_text("open-sesame\n")
    assert "needs a token" in rundelta("runs", "--url", url).err
    assert "refused the token" in rundelta("runs", "--url", url, RUNDELTA_TOKEN="other").err
    assert rundelta("runs", "--url", url, RUNDELTA_TOKEN="open-sesame").out.startswith("No runs yet")
    assert rundelta("runs", "--url", url, RUNDELTA_TOKEN_FILE=str(tmp_path / "token")).status == 0


@pytest.mark.parametrize("name", sorted(commands.commands))
def test_each_commands_help_has_an_example(name):
    done = rundelta(name, "--help")
    assert (done.status, "Example" in done.out) == (0, True)


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "click" in imported
    assert not imported & {"numpy", "scipy", "litestar", "rich", "mcp", "sqlite_utils"}
