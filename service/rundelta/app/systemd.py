"""Tells systemd how the daemon is doing, as sd_notify(3) describes. Without systemd it does nothing."""

import logging
import os
import socket
from collections.abc import MutableMapping

from rundelta.model.daemon.log_lines import escaped

log = logging.getLogger(__name__)

_LONGEST_STATUS = 500


class Notifier:
    def __init__(self, environment: MutableMapping[str, str]) -> None:
        """Takes its variables out of `environment`, so that no worker can speak for the daemon."""
        address = environment.pop("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        period = environment.pop("WATCHDOG_USEC", "")
        is_ours = environment.pop("WATCHDOG_PID", None) in (None, str(os.getpid()))
        # Four pings a period, so that one late ping is no restart.
        self.ping_seconds = int(period) / 4e6 if is_ours and period.isdecimal() and int(period) else None
        self._has_failed = False

    def ready(self, status: str) -> None:
        self._send("READY=1", _status_line(status))

    def status(self, status: str) -> None:
        self._send(_status_line(status))

    def alive(self) -> None:
        self._send("WATCHDOG=1")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def _send(self, *lines: str) -> None:
        if not self._address:
            return
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.settimeout(0.1)
                channel.sendto("\n".join(lines).encode(), self._address)
            self._has_failed = False
        except OSError as error:
            if not self._has_failed:
                log.warning("Cannot notify systemd: %s.", error.strerror or error)
            self._has_failed = True


def _status_line(status: str) -> str:
    """A status may name a folder, and a line end in that name would start a message of its own."""
    return f"STATUS={escaped(status)[:_LONGEST_STATUS]}"
