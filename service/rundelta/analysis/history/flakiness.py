"""Cases that both pass and fail under one configuration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rundelta.meaning.cases.grouping import group_cases
from rundelta.meaning.cases.key_text import key_text
from rundelta.meaning.cases.keys import choose_key
from rundelta.meaning.reading import Side
from rundelta.model.columns.column import distinct, locate


@dataclass(frozen=True)
class Flake:
    key: str
    runs: list[int]  # Offsets among the runs given.
    passed: int
    total: int
    within_a_run: bool


def flakes(sides: Sequence[Side]) -> Iterator[Flake]:
    """`sides` are repeats of one configuration."""
    key = choose_key(sides).fields
    every = [group_cases(side, key) for side in sides]
    digests = distinct(np.concatenate([cases.digests for cases in every]))
    passed, total = np.zeros((2, len(digests)), np.int64)
    within = np.zeros(len(digests), np.bool_)
    for side, cases in zip(sides, every, strict=True):
        verdicts, places = side.verdicts(), locate(cases.digests, digests)
        passes, scored = cases.count(verdicts == 1), cases.count(~np.isnan(verdicts))
        passed[places] += passes
        total[places] += scored
        within[places] |= (passes > 0) & (passes < scored)
    flaky = np.flatnonzero((passed > 0) & (passed < total))
    found = np.array([locate(digests[flaky], cases.digests) for cases in every])
    for run, (side, cases) in enumerate(zip(sides, every, strict=True)):
        own = np.flatnonzero((found >= 0).argmax(axis=0) == run)
        if not len(own):
            continue
        positions = cases.first[found[run, own]]
        parts = [side.table.texts(field, positions) for field in key] or [list(map(str, positions.tolist()))]
        for place, texts in zip(own.tolist(), zip(*parts, strict=True), strict=True):
            case = flaky[place]
            runs = np.flatnonzero(found[:, place] >= 0).tolist()
            yield Flake(
                key_text(texts, int(digests[case])), runs, int(passed[case]), int(total[case]), bool(within[case])
            )
