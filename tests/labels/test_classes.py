import json

import numpy as np
import pytest
from pytest import approx

from rundelta.cli.agent.digests import comparison_digest
from support.command import rundelta
from support.files import write_run
from support.labels import TOPICS, predictions, tickets

MEASURES = ("precision", "recall", "f1")
# From scikit-learn 1.9.1's precision_recall_fscore_support with labels=TOPICS, by the number of trials and the run.
# The last of each row is average="macro" with zero_division=0.
SKLEARN = {
    (1, "baseline"): [
        [0.96748, 0.84375, 0.7, 0.862069, 0.795455, 0.833751],
        [0.894737, 0.9, 0.8, 0.806452, 0.853659, 0.850969],
        [0.929688, 0.870968, 0.746667, 0.833333, 0.823529, 0.840837],
    ],
    (1, "candidate"): [
        [0.795918, 0.736842, 0.7, 0.892857, None, 0.625124],
        [0.879699, 0.466667, 0.8, 0.806452, 0.0, 0.590564],
        [0.835714, 0.571429, 0.746667, 0.847458, 0.0, 0.600253],
    ],
    (3, "baseline"): [
        [0.95614, 0.891026, 0.9, 0.77037, 0.803419, 0.864191],
        [0.872, 0.908497, 0.882353, 0.912281, 0.895238, 0.894074],
        [0.912134, 0.899676, 0.891089, 0.835341, 0.846847, 0.877018],
    ],
    (3, "candidate"): [
        [0.793103, 0.797619, 0.896552, 0.778626, None, 0.65318],
        [0.858667, 0.437908, 0.849673, 0.894737, 0.0, 0.608197],
        [0.824584, 0.565401, 0.872483, 0.832653, 0.0, 0.619024],
    ],
}


def rows_of(labels):
    return {row["label"]: row for row in labels["classes"]}


@pytest.mark.parametrize("trials", [1, 3])
def test_the_figures_are_scikit_learns(runs, trials):
    labels = runs.compare(*tickets(trials=trials)).get()["labels"]
    rows = [*map(rows_of(labels).get, TOPICS), labels["macro"]]
    for side in ("baseline", "candidate"):
        for measure, wanted in zip(MEASURES, SKLEARN[trials, side], strict=True):
            assert [row[measure][side] for row in rows] == approx(wanted, abs=1e-6)
    assert (labels["cases"], labels["classes"][0]["label"]) == (300, "legal")
    assert set(labels["beyond_chance"]) >= {"legal", "refund"}
    assert "spam" not in labels["beyond_chance"]
    assert 'Allowing for 5 classes, F1 fell for "legal"' in labels["reading"]


def test_each_cell_counts_and_leads_to_its_cases(runs):
    compared = runs.compare(*tickets())
    matrix = compared.get()["labels"]["confusion"]
    assert matrix["columns"] == [*sorted(TOPICS), "(not a class)", "(none)"]
    assert matrix["baseline"][3] == [0, 0, 3, 54, 3, 0, 0]  # As in scikit-learn's confusion_matrix.
    assert matrix["candidate"][3] == [26, 0, 0, 28, 2, 2, 2]
    found = [len(compared.keys(where=where)) if where else 0 for where in matrix["where"][3]]
    assert found == [26, 0, 3, 54, 3, 2, 2]


def test_untidy_spellings_formats_and_order_change_no_figure(runs):
    before, after = tickets()
    clean = runs.compare(before, after).get()["labels"]
    for item in after[::3]:
        item["prediction"] = item["prediction"] and f" {item['prediction'].upper()}."
        item["label"] = item["label"].title()
    compared = runs.compare(before, after[::-1], ("json", "csv"))
    untidy = compared.get()["labels"]
    assert untidy["macro"] == {name: approx_all(value) for name, value in clean["macro"].items()}
    assert untidy["confusion"]["candidate"] == clean["confusion"]["candidate"]
    assert len(compared.keys(where=untidy["confusion"]["where"][3][0])) == 26


def approx_all(value):
    return {name: approx(each) for name, each in value.items()} if isinstance(value, dict) else value


def test_a_cell_that_no_condition_can_give_has_no_link(runs):
    gold = ["safe", "Safe", "unsafe", "unsafe"] * 2
    labels = runs.compare(predictions(gold, gold), predictions(gold, ["unsafe"] * 8)).get()["labels"]
    assert [rows_of(labels)[name]["where"] for name in ("safe", "unsafe")] == [None, ["label=unsafe"]]


def test_cases_that_cannot_be_judged_in_both_runs_are_left_out_of_both(runs):
    before = predictions("aaaabbbbab-a", "aaaabbbbabaa")
    after = predictions("aaaabbbbaa-", "aab-bbb?aaa")
    after[8] = {"id": "c8", "error": "timeout"}
    labels = runs.compare(before, after).get()["labels"]
    assert (labels["cases"], labels["left_out"]) == (8, {"errored": 1, "unlabelled": 1, "relabelled": 1})
    assert labels["confusion"]["candidate"] == [[2, 1, 0, 1], [0, 3, 1, 0]]
    assert "1 case whose gold label differs" in labels["reading"]


def test_trials_share_their_case_and_do_not_narrow_its_interval(runs):
    once = tickets(100)
    single = runs.compare(*once).get()["labels"]["macro"]
    repeated = [[item | {"trial": t} for n, item in enumerate(run) for t in range(1 + n % 3)] for run in once]
    assert runs.compare(*repeated).get()["labels"]["macro"] == {k: approx_all(v) for k, v in single.items()}


