"""How often the pattern search finds a planted group, and how often it finds one that is not there.

PYTHONPATH=tests .venv/bin/python -m support.pattern_simulation 300 [SCENARIO...]
"""

import sys
from collections import Counter

import numpy as np

from rundelta.analysis.explain.patterns import find_patterns
from rundelta.analysis.pages.conditions import matching, parse_conditions, spelled
from rundelta.analysis.pair.comparison import EVERY_PAIR, Comparison
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.values import canonical_text
from rundelta.model.memo import Memo
from rundelta.model.settings import NO_SETTINGS
from support.simulation import ArrayTable

CASES = 500
LEVELS = {"lang": 3, "topic": 4, "source": 2, "tier": 3, "region": 5, "channel": 4, "product": 12}
WORDS = np.array([a + b + c for a in "bdfgklmnpr" for b in ("a", "e", "i", "o", "u") for c in "bdgklmnprstvz"])
_FREQUENCIES = 1 / np.arange(3, len(WORDS) + 3)


class ItemTable(ArrayTable):
    def __init__(self, fields):
        super().__init__(fields)
        self._values = {name: values.tolist() for name, values in fields.items()}

    def items(self, rows):
        return [{name: values[row] for name, values in self._values.items()} for row in rows]

    def texts(self, field, rows, shorten=str):
        return [canonical_text(self._values[field][row]) for row in rows]


def prose(rng, count, longest=20):
    drawn = rng.choice(WORDS, (count, longest), p=_FREQUENCIES / _FREQUENCIES.sum()).tolist()
    return [
        " ".join(row[:length]) for row, length in zip(drawn, rng.integers(longest // 3, longest, count), strict=True)
    ]


def described(rng):
    """Ten describing fields: seven categories, a number, a list of tags and an input."""
    fields = {
        name: np.array([f"{name}_{x}" for x in "abcdefghijkl"])[rng.integers(0, n, CASES)] for name, n in LEVELS.items()
    }
    tags = np.empty(CASES, object)
    tags[:] = [WORDS[:6][row].tolist() for row in rng.random((CASES, 6)) < 0.25]
    more = {"pages": rng.integers(1, 100, CASES), "tags": tags, "input": np.array(prose(rng, CASES))}
    return {"id": np.array([f"c{n}" for n in range(CASES)])} | fields | more


def flipped(rng, breaks, passing=0.8, mends=0.1):
    """`breaks` is a passing case's chance to fail, and `mends` a failing one's to pass."""
    before = rng.random(CASES) < passing
    return {"passed": before}, {"passed": before ^ (rng.random(CASES) < np.where(before, breaks, mends))}


def planted(member, inside=0.5):
    def scenario(rng, fields):
        group = member(fields)
        return *flipped(rng, np.where(group, inside, 0.04)), group

    return scenario


def scores(rng, fields, fall=0.0):
    group = fields["product"] == "product_a"
    level = rng.uniform(0.3, 0.9, CASES)
    before, after = level + rng.normal(0, 0.05, (2, CASES))
    return {"score": before}, {"score": after - 0.02 - fall * group}, group if fall else None


def timings(rng, fields, slower=0.0):
    """Every benchmark is a tenth slower, and one group is larger and noisier than the rest."""
    group = fields["product"] == "product_a"
    size, noisy = rng.lognormal(3, 2, CASES), fields["region"] == "region_a"
    before, after = size * (1 + 50 * noisy) * rng.lognormal(0, 0.03 + 0.1 * noisy, (2, CASES))
    return {"time_ms": before}, {"time_ms": after * 1.1 * (1 + slower * group)}, group if slower else None


def flaky(rng, fields):
    """Nothing changed, but one group's cases are coin tosses."""
    ease = np.where(fields["topic"] == "topic_a", 0.5, np.where(rng.random(CASES) < 0.85, 0.98, 0.02))
    return *({"passed": rng.random(CASES) < ease} for _ in range(2)), None


def clustered(rng, fields, shown_by, in_one_language=0.0):
    """Fifty passages of ten questions each. A passage has one language and one topic, and breaks as a whole."""
    passage = np.arange(CASES) // 10
    texts = prose(rng, CASES // 10, 90)
    fields["input"] = np.array([f"{texts[at]} {asked}" for at, asked in zip(passage, fields["input"], strict=True)])
    fields |= {name: fields[name][passage] for name in ("lang", "topic", "pages")}
    fields |= {"passage_id": passage} if shown_by == "field" else {}
    group = fields["lang"] == "lang_a"
    breaks = rng.random(CASES // 10)[passage] < 0.08 + in_one_language * group
    return *flipped(rng, np.where(breaks, 0.9, 0.02)), group if in_one_language else None


SCENARIOS = {
    "one condition": planted(lambda f: f["region"] == "region_a", 0.35),
    "two conditions": planted(lambda f: (f["lang"] == "lang_a") & (f["topic"] == "topic_b"), 0.6),
    "a range": planted(lambda f: f["pages"] >= 78),
    "a tag": planted(lambda f: np.array([WORDS[2] in tags for tags in f["tags"]]), 0.35),
    "a word": planted(lambda f: np.array([WORDS[15] in text.split() for text in f["input"]]), 0.6),
    "a score falls": lambda rng, f: scores(rng, f, 0.15),
    "timings rise": lambda rng, f: timings(rng, f, 0.3),
    "a language of clusters": lambda rng, f: clustered(rng, f, "field", 0.7),
    "even": lambda rng, f: (*flipped(rng, 0.1), None),
    "even, heavy": lambda rng, f: (*flipped(rng, 0.4, mends=0.3), None),
    "even, scores": scores,
    "even, timings": timings,
    "more passed before": lambda rng, f: (*flipped(rng, 0.25, np.where(f["lang"] == "lang_a", 0.98, 0.35), 0.02), None),
    "a flaky group": flaky,
    "clusters with an id": lambda rng, f: clustered(rng, f, "field"),
    "clusters in the input": lambda rng, f: clustered(rng, f, "input"),
}


def simulate(name, rounds, seed=0):
    """Counts `found` (the first pattern is the planted group), `any` (there is one), and each kind of spread."""
    rng, counts = np.random.default_rng(seed), Counter()
    for _ in range(rounds):
        fields = described(rng)
        *results, group = SCENARIOS[name](rng, fields)
        memo = Memo(1 << 26)
        comparison = Comparison([RunReading(ItemTable(fields | r), NO_SETTINGS, NO_SETTINGS, memo) for r in results])
        result = find_patterns(comparison, EVERY_PAIR)
        counts.update(["any"] * bool(result.found) + ["several"] * (len(result.found) > 1))
        counts.update([result.spread.kind] if result.spread else [])
        if result.found and group is not None:
            known = comparison.changes.fields
            conditions = parse_conditions([spelled(term, known) for term in result.found[0].terms], known)
            found, meant = matching(comparison, conditions), comparison.by_pair(0, group[comparison.cases[0].first], 0)
            # A range's cut can only come near the planted one.
            counts["found"] += (found & meant).sum() >= (0.8 if name == "a range" else 1) * (found | meant).sum()
    return counts


if __name__ == "__main__":
    total = int(sys.argv[1])
    for scenario in sys.argv[2:] or SCENARIOS:
        shares = (f"{name} {count / total:.1%}" for name, count in sorted(simulate(scenario, total).items()))
        print(f"{scenario:24}", ", ".join(shares), flush=True)
