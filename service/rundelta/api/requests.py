"""Reads a request's parameters into a typed query."""

from functools import cache
from typing import Any, TypeVar, get_args, get_origin
from urllib.parse import parse_qsl, unquote

import msgspec
from litestar import Request

from rundelta.model.problems import bad_parameter, excerpt, unknown_name
from rundelta.queries.parameters import Query

Q = TypeVar("Q", bound=Query)
AnyRequest = Request[Any, Any, Any]


def parameters(request: AnyRequest) -> list[tuple[str, str]]:
    return parse_qsl(request.scope["query_string"].decode(errors="replace"), keep_blank_values=True)


def path_names(request: AnyRequest) -> list[str]:
    """In the path's order. Routing sees the path as it was sent, so that a run's path can hold %2F."""
    return [unquote(name, errors="backslashreplace") for name in request.path_params.values()]


@cache
def _fields(kind: type[Query]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(kind)}


def parse_query(kind: type[Q], given: list[tuple[str, str]]) -> Q:
    fields = _fields(kind)
    texts: dict[str, list[str]] = {}
    for name, text in given:
        if name not in fields:
            raise unknown_name("parameter", name, fields)
        texts.setdefault(name, []).append(text)
    for name, field in fields.items():
        if field.required and name not in texts:
            raise bad_parameter(f"{name} is missing.", _how_to_give(field))
    return kind(**{fields[name].name: _convert(fields[name], each) for name, each in texts.items()})


def _convert(field: msgspec.structs.FieldInfo, texts: list[str]) -> Any:
    plain = get_args(field.type)[0]
    value: Any = texts[0]
    if get_origin(plain) is tuple:
        # Lists of names are split later, where it is known which names hold a comma.
        value = texts if get_args(plain)[0] is str else [part for text in texts for part in text.split(",") if part]
    elif len(set(texts)) > 1:
        raise bad_parameter(f"{field.encode_name} was given more than once.", "Give it once.")
    try:
        # Only numbers may be converted: a text that reads "null" is still text.
        return msgspec.convert(value, field.type, strict=plain not in (int, float, bool))
    except msgspec.ValidationError as error:
        detail = f'{field.encode_name} is "{excerpt(",".join(texts))}": {str(error).partition(" - at ")[0]}.'
        raise bad_parameter(detail, _how_to_give(field)) from None


def _how_to_give(field: msgspec.structs.FieldInfo) -> str:
    plain, meta = get_args(field.type)[:2]
    choices = get_args(get_args(plain)[0] if get_origin(plain) is tuple else plain)
    if choices and all(isinstance(choice, str) for choice in choices):
        return f"Use one of: {', '.join(choices)}."
    example = meta.examples[0] if meta.examples else "…"
    return f"Give it as in {field.encode_name}={example[0] if isinstance(example, list) else example}."
