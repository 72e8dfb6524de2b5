"""Talks to a running daemon."""

import json
import os
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from typing import Any, TypeVar
from urllib.error import HTTPError, URLError
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from rundelta.cli.config import load_config
from rundelta.cli.output import CommandFailed
from rundelta.model.daemon.addresses import is_loopback, local_url
from rundelta.replies.service import Failure

T = TypeVar("T")

# A request may wait a minute for the index, and then has its own work to do.
_TIMEOUT_SECONDS = 180


class Unserved(CommandFailed):
    """The daemon knows the file, which is deleted or not watched."""


class Client:
    """Every failure is a CommandFailed that says what to do."""

    def __init__(self, url: str | None) -> None:
        """With no URL, the daemon is where `rundelta serve` would listen under the same settings."""
        config = load_config({}, None, os.environ)
        self.url = _checked(url or local_url(config.host, config.port))
        self._token = config.token
        # A proxy would take our loopback address for its own.
        proxies: dict[str, str] | None = {} if is_loopback(urlsplit(self.url).hostname or "") else None
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler(proxies))

    def get(self, path: str, **parameters: Any) -> dict[str, Any]:
        return self._send("GET", path, parameters, None)

    def post(self, path: str, body: Mapping[str, Any], **parameters: Any) -> dict[str, Any]:
        return self._send("POST", path, parameters, json.dumps(body).encode())

    def delete(self, path: str, **parameters: Any) -> dict[str, Any]:
        return self._send("DELETE", path, parameters, None)

    def typed(self, reply: dict[str, Any], kind: type[T]) -> T:
        try:
            return msgspec.convert(reply, kind)
        except msgspec.ValidationError as error:
            detail = f"The reply from {self.url} is not what this version of rundelta expects ({error})."
            raise CommandFailed(f"{detail} Check --url, or use the daemon's version.") from None

    def _send(self, method: str, path: str, parameters: Mapping[str, Any], body: bytes | None) -> dict[str, Any]:
        given = {name: value for name, value in parameters.items() if value is not None}
        query = urlencode(given, doseq=True, quote_via=quote, errors="replace")
        request = urllib.request.Request(
            f"{self.url}{path}?{query}", body, {"Accept": "application/json"}, method=method
        )
        if body is not None:
            request.add_header("Content-Type", "application/json")
        if self._token:  # It must not follow a redirect to another host.
            request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        try:
            with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
                reply = msgspec.json.decode(response.read(), type=dict[str, Any])
        except HTTPError as error:
            with error:
                raise self._refused(error) from None
        except URLError as error:
            raise CommandFailed(
                f"No daemon answers at {self.url} ({getattr(error.reason, 'strerror', None) or error.reason}). "
                "Start one with `rundelta serve DIR`, or give its address with --url or RUNDELTA_URL."
            ) from None
        except OSError as error:
            raise CommandFailed(f"The daemon at {self.url} stopped answering ({error}). See its log.") from None
        except (HTTPException, msgspec.DecodeError):
            raise self._not_a_daemon("its reply is not ours") from None
        return reply

    def _refused(self, error: HTTPError) -> CommandFailed:
        try:
            failure = msgspec.json.decode(error.read(), type=Failure)
        except (msgspec.DecodeError, OSError, HTTPException):
            return self._not_a_daemon(f"HTTP {error.code}")
        if error.code == 401:
            cause = "refused the token" if self._token else "needs a token"
            return CommandFailed(f"The daemon at {self.url} {cause}. Set RUNDELTA_TOKEN or RUNDELTA_TOKEN_FILE.")
        if failure.code == "run_not_found" and failure.closest:
            return CommandFailed(f"{failure.detail} The closest names: {', '.join(failure.closest)}.")
        if failure.code == "run_not_found" and failure.candidates:
            return Unserved(f"{failure.detail} {failure.next_step}")
        runs = ", ".join(f"{run.path} ({run.id})" for run in failure.candidates or ())
        return CommandFailed(f"{failure.detail}{f' They are: {runs}.' if runs else ''} {failure.next_step}")

    def _not_a_daemon(self, sign: str) -> CommandFailed:
        return CommandFailed(f"What answers at {self.url} is not a rundelta daemon ({sign}). Check --url.")


def segment(name: str) -> str:
    """A run's name as one part of a route's path."""
    return quote(name, safe="", errors="replace")


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not parts.username
    except ValueError:
        is_usable = False
    if not is_usable or not url.isascii() or not url.isprintable() or any(letter in url for letter in " ?#"):
        raise CommandFailed("That is not a daemon's address. Give --url as in http://127.0.0.1:8642.")
    return parts.geturl().rstrip("/")
