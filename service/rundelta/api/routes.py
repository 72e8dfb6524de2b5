"""Every route, in the order that the OpenAPI file gives them."""

from rundelta.api import about, compare, runs, show, suites
from rundelta.api.opik import compare_url

ROUTES = [
    *runs.ROUTES,
    *compare.ROUTES,
    *compare_url.ROUTES,
    *show.ROUTES,
    *suites.ROUTES,
    *about.ROUTES,
]