def test_where_chooses_the_cases_and_an_outcome_takes_the_intervals_away(runs):
    compared = runs.compare(*tickets())
    refunds = compared.get(where="label=refund")["labels"]
    assert (refunds["cases"], refunds["total_classes"], refunds["confusion"]["rows"]) == (60, 1, ["refund"])
    assert "billing" in refunds["confusion"]["columns"]
    assert refunds["macro"]["recall"]["delta"] == approx(-26 / 60)
    chosen = compared.get(where="candidate.prediction=billing")["labels"]
    assert (chosen["macro"]["f1"]["interval"], chosen["beyond_chance"]) == (None, [])
    assert compared.get(where="label=nothing")["labels"] is None


def test_labels_beside_a_verdict_leave_the_statuses_to_it(runs):
    before, after = (predictions("0011" * 3, given * 3, passed=True) for given in ("0011", "0010"))
    summary = runs.compare(before, after, ("csv", "ndjson")).get()
    assert (summary["counts"]["regressed"], summary["labels"]["against_verdict"]) == (0, 3)
    assert rows_of(summary["labels"])["1"]["recall"]["candidate"] == 0.5
    assert "in 3 cases a run's own verdict says otherwise" in summary["labels"]["reading"]


@pytest.mark.parametrize(
    ("answer", "are_classes"),
    [
        (lambda n: "ABCD"[n % 4], True),
        (lambda n: n % 2 == 0, True),
        (lambda n: f"City {n}", False),
        (lambda n: f"The order has been sent to depot {n % 3}", False),
        (lambda n: n % 19, False),
        (lambda n: n % 3 + 0.5, False),
        (lambda n: ["a", "bc"[n % 2]], False),
    ],
)
def test_expected_answers_are_classes_only_if_they_recur_like_classes(runs, answer, are_classes):
    items = [
        {"id": n, "trial": trial, "expected": answer(n), "output": answer(n), "passed": n > 0}
        for n in range(76)
        for trial in range(3)
    ]
    assert (runs.compare(items, items).get()["labels"] is not None) == are_classes


def test_numbers_under_the_name_of_a_label_are_classes_unless_they_scatter_like_answers(runs):
    for gold, are_classes in (
        ([n % 30 for n in range(90)], True),
        ([n % 12 if n % 4 else n**2 for n in range(90)], False),
    ):
        items = predictions(*[list(map(str, gold))] * 2)
        assert (runs.compare(items, items).get()["labels"] is not None) == are_classes


def test_a_class_called_none_is_not_a_missing_prediction(runs):
    gold = ["none", "hate"] * 3
    compared = runs.compare(predictions(gold, gold), predictions(gold, ["none", "none", "none", "-", "none", "hate"]))
    matrix = compared.get()["labels"]["confusion"]
    assert (matrix["columns"], matrix["candidate"][0]) == (["hate", "none", "(none)"], [1, 1, 1])
    assert compared.keys(where=matrix["where"][0][1]) == ["c1"]


def test_hundreds_of_classes_get_a_stated_cut_that_keeps_what_moved(runs):
    gold = [f"k{n % 300}" for n in range(6000)]
    after = ["k7" if label == "k250" else label for label in gold]
    compared = runs.compare(predictions(gold, gold), predictions(gold, after))
    labels = compared.get()["labels"]
    assert (labels["total_classes"], len(labels["classes"]), labels["beyond_chance"]) == (300, 50, ["k250", "k7"])
    assert labels["macro"]["recall"]["delta"] == approx(-1 / 300)
    matrix = labels["confusion"]
    assert np.shape(matrix["candidate"]) == (12, 12)
    assert matrix["candidate"][matrix["rows"].index("k250")][matrix["columns"].index("k7")] == 20
    assert "Of 300 classes, the 8 whose" in compared.daemon.request(compared.path + "/export", format="markdown").text


def test_one_of_many_classes_is_not_named_on_its_own_interval(runs):
    gold = [f"k{n % 40}" for n in range(1200)]
    after = ["" if label == "k0" and n < 280 else label for n, label in enumerate(gold)]
    labels = runs.compare(predictions(gold, gold), predictions(gold, after)).get()["labels"]
    assert labels["classes"][0]["f1"]["interval"][1] < 0
    assert labels["beyond_chance"] == []
    assert "no one class's F1 moved by more than chance" in labels["reading"]


def test_the_terminal_markdown_and_mcp_tell_it_and_keep_labels_as_text(runs, tmp_path):
    odd = "<b>|x_y\x1b[2J"
    pair = predictions([odd, "b"] * 20, [odd, "b"] * 20), predictions([odd, "b"] * 20, "b" * 40)
    files = [write_run(tmp_path / f"{name}.jsonl", items) for name, items in zip("ab", pair, strict=True)]
    printed = rundelta("compare", *files).out
    assert "precision 100.0% 50.0% -50.0" in " ".join(printed.split())
    assert "Mistakes that changed most" in printed
    assert "\x1b" not in printed
    compared = runs.compare(*pair)
    markdown = compared.daemon.request(compared.path + "/export", format="markdown").text
    assert "| `<b>\\|x_y [2J` | `b` | 0 | 20 | +20 |" in markdown
    digest = comparison_digest(compared.get())["labels"]
    assert digest["mistakes_changed_most"] == [{"gold": odd, "predicted": "b", "baseline": 0, "candidate": 20}]
    assert digest["f1_fell_most"][0]["recall"] == [1, 0]
    assert len(json.dumps(digest)) < 1800
