"""How often the intervals of docs/labels.md hold the true value. That page gives the command."""

import numpy as np

from rundelta.stats.classification import F1, Tally, class_changes
from rundelta.stats.kappa import cohens_kappa


def classifiers(shares, before, after, kept):
    """The chance of each (gold, baseline, candidate). The runs share their luck in `kept` of the cases."""
    shares = np.array(shares, float) / sum(shares)
    count = len(shares)
    right, own = np.eye(count), [np.broadcast_to(each, count)[:, None, None] for each in (before, after)]
    wrong = (1 - right) * shares
    wrong /= wrong.sum(axis=1, keepdims=True)
    low, high = np.minimum(*own), np.maximum(*own)

    def both(one, other):
        return one[:, :, None] * other[:, None, :]

    alike = low * both(right, right) + (1 - high) * wrong[:, :, None] * right
    alike += (own[0] - low) * both(right, wrong) + (own[1] - low) * both(wrong, right)
    apart = both(*(each[:, 0] * right + (1 - each[:, 0]) * wrong for each in own))
    return shares[:, None, None] * (kept * alike + (1 - kept) * apart)


def tally_of(table):
    """From the count of each (gold, baseline, candidate)."""
    cells = np.array(np.nonzero(table))
    entries = np.unique(np.arange(cells.shape[1]) * len(table) + cells)
    kinds, labels = np.divmod(entries, len(table))
    return Tally(len(table), table[tuple(cells)], cells[0], kinds, labels, (cells[1:, kinds] == labels) * 1.0)


CLASS_SCENES = {
    "2 classes, 30 cases": (30, classifiers([1, 1], 0.85, 0.7, 0.7)),
    "4 classes, 500 cases": (500, classifiers([4, 3, 2, 1], 0.85, [0.85, 0.6, 0.85, 0.9], 0.7)),
    "a class of 3 in 300 falls": (300, classifiers([60, 39, 1], 0.9, [0.9, 0.9, 0.4], 0.7)),
    "a class of 10 in 1,000, few flips": (1000, classifiers([60, 39, 1], 0.97, [0.97, 0.96, 0.87], 0.98)),
    "30 classes with a long tail, 300 cases": (300, classifiers(1 / np.arange(1, 31), 0.8, 0.7, 0.7)),
    "5 classes of 2 in 200 fall": (200, classifiers([50, 45, 1, 1, 1, 1, 1], 0.9, [0.9] * 2 + [0.5] * 5, 0.7)),
    "30 classes, 120 cases, all fall": (120, classifiers([1] * 30, 0.9, 0.6, 0.7)),
    "2 classes, 200 cases, no change": (200, classifiers([3, 1], 0.8, 0.8, 0.3)),
    "30 classes, 600 cases, no change": (600, classifiers([1] * 30, 0.75, 0.75, 0.3)),
}


def class_coverage(cases, chances, rounds, seed=0):
    """By measure: the last class, which is the rarest, and the macro average. Then how often a class is named."""
    random = np.random.default_rng(seed)
    truth = class_changes(tally_of(chances * 1e12))[1].values
    truth = truth[:, 1] - truth[:, 0]
    rare, macro, named = [], [], 0
    for _ in range(rounds):
        table = random.multinomial(cases, chances.ravel()).reshape(chances.shape)
        support, each, average = class_changes(tally_of(table))
        low, high = each.intervals()
        rare.append(np.where(np.isnan(low), np.nan, (low <= truth) & (truth <= high))[:, -1])
        (low, high), mean = average.intervals(), truth[:, support > 0].mean(axis=1)
        macro.append((low[:, 0] <= mean) & (mean <= high[:, 0]))
        low, high = each.intervals(among=int((support > 0).sum()))
        named += ((low[F1] > 0) | (high[F1] < 0))[support > 0].any()
    return np.nanmean(rare, axis=0), np.mean(macro, axis=0), named / rounds


def raters(shares, slip, is_ordinal, decay=0.2):
    """The chance of each pair of ratings, if the second rater slips: on an ordinal scale, mostly by one step."""
    steps = abs(np.subtract.outer(*[np.arange(len(shares))] * 2))
    slips = np.where(steps > 0, decay**steps if is_ordinal else 1, 0)
    given = (1 - slip) * (steps == 0) + slip * slips / slips.sum(axis=1, keepdims=True)
    return np.array(shares)[:, None] / sum(shares) * given, is_ordinal


KAPPA_SCENES = {
    "pass or fail, 15 cases": (15, *raters([1, 1], 0.1, False)),
    "pass or fail, 200 cases": (200, *raters([1, 2], 0.2, False)),
    "one in ten fails, 40 cases": (40, *raters([1, 9], 0.05, False)),
    "one in ten fails, 40 cases, a poor judge": (40, *raters([1, 9], 0.4, False)),
    "4 words, 50 cases": (50, *raters([4, 3, 2, 1], 0.3, False)),
    "1 to 5, 20 cases": (20, *raters([1, 1, 2, 4, 4], 0.4, True)),
    "1 to 5, 50 cases, rare wide disputes": (50, *raters([1, 1, 2, 4, 4], 0.08, True, decay=1)),
    "1 to 5, 20 cases, a poor judge": (20, *raters([1, 1, 2, 4, 4], 0.7, True, decay=1)),
    "1 to 5, 300 cases": (300, *raters([1, 1, 2, 4, 4], 0.4, True)),
}


def kappa_coverage(cases, chances, is_ordinal, rounds, seed=0):
    random = np.random.default_rng(seed)
    steps = np.subtract.outer(*[np.arange(len(chances))] * 2)
    apart = steps**2 if is_ordinal else steps != 0
    truth = 1 - (apart * chances).sum() / (apart * np.outer(chances.sum(axis=1), chances.sum(axis=0))).sum()
    drawn = random.choice(chances.size, (rounds, cases), p=chances.ravel())
    found = (cohens_kappa(np.array(np.divmod(row, len(chances)), float), np.arange(cases), is_ordinal) for row in drawn)
    return np.mean([low <= truth <= high for _, (low, high) in filter(None, found)])


if __name__ == "__main__":
    for name, scene in CLASS_SCENES.items():
        rare, macro, named = class_coverage(*scene, rounds=2000)
        print(f"{name}: rarest class {rare.round(3)}, macro {macro.round(3)}, a class is named in {named:.1%}")
    for name, scene in KAPPA_SCENES.items():
        print(f"{name}: kappa {kappa_coverage(*scene, rounds=2000):.3f}")
