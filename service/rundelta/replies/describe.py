"""Shorthand for documenting a field, and the fields that many replies have."""

from typing import Annotated, Any

from msgspec import UNSET, Meta


def doc(description: str, example: Any = UNSET, **constraints: Any) -> Meta:
    """Leave the example out where the field's own type has examples."""
    return Meta(description=description, examples=None if example is UNSET else [example], **constraints)


Complete = Annotated[bool, doc("False while a run is being indexed: the reply covers what is indexed so far.", True)]
Next = Annotated[str | None, doc("The next page, or null on the last.", None)]
