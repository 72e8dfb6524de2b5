"""Connects the event loop to the service, whose queries block."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from litestar import Response

from rundelta.api.requests import AnyRequest
from rundelta.api.responses import encode, respond
from rundelta.queries.context import Context
from rundelta.queries.service import Service

T = TypeVar("T")

# A request that waits for the index holds a thread, and must not starve the others.
_THREADS = 128


class Runtime:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.closing = False
        self._threads = ThreadPoolExecutor(_THREADS, thread_name_prefix="query")
        self._loop: asyncio.AbstractEventLoop | None = None
        self._changed = asyncio.Event()
        service.feed.listen(self._wake_from_any_thread)

    def begin_closing(self) -> None:
        """End every stream, poll and wait, so that the server has no request left to wait for."""
        self.closing = True
        self.service.indexer.backlog.close()
        self._wake()

    def close(self) -> None:
        self._loop = None
        self._threads.shutdown(wait=False, cancel_futures=True)

    async def in_thread(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def next_change(self) -> asyncio.Event:
        """Take this before looking at the service, so that a change just after the look is not missed."""
        self._loop = asyncio.get_running_loop()
        return self._changed

    @staticmethod
    async def until(change: asyncio.Event, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(change.wait(), seconds)

    def _wake_from_any_thread(self) -> None:
        if loop := self._loop:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        changed, self._changed = self._changed, asyncio.Event()
        changed.set()


def runtime_of(request: AnyRequest) -> Runtime:
    runtime: Runtime = request.app.state.runtime
    return runtime


def base_url(request: AnyRequest) -> str:
    """What our links start with."""
    if public_url := runtime_of(request).service.config.public_url:
        return public_url
    server = request.scope["server"] or ("localhost", 80)
    return f"{request.scope['scheme']}://{request.headers.get('host') or f'{server[0]}:{server[1]}'}"


async def run_query(request: AnyRequest, wait: float, query: Callable[[Context], T]) -> T:
    runtime = runtime_of(request)
    context = Context.begin(runtime.service, base_url(request), wait)
    return await runtime.in_thread(lambda: context.retrying(lambda: query(context)))


async def answer(request: AnyRequest, wait: float, query: Callable[[Context], Any]) -> Response[bytes]:
    return respond(request, await run_query(request, wait, lambda context: encode(query(context))))
