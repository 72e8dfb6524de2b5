import pytest

from support.files import verdicts


def scored(field, values, **more):
    return [{"id": f"c{number}", field: value, **more} for number, value in enumerate(values)]


def test_means_are_paired_and_overall_is_not(runs):
    row = runs.compare(scored("score", [1, 2, 3, 10]), scored("score", [2, 2, 1, None, 7])).deltas()["score"]
    assert row | {"overall": None, "test": None} == {
        "metric": "score", "kind": "quality", "direction": "higher", "direction_source": "name", "unit": None,
        "pairs": 3, "baseline": 2, "candidate": pytest.approx(5 / 3), "delta": pytest.approx(-1 / 3),
        "percent": pytest.approx(-100 / 6), "improved": 1, "regressed": 1, "unchanged": 1, "lost": 1, "gained": 0,
        "overall": None, "test": None, "signal": "unclear", "transitions": None, "caveat": None, "currency": None,
        "p50": None, "p95": None,
    }  # fmt: skip
    assert row["overall"]["candidate"] == {
        "count": 4, "missing": 1, "mean": 3, "median": 2, "p95": pytest.approx(6.25), "min": 1, "max": 7, "sum": 12,
        "interval": None,
    }  # fmt: skip


def test_what_was_not_recorded_is_not_zero(runs):
    compared = runs.compare(verdicts("PP", cost_usd=0.5), verdicts("PP"))
    row = compared.deltas()["cost_usd"]
    assert (row["pairs"], row["delta"], row["signal"], row["overall"]["candidate"]["sum"]) == (0, None, None, None)
    assert (compared.get()["tradeoff"]["cost"], compared.get()["comparable"]) == (None, True)


def test_an_errored_item_has_no_score_but_still_cost_money(runs):
    after = [{"id": "c0", "score": 1, "cost_usd": 1}, {"id": "c1", "score": 0, "cost_usd": 3, "error": "timeout"}]
    rows = runs.compare(scored("score", [1, 1], cost_usd=1), after).deltas()
    assert (rows["score"]["delta"], rows["cost_usd"]["delta"]) == (0, 1)


def test_kinds_and_directions(runs):
    names = {
        "f1": ("quality", "higher"),
        "error_rate": ("quality", "lower"),
        "totalCost": ("cost", "lower"),
        "ttft_ms": ("latency", "lower"),
        "tokens_per_second": ("latency", "higher"),
        "output_tokens": ("tokens", "lower"),
        "foo": ("other", "unknown"),
    }
    rows = runs.compare(*([{"id": "a"} | dict.fromkeys(names, value)] for value in (1, 2))).deltas()
    assert {name: (row["kind"], row["direction"]) for name, row in rows.items()} == names
    assert (rows["foo"]["improved"], rows["foo"]["regressed"]) == (None, None)


def test_a_declared_direction_wins(runs):
    runs.view("run-42", metrics={"score": {"direction": "lower"}})
    compared = runs.compare(scored("score", [1]), scored("score", [2]))
    assert (compared.deltas()["score"]["direction_source"], compared.statuses()) == ("declared", {"c0": "regressed"})


def test_a_list_of_named_scores_becomes_metrics(runs):
    def run(tone, order):
        scores = [{"name": "tone", "value": tone, "reason": f"tone {tone}"}, {"name": "recall", "value": 1}]
        return [{"id": "a", "feedback_scores": scores[::order]}]

    compared = runs.compare(run(0.9, 1), run(0.4, -1))
    assert {name: row["delta"] for name, row in compared.deltas().items()} == {
        "feedback_scores.tone": -0.5,
        "feedback_scores.recall": 0,
    }
    assert compared.get(primary="tone")["regressions"][0]["reason"] == "tone 0.4"


def test_categories_have_transitions(runs):
    row = runs.compare(scored("grade", "AACB"), scored("grade", "DDCA")).deltas()["grade"]
    assert [tuple(each.values()) for each in row["transitions"]] == [("A", "D", 2), ("B", "A", 1), ("C", "C", 1)]
    assert (row["delta"], row["pairs"], row["unchanged"]) == (None, 4, 1)


