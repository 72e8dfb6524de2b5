"""A repository with a pull request, a mock forge, and the two forges' jobs as their YAML gives them."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from support.examples import PROJECT
from support.files import verdicts, write_run

TOKEN = "t0ken-of-the-job"
OURS = {"user": {"login": "github-actions[bot]"}, "author": {"id": 5}}
# A legal name, which a shell would run if it were pasted into a script.
TARGET = "rel/$(touch${IFS}pasted);'\""
# Nothing of this machine: no proxy, no git settings, no index to install from, and no sign of being in CI.
PLAIN = {
    "PATH": f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}", "PIP_NO_INDEX": "1",
    "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_{what}": "qa" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")},
}  # fmt: skip


def git(folder, *arguments):
    done = subprocess.run(["git", *map(str, arguments)], cwd=folder, env=PLAIN, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    """On the target c0 never fails. The pull request breaks it, mends it and breaks it again. Then the target moves."""
    folder = tmp_path_factory.mktemp("origin")
    git(folder, "init", "-b", TARGET)

    def commit(name, content):
        write_run(folder / name, content)
        git(folder, "add", ".")
        git(folder, "commit", "-m", name)
        return git(folder, "rev-parse", "HEAD")

    def results(first, number):
        return commit("evals/results.jsonl", verdicts(first + "P" * 19, run_id=f"r{number}"))

    base = [results("P", number) for number in range(4)][-1]
    git(folder, "switch", "-c", "change")
    head = [results(first, 10 + number) for number, first in enumerate("FPF")][-1]
    git(folder, "switch", TARGET)
    merged_into = commit("numpy.py", "raise SystemExit('The repository was imported.')")
    git(folder, "switch", "-c", "merged")
    git(folder, "merge", "change", "-m", "Merge")
    git(folder, "switch", TARGET)
    results("F", 20)
    return SimpleNamespace(url=folder.as_uri(), base=base, head=head, merged_into=merged_into)


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    """This working tree's rundelta, as a repository for GitLab's job to fetch."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(PROJECT / "deploy", folder / "deploy")
    (folder / "service").symlink_to(PROJECT / "service")
    for command in (["init", "-b", "v1"], ["add", "."], ["commit", "-m", "rundelta"]):
        git(folder, *command)
    return folder.as_uri()


class Forge(BaseHTTPRequestHandler):
    """Pull request 7 of project 3, o/r. Its pages hold two comments, as GitLab's may be short."""

    def answer(self):
        forge, url = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        asked, more = f"{self.command} {url.path}", {}
        listing = "(/repos/o/r/issues/7/comments|/projects/3/merge_requests/7/notes)"
        editing = r"(?:PATCH /repos/o/r/issues/comments|PUT /projects/3/merge_requests/7/notes)/(\d+)"
        status, reply = 200, {}
        if self.headers["Authorization"] != f"Bearer {TOKEN}" or TOKEN in self.path:
            status = 401
        elif asked == "POST /graphql":
            reply = {"data": {"viewer": OURS["user"]}}
        elif asked == "GET /user":
            reply = OURS["author"]
        elif re.fullmatch(f"GET {listing}", asked):
            end = 2 * int(parse_qs(url.query)["page"][0])
            reply = [each | {"id": place} for place, each in enumerate(forge.comments)][end - 2 : end]
            more = {"Link": '<next>; rel="next"'} if forge.comments[end:] else {}
        elif forge.is_read_only or len(sent["body"]) > 65_536:
            status = 403 if forge.is_read_only else 422
        elif re.fullmatch(f"POST {listing}", asked):
            forge.comments.append(OURS | sent)
        else:
            forge.comments[int(re.fullmatch(editing, asked)[1])].update(sent)
        self.send_response(status)
        for name, value in more.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    do_GET = do_POST = do_PUT = do_PATCH = answer  # noqa: N815


@pytest.fixture
def forge():
    with HTTPServer(("127.0.0.1", 0), Forge) as server:
        server.comments, server.is_read_only, server.url = [], False, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


