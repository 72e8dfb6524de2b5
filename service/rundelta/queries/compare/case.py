"""One pair of a comparison, whole."""

from typing import Annotated

from msgspec.structs import replace

from rundelta.analysis.pages.rows import every_trial, flattened, whole_case
from rundelta.model.limits import MB
from rundelta.model.problems import Refusal, bad_parameter, excerpt
from rundelta.queries.compare.opening import open_comparison
from rundelta.queries.context import Context
from rundelta.queries.notes import case_notes
from rundelta.queries.parameters import CompareQuery, Flat, JudgeBy
from rundelta.replies.describe import doc
from rundelta.replies.pairs import Case

_TRIAL = "The {}'s trial to show, from 0. With -1, one that shows how the case moved."


class CaseQuery(CompareQuery, frozen=True, kw_only=True):
    key: Annotated[tuple[str, ...], doc("The case's key. Any given before it name the key's fields.", ["legal-advice"])]
    pair_by: Annotated[tuple[str, ...], doc("What `key` is on the other compare routes.", ["id"])] = ()
    metric: JudgeBy = None
    flat: Flat = False
    baseline_trial: Annotated[int, doc(_TRIAL.format("baseline"), 0, ge=-1)] = -1
    candidate_trial: Annotated[int, doc(_TRIAL.format("candidate"), 0, ge=-1)] = -1


def get_case(context: Context, baseline: str, candidate: str, query: CaseQuery) -> Case:
    """Give one pair whole, with every trial, word-level diffs, and its conversations aligned.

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
        asked = [None if trial < 0 else trial for trial in (query.baseline_trial, query.candidate_trial)]
        limits = context.service.config.limits
        room = 2 * max(limits.max_item_mb, limits.max_page_mb)
        if (items := every_trial(comparison, pair, room * MB)) is None:
            detail = f'The trials of "{excerpt(key)}" take more than {room:g} MB together.'
            next_step = "See the case in /pairs, which cuts long values, or raise max_item_mb."
            raise Refusal(409, "case_too_large", detail, next_step)
        case = replace(whole_case(comparison, pair, items, opened.complete, asked), notes=case_notes(opened, pair))
        return flattened(comparison, case) if query.flat else case
