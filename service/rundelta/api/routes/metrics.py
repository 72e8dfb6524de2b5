"""What the daemon counts, in Prometheus's text format."""

import logging
import os
import shutil
import time
from collections import Counter as Tally
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, Any, cast, get_args

from litestar import Response
from litestar.types import ASGIApp, Message, Receive, Scope, Send
from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.metrics import Counter, disable_created_metrics

from rundelta import __version__
from rundelta.api.requests import AnyRequest
from rundelta.api.responses import respond
from rundelta.api.routing import route
from rundelta.api.runtime import runtime_of
from rundelta.model.runs import State, printable
from rundelta.queries.health import Troubles, health
from rundelta.queries.parameters import Query
from rundelta.queries.service import Service
from rundelta.replies.describe import doc

log = logging.getLogger(__name__)

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_SECONDS = (0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)
# A counter that first appears at 1 shows no increase, so these start at 0.
_RESULTS = ("ready", "partial", "failed")
_FAILURES = ("worker_died", "indexing", "index_write", "index_damaged", "scan", "upkeep", "thread")
_REFUSALS = ("unauthorized", "host_not_allowed", "origin_not_allowed")


class Metrics:
    """No label holds anything from a request or a run, so the number of series is bounded."""

    def __init__(self, service: Service, troubles: Troubles) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._service = service
        self._troubles = troubles
        self._failures = Tally(dict.fromkeys(_FAILURES, 0))
        registry = self._registry = CollectorRegistry()
        registry.register(self)
        self._reads = Counter("rundelta_reads", "Finished readings of a file.", ["result"], registry=registry)
        self._read_bytes = Counter("rundelta_read_bytes", "New bytes that were read, as stored.", registry=registry)
        self._refusals = Counter("rundelta_refusals", "Requests that were not let in.", ["code"], registry=registry)
        self._requests = Counter("rundelta_requests", "Requests.", ["method", "route", "status"], registry=registry)
        self._request_seconds = Histogram(
            "rundelta_request_seconds", "Time until a reply began.", ["route"], buckets=_SECONDS, registry=registry
        )
        ProcessCollector(registry=registry)
        for result in _RESULTS:
            self._reads.labels(result)
        for code in _REFUSALS:
            self._refusals.labels(code)

    def count_read(self, result: str, new_bytes: int) -> None:
        self._reads.labels(result).inc()
        self._read_bytes.inc(0 if result == "failed" else max(new_bytes, 0))

    def count_failure(self, kind: str) -> None:
        self._failures[kind] += 1

    def count_refusal(self, code: str) -> None:
        self._refusals.labels(code).inc()

    def timed(self, application: ASGIApp) -> ASGIApp:
        """Counts each request by its route. It is timed to its first byte, since a stream lasts as its client likes."""

        async def answer(scope: Scope, receive: Receive, send: Send) -> None:
            began = time.monotonic()
            request = cast(dict[str, Any], scope)
            method = request["method"] if request["method"] in _METHODS else "other"

            async def send_counted(message: Message) -> None:
                if message["type"] == "http.response.start":
                    route, seconds = request.get("path_template") or "none", time.monotonic() - began
                    self._requests.labels(method, route, message["status"]).inc()
                    self._request_seconds.labels(route).observe(seconds)
                    log.debug("%s %s: %d in %.0f ms.", method, route, message["status"], 1000 * seconds)
                await send(message)

            await application(scope, receive, send_counted)

        return answer

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        """What is looked up at each scrape."""
        now = health(self._service, self._troubles)
        version = GaugeMetricFamily("rundelta_info", "Always 1.", labels=["version"])
        version.add_metric([__version__], 1)
        yield version
        yield GaugeMetricFamily("rundelta_degraded", "1 while /health says so.", now.status == "degraded")
        yield GaugeMetricFamily("rundelta_queue_depth", "Files being read or waiting to be.", now.queue_depth)
        yield GaugeMetricFamily("rundelta_lag_seconds", "How long the oldest of them has waited.", now.lag_seconds)
        yield from _folders(self._service)
        yield from _state_folder(self._service)
        failures = CounterMetricFamily("rundelta_failures", "The daemon's own failures.", labels=["kind"])
        for kind, count in ({**self._failures} | {**self._service.indexer.failures}).items():
            failures.add_metric([kind], count)
        yield failures


def _folders(service: Service) -> Iterator[Metric]:
    files = GaugeMetricFamily("rundelta_files", "Runs.", labels=["folder", "state"])
    size = GaugeMetricFamily("rundelta_file_bytes", "The size of the runs' files.", labels=["folder"])
    items = GaugeMetricFamily("rundelta_items", "Indexed items.", labels=["folder"])
    runs = service.index.newest_first()
    for root in service.roots:
        held = [run for run in runs if run.root == root]
        states = Tally(run.state for run in held)
        for state in get_args(State):
            files.add_metric([printable(root), state], states[state])
        size.add_metric([printable(root)], sum(run.stamp.size for run in held))
        items.add_metric([printable(root)], sum(run.items for run in held))
    yield from (files, size, items)


def _state_folder(service: Service) -> Iterator[Metric]:
    size = GaugeMetricFamily("rundelta_database_bytes", "The size of each database's files.", labels=["file"])
    for name in ("index.db", "index.db-wal", "state.db", "state.db-wal"):
        with suppress(OSError):
            size.add_metric([name], os.path.getsize(service.config.state / name))
    yield size
    with suppress(OSError):
        free = shutil.disk_usage(service.config.state).free
        yield GaugeMetricFamily("rundelta_state_free_bytes", "Free space on the state folder's disk.", free)


_EXAMPLE = '# TYPE rundelta_files gauge\nrundelta_files{folder="/srv/runs",state="ready"} 42.0\n'


@route("GET", "/metrics", {"text/plain": Annotated[str, doc("Prometheus's text format.", _EXAMPLE)]})
async def get_metrics(request: AnyRequest, query: Query) -> Response[bytes]:
    """Give files, bytes, lag, failures and request times, for Prometheus."""
    text = await runtime_of(request).in_thread(request.app.state.metrics.text)
    return respond(request, text, "text/plain; version=0.0.4")


ROUTES = [get_metrics]
