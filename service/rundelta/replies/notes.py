"""What people and agents wrote about a case or a matrix."""

from typing import Annotated, Literal

from msgspec import Struct

from rundelta.replies.describe import Next, doc

SectionName = Literal["bottom_line", "where_each_model_shined", "shared_weaknesses", "recommendations"]
NoteId = Annotated[int, doc("The note's id. It is never used again.", 7, ge=1, le=2**53)]


class Note(Struct, frozen=True, kw_only=True):
    """A comment or a human score on a case, or an analysis section. What does not apply is null."""

    id: NoteId
    kind: Annotated[Literal["comment", "score", "section"], doc("A score may have a comment too.", "score")]
    created: Annotated[str, doc("When it was written, in UTC.", "2026-09-15T09:30:00.000Z")]
    author: Annotated[str | None, doc("Who wrote it, in their own words. It is not verified.", "support-team")]
    text: Annotated[str | None, doc("The comment or the section, as plain text.", "The judge is too strict here.")]
    run: Annotated[str | None, doc("The id of the run that holds the case.", "3f9a1c0b7d2e")]
    path: Annotated[str | None, doc("That run's path.", "nightly/run-42.ndjson")]
    key: Annotated[str | None, doc("The case's key.", "legal-advice")]
    key_fields: Annotated[list[str] | None, doc("The fields of that key; none for a position.", ["id"])]
    score: Annotated[float | None, doc("The human score. It changes no status and no metric.", 1.0)]
    metric: Annotated[str | None, doc("What the score rates.", "correctness")]
    section: Annotated[SectionName | None, doc("The analysis section that it replaces.", None)]
    scope: Annotated[str | None, doc("The folder, suite or runs that a section is about.", None)]
    group_by: Annotated[str | None, doc("The grouping that a section is about.", None)]


class NotePage(Struct, frozen=True):
    """Notes, oldest first."""

    notes: Annotated[list[Note], doc("This page's notes.")]
    total: Annotated[int, doc("How many notes match.", 1)]
    next: Next
