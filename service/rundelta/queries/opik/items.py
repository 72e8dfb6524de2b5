"""Pages of cases, each with its items in every run that was asked for."""

from collections.abc import Sequence
from functools import reduce

import msgspec
import numpy as np
from msgspec.structs import replace

from rundelta.meaning.cases.descriptions import item_keys
from rundelta.meaning.cases.grouping import Cases, group_cases
from rundelta.meaning.cases.keys import choose_key
from rundelta.meaning.reading import Side
from rundelta.model.columns.column import Digests, Flags, locate
from rundelta.model.problems import Refusal, bad_parameter, excerpt
from rundelta.model.runs import Run
from rundelta.model.settings import BY_POSITION, Settings
from rundelta.queries.compare.baselines import find_baseline, is_usable
from rundelta.queries.context import Context, in_snapshot
from rundelta.queries.opik.experiments import find_dataset
from rundelta.queries.opik.filters import matching_items, parse_filters
from rundelta.queries.opik.parameters import ItemsQuery
from rundelta.queries.opik.rows import Trial, as_row, find_scores, read_trials
from rundelta.queries.runs.listing import absent_declarations
from rundelta.queries.runs.naming import find_run
from rundelta.queries.suites.history import suite_runs
from rundelta.replies.opik import OpikRowPage
from rundelta.store.snapshot import Snapshot

_MOST_RUNS = 20


def list_items(context: Context, dataset: str, query: ItemsQuery) -> OpikRowPage:
    """A page is never shortened, whatever it weighs: the SDK would not notice, and would lose the rest."""
    filters = parse_filters(query.filters)
    found = _find_runs(context, dataset, query.experiment_ids)
    neighbour = _neighbour(context, found[0]) if len(found) == 1 else None
    with context.service.index.snapshot() as snapshot:
        runs = [_readable(in_snapshot(snapshot, run)) for run in found]
        sides, key = _beside_neighbour(context, snapshot, runs[0], neighbour) or _keyed(context, snapshot, runs)
        for run, side in zip(runs, sides, strict=True):
            for problem in absent_declarations(run, side):
                raise Refusal(409, "blocked", problem.detail, problem.next_step)
        scores = find_scores(sides)
        cases = [group_cases(side, key) for side in sides]
        wanted = [matching_items(side, scores, filters) for side in sides]
        name = ("opik rows", *(side.identity for side in sides), key, filters)
        every = context.service.memo.get(name, lambda: _row_digests(cases, wanted))
        page = every[(query.page - 1) * query.size : query.page * query.size]

        keys = [""] * len(page)
        trials: list[list[Trial]] = [[] for _ in page]
        for run, side, grouped, flags in zip(runs, sides, cases, wanted, strict=True):
            rows, positions = _page_items(page, grouped, flags)
            named = item_keys(side, key, np.array(positions, np.int32))
            for row, text, trial in zip(rows, named, read_trials(run.id, side, scores, positions), strict=True):
                # An item with no key pairs with nothing, so no other run's item may have its name.
                keys[row] = keys[row] or text or f"(item {trial.id}, no key)"
                trials[row].append(trial)
    content = [as_row(text, some, query.truncate) for text, some in zip(keys, trials, strict=True)]
    return OpikRowPage(content, query.page, len(content), len(every))


def _find_runs(context: Context, dataset: str, spelled_ids: str) -> list[Run]:
    try:
        names = msgspec.json.decode(spelled_ids, type=list[str])
    except (ValueError, RecursionError):
        names = []
    if not 1 <= len(names) <= _MOST_RUNS:
        next_step = f'Give 1 to {_MOST_RUNS} run ids, as in ["a","b"].'
        raise bad_parameter(f'experiment_ids is "{excerpt(spelled_ids)}".', next_step)
    runs = list({run.id: run for run in (find_run(context, name) for name in names)}.values())
    member = find_dataset(context, dataset)[0]
    if all(run.suite_id != member.suite_id for run in runs):
        detail = f'{runs[0].path} belongs to the suite "{runs[0].suite_name}", not to "{member.suite_name}".'
        raise Refusal(409, "wrong_suite", detail, "Ask with the experiment's own dataset_name.")
    return runs


def _readable(run: Run) -> Run:
    """The SDK has no way to hear that a list is not whole."""
    if run.state == "indexing":
        raise Refusal(409, "still_indexing", f"{run.path} is still being indexed.", "Ask again in a while.")
    if run.state == "failed":
        cause = next((problem.detail for problem in (run.revision.problems if run.revision else ())), "")
        raise Refusal(409, "blocked", f"{run.path} cannot be read. {cause}", f"See its problems at /runs/{run.id}.")
    return run


def _neighbour(context: Context, run: Run) -> Run | None:
    """The run that this one is likeliest to be read beside: its baseline, else the next one of its suite."""
    baseline = find_baseline(context, run)
    if isinstance(baseline, Run):
        return baseline
    unread = [each for each in context.service.index.newest_first() if each.suite_id == run.suite_id and not each.items]
    context.service.await_indexed(unread, context.deadline)
    later = (each for each in reversed(suite_runs(context, run.suite_id)) if each.order > run.order)
    return next((each for each in later if is_usable(context, each)), None)


def _beside_neighbour(
    context: Context, snapshot: Snapshot, run: Run, neighbour: Run | None
) -> tuple[list[Side], tuple[str, ...]] | None:
    """Users read runs one by one, and join them on `dataset_item_id`. Only a second run can show that an id is made
    anew each time, or only counts rows; and only one of the two may have a view file that declares the key.
    """
    other = snapshot.run(neighbour.id) if neighbour else None
    if other is None or other.id == run.id or not other.items or not run.items:
        return None
    both = sorted((run, other), key=lambda each: each.order)
    sides, key = _keyed(context, snapshot, both)
    before, after = (group_cases(side, key).digests for side in sides)
    is_sure = bool(key) or sides[0].settings.key == BY_POSITION
    is_blocked = any(next(absent_declarations(each, side), None) for each, side in zip(both, sides, strict=True))
    if is_blocked or not is_sure or not (locate(before, after) >= 0).any():
        return None
    return [sides[both.index(run)]], key


def _keyed(context: Context, snapshot: Snapshot, runs: Sequence[Run]) -> tuple[list[Side], tuple[str, ...]]:
    """As in a comparison, a later run's view beats an earlier one's, and those beat their folders' settings."""
    layers = [*(run.view.own for run in reversed(runs)), *(run.view.folder for run in reversed(runs))]
    declared = replace(reduce(Settings.over, layers), suite=None, config=None, metadata={}, items=None)
    sides = [context.side(snapshot, run, declared) for run in runs]
    return sides, choose_key(sides).fields


def _row_digests(cases: list[Cases], wanted: list[Flags]) -> Digests:
    """The cases that have a wanted item, in the first run's order and then in that of each later one."""
    in_order = []
    for grouped, flags in zip(cases, wanted, strict=True):
        order = np.argsort(grouped.first)
        in_order.append(grouped.digests[order][grouped.reduce(np.logical_or, flags)[order]])
    every: Digests = np.concatenate(in_order)
    return every[np.sort(np.unique(every, return_index=True)[1])]


def _page_items(page: Digests, cases: Cases, wanted: Flags) -> tuple[list[int], list[int]]:
    """For each wanted item of one run that is on the page, its row and its position in the run."""
    rows, positions = [], []
    for row, case in enumerate(locate(page, cases.digests).tolist()):
        for position in cases.items_of(case).tolist() if case >= 0 else ():
            if wanted[position]:
                rows.append(row)
                positions.append(position)
    return rows, positions
