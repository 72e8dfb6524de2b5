"""Holds a run's items until its last record has said what they mean."""

import marshal
from collections import Counter
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any

from xxhash import xxh3_64_digest

from rundelta.model.jsontext import Item, canonical
from rundelta.model.limits import MB

TRIAL = "trial"
_IN_MEMORY = 32 * MB


class Spool:
    """Memory stays bounded, since a large run goes to a temporary file. The items can be taken once."""

    def __init__(self, earlier_cases: bytes = b"") -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._sizes: list[int] = []
        self._seen = Counter(earlier_cases[start : start + 8] for start in range(0, len(earlier_cases), 8))
        self.has_trials = self._seen.total() > len(self._seen)

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, item: Item, case: Any = None) -> bytes:
        """Items with an equal `case` are trials. If a run has any, each of its items gets a number.

        Returns the case's digest, for a later spool's `earlier_cases`.
        """
        digest = b"" if case is None else xxh3_64_digest(canonical(case))
        if digest:
            self._seen[digest] += 1
            self.has_trials = self.has_trials or self._seen[digest] > 1
            item = item | {TRIAL: self._seen[digest]}
        self._sizes.append(self._file.write(marshal.dumps(item)))
        return digest

    def __iter__(self) -> Iterator[Item]:
        with self._file:
            self._file.seek(0)
            for size in self._sizes:
                item = marshal.loads(self._file.read(size))
                if self._seen and not self.has_trials:
                    del item[TRIAL]
                yield item
