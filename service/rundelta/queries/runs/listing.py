"""Lists runs, and shows one run and its items."""

from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge
from typing import Any

import msgspec
from msgspec.structs import asdict, replace

from rundelta.meaning.fields.flatten import flat_items
from rundelta.meaning.fields.table import item_batches
from rundelta.meaning.problems import absent_declarations, unknown_names, value_problems
from rundelta.model.jsontext import Item
from rundelta.model.problems import bad_parameter, excerpt
from rundelta.model.runs import Run
from rundelta.model.settings import NO_SETTINGS
from rundelta.queries.context import Context, in_snapshot
from rundelta.queries.paging import Held, cut, next_page, open_cursor, within_budget
from rundelta.queries.parameters import RunItemsQuery, RunsQuery
from rundelta.queries.runs.descriptions import describe_fields, describe_run, run_figures
from rundelta.queries.runs.naming import find_run
from rundelta.queries.suites.listing import suites_named
from rundelta.replies.runs import ItemPage, RunDetail, RunPage


def list_runs(context: Context, query: RunsQuery) -> RunPage:
    query, cursor = open_cursor("/runs", query)
    limit = _newest(query.newest) or query.limit
    if query.wait:
        context.service.await_all(context.deadline)
    runs = context.service.index.newest_first(query.suite or None)
    if query.suite and not runs:  # A name may be that of several suites.
        runs = list(merge(*suites_named(context, query.suite), key=lambda run: run.order, reverse=True))
    if query.state or query.q:
        runs = [run for run in runs if _is_wanted(run, query)]
    if after := cursor.after:
        # Going by the last run given, and not by a count, keeps new runs from pushing old ones onto the next page.
        cursor = replace(cursor, offset=bisect_left(runs, True, key=lambda run: run.order < after))
    page = runs[cursor.offset : cursor.offset + limit]
    with context.service.index.snapshot() as snapshot:
        rows = within_budget(context, (describe_run(context, snapshot, run) for run in page))
    cursor = replace(cursor, after=page[len(rows) - 1].order if rows else None)
    following = next_page(context, "/runs", query, cursor, len(rows), len(runs))
    return RunPage(rows, len(runs), following, all(run.state != "indexing" for run in page))


def _newest(text: str | None) -> int | None:
    if text is None or text.lower() in ("", "true", "yes"):
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 5 and 1 <= int(text) <= 1000):
        raise bad_parameter(f'newest is "{excerpt(text)}".', "Give a number from 1 to 1000, or no value.")
    return int(text)


def _is_wanted(run: Run, query: RunsQuery) -> bool:
    if query.state and run.state not in query.state:
        return False
    if not query.q:
        return True
    texts = (run.path, run.suite_name, msgspec.json.encode(list(run.declared.metadata.values())).decode())
    return any(query.q.casefold() in text.casefold() for text in texts)


def get_run(context: Context, name: str) -> RunDetail:
    """Describe one run and its fields.

    A browser is sent to the run in the viewer.
    """
    found = find_run(context, name)
    if keeper := context.service.keeper:
        keeper.catch_up_if_quick(found)
    with context.service.index.snapshot() as snapshot:
        run = in_snapshot(snapshot, found)
        alone = context.read(snapshot, [run])
        summary, reading = describe_run(context, snapshot, run), alone.runs[0]
        problems = [*summary.problems, *absent_declarations(run, reading, run.declared)]
        problems += [*unknown_names(run, reading), *value_problems(reading)]
        means = run_figures(context, snapshot, run, with_means=True).means or {}
        facts: dict[str, Any] = asdict(summary) | {"problems": problems}
        return RunDetail(**facts, complete=run.state != "indexing", metrics=means, fields=describe_fields(alone))


def list_items(context: Context, name: str, query: RunItemsQuery) -> ItemPage:
    """Page a run's items in file order."""
    query, cursor = open_cursor("/items", query, runs=1)
    found = find_run(context, cursor.runs[0].run if cursor.runs and name == "newest" else name)
    with context.service.index.snapshot() as snapshot:
        run = in_snapshot(snapshot, found)
        cursor = cursor.holding((Held.of(run),), NO_SETTINGS, run.state != "indexing")
        cursor.check([run])
        table = context.table(snapshot, run, cursor.runs[0].count)
        positions = range(table.count)[cursor.offset : cursor.offset + query.limit]

        def shown() -> Iterator[tuple[Item, list[str]]]:
            for items in item_batches(table, positions):
                for item in flat_items(items, table.profile.folded) if query.flat else items:
                    fields: list[str] = []
                    yield cut(item, "", fields), fields

        rows = within_budget(context, shown())
    truncated = {str(position): fields for position, (_, fields) in zip(positions, rows, strict=False) if fields}
    following = next_page(context, f"/runs/{run.id}/items", query, cursor, len(rows), table.count)
    return ItemPage([item for item, _ in rows], cursor.offset, truncated, table.count, following, cursor.complete)
