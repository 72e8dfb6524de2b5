"""Patterns and failure groups in words."""

from collections.abc import Iterator

from rundelta.replies.summary import Summary
from rundelta.replies.text.sections import Section


def pattern_sentence(summary: Summary) -> str:
    """Ends the assessment."""
    return ""


def explanation_sections(summary: Summary) -> Iterator[Section]:
    yield from ()
