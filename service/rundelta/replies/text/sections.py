"""A titled table, which a terminal and Markdown each lay out in their own way."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Section:
    """All plain text: whoever lays it out escapes it."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Sequence[str] = ()  # The headings of columns that hold numbers, and nothing from a run.
    quoted: Sequence[str] = ()  # Those of columns that hold a run's own text, which Markdown sets as code.
    remark: str = ""  # Follows the table.
