"""The daemon puts a suite's runs in the order in which they were made, whatever order their files came in."""

import pytest

from rundelta.queries.compare.summary import compare_runs
from rundelta.queries.parameters import CompareQuery, PageQuery
from rundelta.queries.suites.listing import suite_trend
from rundelta.queries.suites.over_time import CasesQuery, suite_cases
from support.files import verdicts, write_run
from support.inline import ask, in_process, settle

WRITTEN = (7, 3, 11, 1, 12, 5, 9, 2, 10, 4, 8, 6)


def trend(service):
    return [row.run for row in ask(service, suite_trend, "runs", PageQuery()).trend]


@pytest.mark.parametrize(
    ("name", "apart", "has_own_time"),
    [("run-{}", 0.005, False), ("2026-03-{:02}", 0.005, False), ("sweep_{}", 0.005, False), ("run-{}", 60, True)],
)
def test_a_cloned_or_downloaded_suite_has_its_true_order(tmp_path, name, apart, has_own_time):
    for place, day in enumerate(WRITTEN):
        items = verdicts("PP" + "PF"[day >= 9], **{"timestamp": f"2026-03-{day:02}T08:00:00Z"} if has_own_time else {})
        write_run(tmp_path / f"runs/{name.format(day)}.jsonl", items, 1.7e9 + place * apart)
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        # Before anything else is read, as just after a start.
        summary = ask(service, compare_runs, "auto", name.format(9), CompareQuery())
        assert (summary.baseline.name, summary.counts.regressed) == (name.format(8), 1)
        assert [row.run for row in summary.trend] == [name.format(day) for day in range(2, 10)]
        settle(service)
        assert trend(service) == [name.format(day) for day in range(1, 13)]
        first = ask(service, suite_cases, "runs", CasesQuery()).cases[0]
        assert (first.key, first.state, first.since) == ("c2", "broken", name.format(9))


@pytest.mark.parametrize("names", [("gpt-4", "claude-3"), ("run-2", "candidate"), ("base-v2", "new")])
def test_numbers_that_say_nothing_about_time_leave_the_order_of_writing(tmp_path, names):
    for place, name in enumerate(names):
        write_run(tmp_path / f"runs/{name}.jsonl", verdicts("PF"), 1.7e9 + place / 100)
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        settle(service)
        assert trend(service) == list(names)
        assert "is a guess" in ask(service, suite_cases, "runs", CasesQuery()).note
