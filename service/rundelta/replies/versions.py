"""The contents that a run's file has held."""

from typing import Annotated

from msgspec import Struct

from rundelta.replies.describe import Complete, Next, doc
from rundelta.replies.runs import RunSummary


class RunVersion(RunSummary, frozen=True):
    """One content of a file, as a run."""

    version: Annotated[int | None, doc("The N of `name@N`. Null for a current content that is not a whole run.", 3)]
    lasting_id: Annotated[str, doc("An id that stays with this content.", "3f9a1c0b7d2e-6a1f03c2b9e41")]
    current: Annotated[bool, doc("Whether the file holds it now.", False)]
    kept: Annotated[bool, doc("Whether there is a copy, so that it outlives the next write.", True)]
    held: Annotated[bool, doc("Whether a pin or a note keeps every limit from dropping it.", False)]


class VersionPage(Struct, frozen=True):
    """A file's versions, newest first."""

    versions: Annotated[list[RunVersion], doc("The current content, then each earlier one that is kept.")]
    total: Annotated[int, doc("How many there are.", 1)]
    next: Next
    complete: Complete


class Erased(Struct, frozen=True):
    """What was erased. The file itself is untouched."""

    path: Annotated[str, doc("The file's whole path.", "/srv/runs/nightly/results.jsonl")]
    erased: Annotated[list[int], doc("The numbers of the versions whose copies are gone.", [1, 2, 3])]
