"""Pages of cases, each with its items in every run that was asked for."""

from collections.abc import Iterator
from itertools import chain, islice, takewhile

import msgspec
import numpy as np

from rundelta.meaning.cases.grouping import Cases
from rundelta.meaning.cases.key_text import key_texts
from rundelta.meaning.problems import absent_declarations
from rundelta.meaning.together import JointReading, shared_settings
from rundelta.model.columns.column import Digests, Flags, locate
from rundelta.model.jsontext import encoded
from rundelta.model.problems import Refusal, bad_parameter, excerpt
from rundelta.model.runs import Run
from rundelta.model.settings import BY_POSITION
from rundelta.queries.compare.baselines import find_baseline, is_usable
from rundelta.queries.context import Context, in_snapshot
from rundelta.queries.opik.experiments import find_dataset
from rundelta.queries.opik.filters import matching_items, parse_filters
from rundelta.queries.opik.parameters import ItemsQuery
from rundelta.queries.opik.rows import Trial, find_scores, read_trials, row_pieces
from rundelta.queries.runs.naming import find_run
from rundelta.queries.suites.history import suite_runs
from rundelta.replies.opik import OpikRowPage
from rundelta.store.snapshot import Snapshot

_MOST_RUNS = 20


def page_pieces(context: Context, dataset: str, query: ItemsQuery) -> Iterator[bytes]:
    """An OpikRowPage as JSON, a piece at a time, since nothing bounds its size."""
    filters = parse_filters(query.filters)
    found = _find_runs(context, dataset, query.experiment_ids)
    neighbour = _neighbour(context, found[0]) if len(found) == 1 else None
    with context.service.index.snapshot() as snapshot:
        runs = [_readable(in_snapshot(snapshot, run)) for run in found]
        joint = _beside_neighbour(context, snapshot, runs[0], neighbour) or context.read(snapshot, runs)
        readings, key, cases, scores = joint.runs, joint.key.fields, joint.cases, find_scores(joint)
        for run, reading in zip(runs, readings, strict=True):
            for problem in absent_declarations(run, reading, shared_settings(runs)):
                raise Refusal(409, "blocked", problem.detail, problem.next_step)
        wanted = [matching_items(reading, scores, filters) for reading in readings]
        every = joint.remember(("opik rows", filters), lambda: _row_digests(cases, wanted))
        page = every[(query.page - 1) * query.size : query.page * query.size]

        keys = [""] * len(page)
        trials: list[list[Iterator[Trial]]] = [[] for _ in page]
        for run, reading, grouped, flags in zip(runs, readings, cases, wanted, strict=True):
            rows, positions = _page_items(page, grouped, flags)
            named = key_texts(reading.table, key, np.array(positions, np.int32))
            in_order = read_trials(run.id, reading, scores, positions)
            for row, text, position in zip(rows, named, positions, strict=True):
                # An item with no key pairs with nothing, so no other run's item may have its name.
                keys[row] = keys[row] or text or f"(item {run.id}:{position}, no key)"
                trials[row].append(islice(in_order, 1))
        opening, bracket, closing = encoded(OpikRowPage([], query.page, len(page), len(every))).partition(b"[")
        yield opening + bracket
        for row, (text, some) in enumerate(zip(keys, trials, strict=True)):
            yield b"," if row else b""
            yield from row_pieces(text, chain.from_iterable(some), query.truncate)
        yield closing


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
        cause = next((problem.detail for problem in run.problems), "")
        raise Refusal(409, "blocked", f"{run.path} cannot be read. {cause}", f"See its problems at /runs/{run.id}.")
    return run


def _neighbour(context: Context, run: Run) -> Run | None:
    """The run that this one is likeliest to be read beside: its baseline, else the next one of its suite."""
    baseline = find_baseline(context, run)
    if isinstance(baseline, Run):
        return baseline
    unread = [member for member in context.service.index.newest_first(run.suite_id) if not member.items]
    context.service.await_indexed(unread, context.deadline)
    later = list(takewhile(lambda each: each.id != run.id, suite_runs(context, run.suite_id)))
    return next((each for each in reversed(later) if is_usable(context, each)), None)


def _beside_neighbour(context: Context, snapshot: Snapshot, run: Run, neighbour: Run | None) -> JointReading | None:
    """Users read runs one by one, and join them on `dataset_item_id`. Only a second run can show that an id is made
    anew each time, or only counts rows; and only one of the two may have a view file that declares the key.
    """
    other = snapshot.run(neighbour.id) if neighbour else None
    if other is None or other.id == run.id or not other.items or not run.items:
        return None
    both = sorted((run, other), key=lambda each: each.order)
    joint = context.read(snapshot, both)
    is_sure = bool(joint.key.fields) or joint.settings.key == BY_POSITION
    settings, readings = shared_settings(both), zip(both, joint.runs, strict=True)
    absent = (problem for each, reading in readings for problem in absent_declarations(each, reading, settings))
    if any(absent) or not is_sure or not (locate(joint.cases[0].digests, joint.cases[1].digests) >= 0).any():
        return None
    return JointReading([joint.runs[both.index(run)]], key=joint.key)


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