def test_units_that_do_not_convert_are_never_averaged(runs):
    def run(rate, time, unit):
        return [{"name": "x", "value": rate, "unit": "ops/s"}, {"name": "y", "value": time, "unit": unit}]

    rows = runs.compare(run(100, 2, "ms"), run(150, 1000, "us")).deltas()
    assert {name: (row["baseline"], row["candidate"], row["direction"]) for name, row in rows.items()} == {
        "value (us)": (2000, 1000, "lower"),
        "value (ops/s)": (100, 150, "higher"),
    }


@pytest.mark.parametrize(
    ("before", "after", "signal"),
    [
        ("PPPPPF", "FFFFFF", "regressed"),
        ("PPPPF", "FFFFF", "unclear"),
        ("PPFF", "FFPP", "unclear"),
        ("PF", "PF", "unchanged"),
    ],
)
def test_pass_rate_signals(runs, before, after, signal):
    assert runs.compare(verdicts(before), verdicts(after)).deltas()["pass_rate"]["signal"] == signal


def test_four_changed_scores_give_no_signal_however_small_p_is(runs):
    row = runs.compare(scored("score", [1, 2, 3, 4]), scored("score", [2, 3.01, 4.02, 5])).deltas()["score"]
    assert (row["test"]["p"] < 0.001, row["signal"]) == (True, "unclear")


def test_holm_corrects_all_metrics_but_the_pass_rate_together(runs):
    def run(shift):
        noise = [0.1, 0.3, 0.2, 0.5, 0.1, 0.4]
        return [
            {"id": n, "passed": not shift, "f1": shift * x, "recall": shift * x, "input_tokens": shift * x}
            for n, x in enumerate(noise)
        ]

    factors = {
        name: row["test"]["p_adjusted"] / row["test"]["p"]
        for name, row in runs.compare(run(0), run(1)).deltas().items()
    }
    assert factors == {"pass_rate": 1, "f1": 3, "recall": 3, "input_tokens": 3}


def test_mostly_cheaper_cases_with_a_higher_bill_is_no_improvement(runs):
    before = [0.01 + n / 10000 for n in range(100)]
    after = [cost * (30 if n < 2 else 0.8) for n, cost in enumerate(before)]
    row = runs.compare(scored("cost_usd", before), scored("cost_usd", after)).deltas()["cost_usd"]
    assert (row["test"]["scale"], row["test"]["p"] < 0.05, row["delta"] > 0, row["signal"]) == (
        "ratio",
        True,
        True,
        "unclear",
    )


def test_choosing_cases_by_outcome_gives_no_test(runs):
    compared = runs.compare(verdicts("PPPPPPP", category="x"), verdicts("FFFFFFP", category="x"))
    row = compared.deltas(where="candidate.passed=false")["pass_rate"]
    assert (row["pairs"], row["test"], row["signal"]) == (6, None, None)
    assert compared.deltas(where="category=x")["pass_rate"]["signal"] == "regressed"


def test_slices_show_a_trade_that_the_total_hides(runs):
    def run(letters):
        return [item | {"area": "legal" if n < 6 else "billing"} for n, item in enumerate(verdicts(letters))]

    compared = runs.compare(run("PPPPPPFFFFFFP"), run("FFFFFFPPPPPPP"))
    assert compared.deltas()["pass_rate"]["delta"] == 0
    slices = runs.daemon.rows(compared.path + "/deltas", "slices", by="area", limit=1)
    assert [(each["value"], each["cases"], each["deltas"][0]["signal"]) for each in slices] == [
        ("billing", 7, "improved"),
        ("legal", 6, "regressed"),
    ]
    assert compared.get("/deltas", by="candidate.passed")["slices"][0]["deltas"][0]["test"] is None


def test_extreme_numbers_keep_the_reply_strict_json(runs):
    compared = runs.compare(
        scored("score", [1e308, -1e308, 1e308, 10**400]), scored("score", [-1e308, 1e308, 1e308, 1])
    )
    assert compared.get()["counts"]["regressed"] == 1
    assert len(compared.pairs()) == 4
