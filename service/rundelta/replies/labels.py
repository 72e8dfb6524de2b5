"""Predicted labels against gold ones, and a judge against people."""

from typing import Annotated

from rundelta.replies.describe import doc

Labels = Annotated[str | None, doc("Where the runs have a gold label and a predicted one, how each class did.")]
Agreements = Annotated[list[str], doc("Where people scored cases that a judge scored, how well they agree.")]
