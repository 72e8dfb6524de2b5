"""Classes and agreement in words."""

from collections.abc import Iterator

from rundelta.replies.summary import Summary
from rundelta.replies.text.sections import Section


def label_sections(summary: Summary) -> Iterator[Section]:
    yield from ()
