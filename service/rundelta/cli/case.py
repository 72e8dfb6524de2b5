"""One case of a comparison, whole, for `compare --case`."""

from collections.abc import Mapping
from typing import Any, Literal

from rundelta.queries.context import Context


def print_case(
    context: Context,
    ids: tuple[str, str],
    settings: Mapping[str, Any],
    key: str,
    form: Literal["text", "json", "markdown"],
) -> None:
    raise NotImplementedError
