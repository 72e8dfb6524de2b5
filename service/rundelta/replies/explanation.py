"""Why a comparison went as it did: what its broken cases share."""

from typing import Annotated

from rundelta.replies.describe import doc

Patterns = Annotated[list[str], doc("Groups of cases that moved differently from the rest, best first.")]
FailureGroups = Annotated[list[str], doc("Regressions and new errors, folded by their cause, largest first.")]
