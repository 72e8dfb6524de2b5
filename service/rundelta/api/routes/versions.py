"""Routes for a run's versions."""

from rundelta.api.routing import NAMING_ERRORS, query_route
from rundelta.queries.runs import versions

ROUTES = [
    query_route("GET", "/runs/{run}/versions", versions.list_versions, NAMING_ERRORS | {400: ("bad_cursor",)}),
    query_route("DELETE", "/runs/{run}/versions", versions.erase_versions, NAMING_ERRORS),
]
