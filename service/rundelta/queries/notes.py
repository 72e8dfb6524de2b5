"""Comments and human scores on cases, and the analysis sections of a matrix."""

import time
from dataclasses import asdict
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Struct

from rundelta.analysis.matrix import groups
from rundelta.analysis.pair.comparison import CANDIDATE, SIDES
from rundelta.meaning.cases.key_text import key_texts
from rundelta.meaning.fields.shared_names import as_spelled_in, stored_name
from rundelta.model.problems import Refusal, bad_body, excerpt
from rundelta.model.runs import Run
from rundelta.model.settings import Settings
from rundelta.queries.compare.opening import AUTO, OpenComparison, open_comparison
from rundelta.queries.context import Context
from rundelta.queries.matrix.selection import RunSelection, select_runs
from rundelta.queries.paging import next_page, open_cursor, within_budget
from rundelta.queries.parameters import CompareQuery, PageQuery, Query
from rundelta.queries.runs.descriptions import timestamp
from rundelta.queries.runs.naming import find_run
from rundelta.replies.describe import doc
from rundelta.replies.notes import Note, NoteId, NotePage, SectionName
from rundelta.store.state import NoteFilter, StoredNote

LONGEST_TEXT = 20_000

Author = Annotated[str, doc("Who writes it: a person's, a team's or an agent's name.", "support-team", max_length=200)]


class CaseNoteBody(Struct, kw_only=True, forbid_unknown_fields=True):
    """A comment, a human score or both, on one case of one run."""

    run: Annotated[str, doc("Any name of the run.", "run-42", min_length=1)]
    key: Annotated[str | int, doc("The case's key, as `/pairs` gives it.", "legal-advice")]
    text: Annotated[str, doc("The comment.", "The judge is too strict here.", max_length=LONGEST_TEXT)] = ""
    score: Annotated[float | bool | None, doc("The human score. True is 1 and false is 0.", 1)] = None
    metric: Annotated[str, doc("What the score rates.", "correctness", max_length=200)] = ""
    author: Author = ""
    baseline: Annotated[str, doc("The other run of the comparison that the key comes from.", "")] = ""
    pair_by: Annotated[tuple[str, ...], doc("That comparison's `key` parameter, if it had one.", [])] = ()


class SectionBody(Struct, kw_only=True, forbid_unknown_fields=True):
    """An analysis section, for the matrix that `runs`, `suite` or `folder` chooses."""

    section: Annotated[SectionName, doc("The section to replace.", "bottom_line")]
    text: Annotated[str, doc("Plain text.", "The small model is enough for triage.", max_length=LONGEST_TEXT)]
    author: Author
    runs: Annotated[tuple[str, ...], doc("The runs of the matrix.", [])] = ()
    suite: Annotated[str, doc("Or its suite.", "")] = ""
    folder: Annotated[str, doc("Or its folder. With none of the three, everything watched.", ".")] = ""
    group_by: Annotated[str, doc("Its grouping.", "model", min_length=1, max_length=1000)] = groups.AUTO


class NotesQuery(PageQuery, frozen=True, kw_only=True):
    run: Annotated[str | None, doc("Only notes on this run's cases.", "run-42")] = None
    key: Annotated[str | None, doc("Only notes on cases with this key.", "legal-advice")] = None
    author: Annotated[str | None, doc("Only notes by this author.", "support-team")] = None
    section: Annotated[SectionName | None, doc("Only this analysis section.", "bottom_line")] = None
    runs: Annotated[tuple[str, ...], doc("Only sections of the matrix of these runs.", ["run-41", "run-42"])] = ()
    suite: Annotated[str | None, doc("Only sections of this suite's matrix.", "nightly")] = None
    folder: Annotated[str | None, doc("Only sections of this folder's matrix.", ".")] = None


class DeleteNoteQuery(Query, frozen=True, kw_only=True):
    id: NoteId


def bad_note(cause: str) -> Refusal:
    next_step = (
        'Send {"run": "run-42", "key": "a-case", "text": "…"}, with or without a "score", '
        'or {"section": "bottom_line", "folder": ".", "text": "…", "author": "…"}.'
    )
    return bad_body(cause, next_step)


def add_case_note(context: Context, body: CaseNoteBody) -> Note:
    if not body.text.strip() and body.score is None:
        raise bad_note("it has neither text nor a score")
    if body.metric and body.score is None:
        raise bad_note("it names a metric but gives no score")
    run = find_run(context, body.run)
    key = str(body.key)
    key_fields = msgspec.json.encode(_key_fields(context, run.id, key, body)).decode()
    score, metric = None if body.score is None else float(body.score), body.metric.strip() or None
    return _add(
        context,
        body,
        run=context.service.hold(run),
        path=run.path,
        key=key,
        key_fields=key_fields,
        score=score,
        metric=metric,
    )


def _add(context: Context, body: CaseNoteBody | SectionBody, **about: Any) -> Note:
    author, text = body.author.strip() or None, body.text.strip() or None
    note = StoredNote(created=timestamp(time.time()), author=author, text=text, **about)
    return _shown(context, context.service.state.add_note(note))


