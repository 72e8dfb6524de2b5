"""Suites: their runs' trend and their pinned baselines."""

from msgspec.structs import asdict

from rundelta.model.problems import Refusal, closest, excerpt
from rundelta.model.runs import Run, suite_ids
from rundelta.queries.compare.baselines import is_usable
from rundelta.queries.context import Context
from rundelta.queries.paging import page_of
from rundelta.queries.parameters import ListQuery, PageQuery
from rundelta.queries.runs.descriptions import describe_suite, run_figures
from rundelta.queries.runs.naming import find_run
from rundelta.queries.suites.history import suite_figures, suite_runs, trend_row
from rundelta.replies.runs import Suite, SuitePage, SuiteSummary, TrendPage
from rundelta.store.state import Pin


def find_suite(context: Context, name: str) -> list[Run]:
    """The suite's runs, newest first, once they are indexed or the wait is over."""
    context.service.await_all(context.deadline)
    if by_id := context.service.index.newest_first(name):
        return by_id
    found = suites_named(context, name)
    if len(found) == 1:
        return found[0]
    if found:
        ids = [runs[0].suite_id for runs in found]
        detail = f'{len(found)} suites are called "{excerpt(name)}": {", ".join(ids[:20])}.'
        raise Refusal(409, "ambiguous_suite", detail, "Name one by its id.", {"closest": ids[:20]})
    suites = context.service.index.records.suites().values()
    near = closest(name[:200], dict.fromkeys(runs[0].suite_name for runs in suites))
    detail = f'No suite is called "{excerpt(name)}".'
    raise Refusal(404, "suite_not_found", detail, "See /suites for the suites there are.", {"closest": near})


def suites_named(context: Context, name: str) -> list[list[Run]]:
    return [runs for runs in context.service.index.records.suites().values() if runs[0].suite_name == name]


def suite_of(context: Context, newest: Run) -> Suite:
    with context.service.index.snapshot() as snapshot:
        return describe_suite(newest, run_figures(context, snapshot, newest))


def _summary(context: Context, runs: list[Run]) -> SuiteSummary:
    suite, pin = suite_of(context, runs[0]), context.service.state.pin_of(suite_ids(runs[0]))
    return SuiteSummary(
        **asdict(suite), runs=len(runs), newest=runs[0].id, baseline=context.service.id_now(pin.run) if pin else None
    )


def list_suites(context: Context, query: ListQuery) -> SuitePage:
    """List suites."""
    if query.wait:
        context.service.await_all(context.deadline)
    suites = list(context.service.index.records.suites().values())
    page, following = page_of(context, "/suites", query, suites)
    return SuitePage([_summary(context, runs) for runs in page], len(suites), following)


def suite_trend(context: Context, name: str, query: PageQuery) -> TrendPage:
    """Give one row a run, with each metric."""
    members = find_suite(context, name)
    runs = suite_runs(context, members[0].suite_id)[::-1]
    page, following = page_of(context, f"/suites/{members[0].suite_id}/trend", query, runs)
    with context.service.index.snapshot() as snapshot:
        found = suite_figures(context, snapshot, list(page))
    rows = [trend_row(run, found[run.id], found[run.id].means or {}) for run in page]
    return TrendPage(suite_of(context, members[0]), rows, len(runs), following, all_indexed(members))


def all_indexed(runs: list[Run]) -> bool:
    return all(run.state != "indexing" for run in runs)


def pin_baseline(context: Context, name: str, run_name: str) -> SuiteSummary:
    runs = find_suite(context, name)
    # Within the suite a name is enough, though another suite has a run of that name.
    own = [run for run in runs if run_name in (run.path, run.file_name, run.name)]
    run = find_run(context, own[0].id if len(own) == 1 else runs[0].id if run_name == "newest" else run_name)
    if run.suite_id != runs[0].suite_id:
        detail = f'{run.path} belongs to the suite "{run.suite_name}".'
        raise Refusal(409, "wrong_suite", detail, "Pin a run of this suite, or give both the same `suite` setting.")
    if run.state != "indexing" and not is_usable(context, run):
        raise Refusal(409, "unusable_run", f"{run.path} has no results to compare with.", "Pin another run.")
    context.service.state.repin(suite_ids(run), Pin(context.service.hold(run), run.path))
    return _summary(context, runs)


def unpin_baseline(context: Context, name: str) -> SuiteSummary:
    """Unpin the suite's baseline."""
    runs = find_suite(context, name)
    context.service.state.repin(suite_ids(runs[0]), None)
    return _summary(context, runs)
