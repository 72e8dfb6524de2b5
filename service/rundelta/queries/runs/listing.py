"""Lists runs, and shows one run and its items."""

from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge

import msgspec
from msgspec.structs import asdict, replace

from rundelta.meaning.cases.keys import choose_key, fields_under
from rundelta.meaning.fields.shared_names import as_spelled_in
from rundelta.meaning.metrics import find_measures
from rundelta.meaning.problems import value_problems
from rundelta.meaning.reading import Side
from rundelta.meaning.roles import Guess
from rundelta.model.field_paths import with_parents
from rundelta.model.jsontext import Item
from rundelta.model.metrics import PASS_RATE
from rundelta.model.problems import Problem, bad_parameter, closest, excerpt
from rundelta.model.runs import Run
from rundelta.model.settings import BY_POSITION
from rundelta.queries.context import Context, in_snapshot
from rundelta.queries.paging import Held, cut, next_page, open_cursor, within_budget
from rundelta.queries.parameters import PageQuery, RunsQuery
from rundelta.queries.runs.descriptions import describe_run
from rundelta.queries.runs.naming import find_run
from rundelta.replies.runs import Field, ItemPage, RunDetail, RunPage

_ITEMS_AT_ONCE = 100


def list_runs(context: Context, query: RunsQuery) -> RunPage:
    query, cursor = open_cursor("/runs", query)
    limit = _newest(query.newest) or query.limit
    if query.wait:
        context.service.await_all(context.deadline)
    runs = _in_suite(context, query.suite) if query.suite else context.service.index.newest_first()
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


def _in_suite(context: Context, suite: str) -> list[Run]:
    """A name may be that of several suites."""
    index = context.service.index
    if by_id := index.newest_first(suite):
        return by_id
    named = [runs for runs in index.records.suites().values() if runs[0].suite_name == suite]
    return list(merge(*named, key=lambda run: run.order, reverse=True))


def _is_wanted(run: Run, query: RunsQuery) -> bool:
    if query.state and run.state not in query.state:
        return False
    if not query.q:
        return True
    texts = (run.path, run.suite_name, msgspec.json.encode(list(run.declared.metadata.values())).decode())
    return any(query.q.casefold() in text.casefold() for text in texts)


def get_run(context: Context, name: str) -> RunDetail:
    found = find_run(context, name)
    with context.service.index.snapshot() as snapshot:
        run = in_snapshot(snapshot, found)
        side = context.side(snapshot, run)
        summary = describe_run(context, snapshot, run)
        found_later = [*absent_declarations(run, side), *_unknown_names(run, side), *value_problems(side)]
        summary = replace(summary, problems=[*summary.problems, *found_later])
        return RunDetail(**asdict(summary), complete=run.state != "indexing", fields=_fields(side))


def absent_declarations(run: Run, side: Side) -> Iterator[Problem]:
    """A declared key or verdict that no item has. Nothing is put in its place."""
    known = side.profile.fields
    key = () if side.settings.key == BY_POSITION else side.settings.key or ()
    absent = [
        ("key", name) for name in key if not any(f in known and known[f].present for f in fields_under(name, [side]))
    ]
    if side.settings.pass_field and not side.verdict_fields:
        absent.append(("pass", side.settings.pass_field))
    for setting, name in absent if side.table.count else ():
        detail = f'`{setting}` is declared as "{excerpt(name)}", which no item of {run.name} has.'
        next_step = f"Correct `{setting}`. The closest fields: {', '.join(closest(name, known))}."
        yield Problem(f"{setting}_missing", detail, next_step, file=run.path)


def _unknown_names(run: Run, side: Side) -> Iterator[Problem]:
    """Only in the run's own view file, since a folder's settings may name what just some of its runs have."""
    own, known = as_spelled_in(side.profile, run.view.own), [*with_parents(side.profile.fields), PASS_RATE]
    named = {
        "primary": [own.primary or ""],
        "trial": [own.trial or ""],
        "metrics": [*own.metrics],
        "roles": [*own.roles],
    }
    for setting, fields in named.items() if side.table.count else ():
        for name in (name for name in fields if name and name not in known):
            detail = f'`{setting}` names "{excerpt(name)}", which no item of {run.name} has.'
            next_step = f"Correct `{setting}`. The closest fields: {', '.join(closest(name, known))}."
            yield Problem("bad_setting", detail, next_step, file=run.path)


def _fields(side: Side) -> list[Field]:
    key = choose_key([side])
    measures = {measure.field: measure for measure in find_measures([side]).values()}
    fields = []
    for name, stats in side.profile.fields.items():
        guess = Guess("key", key.reason.rstrip(".")) if name in key.fields else side.roles.guesses[name]
        measure = measures.get(name)
        kind, direction = (measure.kind, measure.direction) if measure else (None, None)
        fields.append(Field(name, side.profile.types[name], stats.present, guess.role, guess.why, kind, direction))
    return fields


def list_items(context: Context, name: str, query: PageQuery) -> ItemPage:
    query, cursor = open_cursor("/items", query, runs=1)
    found = find_run(context, cursor.runs[0].run if cursor.runs and name == "newest" else name)
    with context.service.index.snapshot() as snapshot:
        run = in_snapshot(snapshot, found)
        cursor = cursor if cursor.runs else replace(cursor, runs=(Held.of(run),), complete=run.state != "indexing")
        cursor.runs[0].check(run)
        table = context.side(snapshot, run, count=cursor.runs[0].count).table
        positions = range(table.count)[cursor.offset : cursor.offset + query.limit]

        def shown() -> Iterator[tuple[Item, list[str]]]:
            for start in range(0, len(positions), _ITEMS_AT_ONCE):
                for item in table.items(positions[start : start + _ITEMS_AT_ONCE]):
                    fields: list[str] = []
                    yield cut(item, "", fields), fields

        rows = within_budget(context, shown())
    truncated = {str(position): fields for position, (_, fields) in zip(positions, rows, strict=False) if fields}
    following = next_page(context, f"/runs/{run.id}/items", query, cursor, len(rows), table.count)
    return ItemPage([item for item, _ in rows], cursor.offset, truncated, table.count, following, cursor.complete)
