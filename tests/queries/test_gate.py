import csv
import io
import json

import pytest

from support.files import as_ndjson, verdicts


def reasons(compared, policy, **parameters):
    gate = compared.get("/gate", fail_on=policy, **parameters)
    assert gate["passed"] == (not gate["reasons"])
    return [reason["code"] for reason in gate["reasons"]]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("regression", ["regression"]),
        ("significant", []),
        ("incomparable", []),
        ("flaky_worse", []),
        ("pass_rate<0.9", []),
        ("pass_rate<=0.9", ["limit"]),
        ("pass_rate < 95%", ["limit"]),
        ("pass_rate<-0.05", ["limit"]),
        ("cost_usd>+10%", ["limit"]),
        ("cost_usd>+20%", []),
        ("cost_usd>1", ["limit"]),
        ("cost_usd>+1", []),
        ("cost_usd> 1", []),
        ("regression,cost_usd>+10%", ["regression", "limit"]),
    ],
)
def test_policies(runs, policy, expected):
    compared = runs.compare(verdicts("P" * 10, cost_usd=1), verdicts("F" + "P" * 9, cost_usd=1.2))
    assert reasons(compared, policy) == expected


def test_significant_flaky_and_incomparable(runs):
    assert reasons(runs.compare(verdicts("P" * 6), verdicts("F" * 6)), "significant") == ["significant"]
    assert reasons(runs.compare(verdicts("PP"), verdicts("P")), "incomparable") == ["incomparable"]
    compared = runs.compare(verdicts("PP") * 3, verdicts("PP") * 2 + verdicts("PF"))
    assert reasons(compared, ["regression", "flaky_worse"]) == ["flaky_worse"]
    assert reasons(runs.between("run-42", "run-41"), "flaky_worse") == []


@pytest.mark.parametrize(
    ("candidate", "expected"),
    [
        (as_ndjson(verdicts("PPP"))[:-9], ["not_ready", "pending"]),
        ("", ["blocked"]),
        (verdicts("---", error="401"), ["blocked"]),
        (verdicts("PP-"), ["unscored"]),
        ([{"id": "other", "passed": True}], ["no_pairs"]),
    ],
)
def test_a_crashed_or_unfinished_run_never_passes(runs, candidate, expected):
    assert reasons(runs.compare(verdicts("PPP"), candidate), "regression") == expected


def test_a_skip_or_an_allowance_excuses_a_lost_score(runs):
    assert reasons(runs.compare(verdicts("PP"), verdicts("P-")), "regression", allow="unscored") == []
    assert reasons(runs.compare(verdicts("PP"), [*verdicts("P"), {"id": "c1", "skipped": True}]), "regression") == []


def test_a_limit_that_cannot_be_checked_fails(runs):
    compared = runs.compare(verdicts("P", cost_usd=1), verdicts("P"))
    assert reasons(compared, "cost_usd>+10%") == ["limit"]
    assert compared.refusal("/gate", fail_on="cots>1")["code"] == "unknown_metric"
    assert compared.refusal("/gate", fail_on="regresion")["code"] == "bad_parameter"
    assert compared.refusal("/gate")["code"] == "bad_parameter"


def test_exports_hold_every_pair(runs):
    compared = runs.compare(verdicts("P" * 1200, score=1), verdicts("FP" * 600, score=-1))

    def export(name, **parameters):
        return runs.daemon.request(compared.path + "/export", format=name, **parameters)

    rows = list(csv.DictReader(io.StringIO(export("csv").text)))
    assert (len(rows), rows[0]["status"], rows[0]["candidate.score"]) == (1200, "regressed", "-1")
    lines = export("ndjson", status="regressed").text.splitlines()
    assert list(map(json.loads, lines)) == compared.pairs(status="regressed", limit=1000)
    markdown = export("markdown")
    assert 'filename="run-41-vs-run-42.md"' in markdown.headers["content-disposition"]
    parts = ["are comparable", "### Regressions (600)", "580 more", "### Metrics", "/experiments/"]
    assert sorted(parts, key=markdown.text.index) == parts
