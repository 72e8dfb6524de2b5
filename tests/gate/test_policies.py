import csv
import io
import json
from math import comb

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
        ("flaky_worse", ["unchecked"]),
        ("flaky>0", ["unchecked"]),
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
    assert reasons(runs.compare(verdicts("PP"), verdicts("PPP")), "incomparable") == ["incomparable"]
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


@pytest.mark.parametrize("policy", ["worse", "regression", "significant", "pass_rate<0.5", "regressed>5"])
def test_no_policy_passes_on_missing_evidence(runs, policy):
    whole = [item | {"input": f"Question {n}?"} for n, item in enumerate(verdicts("P" * 20))]
    compared = runs.compare(whole, whole[:19])
    assert (reasons(compared, policy), reasons(compared, policy, allow="removed")) == (["removed"], [])
    compared = runs.compare(whole, [*whole[:2], *({"id": item["id"], "skipped": True} for item in whole[2:])])
    assert "skipped" in reasons(compared, policy, allow=["removed", "unscored"])
    assert reasons(compared, policy, allow="skipped") == []


def test_what_the_baseline_did_not_judge_is_not_missed(runs):
    skipped = {"id": "c8", "skipped": True}
    before = [*verdicts("PPPPP-"), skipped, skipped | {"id": "c9"}]
    assert reasons(runs.compare(before, [*verdicts("PPPPP"), skipped]), "regression") == []
    assert reasons(runs.compare(verdicts("PP"), verdicts("P-")), "regression", allow="unscored") == []


def test_allowed_skips_must_leave_something_to_compare(runs):
    skipped = [{"id": f"c{n}", "skipped": True} for n in range(3)]
    compared = runs.compare(verdicts("PPP"), [*skipped, {"id": "new", "passed": True}])
    assert reasons(compared, "regression", allow="skipped") == ["unscored"]


def test_limits_on_counts(runs):
    compared = runs.compare(verdicts("P" * 20), verdicts("FFF" + "P" * 19))
    held = {"regressed>2", "regressed>=3", "regressed>10%", "added>1", "fixed<1"}
    for limit in (*held, "regressed>3", "regressed>15%", "removed>0"):
        assert reasons(compared, limit) == ["limit"] * (limit in held), limit
    assert compared.get("/gate", fail_on="regressed>2")["reasons"][0]["cases"] == ["c0", "c1", "c2"]


def test_limits_on_percentiles(runs):
    def run(tail):
        return [{"id": n, "passed": True, "latency_ms": 100 + n + tail * (n > 90)} for n in range(101)]

    compared = runs.compare(run(0), run(78))
    row = compared.deltas()["latency_ms"]
    assert (row["p50"], row["p95"]) == ({"baseline": 150, "candidate": 150}, {"baseline": 195, "candidate": 273})
    held = {"latency_ms.p95>+20%", "latency_ms.P95>272", "latency_ms.p99>+77", "latency_ms.max>=278"}
    for limit in (*held, "latency_ms>+20%", "latency_ms.p95>+40%", "latency_ms.p50>+0", "latency_ms.median>150"):
        assert reasons(compared, limit) == ["limit"] * (limit in held), limit
    assert compared.refusal("/gate", fail_on="latncy.p95>1")["code"] == "unknown_metric"


def test_a_column_is_taken_before_a_status_or_a_percentile_of_its_name(runs):
    items = verdicts("PP", latency={"p95": 7, "mean": 1}, flaky=0.5)
    compared = runs.compare(items, [items[0], items[1] | {"flaky": 0.7}])
    assert reasons(compared, "latency.p95>6") == reasons(compared, "flaky>0.55") == ["limit"]


def trials(*passes):
    return [{"id": f"c{n}", "trial": t, "passed": t < count} for n, count in enumerate(passes) for t in range(10)]


def test_a_pass_rule_decides_cases_with_trials(runs):
    compared = runs.compare(trials(10, 9, 8), trials(8, 7, 8))
    assert reasons(compared, "regression") == []
    for rule in ("8", "8/10", "8 of 10", "4/5", "80%"):
        assert compared.statuses(pass_threshold=rule) == {"c0": "changed", "c1": "regressed", "c2": "unchanged"}
    assert reasons(compared, "regression", pass_threshold="8/10") == ["regression"]
    assert compared.get(pass_threshold=11)["blocker"]["code"] == "too_few_trials"
    for rule in ("11/10", "0", "0.8", "most"):
        assert compared.refusal(pass_threshold=rule)["code"] == "bad_parameter"


