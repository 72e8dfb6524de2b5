"""One pair of a comparison, whole."""

from typing import Annotated

from msgspec.structs import replace

from rundelta.analysis.pages.rows import flattened, whole_case
from rundelta.model.problems import Refusal, bad_parameter, excerpt
from rundelta.queries.compare.opening import open_comparison
from rundelta.queries.context import Context
from rundelta.queries.notes import case_notes
from rundelta.queries.parameters import CompareQuery, Flat, JudgeBy
from rundelta.replies.describe import doc
from rundelta.replies.pairs import Case


class CaseQuery(CompareQuery, frozen=True, kw_only=True):
    key: Annotated[tuple[str, ...], doc("The case's key. Any given before it name the key's fields.", ["legal-advice"])]
    pair_by: Annotated[tuple[str, ...], doc("What `key` is on the other compare routes.", ["id"])] = ()
    metric: JudgeBy = None
    flat: Flat = False


def get_case(context: Context, baseline: str, candidate: str, query: CaseQuery) -> Case:
    """Give one pair whole, with every trial and word-level diffs.

    A browser is sent to the case in the viewer.
    """
    if not query.key:
        raise bad_parameter("No case was named.", "Add key= with a pair's key.")
    key = query.key[-1]
    settings = replace(query, key=query.pair_by or query.key[:-1])
    with open_comparison(context, baseline, candidate, settings, judge_by=query.metric) as opened:
        comparison = opened.compared()
        pair = comparison.find(key)
        if pair is None:
            by = " and ".join(comparison.key.fields) or "position"
            so_far = "" if opened.complete else " among those indexed so far"
            detail = f'Neither run has a case "{excerpt(key)}"{so_far}. They pair by {by}.'
            raise Refusal(404, "case_not_found", detail, "Use a key from /pairs.")
        case = replace(whole_case(comparison, pair, opened.complete), notes=case_notes(opened, pair))
        return flattened(comparison, case) if query.flat else case
