"""Builds the OpenAPI file from the routes' own types. Run this module to print it.

litestar's generator is not used because our routes parse their own parameters, to refuse unknown ones.
"""

import inspect
import sys
from functools import cache
from typing import Any

import msgspec
import orjson

from rundelta import __version__
from rundelta.api.responses import PROBLEM_JSON, failure_of
from rundelta.api.routes import ROUTES
from rundelta.api.routing import Route
from rundelta.model.daemon.config import DEFAULT_PORT
from rundelta.model.problems import Refusal
from rundelta.replies.service import Failure

Schema = dict[str, Any]

_REFERENCE = "#/components/schemas/{name}"
_RUN = "A run's id, `newest`, its path below the watched folder (`/` as `%2F`), its file name, its name, or `name@2`."
_PATH_PARAMETERS = {
    "run": (_RUN, "run-42"),
    "candidate": (_RUN, "run-42"),
    "baseline": (f"{_RUN} `auto` takes the candidate's own baseline.", "run-41"),
    "suite": ("A suite's id or name.", "nightly"),
    "workspace": ("Any name.", "default"),
    "folder": ("Its folder.", "shared"),
    "file": ("A script, a style sheet or an image.", "theme.css"),
}
_COMMON_ERRORS = {
    400: ("unknown_parameter", "bad_parameter"),
    401: ("unauthorized",),
    403: ("host_not_allowed", "origin_not_allowed"),
    500: ("internal_error",),
    503: ("busy", "out_of_memory", "storage_failed"),
}
_TOKEN_SCHEME = {
    "type": "http",
    "scheme": "bearer",
    "description": "Needed on every route if the daemon has a token, as it must unless it listens on loopback.",
}
_EXAMPLE_ERRORS = {
    400: ("unknown_parameter", 'There is no parameter "limt". The closest known: limit.', 'Try "limit".'),
    401: ("unauthorized", "This daemon needs a token.", "Send the header `Authorization: Bearer TOKEN`."),
    403: (
        "host_not_allowed",
        'This daemon does not answer to the host name "evals.example.com".',
        "Use its address, or add that name to allowed_hosts.",
    ),
    404: ("run_not_found", 'No run is called "run-24".', "See /runs for the runs there are."),
    409: ("ambiguous_run", '"run-42" could mean any of 2 runs.', "Name one by its id or its path."),
    413: ("body_too_large", "The body is larger than max_request_mb.", "Send less, or raise that setting."),
    500: ("internal_error", "The service failed to answer.", "Report it, with the daemon's log."),
    503: ("storage_failed", "The index cannot be written: database or disk is full.", "Free some space."),
}


@cache
def spec_json() -> bytes:
    builder = _Builder()
    paths: dict[str, Schema] = {}
    for route in ROUTES:
        paths.setdefault(route.path, {})[route.method.lower()] = builder.operation(route)
    spec = {
        "openapi": "3.1.0",
        "info": {
            "title": "rundelta",
            "version": __version__,
            "description": "Paired comparisons of eval and benchmark runs. Every delta is candidate minus baseline.",
            "license": {"name": "MIT", "identifier": "MIT"},
        },
        "servers": [{"url": "/", "description": f"By default http://127.0.0.1:{DEFAULT_PORT}."}],
        "security": [{}, {"token": []}],
        "paths": paths,
        "components": {"schemas": dict(sorted(builder.schemas.items())), "securitySchemes": {"token": _TOKEN_SCHEME}},
    }
    return orjson.dumps(spec, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


class _Builder:
    def __init__(self) -> None:
        self.schemas: dict[str, Schema] = {}

    def operation(self, route: Route) -> Schema:
        summary, _, description = inspect.cleandoc(route.handler.__doc__ or "").partition("\n\n")
        operation: Schema = {"operationId": route.handler.__name__, "summary": summary}
        if description:
            operation["description"] = description
        in_query = map(_query_parameter, msgspec.structs.fields(route.query))
        operation["parameters"] = [*map(_path_parameter, route.path_names), *in_query]
        if route.bodies:
            operation["requestBody"] = {"required": True, "content": self._content(route.bodies, is_reply=False)}
        responses = {"200": {"description": "Done.", "content": self._content(route.replies, is_reply=True)}}
        if route.method == "GET" and "application/json" in route.replies:
            responses["304"] = {"description": "The reply's `ETag` is the one in `If-None-Match`."}
        if route.redirects:
            responses["307"] = {"description": "The answer is at `Location`."}
        errors = _COMMON_ERRORS | ({413: ("body_too_large",)} if route.bodies else {})
        for status in sorted({*errors, *route.errors}):
            responses[str(status)] = self._error(status, (*errors.get(status, ()), *route.errors.get(status, ())))
        return operation | {"responses": responses}

    def _error(self, status: int, codes: tuple[str, ...]) -> Schema:
        example = msgspec.to_builtins(failure_of(Refusal(status, *_EXAMPLE_ERRORS[status])))
        content = {PROBLEM_JSON: {"schema": self._schema(Failure, False), "example": example}}
        return {"description": f"`code` is one of: {', '.join(codes)}.", "content": content}

    def _content(self, kinds: Any, is_reply: bool) -> Schema:
        content = {}
        for media_type, kind in kinds.items():
            choices = [self._schema(each, is_reply) for each in (kind if isinstance(kind, tuple) else (kind,))]
            example = self._example(choices[-1])
            content[media_type] = {"schema": {"anyOf": choices} if choices[1:] else choices[0]}
            content[media_type] |= {"example": example} if example else {}
        return content

    def _schema(self, kind: Any, is_reply: bool) -> Schema:
        (schema,), components = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
        for name, component in components.items():
            if is_reply:  # A reply always has every field, whatever default it is built with.
                component["required"] = list(component["properties"])
                for member in component["properties"].values():
                    member.pop("default", None)
            if self.schemas.setdefault(name, component) != component:
                raise ValueError(f"Two different types are called {name}.")
        return schema

    def _example(self, schema: Schema) -> Any:
        """A whole value, put together from its fields' examples."""
        if "examples" in schema:
            return schema["examples"][0]
        if "$ref" in schema:
            return self._example(self.schemas[schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return self._example(next(choice for choice in schema["anyOf"] if choice.get("type") != "null"))
        if "properties" in schema:
            return {name: self._example(member) for name, member in schema["properties"].items()}
        return [self._example(schema["items"])] if schema.get("type") == "array" else None


def _parameter(name: str, place: str, required: bool, description: str, schema: Schema) -> Schema:
    return {"name": name, "in": place, "required": required, "description": description, "schema": schema}


def _path_parameter(name: str) -> Schema:
    description, example = _PATH_PARAMETERS[name]
    return _parameter(name, "path", True, description, {"type": "string", "minLength": 1}) | {"example": example}


def _query_parameter(field: msgspec.structs.FieldInfo) -> Schema:
    schema = msgspec.json.schema(field.type)
    choices = schema.pop("anyOf", [{}])
    schema |= next(choice for choice in choices if choice.get("type") != "null")
    if not field.required and field.default not in (None, ()):
        schema["default"] = field.default
    return _parameter(field.encode_name, "query", field.required, schema.pop("description"), schema)


if __name__ == "__main__":
    sys.stdout.buffer.write(spec_json())
