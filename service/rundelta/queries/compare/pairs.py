"""The routes below a comparison: its pairs, its diff and its fields."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec.structs import replace

from rundelta.analysis.pages.rows import STATUS_NAMES, flattened, pair_rows
from rundelta.analysis.pages.search import search
from rundelta.analysis.pages.selection import Selection, field_counts, select
from rundelta.analysis.pair.comparison import Comparison, PairStatus
from rundelta.model.field_paths import resolve_list, with_parents
from rundelta.queries.compare.opening import OpenComparison, open_comparison
from rundelta.queries.context import Context
from rundelta.queries.paging import LONGEST_VALUE, Cursor, cut, next_page, open_cursor, within_budget
from rundelta.queries.parameters import CompareQuery, PairsQuery
from rundelta.queries.runs.descriptions import describe_fields
from rundelta.replies.pairs import Change, DiffPage, DiffRow, Pair, PairPage
from rundelta.replies.runs import Fields

Row = TypeVar("Row", bound=DiffRow)


def list_pairs(context: Context, baseline: str, candidate: str, query: PairsQuery) -> PairPage:
    """Page both runs' items side by side."""
    query, cursor = open_cursor("/pairs", query, runs=2)
    with open_comparison(context, baseline, candidate, query, cursor, query.metric) as opened:
        page = _Page(opened, query, cursor, only_changed=False)
        rows, following = page.rows(lambda pair: _as_pair(flattened(page.comparison, pair) if query.flat else pair))
        return PairPage(rows, page.total, following, page.cursor.complete, page.is_searched)


def list_diff(context: Context, baseline: str, candidate: str, query: PairsQuery) -> DiffPage:
    """Page the changes alone.

    A case that only one run has comes only if `status` asks for it.
    """
    query, cursor = open_cursor("/diff", query, runs=2)
    with open_comparison(context, baseline, candidate, query, cursor, query.metric) as opened:
        page = _Page(opened, query, cursor, only_changed=True)
        rows, following = page.rows(_as_diff)
        ignored = [field for field in page.comparison.ignored if field not in (page.selection.fields or ())]
        counts = field_counts(page.comparison, page.selection)
        return DiffPage(rows, counts, ignored, page.total, following, page.cursor.complete, page.is_searched)


def parse_statuses(names: Iterable[str]) -> tuple[PairStatus, ...]:
    return tuple(PairStatus[name.upper()] for name in resolve_list("status", names, STATUS_NAMES))


class _Page:
    def __init__(self, opened: OpenComparison, query: PairsQuery, cursor: Cursor, only_changed: bool) -> None:
        self._opened, self._query = opened, query
        self.comparison = comparison = opened.compared()
        self.cursor = cursor = cursor.holding(opened.held, opened.settings, opened.complete)
        if query.q:
            seconds = opened.context.service.config.search_seconds / 2
            reaches = zip(comparison.runs, cursor.searched if len(cursor.searched) == 2 else (None, None), strict=True)
            searched = tuple(search(run, query.q, seconds, reach)[1] for run, reach in reaches)
            self.cursor = cursor = replace(cursor, searched=searched)
        self.is_searched = not query.q or cursor.searched == tuple(run.table.count for run in comparison.runs)
        statuses, fields = parse_statuses(query.status), _fields(comparison, query.fields)
        sort, text = query.sort if len(comparison) else "position", query.q or ""
        self.selection = Selection(statuses, fields, opened.conditions, text, cursor.searched, sort, only_changed)
        self._pairs = select(comparison, self.selection)
        self.total = len(self._pairs)

    def rows(self, shown: Callable[[Pair], Row]) -> tuple[list[Row], str | None]:
        context, start, path = self._opened.context, self.cursor.offset, self._opened.path(self.cursor.route)
        chosen = self._pairs[start : start + self._query.limit]
        pairs = pair_rows(self.comparison, chosen, self.selection.fields, LONGEST_VALUE)
        rows = within_budget(context, map(shown, pairs))
        return rows, next_page(context, path, self._query, self.cursor, len(rows), self.total)


def _fields(comparison: Comparison, names: tuple[str, ...]) -> tuple[str, ...] | None:
    wanted = resolve_list("field", names, with_parents(comparison.changes.fields)) if len(comparison) else []
    return tuple(comparison.changes.under(wanted)) if wanted else None


def _as_diff(pair: Pair) -> DiffRow:
    truncated: list[str] = []
    changes, lines = _cut_changes(pair, truncated), (pair.input, pair.output, pair.baseline_output)
    return DiffRow(pair.key, pair.status, pair.position, changes, truncated, *lines)


def _as_pair(pair: Pair) -> Pair:
    truncated: list[str] = []
    before, after = cut(pair.baseline, "baseline", truncated), cut(pair.candidate, "candidate", truncated)
    changes = _cut_changes(pair, truncated)
    return replace(pair, baseline=before, candidate=after, changes=changes, truncated=list(dict.fromkeys(truncated)))


def _cut_changes(pair: Pair, truncated: list[str]) -> list[Change]:
    return [
        Change(
            change.field,
            cut(change.baseline, f"baseline.{change.field}", truncated),
            cut(change.candidate, f"candidate.{change.field}", truncated),
            change.delta,
        )
        for change in pair.changes
    ]


def list_fields(context: Context, baseline: str, candidate: str, query: CompareQuery) -> Fields:
    """Say what each field was taken for, with the two runs read together."""
    with open_comparison(context, baseline, candidate, query) as opened:
        return Fields(describe_fields(opened.compared()))
