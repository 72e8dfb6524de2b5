"""The socket that the daemon listens on."""

import logging
import socket

from rundelta.model.daemon.addresses import is_loopback
from rundelta.model.daemon.config import Config
from rundelta.model.problems import CannotStart

log = logging.getLogger(__name__)

_SHORTEST_SAFE_TOKEN = 16


def listen(config: Config) -> socket.socket:
    """Raises CannotStart, as it does for any address but loopback if there is no token."""
    try:
        family, _, _, _, address = socket.getaddrinfo(config.host.strip("[]"), config.port, type=socket.SOCK_STREAM)[0]
        if not (config.token or is_loopback(str(address[0]))):
            raise CannotStart(
                f"Other machines could reach {config.host}, and there is no token to keep them out. "
                "Set RUNDELTA_TOKEN or token_file, or leave out --host."
            )
        both_families = address[0] == "::" and socket.has_dualstack_ipv6()
        listener = socket.create_server(address, family=family, dualstack_ipv6=both_families)
    except (OSError, UnicodeError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (")[0]
        raise CannotStart(
            f"Cannot listen on {config.host}:{config.port}: {cause}. Pass another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else a kept-alive client waits 40 ms a reply.
    _warn_of_weak_access(config)
    return listener


def url_of(listener: socket.socket) -> str:
    """One that works from this machine, which "every address" does not."""
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://{f'[{host}]' if ':' in host else host}:{port}"


def _warn_of_weak_access(config: Config) -> None:
    if config.token and len(config.token) < _SHORTEST_SAFE_TOKEN:
        log.warning("The token is short enough to guess. Make one with `openssl rand -hex 32`.")
    if not config.token and (config.public_url or config.allowed_hosts):
        log.warning("There is no token, so whoever gets past the proxy can read every run. Set token_file.")
