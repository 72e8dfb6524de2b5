"""Cases that both pass and fail under one configuration."""

from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from rundelta.meaning.cases.key_text import key_texts
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import distinct, locate
from rundelta.model.metrics import PASSES
from rundelta.replies.runs import FlakyCase


def flaky_cases(repeats: JointReading, run_ids: Sequence[str], config: str | None) -> Iterator[FlakyCase]:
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
            source, holders = "trials" if within[case] else "runs", list(compress(run_ids, seen >= 0))
            yield FlakyCase(key, source, config, holders, int(passed[case]), int(total[case]))
