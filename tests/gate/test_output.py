from xml.etree import ElementTree

import pytest

from support.command import answer, refusal, rundelta
from support.files import verdicts, write_run

AWKWARD = "<b>&\x1b[31m\uffff]]>"


@pytest.fixture
def pair(tmp_path):
    def run(broken, factor):
        return [
            {
                "id": f"c{n}" if n else AWKWARD,
                "lang": "es" if n < 25 else "en",
                "passed": n >= broken,
                "cost_usd": 0.000012 * factor,
                **{f"scores.s{m}": 0.9 - (factor > 1) * (0.3 + n % 3 / 100) for m in range(4)},
            }
            for n in range(60)
        ]

    return write_run(tmp_path / "a.ndjson", run(0, 1)), write_run(tmp_path / "b.ndjson", run(25, 1.03)[:-1])


def test_the_verdict_comes_first_and_nothing_that_moved_is_hidden(pair):
    done = rundelta("compare", *pair, "--fail-on", "worse", "--by", "lang")
    assert (done.status, done.out.startswith(done.err)) == (1, True)
    assert done.out.startswith("Gate failed (--fail-on worse)\n  removed: 1 case")
    assert "add --allow removed." in done.err
    (assessment,) = (line for line in done.out.splitlines() if "beyond noise, " in line)
    assert all(name in assessment for name in ("pass_rate", "cost_usd (+3.0%)", "s0", "s1", "s2", "s3"))
    for text in (
        "$0.000012 ",
        "+$0.00000036 (+3.0%)",
        "  p95 ",
        "a little dearer",
        "5 more; --all",
        "pass_rate by lang",
    ):
        assert text in done.out
    assert ("e-0" in done.out, "the same cost" in done.out, "\x1b" in done.out) == (False, False, False)
    markdown = rundelta("compare", *pair, "--fail-on", "worse", "--markdown").out
    assert markdown.startswith("## Gate failed\n\n- `removed`: 1 case")
    assert "| \\$0.000012 |" in markdown


def test_all_lists_every_case(pair):
    reply = answer("compare", *pair, "--all", "--by", "lang")
    assert (len(reply["regressions"]), reply["cases"]["removed"]) == (25, ["c59"])
    assert [(each["value"], each["deltas"][0]["signal"]) for each in reply["slices"]] == [
        ("en", "unchanged"),
        ("es", "regressed"),
    ]
    assert "Removed (1)" in rundelta("compare", *pair, "--all").out


def test_the_junit_report_holds_each_policy_and_the_cases_behind_a_failure(pair, tmp_path):
    report = tmp_path / "gate.xml"
    options = ("--fail-on", "regression,cost_usd>+10%", "--allow", "removed", "--junit", report, "--all")
    assert rundelta("compare", *pair, *options).status == 1
    suite = ElementTree.parse(report).find("testsuite")
    failed = {test.get("name"): test.find("failure") is not None for test in suite}
    assert [failed[name] for name in ("evidence", "regression", "cost_usd>+10%", "c24")] == [False, True, False, True]
    assert (suite.get("tests"), suite.get("failures")) == ("28", "26")
    assert "is one of the runs" in refusal("compare", *pair, "--fail-on", "worse", "--junit", pair[0])
    assert "Add --fail-on" in refusal("compare", *pair, "--junit", report)


def test_a_regression_that_failed_no_policy_is_no_failed_test(tmp_path):
    runs = [write_run(tmp_path / f"{name}.ndjson", verdicts(name + "P" * 29)) for name in "PF"]
    done = rundelta("compare", *runs, "--fail-on", "worse", "--junit", tmp_path / "gate.xml")
    assert (done.status, ElementTree.parse(tmp_path / "gate.xml").getroot().get("failures")) == (0, "0")
    assert "could have missed a drop in pass_rate" in done.out.splitlines()[1]
