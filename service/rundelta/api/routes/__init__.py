"""Every route, in the order that the OpenAPI file gives them."""

from rundelta.api.routes import (
    about,
    compare,
    matrix,
    metrics,
    notes,
    opik_sdk,
    opik_url,
    runs,
    show,
    suites,
    versions,
    viewer,
)

ROUTES = [
    *runs.ROUTES,
    *versions.ROUTES,
    *compare.ROUTES,
    *opik_url.ROUTES,
    *show.ROUTES,
    *suites.ROUTES,
    *matrix.ROUTES,
    *notes.ROUTES,
    *opik_sdk.ROUTES,
    *about.ROUTES,
    *metrics.ROUTES,
    *viewer.ROUTES,
]