class Job:
    """In a shallow checkout. The dependencies count as installed, and are this Python's."""

    def __init__(self, folder, origin, forge, source):
        self.folder, self.origin, self.forge, self.source = folder, origin, forge, source
        self.checkout, self.venv = folder / "checkout", folder / "rundelta-venv"
        git(folder, "clone", "--depth=1", "--branch", self.BRANCH, origin.url, self.checkout)
        self.python(f'exec "{sys.executable}" "$@"')
        shutil.copy(PROJECT / "deploy/requirements.txt", self.venv / "installed.txt")

    def python(self, script):
        write_run(self.venv / "bin/python", f"#!/bin/sh\n{script}\n")
        (self.venv / "bin/python").chmod(0o755)

    def comparison_gives(self, text, status=0):
        """In place of rundelta, which takes a second to start, where only the comment matters."""
        (self.folder / "said").write_text(text)
        record = f'printf "%s\\n" "$@" > "{self.folder}/arguments"; env > "{self.folder}/environment"'
        self.python(f'{record}; cat "{self.folder}/said"; exit {status}')

    def shell(self, script, variables):
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
        variables = PLAIN | {"TMPDIR": str(self.folder)} | variables
        done = subprocess.run(command, cwd=self.checkout, env=variables, capture_output=True, text=True)
        assert TOKEN not in done.stdout + done.stderr
        assert not (self.checkout / "pasted").exists()
        return done


class GitHubJob(Job):
    BRANCH = "merged"

    def run(self, **inputs):
        action = yaml.safe_load((PROJECT / "deploy/github/action.yml").read_text())
        (step,) = action["runs"]["steps"]
        assert "${{" not in step["run"]
        given = {"results": "evals/results.jsonl", "token": TOKEN} | {k.replace("_", "-"): v for k, v in inputs.items()}
        assert given.keys() <= action["inputs"].keys()
        context = {f"inputs.{name}": given.get(name, each.get("default")) for name, each in action["inputs"].items()}
        context |= {
            "github.base_ref": TARGET, "github.job": "evals", "github.event.pull_request.number": "7",
            "github.event.pull_request.head.sha": self.origin.head,
        }  # fmt: skip

        def evaluated(found):
            return next(filter(None, map(context.get, found[1].split(" || "))), "")

        variables = {name: re.sub(r"\$\{\{ (.*?) }}", evaluated, value) for name, value in step["env"].items()}
        files = {"GITHUB_STEP_SUMMARY": self.folder / "summary", "GITHUB_OUTPUT": self.folder / "output"}
        variables |= {name: str(path) for name, path in files.items()} | {
            "GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": str(PROJECT / "deploy/github"), "GITHUB_REPOSITORY": "o/r",
            "GITHUB_API_URL": self.forge.url, "GITHUB_GRAPHQL_URL": f"{self.forge.url}/graphql",
            "RUNNER_TEMP": str(self.folder),
        }  # fmt: skip
        done = self.shell(step["run"], variables)
        done.summary, done.output = (path.read_text() for path in files.values())
        return done


class GitLabJob(Job):
    BRANCH = "change"

    def run(self, before_script=(), **settings):
        (job,) = yaml.safe_load((PROJECT / "deploy/gitlab/rundelta.yml").read_text()).values()
        given = {"results": "evals/results.jsonl", "token": TOKEN, "source": self.source, "source_ref": "v1"} | settings
        variables = job["variables"] | {f"GATE_{name.upper()}": value for name, value in given.items()}
        variables |= {
            "GATE_VENV": str(self.venv), "CI_API_V4_URL": self.forge.url, "CI_JOB_NAME": "evals",
            "CI_MERGE_REQUEST_PROJECT_ID": "3", "CI_MERGE_REQUEST_IID": "7", "CI_COMMIT_SHA": self.origin.head,
            "CI_MERGE_REQUEST_TARGET_BRANCH_NAME": TARGET, "CI_MERGE_REQUEST_DIFF_BASE_SHA": self.origin.base,
        }  # fmt: skip
        return self.shell("\n".join([*before_script, *job["script"]]), variables)


@pytest.fixture
def github(tmp_path, origin, forge):
    return GitHubJob(tmp_path, origin, forge, None)


@pytest.fixture
def gitlab(tmp_path, origin, forge, source):
    return GitLabJob(tmp_path, origin, forge, source)
