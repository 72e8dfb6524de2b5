"""Many runs at once, in groups."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from rundelta.analysis.matrix.badges import Badges, award
from rundelta.analysis.matrix.footnotes import footnotes
from rundelta.analysis.matrix.groups import AUTO, Group, Member
from rundelta.analysis.matrix.sections import Analysis
from rundelta.analysis.matrix.standings import Standings
from rundelta.analysis.matrix.warnings import OTHER_YARDSTICK, cautions, shared_cases
from rundelta.meaning.configuration import MODEL
from rundelta.meaning.totals import COST
from rundelta.model.problems import Refusal
from rundelta.queries.context import Context
from rundelta.queries.matrix.anova import find_anova
from rundelta.queries.matrix.opening import OpenMatrix, from_matrix
from rundelta.queries.matrix.parameters import MatrixQuery
from rundelta.queries.matrix.selection import RunSelection, select_runs
from rundelta.queries.notes import written_sections
from rundelta.queries.parameters import given
from rundelta.queries.runs.descriptions import modified
from rundelta.replies.matrix import ONLY_WARN_IN_MATRIX, Matrix, MatrixGroup, MatrixPairing, MatrixRun, Section
from rundelta.replies.notes import SectionName
from rundelta.store.state import StoredNote

_MOST_VARYING = 20


def get_matrix(context: Context, query: MatrixQuery) -> Matrix:
    """Compare many runs, grouped by what varies between them or by any field.

    Runs that differ are pooled only on request, with a warning or a footnote. A run's total cost is the metric
    `cost_usd`.
    """
    selection = select_runs(context, query.runs, query.suite, query.folder)
    matrix = completed(context, query, selection, from_matrix(context, query, selection, "matrix", describe_matrix))
    kept = given(query, "wait") | ({"runs": [run.id for run in selection.runs]} if query.runs else {})
    links = context.links
    return replace(matrix, cases_url=links.to("/matrix/cases", kept), report_url=links.to("/matrix/report", kept))


def completed(context: Context, query: MatrixQuery, selection: RunSelection, matrix: Matrix) -> Matrix:
    """With what can change while the runs do not, and so is never cached: anova.json and the written sections."""
    anova, about_anova = find_anova(context, selection)
    sections = matrix.analysis | dict(_as_written(context, query, selection, matrix))
    return replace(matrix, anova=anova, warnings=[*matrix.warnings, *about_anova], analysis=sections)


def describe_matrix(opened: OpenMatrix) -> Matrix:
    """All that follows from the runs alone."""
    grouping, standings = opened.grouping, opened.standings
    warnings = [*cautions(opened.joint.key, grouping, standings, opened.query.group_by), *opened.left_out]
    codes = {warning.code for warning in warnings}
    groups = {group.name: group for group in grouping.groups}
    badges = award(standings, grouping.groups, measure_alike=codes.isdisjoint(OTHER_YARDSTICK))
    notes = footnotes(grouping.groups)
    sections = Analysis(grouping, standings, badges, warnings, notes).sections()
    key, varies = list(grouping.key), grouping.varies[:_MOST_VARYING]
    return Matrix(
        complete=opened.complete,
        comparable=codes.issubset(ONLY_WARN_IN_MATRIX),
        warnings=warnings,
        analysis=sections,
        group_by=",".join(grouping.by),
        varies=varies,
        pairing=MatrixPairing("key" if key else "position", key, len(grouping.digests), shared_cases(grouping)),
        primary=standings.primary.metric.name if standings.primary else None,
        groups=[_describe_group(groups[name], standings, badges, varies) for name in standings.order],
        metrics=list(map(standings.described, standings.rows.values())),
        discriminating=standings.discriminating,
        pareto=standings.pareto,
        contrasts=standings.contrasts,
        footnotes=notes,
        anova=None,
        cases_url="",
        report_url="",
    )


def _describe_group(group: Group, standings: Standings, badges: Badges, varies: list[str]) -> MatrixGroup:
    cells = {name: row.cells[group.name] for name, row in standings.rows.items()}
    members = [_describe_member(member, group, standings) for member in group.every]
    return MatrixGroup(
        name=group.name,
        configuration={field: value for field, value in group.configuration.items() if field in varies},
        runs=[member.id for member in members],
        members=members,
        cases=len(group.digests) or max(member.cases for member in members),
        failed_to_run=group.error_share,
        ranked=bool(group.members),
        metrics={name: cell.figure for name, cell in cells.items()},
        scored={name: cell.scored for name, cell in cells.items()},
        cost_per_case=standings.costs.get(group.name),
        badges=list(badges[group.name]),
        badge_reasons={str(badge): reason for badge, reason in badges[group.name].items()},
    )


def _describe_member(member: Member, group: Group, standings: Standings) -> MatrixRun:
    place = next((place for place, other in enumerate(group.members) if other is member), None)
    values = {}
    for name, row in standings.rows.items():
        measured = member.value(row.metric) if place is None else row.cells[group.name].run_values[place]
        values[name] = measured.value
    source = member.reading.configuration.cost_class or (None if values.get(COST) is None else "estimate")
    run, crashed = member.run, member.soundness.crashed
    return MatrixRun(run.id, member.name, run.path, run.state, len(member.cases), crashed, source, values)


def _as_written(
    context: Context, query: MatrixQuery, selection: RunSelection, matrix: Matrix
) -> Iterator[tuple[SectionName, Section]]:
    """What a person or an agent wrote takes the place of what the numbers say, the newest last."""
    ours = {frozenset(group.runs) for group in matrix.groups}
    notes: list[StoredNote] = []
    for group_by in {query.group_by, matrix.group_by, AUTO, MODEL}:
        written = written_sections(context, selection, group_by)
        with suppress(Refusal):  # The runs can no longer be grouped as the note's were.
            if written and (group_by == query.group_by or _groups(context, query, selection, group_by) == ours):
                notes += written.values()
    newest = max(map(modified, selection.runs), default="") if notes else ""
    for note in sorted(notes, key=lambda note: note.id or 0):
        is_stale = note.members != selection.members or newest > note.created
        for name, section in matrix.analysis.items():
            if name == note.section:
                yield name, Section(section.title, note.text or "", note.author, note.id, note.created, is_stale)


def _groups(context: Context, query: MatrixQuery, selection: RunSelection, group_by: str) -> set[frozenset[str]]:
    def run_ids(opened: OpenMatrix) -> list[list[str]]:
        return [[member.run.id for member in group.every] for group in opened.grouping.groups]

    return set(map(frozenset, from_matrix(context, replace(query, group_by=group_by), selection, "groups", run_ids)))
