"""Keeps one comment on a pull request up to date, on GitHub or GitLab."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from http.client import HTTPException
from itertools import count
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_COMMENT_BYTES = 60_000  # GitHub refuses more than 65,536 characters.
_CUT = "\n\n…cut short here. The job's log has all of it.\n"
_TIMEOUT_SECONDS = 30


class ForgeError(Exception):
    """The message is one line, and never holds the token."""


def as_code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def within(text: str, size: int) -> str:
    """Cut between lines: half of a code span would let a run's text out as markup."""
    data = text.encode(errors="replace")
    return text if len(data) <= size else data[:size].rpartition(b"\n")[0].decode() + _CUT


def keep_comment(gate: str, text: str, footer: str, token: str) -> None:
    """`gate` tells this comment from those of the pull request's other gates."""
    if not re.fullmatch(r"[!-~]+", token):
        raise ForgeError("There is no usable token.")
    marker = f"<!-- rundelta {hashlib.sha256(os.fsencode(gate)).hexdigest()[:16]} -->"
    text = "\n".join(within(text, _COMMENT_BYTES).splitlines())
    # GitLab would run a line such as /merge, with the token's rights.
    body = {"body": re.sub(r"(?m)^/", "\u2060/", f"{marker}\n{text}\n{footer}")}
    env, number = os.environ, os.environ["GATE_PULL_REQUEST"]
    try:
        if "GITHUB_ACTIONS" in env:
            issues = f"{env['GITHUB_API_URL']}/repos/{env['GITHUB_REPOSITORY']}/issues"
            comments, edit, method = f"{issues}/{number}/comments", f"{issues}/comments", "PATCH"
            # GET /user is closed to a job's own token and to an app's.
            viewer, _ = _ask("POST", env["GITHUB_GRAPHQL_URL"], token, {"query": "{viewer{login}}"})
            author, field, own = "user", "login", viewer["data"]["viewer"]["login"]
        else:
            project = f"{env['CI_API_V4_URL']}/projects/{env['CI_MERGE_REQUEST_PROJECT_ID']}"
            comments = edit = f"{project}/merge_requests/{number}/notes"
            method, author, field, own = (
                "PUT",
                "author",
                "id",
                _ask("GET", f"{env['CI_API_V4_URL']}/user", token)[0]["id"],
            )
        for comment in _every(comments, token):
            if (comment[author] or {}).get(field) == own and (comment["body"] or "").startswith(marker):
                _ask(method, f"{edit}/{comment['id']}", token, body)
                return
        _ask("POST", comments, token, body)
    except HTTPError as error:
        advice = " The token may not write comments, as on a fork's pull request." * (error.code in (401, 403, 404))
        raise ForgeError(f"The API answered {error.code}.{advice}") from None
    except (OSError, HTTPException, ValueError, LookupError, TypeError) as error:
        raise ForgeError(f"The API could not be used: {error!r}") from None


def _every(url: str, token: str) -> Iterator[dict[str, Any]]:
    for page in count(1):
        rows, has_more = _ask("GET", f"{url}?per_page=100&page={page}", token)
        yield from rows
        if not has_more:
            return


def _ask(method: str, url: str, token: str, body: dict[str, str] | None = None) -> tuple[Any, bool]:
    """The reply, and whether it has a next page."""
    headers = {"Content-Type": "application/json", "User-Agent": "rundelta"}
    request = Request(url, json.dumps(body).encode() if body else None, headers, method=method)
    request.add_unredirected_header("Authorization", f"Bearer {token}")
    with urlopen(request, timeout=_TIMEOUT_SECONDS) as reply:
        return json.load(reply), 'rel="next"' in reply.headers.get("Link", "")
