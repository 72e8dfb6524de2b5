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
        next_step = "Pass another --host or --port."
        raise CannotStart(f"Cannot listen on {config.host}:{config.port}: {cause}. {next_step}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else a kept-alive client waits 40 ms a reply.
    if config.token and len(config.token) < _SHORTEST_SAFE_TOKEN:
        log.warning("The token is short enough to guess. Make one with `openssl rand -hex 32`.")
    if not config.token and (config.public_url or config.allowed_hosts):
        log.warning("There is no token, so whoever gets past the proxy can read every run. Set token_file.")
    return listener
