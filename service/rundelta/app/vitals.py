"""Notices what goes wrong where no request would, and keeps the log and systemd informed."""

import asyncio
import logging
import threading
from collections.abc import Callable

from rundelta.api.routes.metrics import Metrics
from rundelta.app.systemd import Notifier
from rundelta.queries.health import Troubles, health
from rundelta.queries.service import Service

log = logging.getLogger(__name__)

_CHECK_SECONDS = 5.0


class Vitals:
    def __init__(self, service: Service, notifier: Notifier, metrics: Metrics, troubles: Troubles) -> None:
        self._service = service
        self._notifier = notifier
        self._metrics = metrics
        self._troubles = troubles
        self._has_lost_a_thread = False

    def job(self, name: str, work: Callable[[], None]) -> Callable[[], None]:
        """`work`, whose failure is a trouble until it next succeeds."""

        def attempt() -> None:
            try:
                work()
                self._troubles.pop(name, None)
            except Exception as error:
                if name not in self._troubles:
                    log.exception("The %s failed. It will be tried again.", name)
                self._troubles[name] = f"The last {name} failed: {error}."
                self._metrics.count_failure(name)

        return attempt

    def thread_ended(self, ending: threading.ExceptHookArgs) -> None:
        """Nothing starts the thread again, so the pings stop and the watchdog restarts the whole daemon."""
        name = ending.thread.name if ending.thread else "unnamed"
        log.error("The %s thread ended.", name, exc_info=ending.exc_value)
        self._troubles[name] = f"The {name} thread ended ({ending.exc_type.__name__}). Restart the daemon."
        self._metrics.count_failure("thread")
        self._has_lost_a_thread = True

    async def ping(self) -> None:
        """From the event loop, so that each ping shows that requests are still taken."""
        while self._notifier.ping_seconds and not self._has_lost_a_thread:
            self._notifier.alive()
            await asyncio.sleep(self._notifier.ping_seconds)

    async def report_changes(self, serving: str) -> None:
        reported: list[str] = []
        while True:
            reasons = health(self._service, self._troubles).reasons
            if reasons != reported:
                for reason in (reason for reason in reasons if reason not in reported):
                    log.warning("Degraded: %s", reason)
                if not reasons:
                    log.info("Healthy again.")
                self._notifier.status(f"Degraded: {' '.join(reasons)}" if reasons else serving)
                reported = reasons
            await asyncio.sleep(min(_CHECK_SECONDS, self._service.config.scan_interval))
