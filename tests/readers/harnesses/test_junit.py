import pytest

from support.inline import read_file

FAILURE = '<failure message="1 != 2">at /tmp/build-7/test.py</failure>'
ERROR = '<error message="No database"/>'


def case(name, inside=""):
    return f'<testcase classname="shop" name="{name}" time="0.5">{inside}</testcase>\n'


def suite(*cases, name="unit", host="ci"):
    return f'<testsuite name="{name}" hostname="{host}">\n{"".join(cases)}</testsuite>'


def report(*suites):
    return f"<testsuites>{''.join(suites)}</testsuites>"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "report.xml").write_text(text, encoding)
    ending, items, problems = read_file(tmp_path / "report.xml")
    return ending, [item["name"] for item in items], [problem.code for problem in problems]


def test_only_a_failure_fails(runs):
    cost = '<properties><property name="cost_usd" value="0.25"/></properties>'
    before = suite(case("a", cost), case("b"), case("c"), case("d"), host="ci-1")
    after = suite(case("a", cost), case("b", FAILURE), case("c", ERROR), case("d", "<skipped/>"), host="ci-2")
    compared = runs.compare(before, report(after), ("xml", "xml"))
    assert compared.statuses() == {
        "shop|a": "unchanged", "shop|b": "regressed", "shop|c": "unscored", "shop|d": "unscored",
    }  # fmt: skip
    summary = compared.get()
    assert summary["regressions"][0]["reason"] == "1 != 2"
    assert (summary["candidate"]["pass_rate"], summary["candidate"]["reported"]["value"]) == (0.5, 1 / 3)
    assert compared.deltas()["properties.cost_usd"]["baseline"] == 0.25


def test_pytest_writes_one_test_several_times(runs):
    rerun = [case("a"), case("b", FAILURE), case("a"), case("b", ERROR), case("a", FAILURE)]
    compared = runs.compare(suite(case("a"), case("b"), name="pytest"), suite(*rerun, name="pytest"), ("xml", "xml"))
    assert compared.statuses() == {"shop|a": "regressed", "shop|b": "regressed"}


@pytest.mark.parametrize("place", ["name", "host"])
def test_one_name_in_two_suites_or_browsers_is_two_cases(runs, place):
    before, after = (
        report(suite(case("a"), **{place: "one"}), suite(case("a", inside), **{place: "two"}))
        for inside in ("", FAILURE)
    )
    statuses = runs.compare(before, after, ("xml", "xml")).statuses()
    assert statuses == {"shop|a|one": "unchanged", "shop|a|two": "regressed"}


def test_a_report_pairs_with_a_plain_file_that_lacks_its_key(runs):
    plain = [{"name": "b", "passed": False}, {"name": "a", "passed": True}]
    compared = runs.compare(suite(case("a"), case("b")), plain, ("xml", "ndjson"))
    assert compared.keys(status="regressed") == ["b"]


@pytest.mark.parametrize(
    "doctype",
    [
        '[<!ENTITY a "ha"><!ENTITY word "&a;&a;&a;">]',
        '[<!ENTITY word SYSTEM "{folder}/word.txt">]',
        'SYSTEM "{folder}/word.dtd"',
        '[<!ATTLIST testcase status CDATA "skipped">]',
    ],
)
def test_no_entity_is_expanded_or_fetched(tmp_path, doctype):
    (tmp_path / "word.txt").write_text("private")
    (tmp_path / "word.dtd").write_text('<!ENTITY word "private">')
    failure = "<failure>&word;</failure>" if "word" in doctype else ""
    text = f"<!DOCTYPE testsuite {doctype.format(folder=tmp_path.as_uri())}>{suite(case('a', failure))}"
    assert read(tmp_path, text)[1:] == ([], ["bad_xml"])


@pytest.mark.parametrize("doctype", ["", "[<!ELEMENT testsuite ANY>]", 'SYSTEM "{folder}/junit.dtd"'])
def test_a_harmless_doctype_is_passed_over(tmp_path, doctype):
    (tmp_path / "junit.dtd").write_text("Reading this would be an error.")
    text = f"<!DOCTYPE testsuite {doctype.format(folder=tmp_path.as_uri())}>{suite(case('a'))}"
    assert read(tmp_path, text) == ("ready", ["a"], [])


def test_surefire_writes_reruns_inside_the_test(runs):
    again = "<rerunFailure><stackTrace>Expected 2</stackTrace></rerunFailure>"
    tries = {
        "a": "<flakyFailure/><flakyError/>",
        "b": FAILURE + again,
        "c": ERROR + again,
        "d": ERROR + "<rerunError/>",
    }
    compared = runs.compare(suite(*map(case, tries)), suite(*map(case, tries, tries.values())), ("xml", "xml"))
    assert compared.statuses() == {
        "shop|a": "changed", "shop|b": "regressed", "shop|c": "regressed", "shop|d": "unscored",
    }  # fmt: skip
    assert [(item["retries"], item.get("reason")) for item in runs.items("run-42.xml")] == [
        (2, None), (1, "1 != 2"), (1, "Expected 2"), (1, None),
    ]  # fmt: skip


def test_a_cut_or_broken_report_keeps_what_came_before(tmp_path):
    text = suite(case("a"), case("b", FAILURE))
    assert read(tmp_path, text[: text.index("!=")]) == ("partial", ["a"], ["cut_document"])
    assert read(tmp_path, text.replace("!=", "<")) == ("partial", ["a"], ["bad_xml"])


@pytest.mark.parametrize("encoding", ["utf-16", "iso-8859-1", "utf-8"])
def test_the_declared_encoding_counts(tmp_path, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>{suite(case("café"))}'
    assert read(tmp_path, text, encoding) == ("ready", ["café"], [])


@pytest.mark.parametrize("text", ["<project/>", "<phpunit><testsuites><testsuite/></testsuites></phpunit>"])
def test_other_xml_is_not_a_run(tmp_path, text):
    assert read(tmp_path, text)[0] == "ignored"
