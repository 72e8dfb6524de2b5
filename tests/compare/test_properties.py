"""Seeded properties of comparisons, through a real daemon."""

import random

import pytest

from rundelta.model.parallel import LEAST_ROWS

SEEDS = range(6)
FORMATS = ["ndjson", "jsonl.gz", "json", "json.zst", "csv", "csv.gz", "tsv", "toon", "toon.zst", "ndjson.zst"]
TEXTS = ["yes", "no, thanks", 'a "quote"', "two\nlines", "naïve ☃", "42", "007", "true", "tab\there", " padded "]


def random_runs(seed, has_verdicts=True):
    rng = random.Random(seed)
    trials = rng.choice([1, 1, 3])

    def item(case, trial):
        scored = rng.random() > 0.1
        return {
            "id": f"case-{case}",
            "trial": trial,
            "category": "abc"[case % 3],
            "input": f"question {case}",
            "output": rng.choice(TEXTS),
            **({"passed": rng.random() < 0.7 if scored else None} if has_verdicts else {}),
            "scores": {"accuracy": round(rng.random(), 1) if scored else None, "tone": rng.randint(1, 5)},
            "latency_ms": round(rng.uniform(90, 110), 1),
            "error": None if scored else "timeout",
        }

    cases = [[case for case in range(rng.randint(30, 60)) if rng.random() > 0.1] for _ in range(2)]
    return [[item(case, trial) for case in run for trial in range(trials)] for run in cases]


def findings(compared):
    """Everything in a comparison that is about the items, and not about their files."""
    summary = compared.get()
    about_items = ("comparable", "warnings", "counts", "deltas", "pairing", "tradeoff", "assessment", "attribution")
    flips = [[each["dataset_item_id"] for each in summary[name]] for name in ("regressions", "fixes", "worst")]
    changes = {pair["key"]: (pair["status"], sorted(c["field"] for c in pair["changes"])) for pair in compared.pairs()}
    return {name: summary[name] for name in about_items}, flips, changes


def rounded(value):
    if isinstance(value, dict):
        return {name: rounded(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [rounded(element) for element in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("parameters", [{}, {"primary": "latency_ms"}, {"threshold": "20%"}])
def test_swapping_the_sides_mirrors_everything(runs, seed, parameters):
    forward = runs.compare(*random_runs(seed, has_verdicts=not parameters))
    backward = runs.between("run-42", "run-41")
    mirror = {"regressed": "fixed", "fixed": "regressed", "added": "removed", "removed": "added"}
    statuses = forward.statuses(**parameters)
    assert {"regressed", "fixed", "flaky"} & set(statuses.values())
    assert backward.statuses(**parameters) == {key: mirror.get(status, status) for key, status in statuses.items()}
    there, back = forward.deltas(**parameters), backward.deltas(**parameters)
    assert list(there) == list(back)
    for row, other in zip(there.values(), back.values(), strict=True):
        assert (row["delta"], row["baseline"], row["improved"]) == (
            -other["delta"],
            other["candidate"],
            other["regressed"],
        )
        assert row["test"]["p"] == pytest.approx(other["test"]["p"])


@pytest.mark.parametrize("seed", SEEDS)
def test_shuffling_a_keyed_run_changes_nothing(runs, seed):
    both = random_runs(seed)
    expected = findings(runs.compare(*both))
    for run in both:
        random.Random(seed).shuffle(run)
    assert rounded(findings(runs.compare(*both))) == rounded(expected)


@pytest.mark.parametrize("seed", SEEDS[:3])
def test_every_format_gives_the_same_comparison(runs, seed):
    both = random_runs(seed)
    expected = findings(runs.compare(*both))
    for formats in zip(FORMATS, random.Random(seed).sample(FORMATS, len(FORMATS)), strict=True):
        assert findings(runs.compare(*both, formats)) == expected, formats


@pytest.mark.parametrize("seed", SEEDS[:3])
@pytest.mark.parametrize(
    "sort", ["position", "-position", "key", "regressions", "delta:scores.tone", "-delta:pass_rate"]
)
def test_paging_returns_each_pair_once(runs, seed, sort):
    both = random_runs(seed)
    compared = runs.compare(*both)
    keys = compared.keys(sort=sort, limit=random.Random(seed).randint(3, 9))
    assert sorted(keys) == sorted({item["id"] for run in both for item in run})
    assert keys == compared.keys(sort=sort, limit=1000)
    assert keys[5:] == compared.keys(sort=sort, offset=5)


@pytest.mark.parametrize("seed", SEEDS)
def test_paired_means_match_a_plain_calculation(runs, seed):
    both = random_runs(seed)
    means = []
    for run in both:
        scores = {}
        for item in run:
            if not item["error"]:
                scores.setdefault(item["id"], []).append(item["scores"]["tone"])
        means.append({key: sum(values) / len(values) for key, values in scores.items()})
    shared = means[0].keys() & means[1].keys()
    row = runs.compare(*both).deltas()["scores.tone"]
    assert row["pairs"] == len(shared)
    assert row["delta"] == pytest.approx(sum(means[1][key] - means[0][key] for key in shared) / len(shared))
    assert row["overall"]["candidate"]["mean"] == pytest.approx(sum(means[1].values()) / len(means[1]))


@pytest.mark.parametrize("named", ["c{}".format, int], ids=["texts", "numbers"])
def test_a_run_large_enough_for_threads_gives_the_plain_sums(runs, named):
    rng = random.Random(3)
    before = [
        {"id": named(n), "passed": rng.random() < 0.8, "score": rng.randrange(1000) / 1000, "latency_ms": n % 977 + 1}
        for n in range(LEAST_ROWS + 10_000)
    ]
    after = [item | {"passed": False, "score": 0.5} if rng.random() < 0.1 else item for item in before]
    regressed = sorted(str(new["id"]) for old, new in zip(before, after, strict=True) if old["passed"] > new["passed"])
    rng.shuffle(after)
    compared = runs.compare(before, after)
    assert compared.get()["counts"]["regressed"] == len(regressed)
    assert compared.deltas()["score"]["candidate"] == pytest.approx(sum(i["score"] for i in after) / len(after))
    assert compared.keys(status="regressed", sort="key", limit=1000) == regressed
