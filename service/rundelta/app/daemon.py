"""The daemon's life, from its first socket to its exit."""

import asyncio
import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from litestar.types import ASGIApp

from rundelta import __version__
from rundelta.api.application import create_application
from rundelta.api.routes.metrics import Metrics
from rundelta.api.runtime import Runtime
from rundelta.app.activity import Activity
from rundelta.app.following import following
from rundelta.app.listener import listen
from rundelta.app.systemd import Notifier
from rundelta.app.vitals import Vitals
from rundelta.model.daemon.addresses import local_url
from rundelta.model.daemon.config import Config
from rundelta.model.problems import counted
from rundelta.queries.health import Troubles
from rundelta.queries.service import Service, open_service
from rundelta.store.bodies import FileChanged

log = logging.getLogger(__name__)
_server_log = logging.getLogger("uvicorn.error")

_REQUEST_GRACE_SECONDS = 1
_EXIT_SECONDS = 1.6


def serve(config: Config, on_ready: Callable[[str, Service], None]) -> None:
    """Runs until SIGTERM or SIGINT. `on_ready` gets the daemon's URL. Raises CannotStart."""
    notifier = Notifier(os.environ)
    with listen(config) as listener, open_service(config) as service:
        troubles: Troubles = {}
        metrics = Metrics(service, troubles)
        vitals = Vitals(service, notifier, metrics, troubles)
        threading.excepthook = vitals.thread_ended
        service.feed.listen(Activity(service, metrics).catch_up)
        _server_log.addFilter(lambda record: not (record.exc_info and _is_broken_export(record.exc_info[1])))
        host, port = listener.getsockname()[:2]
        url = local_url(host, port)

        async def run() -> None:
            runtime = Runtime(service)
            server = _Server(create_application(runtime, metrics, troubles))
            for number in (signal.SIGINT, signal.SIGTERM):
                asyncio.get_running_loop().add_signal_handler(number, _stop, number, server, runtime, notifier)
            # The socket is already listening, so a request made from now on is queued and not refused.
            on_ready(url, service)
            notifier.ready(f"Serving {url}")
            chores = asyncio.gather(vitals.ping(), vitals.report_changes(f"Serving {url}"))
            try:
                await server.serve([listener])
            finally:
                chores.cancel()
                runtime.close()
                await asyncio.gather(chores, return_exceptions=True)

        folders, access = counted(len(service.roots), "folder"), "token needed" if config.token else "no token"
        outline = f"{folders}, state in {config.state}, {host} port {port}, {access}"
        log.info("Starting rundelta %s: %s.", __version__, outline)
        with following(service, vitals):
            asyncio.run(run())


def _is_broken_export(error: object) -> bool:
    """Its route has logged why, and it is no fault of the daemon's."""
    if isinstance(error, BaseExceptionGroup):
        return all(map(_is_broken_export, error.exceptions))
    return isinstance(error, FileChanged) or (isinstance(error, Exception) and _is_broken_export(error.__cause__))


class _Server(uvicorn.Server):
    def __init__(self, application: ASGIApp) -> None:
        super().__init__(
            uvicorn.Config(
                application,
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=_REQUEST_GRACE_SECONDS,
            )
        )

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again when it is done, and skip our own cleaning up."""
        yield


def _stop(cause: signal.Signals, server: _Server, runtime: Runtime, notifier: Notifier) -> None:
    deadline = threading.Timer(_EXIT_SECONDS, _exit_at_once)
    deadline.daemon = True
    deadline.start()
    log.info("Stopping on %s.", cause.name)
    notifier.stopping()
    _server_log.disabled = True  # It takes each request that it cuts short for a crash.
    runtime.begin_closing()
    server.should_exit = True


def _exit_at_once() -> None:
    """A thread cannot be interrupted. Both databases are safe from a sudden end, and the workers end with us."""
    try:
        log.warning("Stopped without waiting for a scan or a query.")
    finally:
        os._exit(0)
