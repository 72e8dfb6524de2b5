"""Connects the event loop to the service, whose queries block."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from litestar import Response

from rundelta.api.requests import AnyRequest
from rundelta.api.responses import encode, etag, respond
from rundelta.model.memory import TooHeavy, lightly, need_room
from rundelta.model.problems import Refusal
from rundelta.queries.context import Context
from rundelta.queries.service import Service

T = TypeVar("T")

# A request that waits for the index holds a thread. Those that wait for nothing have threads of their own.
_WAITING_THREADS = 128
_PROMPT_THREADS = 16
# Each of these holds a batch of items, so their number bounds the memory of any number of requests.
_HEAVY_THREADS = 2
_EXPORT_THREADS = 2
MOST_QUERIES = 1000  # Running or queued.
_LISTINGS_KEPT = 16


class Runtime:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.closing = False
        self._waiting_threads = ThreadPoolExecutor(_WAITING_THREADS, thread_name_prefix="query")
        self._prompt_threads = ThreadPoolExecutor(_PROMPT_THREADS, thread_name_prefix="query")
        self._heavy_threads = ThreadPoolExecutor(_HEAVY_THREADS, thread_name_prefix="query")
        self._export_threads = ThreadPoolExecutor(_EXPORT_THREADS, thread_name_prefix="export")
        self._queries = 0
        self._listings: dict[Hashable, asyncio.Future[tuple[bytes, str]]] = {}
        self._listed_changes = -1
        self._loop: asyncio.AbstractEventLoop | None = None
        self._changed = asyncio.Event()
        self._is_wake_due = False
        service.feed.listen(self._wake_from_any_thread)
        if service.keeper:
            service.keeper.is_answering = lambda: self._queries > 0

    def begin_closing(self) -> None:
        """End every stream, poll and wait, so that the server has no request left to wait for."""
        self.closing = True
        self.service.indexer.backlog.close()
        self._wake()

    def close(self) -> None:
        self._loop = None
        for threads in (self._waiting_threads, self._prompt_threads, self._heavy_threads, self._export_threads):
            threads.shutdown(wait=False, cancel_futures=True)

    async def in_thread(self, work: Callable[[], T], may_wait: bool = True) -> T:
        threads = self._waiting_threads if may_wait else self._prompt_threads
        return await asyncio.get_running_loop().run_in_executor(threads, work)

    async def next_piece(self, pieces: Iterator[bytes]) -> bytes | None:
        return await asyncio.get_running_loop().run_in_executor(self._export_threads, next, pieces, None)

    async def query(self, work: Callable[[], T], may_wait: bool) -> T:
        """As `in_thread`, but refused while too many others are queued.

        Work that comes upon large items begins again in its turn, so it must change nothing before it reads items.
        """
        if self._queries >= MOST_QUERIES:
            detail = f"{MOST_QUERIES:,} requests are already waiting for an answer."
            raise Refusal(503, "busy", detail, "Ask again in a moment, with fewer requests at once.")
        self._queries += 1
        try:
            need_room(0)
            with suppress(TooHeavy):
                return await self.in_thread(lambda: lightly(work), may_wait)
            return await asyncio.get_running_loop().run_in_executor(self._heavy_threads, work)
        finally:
            self._queries -= 1

    async def listing(self, name: Hashable, compute: Callable[[], Awaitable[bytes]]) -> tuple[bytes, str]:
        """A reply, with its ETag, that depends on the runs' records alone. All who ask until they change share one."""
        if self._listed_changes != (changes := self.service.index.changes):
            self._listed_changes, self._listings = changes, {}
        listings = self._listings

        async def tagged() -> tuple[bytes, str]:
            try:
                body = await compute()
            except BaseException:
                listings.pop(name, None)
                raise
            return body, etag(body)

        if (shared := listings.pop(name, None)) is None:
            shared = asyncio.ensure_future(tagged())
        listings[name] = shared
        if len(listings) > _LISTINGS_KEPT:
            del listings[next(iter(listings))]
        return shared.result() if shared.done() else await asyncio.shield(shared)

    def next_change(self) -> asyncio.Event:
        """Take this before looking at the service, so that a change just after the look is not missed."""
        self._loop = asyncio.get_running_loop()
        return self._changed

    @staticmethod
    async def until(change: asyncio.Event, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(change.wait(), seconds)

    def _wake_from_any_thread(self) -> None:
        if (loop := self._loop) and not self._is_wake_due:  # One call waits at most, however fast events come.
            self._is_wake_due = True
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        self._is_wake_due = False
        self._loop = None  # Until somebody takes the next change, there is nobody to wake.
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
    return await runtime.query(lambda: context.retrying(lambda: query(context)), may_wait=wait > 0)


async def answer(request: AnyRequest, wait: float, query: Callable[[Context], Any]) -> Response[bytes]:
    return respond(request, await run_query(request, wait, lambda context: encode(query(context))))
