"""The ASGI application."""

from litestar import Litestar
from litestar.datastructures import State
from litestar.types import ASGIApp, Receive, Scope, Send

from rundelta.api.guard import Guard
from rundelta.api.responses import answer_error
from rundelta.api.routes import ROUTES
from rundelta.api.routes.metrics import Metrics
from rundelta.api.routes.opik_url import ANY_FORM, ROUTED_FORM
from rundelta.api.runtime import Runtime
from rundelta.api.spec import spec_json
from rundelta.model.limits import MB
from rundelta.queries.health import Troubles


def create_application(runtime: Runtime, metrics: Metrics, troubles: Troubles) -> ASGIApp:
    litestar = Litestar(
        [route.for_litestar() for route in ROUTES],
        state=State({"runtime": runtime, "spec": spec_json, "metrics": metrics, "troubles": troubles}),
        exception_handlers={Exception: answer_error},
        request_max_body_size=int(runtime.service.config.limits.max_request_mb * MB),
        openapi_config=None,
        logging_config=None,
    )

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        # The server decodes %2F before routing, which would split a run's path in two.
        path = scope["raw_path"].decode(errors="replace")
        compare_url = ANY_FORM.fullmatch(path)
        scope["path"] = compare_url.expand(ROUTED_FORM) if compare_url else path
        await litestar(scope, receive, send)

    return metrics.timed(Guard(application, runtime.service.config, metrics.count_refusal))