@pytest.mark.parametrize("policy", ["flaky_worse", "flaky>1"])
def test_a_policy_on_flaky_cases_passes_only_where_one_could_be_flaky(runs, policy):
    items = [*trials(10, 5), {"id": "once", "trial": 0, "passed": True}]
    compared = runs.compare(items, items)
    assert reasons(compared, policy) == []
    assert (
        reasons(compared, policy, where="id=once") == reasons(compared, policy, pass_threshold="80%") == ["unchecked"]
    )
    assert reasons(runs.compare(items, items[:-1]), policy) == ["removed"]
    scores = [{"id": "a", "trial": trial, "score": trial / 10} for trial in range(5)]
    assert reasons(runs.compare(scores, scores), policy) == ["unchecked"]


def test_pass_at_k_and_pass_all_k(runs):
    compared = runs.compare(trials(10, 5), trials(9, 0))
    rows = {row["k"]: row for row in compared.get()["reliability"]}
    assert list(rows) == [1, 2, 3, 5, 10]
    assert rows[3]["pass_at_k"] == pytest.approx([(1 + 1 - comb(5, 3) / comb(10, 3)) / 2, 1 / 2])
    assert rows[3]["pass_all_k"] == pytest.approx([(1 + comb(5, 3) / comb(10, 3)) / 2, comb(9, 3) / comb(10, 3) / 2])
    assert [reasons(compared, limit) for limit in ("pass^3<0.4", "pass@3<0.4", "pass@20<0.4")] == [
        ["limit"],
        [],
        ["limit"],
    ]
    assert runs.compare(verdicts("PP"), verdicts("PP")).get()["reliability"] == []


def test_lost_trials_and_lost_timings_are_missing_evidence(runs):
    whole = trials(10, 10, 10)
    skipped = [item if item["trial"] else {"id": item["id"], "trial": 0, "skipped": True} for item in whole]
    assert reasons(runs.compare(whole, skipped), "worse") == ["skipped"]
    assert reasons(runs.compare(whole, whole[::10]), "worse") == ["removed"]
    assert reasons(runs.compare(whole, whole[1:]), "worse") == []
    timed = verdicts("P" * 20, latency_ms=5)
    assert reasons(runs.compare(timed, timed[:15] + verdicts("P" * 20)[15:]), "latency_ms>+9%") == ["unscored"]


def test_a_condition_on_the_candidate_hides_no_missing_case(runs):
    whole = [item | {"topic": "ab"[n % 2]} for n, item in enumerate(verdicts("P" * 8))]
    compared = runs.compare(whole, whole[1:])
    assert [reasons(compared, "regression", where=f"candidate.topic={each}") for each in "ab"] == [["removed"], []]
    assert "meets the conditions" in compared.get("/gate", fail_on="worse", where="topic=c")["reasons"][0]["detail"]


def test_no_case_leaves_a_gate_by_getting_worse(runs):
    def run(spelled):
        return [
            item | {"score": 0.9 if item["passed"] else 0.1, "finish": "stop" if item["passed"] else "length"}
            for item in verdicts(spelled)
        ]

    compared = runs.compare(run("P" * 18 + "FF"), run("F" * 8 + "P" * 10 + "FF"))
    for where in ("candidate.passed=true", "candidate.score>0.5", "candidate.finish=stop", "baseline.passed=true"):
        gate = compared.get("/gate", fail_on="regression,regressed>7,pass_rate<0.9,score<-0.3", where=where)
        assert [reason["count"] for reason in gate["reasons"]] == [8, 8, 0, 0], where
        assert gate["reasons"][2]["detail"].startswith("pass_rate is 0.5556")
        assert ("met `where` in the baseline" in gate["reasons"][0]["detail"]) == where.startswith("candidate")
    assert reasons(compared, "worse", where="candidate.finish=stop") == ["worse"] * 2
    assert reasons(compared, "regression", where="candidate.score<0.5") == ["regression"]
    assert reasons(compared, "regression,regressed>0", where="baseline.passed=false") == ["unchecked"] * 2
    assert reasons(compared, "regression", where="id=c19") == []
    assert compared.get(where="candidate.passed=true")["counts"]["regressed"] == 0
    unscored = runs.compare(verdicts("PP"), run("PF"))
    assert "has no score" in unscored.refusal("/gate", fail_on="regression", where="score>0.5")["detail"]


@pytest.mark.parametrize("limit", ["score<-5", "pass_rate>90", "pass_rate<-5"])
def test_a_limit_that_could_never_hold_is_refused(runs, limit):
    compared = runs.compare(verdicts("PP", score=0.9), verdicts("PP", score=0.1))
    assert "can never hold" in compared.refusal("/gate", fail_on=limit)["detail"]
