"""Every route, in the order that the OpenAPI file gives them."""

from rundelta.api import about, compare, matrix, metrics, notes, runs, show, suites, viewer
from rundelta.api.opik import compare_url, sdk

ROUTES = [
    *runs.ROUTES,
    *compare.ROUTES,
    *compare_url.ROUTES,
    *show.ROUTES,
    *suites.ROUTES,
    *matrix.ROUTES,
    *notes.ROUTES,
    *sdk.ROUTES,
    *about.ROUTES,
    *metrics.ROUTES,
    *viewer.ROUTES,
]
