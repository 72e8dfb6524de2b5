"""Which of a case's trials shows what became of it."""

from typing import Literal

import numpy as np

from rundelta.analysis.pair.comparison import Comparison
from rundelta.model.columns.column import Indices, combined


def telling_rows(
    comparison: Comparison, side: int, pairs: Indices, wanted: Literal["best", "worst", "errored"]
) -> Indices:
    """Where each pair's wanted trial stands in one run. Their content breaks a tie, and never their order."""
    run, cases = comparison.runs[side], comparison.cases[side]
    if cases.starts is None:
        return comparison.positions(side, pairs)
    ranks = np.where(run.errored(), 0.0, np.inf) if wanted == "errored" else np.full(run.table.count, np.inf)
    for metric in () if wanted == "errored" else comparison.deciding:
        sign = 1 if (metric.direction == "higher") == (wanted == "worst") else -1
        ranks = np.fmin(ranks, sign * run.values(metric))
    trials = list(map(cases.items_of, comparison.pairing.case(side, pairs).tolist()))
    rows, sizes = np.concatenate(trials), list(map(len, trials))
    fields = sorted(run.roles.fields("reason", "error", "output", "steps"))
    content = combined([np.ones(len(rows), np.uint64), *(run.table.column_at(f, rows).digests() for f in fields)])
    order = np.lexsort((content, ranks[rows], np.repeat(np.arange(len(pairs)), sizes)))
    firsts: Indices = rows[order[np.cumsum(sizes) - sizes]]
    return firsts
