"""Shorthand for documenting a field."""

from typing import Any

from msgspec import UNSET, Meta


def doc(description: str, example: Any = UNSET, **constraints: Any) -> Meta:
    """Leave the example out where the field's own type has examples."""
    return Meta(description=description, examples=None if example is UNSET else [example], **constraints)
