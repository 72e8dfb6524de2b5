"""The read-only routes that Opik's SDK uses."""

import gzip
import io
import zlib
from typing import Annotated, Any, TypeVar

import msgspec
from litestar import Response

from rundelta.api.requests import AnyRequest, path_names
from rundelta.api.responses import body_too_large, encode, respond
from rundelta.api.routing import FILE_FAULTS, NAMING_ERRORS, SUITE_ERRORS, query_route, route
from rundelta.api.runtime import answer, run_query, runtime_of
from rundelta.api.spooling import respond_from, spool
from rundelta.model.limits import MB
from rundelta.model.problems import bad_body
from rundelta.queries.opik import experiments, items
from rundelta.queries.opik.parameters import ItemsQuery, OpikDatasetSearch, OpikExperimentSearch, OpikQuery
from rundelta.queries.parameters import Query
from rundelta.replies.describe import doc
from rundelta.replies.opik import OpikAlive, OpikDataset, OpikExperiment, OpikRowPage

T = TypeVar("T")

_API = "/api/v1/private"
_ITEMS = _API + "/datasets/{suite}/items/experiments/items"
_JSON = "application/json"
_NDJSON = "application/x-ndjson"
_BAD_BODY = {400: ("bad_body",)}
_SEARCH = {_JSON: OpikExperimentSearch}
_SEARCH_ERRORS = NAMING_ERRORS | _BAD_BODY
_ITEM_ERRORS = {
    400: ("unsupported_filter", "unknown_metric"),
    404: ("suite_not_found", "run_not_found"),
    409: ("ambiguous_suite", "ambiguous_run", "wrong_suite", "still_indexing", "blocked", *FILE_FAULTS),
}
_EXPERIMENT_LINES = Annotated[
    str, doc("One experiment a line.", '{"id":"3f9a1c0b7d2e","name":"run-42","dataset_name":"nightly"}\n')
]


@route("GET", "/api/is-alive/ping", OpikAlive)
async def opik_ping(request: AnyRequest, query: Query) -> Response[bytes]:
    """Tell Opik's SDK that a server is here."""
    return respond(request, encode(OpikAlive()))


@route("GET", _API + "/experiments/{run}", OpikExperiment, NAMING_ERRORS)
async def opik_get_experiment(request: AnyRequest, query: OpikQuery) -> Response[bytes]:
    """Give a run as an Opik experiment."""

    return await answer(request, query.wait, lambda context: experiments.get_experiment(context, *path_names(request)))


@route("POST", _API + "/experiments/stream", {_NDJSON: _EXPERIMENT_LINES}, _SEARCH_ERRORS, bodies=_SEARCH)
async def opik_search_experiments(request: AnyRequest, query: OpikQuery) -> Response[bytes]:
    """Find runs by a part of their name, as Opik experiments. It changes nothing."""
    search = await _body(request, OpikExperimentSearch)
    found = await run_query(request, query.wait, lambda context: experiments.search_experiments(context, search))
    return respond(request, b"".join(encode(each) + b"\n" for each in found), _NDJSON)


@route("POST", _API + "/datasets/retrieve", OpikDataset, SUITE_ERRORS | _BAD_BODY, bodies={_JSON: OpikDatasetSearch})
async def opik_get_dataset(request: AnyRequest, query: OpikQuery) -> Response[bytes]:
    """Find a suite by its name, as an Opik dataset. It changes nothing."""
    search = await _body(request, OpikDatasetSearch)
    return await answer(request, query.wait, lambda context: experiments.get_dataset(context, search.dataset_name))


@route("GET", _ITEMS, OpikRowPage, _ITEM_ERRORS)
async def opik_list_items(request: AnyRequest, query: ItemsQuery) -> Response[Any]:
    """Page cases, each with its items in the given runs.

    A page always has the size that was asked for, whatever `max_page_mb` is, since the SDK counts on that.
    """
    (suite,) = path_names(request)
    reply = await run_query(request, query.wait, lambda context: spool(items.page_pieces(context, suite, query)))
    return respond_from(request, reply)


async def _body(request: AnyRequest, kind: type[T]) -> T:
    """The SDK packs all but the smallest bodies."""
    data = await request.body()
    limit = int(runtime_of(request).service.config.limits.max_request_mb * MB)
    try:
        if request.headers.get("content-encoding", "").lower() == "gzip":
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(limit + 1)
        if len(data) > limit:
            raise body_too_large("Unpacked, the body")
        return msgspec.json.decode(data, type=kind)
    except (ValueError, RecursionError, OSError, EOFError, zlib.error) as error:
        raise bad_body(error, "See /openapi.json for what the route takes.") from None


ROUTES = [
    opik_ping,
    opik_get_experiment,
    query_route("GET", _API + "/experiments", experiments.list_experiments, SUITE_ERRORS, name="opik_list_experiments"),
    opik_search_experiments,
    opik_get_dataset,
    opik_list_items,
]