def _key_fields(context: Context, run: str, key: str, body: CaseNoteBody) -> tuple[str, ...]:
    """The fields by which `key` names a case of the run. Beside its baseline, a run may have another key than alone."""
    tried: list[str] = []
    for other in [body.baseline] if body.baseline else [run, AUTO]:
        with open_comparison(context, other, run, CompareQuery(key=body.pair_by)) as opened:
            if other == AUTO and (opened.blocker or opened.baseline is None):
                break
            comparison = opened.compared()
            pair = comparison.find(key)
            own = tuple(stored_name(comparison.runs[CANDIDATE].table, field) for field in comparison.key.fields)
            if pair is not None and _key_in(opened, CANDIDATE, pair, own):
                return own
            tried.append(" and ".join(comparison.key.fields) or "position")
    so_far = "" if opened.complete else " among those indexed so far"
    detail = f'{opened.candidate.name} has no case "{excerpt(key)}"{so_far}. Its cases go by {tried[-1]}.'
    raise Refusal(404, "case_not_found", detail, "Use a key from /pairs, and name the run that has the case.")


def _key_in(opened: OpenComparison, side: int, pair: int, fields: tuple[str, ...]) -> list[str]:
    """What one run's items in a pair are called by these fields. Empty if the run lacks the case."""
    comparison = opened.compared()
    case = int(comparison.pairing.case(side, np.array([pair]))[0])
    if case < 0:
        return []
    table = comparison.runs[side].table
    spelled = as_spelled_in(table, Settings(key=fields or None)).key or ()
    keys = key_texts(table, spelled, comparison.cases[side].items_of(case))
    return list(dict.fromkeys(filter(None, keys)))


def case_notes(opened: OpenComparison, pair: int) -> list[Note]:
    """A note follows its item, even into a comparison that pairs by other fields than the note was written under."""
    context, state = opened.context, opened.context.service.state
    found: dict[int | None, StoredNote] = {}
    for side in SIDES:
        ids = _ids_of(context, opened.runs[side])
        for spelled in state.note_key_fields(NoteFilter(runs=ids)):
            for key in _key_in(opened, side, pair, msgspec.json.decode(spelled, type=tuple[str, ...])):
                found |= {note.id: note for note in state.notes(NoteFilter(runs=ids, key=key, key_fields=spelled))}
    return sorted((_shown(context, note) for note in found.values()), key=lambda note: note.id)


def _ids_of(context: Context, run: Run) -> tuple[str, ...]:
    """Those that its notes may hold."""
    context.service.await_versions()
    return run.id, context.service.lasting_id(run)


def _ids_named(context: Context, name: str) -> tuple[str, ...]:
    try:
        return _ids_of(context, find_run(context, name))
    except Refusal:  # An id still finds the notes of a run that is gone.
        file_id, dot, part = name.partition(".")
        versions = (version for history in context.service.ledger.histories() for version in history)
        ids = (name, *(version.id + dot + part for version in versions if version.file == file_id))
        if not context.service.state.count_notes(NoteFilter(runs=ids)):
            raise
        return ids


def add_section(context: Context, body: SectionBody) -> Note:
    if not body.text.strip():
        raise bad_note("the section has no text")
    if not body.author.strip():
        raise bad_note("a section must say who wrote it")
    selection = select_runs(context, body.runs, body.suite, body.folder)
    scope, members = selection.scope, selection.members
    return _add(context, body, section=body.section, scope=scope, members=members, group_by=body.group_by)


def written_sections(context: Context, selection: RunSelection, group_by: str) -> dict[str | None, StoredNote]:
    """The newest text of each section that was written for this choice of runs, or for these very runs."""
    notes = context.service.state.notes(NoteFilter(group_by=group_by, matrix=(selection.scope, selection.members)))
    return {note.section: note for note in notes}


def list_notes(context: Context, query: NotesQuery) -> NotePage:
    """List notes, oldest first."""
    query, cursor = open_cursor("/notes", query)
    state = context.service.state
    matrix = None
    if query.runs or query.suite or query.folder:
        selection = select_runs(context, query.runs, query.suite, query.folder)
        matrix = selection.scope, selection.members
    ids = _ids_named(context, query.run) if query.run else None
    wanted = NoteFilter(runs=ids, key=query.key, author=query.author, section=query.section, matrix=matrix)
    page = within_budget(context, (_shown(context, note) for note in state.notes(wanted, query.limit, cursor.offset)))
    total = state.count_notes(wanted)
    return NotePage(page, total, next_page(context, "/notes", query, cursor, len(page), total))


def delete_note(context: Context, note_id: int) -> Note:
    note = context.service.state.delete_note(note_id)
    if note is None:
        raise Refusal(404, "note_not_found", f"There is no note {note_id}.", "See /notes for the notes there are.")
    return _shown(context, note)


def _shown(context: Context, note: StoredNote) -> Note:
    kind = "section" if note.section else "comment" if note.score is None else "score"
    key_fields = note.key_fields and msgspec.json.decode(note.key_fields)
    service = context.service
    place = {"run": service.id_now(note.run), "path": service.path_now(note.run) or note.path} if note.run else {}
    return msgspec.convert(asdict(note) | place | {"kind": kind, "key_fields": key_fields}, Note)
