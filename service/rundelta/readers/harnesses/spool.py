"""Holds a run's items until its last record has said what they mean."""

import marshal
from collections import Counter
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import Any

from xxhash import xxh3_128_digest

from rundelta.model.jsontext import Item, canonical
from rundelta.model.limits import MB

TRIAL = "trial"
_IN_MEMORY = 32 * MB


class Spool:
    """Memory stays bounded, since a large run goes to a temporary file. The items can be taken once."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        self._sizes: list[int] = []
        self._seen: Counter[bytes] = Counter()
        self._has_trials = False

    def __len__(self) -> int:
        return len(self._sizes)

    def add(self, item: Item, case: Any = None) -> None:
        """Items with an equal `case` are trials. If a run has any, each of its items gets a number."""
        if case is not None:
            digest = xxh3_128_digest(canonical(case))
            self._seen[digest] += 1
            self._has_trials = self._has_trials or self._seen[digest] > 1
            item = item | {TRIAL: self._seen[digest]}
        self._sizes.append(self._file.write(marshal.dumps(item)))

    def __iter__(self) -> Iterator[Item]:
        with self._file:
            self._file.seek(0)
            for size in self._sizes:
                item = marshal.loads(self._file.read(size))
                if self._seen and not self._has_trials:
                    del item[TRIAL]
                yield item
