"""A pull request's gate, for GitHub and GitLab alike. docs/ci.md lists the GATE_ variables that it takes.

It needs only the standard library, so that it can still say so when rundelta could not be installed.
"""

import os
import re
import secrets
import shlex
import subprocess
import sys
import tempfile
import traceback
from contextlib import ExitStack
from pathlib import Path

import target
from forge import ForgeError, as_code, keep_comment, within
from target import CannotCompare, run

ROOT = Path(__file__).resolve().parents[2]
PASSED, FAILED, WENT_WRONG = 0, 1, 2

_RESULTS = {PASSED: "passed", FAILED: "failed", WENT_WRONG: "error"}
_SUMMARY_BYTES = 1_000_000  # GitHub drops a step's summary that is larger than 1 MiB.
_URL_PASSWORD = re.compile(r"(?<=://)[^/@\s]+@")


def setting(name: str, default: str = "") -> str:
    return os.environ.get(f"GATE_{name}", "").strip() or default


def choice(name: str, *known: str) -> str:
    """The first is the default."""
    if (value := setting(name, known[0]).lower()) not in known:
        raise CannotCompare(f'{name.lower().replace("_", "-")} is "{value}". Give {" or ".join(known)}.')
    return value


def install(folder: Path) -> Path:
    """A Python that has the locked dependencies. A job's later gates find it ready."""
    lock, done, python = ROOT / "deploy/requirements.txt", folder / "installed.txt", folder / "bin/python"
    if not (done.exists() and done.read_bytes() == lock.read_bytes()):
        if sys.version_info < (3, 11):  # noqa: UP036
            raise CannotCompare("rundelta needs Python 3.11 or later.")
        run(sys.executable, "-I", "-m", "venv", folder)
        run(python, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", lock)
        done.write_bytes(lock.read_bytes())
    return python


def judge(stack: ExitStack) -> tuple[int, str, str]:
    """The exit status, its name and the Markdown."""
    results, baseline = setting("RESULTS"), setting("BASELINE_FILE")
    if_absent, uses_history = choice("IF_NO_BASELINE", "fail", "pass"), choice("HISTORY", "true", "false") == "true"
    if (evals := setting("EVALS", "success")) != "success":
        raise CannotCompare(f"The evals did not succeed: {evals}.")
    if not os.path.exists(results):
        raise CannotCompare(f'There are no results at "{results}". Give the path that the evals write to.')
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    options = [f"--fail-on={each.strip()}" for each in setting("FAIL_ON", "worse").splitlines() if each.strip()]
    options += [f"--allow={each}" for each in setting("ALLOW").replace(",", " ").split()]
    options += [f"--junit={file}"] if (file := setting("JUNIT")) else []
    notes: list[str] = []
    if not baseline:
        path = setting("BASELINE", results)
        commit = target.base_commit(setting("BASE"), setting("TARGET"), notes)
        if not target.holds(commit, path):
            return no_baseline(path, commit, if_absent == "pass")
        baseline = f"{commit}:{path}"
        if uses_history and (past := stack.enter_context(target.past_of(commit, path, scratch))):
            options.append(f"--history={past}")
        if target.is_unchanged(commit, path, results):
            notes.append("The results are the target's own, byte for byte. Check that the evals ran and wrote them.")
    python = install(Path(setting("VENV") or scratch / "venv"))
    # Without -P, a numpy.py in the repository would be imported.
    command = [str(python), "-P", "-m", "rundelta", "compare", "--markdown", *options]
    command += [*shlex.split(setting("ARGUMENTS")), "--", baseline, results]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "service"), "PYTHONIOENCODING": "utf-8"}
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", errors="replace")
    # A Python that crashes exits with 1 too, but has written no verdict.
    if done.returncode not in (PASSED, FAILED) or not done.stdout:
        raise CannotCompare(done.stderr.strip() or f"rundelta ended with status {done.returncode}.")
    verdict, heading, rest = done.stdout.partition("\n## ")
    remarks = "".join(f"\n{note}\n" for note in notes)
    return done.returncode, _RESULTS[done.returncode], verdict + remarks + heading + rest


def no_baseline(path: str, commit: str, is_allowed: bool) -> tuple[int, str, str]:
    heading = "Not compared" if is_allowed else "Gate failed"
    advice = (
        "The job is set to pass in that case."
        if is_allowed
        else "For a first run, set `if-no-baseline` to `pass`. If the file moved, give its old path as `baseline`."
    )
    text = f"## {heading}: no baseline\n\nThe target branch has no {as_code(path)} at {commit}. {advice}\n"
    return PASSED if is_allowed else FAILED, "no_baseline", text


def main() -> int:
    token = os.environ.pop("GATE_TOKEN", "").strip()  # No program that we start gets it.
    try:
        with ExitStack() as stack:
            status, result, text = judge(stack)
    except Exception as error:  # Whatever went wrong, an earlier "passed" must not stay up.
        cause = str(error) if isinstance(error, CannotCompare | ValueError) else traceback.format_exc()
        lines = _URL_PASSWORD.sub("", cause).splitlines()[-30:]
        status, result = WENT_WRONG, _RESULTS[WENT_WRONG]
        text = "## Gate could not run\n\n" + "".join(f"    {line}\n" for line in lines)
    text = text.replace(token, "***") if token else text
    about = f"Gate {as_code(setting('NAME') or setting('RESULTS'))}, on commit {setting('COMMIT', 'HEAD')[:12]}."
    footer = f"\n{about}" + (f" [Log]({url})" if (url := setting("LOG_URL")) else "") + "\n"
    publish(text, footer, result)
    try:
        if setting("PULL_REQUEST") and setting("COMMENT").lower() != "false":
            keep_comment(setting("NAME") or f"{setting('JOB')} {setting('RESULTS')}", text, footer, token)
    except ForgeError as error:
        warning = f"The comment was not updated, so an earlier one may be out of date. {error}"
        print(f"::warning::{warning}" if "GITHUB_ACTIONS" in os.environ else f"Warning: {warning}")
    return status


def publish(text: str, footer: str, result: str) -> None:
    if "GITHUB_ACTIONS" not in os.environ:
        print(text)
        return
    resume = secrets.token_hex(16)  # The runner obeys commands in a log, and a run's text may hold one.
    print(f"::stop-commands::{resume}\n{text}\n::{resume}::")
    written = {"GITHUB_STEP_SUMMARY": within(text, _SUMMARY_BYTES) + footer, "GITHUB_OUTPUT": f"result={result}\n"}
    for variable, content in written.items():
        with open(os.environ[variable], "a", encoding="utf-8", errors="replace") as file:
            file.write(content)


if __name__ == "__main__":
    sys.exit(main())
