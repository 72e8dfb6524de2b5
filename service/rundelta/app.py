"""Wires the daemon: watchers, scheduled upkeep and the HTTP server around one service."""

import asyncio
import logging
import signal
import socket
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC

import uvicorn
from apscheduler.schedulers.background import BackgroundScheduler

from rundelta.api.application import create_application
from rundelta.api.runtime import Runtime
from rundelta.compare import statistics
from rundelta.ingest.watcher import Watcher
from rundelta.model.addresses import is_loopback
from rundelta.model.config import Config
from rundelta.model.problems import CannotStart
from rundelta.queries.service import Service, open_service
from rundelta.queries.show import act_on_show_files

log = logging.getLogger(__name__)

_UPKEEP_SECONDS = 20


def serve(config: Config, on_ready: Callable[[str, Service], None]) -> None:
    """Runs until SIGTERM or SIGINT. `on_ready` gets the daemon's URL. Raises CannotStart."""
    with _listen(config) as listener, open_service(config) as service, _following(service):
        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
        asyncio.run(_run_server(service, listener, lambda: on_ready(url, service)))


def _listen(config: Config) -> socket.socket:
    try:
        family, _, _, _, address = socket.getaddrinfo(config.host, config.port, type=socket.SOCK_STREAM)[0]
        if not (config.token or is_loopback(str(address[0]))):
            raise CannotStart(
                f"Other machines could reach {config.host}, and there is no token to keep them out. "
                "Set RUNDELTA_TOKEN or token_file, or leave out --host."
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).partition(" (")[0]
        raise CannotStart(
            f"Cannot listen on {config.host}:{config.port}: {cause}. Pass another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else a kept-alive client waits 40 ms a reply.
    return listener


@contextmanager
def _following(service: Service) -> Iterator[None]:
    """Keeps the index in step with the disk: by events, and by a periodic scan for whatever they miss."""

    def notice(root: bytes, paths: Iterable[bytes]) -> None:
        service.reconciler.notice(root, paths)
        act_on_show_files(service)

    def scan() -> None:
        service.rescan()
        service.reconciler.sidecars.forget_missing()
        act_on_show_files(service)

    def upkeep() -> None:
        service.indexer.catch_up()
        service.index.sweep()
        service.index.shrink()

    scheduler = BackgroundScheduler(timezone=UTC, job_defaults={"misfire_grace_time": None})
    scheduler.add_job(scan, "interval", seconds=service.config.scan_interval)
    scheduler.add_job(upkeep, "interval", seconds=min(_UPKEEP_SECONDS, service.config.scan_interval))
    service.watchers = [Watcher(root, notice) for root in service.roots]
    for watcher in service.watchers:
        watcher.start()
    scan()  # It only lists files, and without it the first request could find a full folder empty.
    scheduler.start()
    threading.Thread(target=statistics.special, name="import", daemon=True).start()
    try:
        yield
    finally:
        for watcher in service.watchers:
            watcher.stop()
        scheduler.shutdown()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again when it is done, and skip our own cleaning up."""
        yield


async def _run_server(service: Service, listener: socket.socket, on_ready: Callable[[], None]) -> None:
    runtime = Runtime(service)
    server = _Server(
        uvicorn.Config(
            create_application(runtime),
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
    )

    def stop() -> None:
        runtime.begin_closing()
        server.should_exit = True

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop)
    on_ready()  # The socket is already listening, so a request made now is queued and not refused.
    try:
        await server.serve([listener])
    finally:
        runtime.close()
