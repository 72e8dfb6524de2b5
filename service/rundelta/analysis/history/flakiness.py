"""Cases that both pass and fail under one configuration."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rundelta.meaning.cases.key_text import key_texts
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import distinct, locate
from rundelta.model.metrics import PASSES


@dataclass(frozen=True)
class Flake:
    key: str
    runs: list[int]  # Offsets among the runs given.
    passed: int
    total: int
    within_a_run: bool


def flakes(repeats: JointReading) -> Iterator[Flake]:
    """The runs are repeats of one configuration."""
    every = repeats.cases
    digests = distinct(np.concatenate([cases.digests for cases in every]))
    passed, total = np.zeros((2, len(digests)), np.int64)
    within = np.zeros(len(digests), np.bool_)
    for run, cases in zip(repeats.runs, every, strict=True):
        verdicts, places = run.values(PASSES), locate(cases.digests, digests)
        passes, scored = cases.count(verdicts == 1), cases.count(~np.isnan(verdicts))
        passed[places] += passes
        total[places] += scored
        within[places] |= (passes > 0) & (passes < scored)
    flaky = np.flatnonzero((passed > 0) & (passed < total))
    found = np.array([locate(digests[flaky], cases.digests) for cases in every])
    for place, (run, cases) in enumerate(zip(repeats.runs, every, strict=True)):
        own = np.flatnonzero((found >= 0).argmax(axis=0) == place)
        keys = key_texts(run.table, repeats.key.fields, cases.first[found[place, own]])
        for key, case, seen in zip(keys, flaky[own], found.T[own], strict=True):
            yield Flake(
                key, np.flatnonzero(seen >= 0).tolist(), int(passed[case]), int(total[case]), bool(within[case])
            )
