"""The `where` conditions that lead to a class's cases. Where none can give just those, there are none."""

import re
from collections import defaultdict
from collections.abc import Sequence

from rundelta.meaning.roles.labels import LONGEST_LABEL, plain_label
from rundelta.model.columns.values import Kind, text_cell

_MOST_CONDITIONS = 24
# `where` trims a value, reads "==" as one operator, and may split at a comma that a condition follows.
_UNSAYABLE = re.compile(r"^[\s=]|\s$|,.*[=<>~]|.{200}", re.DOTALL)


class Spelled:
    """One field, under the name that a condition gives it, with all of its spellings."""

    def __init__(self, field: str, texts: Sequence[str]) -> None:
        self._field, self._texts = field, texts
        self._by_label = defaultdict(list)
        for text in texts:
            self._by_label[plain_label(text)].append(text)
        # `=` does not tell no value from a class called "none".
        blanks = [text for text in texts if text_cell(text)[0] == Kind.BLANK_WORD] if "" in texts else []
        self._blanks = {"", *blanks} if blanks else set()

    def being(self, label: str) -> list[str] | None:
        own = self._by_label.get(label, [])
        if len(own) == 1 and not (_UNSAYABLE.search(own[0]) or own[0] in self._blanks):
            return [f"{self._field}={own[0]}"]
        # Only the start of a very long text is known, and its rest may hold the label.
        holders = (text for text in self._texts if len(text) > LONGEST_LABEL or label in text.casefold())
        if label and not _UNSAYABLE.search(label) and own == list(holders):
            return [f"{self._field}~{label}"]
        return None

    def being_none_of(self, labels: Sequence[str]) -> list[str] | None:
        texts = [text for label in labels for text in self._by_label.get(label, ())]
        if len(texts) > _MOST_CONDITIONS or any(map(_UNSAYABLE.search, texts)):
            return None
        return [f"{self._field}!={text}" for text in texts]
