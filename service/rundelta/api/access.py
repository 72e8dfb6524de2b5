"""Decides who may ask: by the request's Host, its Origin and its token."""

import hmac
import socket
from collections.abc import Mapping
from urllib.parse import urlsplit

from rundelta.api import sessions
from rundelta.model.daemon.addresses import host_name, is_address, is_loopback, origin_of
from rundelta.model.daemon.config import Config
from rundelta.model.problems import Refusal, excerpt

Headers = Mapping[str, str]  # By lower-case name.

_READING_METHODS = ("GET", "HEAD", "OPTIONS")


class Access:
    """Each check raises a Refusal, or returns."""

    def __init__(self, config: Config) -> None:
        self._token = config.token
        self._public_origin = origin_of(config.public_url or "")
        self._listed_origins = frozenset(config.cors_origins)
        names = {config.host.lower(), urlsplit(config.public_url or "").hostname, *config.allowed_hosts}
        if config.token:
            machine = socket.gethostname().lower()
            names |= {machine, machine.partition(".")[0]}
        self._names = frozenset(filter(None, names))

    def check_host(self, headers: Headers) -> None:
        """A page can point its own name at this machine and then read it, but it cannot change the name it sends."""
        host = headers.get("host")
        if host is None:  # HTTP/1.0, which no browser speaks.
            return
        name = host_name(host)
        if name and (name in self._names or is_loopback(name) or (self._token and is_address(name))):
            return
        detail = f'This daemon does not answer to the host name "{excerpt(host)}".'
        raise Refusal(403, "host_not_allowed", detail, "Use its address, or add that name to allowed_hosts.")

    def check_origin(self, method: str, headers: Headers) -> None:
        """Any page can make a browser send a write. Programs send neither of the headers that give that away."""
        origin = headers.get("origin")
        if method in _READING_METHODS:
            return
        if origin is None and headers.get("sec-fetch-site", "none") in ("none", "same-origin"):
            return
        # Behind a proxy that ends TLS, the scheme that the browser used is not known.
        own = {origin_of(f"{scheme}://{headers.get('host', '')}") for scheme in ("http", "https")}
        if origin is None or origin not in {*own, self._public_origin, *self._listed_origins}:
            raise origin_refusal(origin)

    def check_token(self, headers: Headers) -> None:
        if self._token is None or holds_token(self._token, headers) or _holds_session(self._token, headers):
            return
        detail = "The token is wrong." if "authorization" in headers else "This daemon needs a token."
        raise Refusal(401, "unauthorized", detail, "Send the header `Authorization: Bearer TOKEN`.")

    def listed_origin(self, headers: Headers) -> str | None:
        """The request's origin, if pages from there may read replies."""
        origin = headers.get("origin")
        return origin if origin in self._listed_origins else None


def origin_refusal(origin: str | None) -> Refusal:
    detail = f"Pages from {excerpt(origin or 'another site')} may not use this daemon."
    return Refusal(403, "origin_not_allowed", detail, "If you trust it, add its origin to cors_origins.")


def holds_token(token: str, headers: Headers) -> bool:
    """Opik's SDK sends its key with no scheme before it."""
    given = headers.get("authorization", "").strip()
    scheme, _, credentials = given.partition(" ")
    offers = [given, credentials.strip()] if scheme.lower() == "bearer" else [given]
    return any(hmac.compare_digest(offer.encode(), token.encode()) for offer in offers)


def _holds_session(token: str, headers: Headers) -> bool:
    wanted = sessions.cookie_name(token)
    cookies = (cookie.strip().partition("=") for cookie in headers.get("cookie", "").split(";"))
    return any(name == wanted and sessions.is_current(token, value) for name, _, value in cookies)
