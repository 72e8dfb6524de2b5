"""Many runs at once, in groups."""

from rundelta.analysis.matrix.badges import Badges, award
from rundelta.analysis.matrix.footnotes import footnotes
from rundelta.analysis.matrix.groups import Group, Member
from rundelta.analysis.matrix.sections import Analysis
from rundelta.analysis.matrix.standings import Standings
from rundelta.analysis.matrix.warnings import OTHER_YARDSTICK, cautions, shared_cases
from rundelta.meaning.totals import COST
from rundelta.queries.context import Context
from rundelta.queries.matrix.anova import find_anova
from rundelta.queries.matrix.opening import OpenMatrix, open_matrix
from rundelta.queries.matrix.parameters import MatrixQuery
from rundelta.queries.matrix.selection import RunSelection, select_runs
from rundelta.queries.notes import written_sections
from rundelta.queries.parameters import given
from rundelta.queries.runs.descriptions import modified
from rundelta.replies.matrix import ONLY_WARN_IN_MATRIX, Matrix, MatrixGroup, MatrixPairing, MatrixRun, Section
from rundelta.replies.notes import SectionName


def get_matrix(context: Context, query: MatrixQuery) -> Matrix:
    """Compare many runs, grouped by model or any other field.

    Runs that differ are pooled, with a warning or a footnote. A run's total cost is the metric `cost_usd`.
    """
    selection = select_runs(context, query.runs, query.suite, query.folder)
    with open_matrix(context, query, selection) as opened:
        return describe_matrix(opened, selection)


def describe_matrix(opened: OpenMatrix, selection: RunSelection) -> Matrix:
    context, query, grouping, standings = opened.context, opened.query, opened.grouping, opened.standings
    anova, about_anova = find_anova(context, selection)
    warnings = [*cautions(opened.joint.key, grouping, standings, query.group_by), *opened.left_out, *about_anova]
    codes = {warning.code for warning in warnings}
    groups = {group.name: group for group in grouping.groups}
    badges = award(standings, grouping.groups, measure_alike=codes.isdisjoint(OTHER_YARDSTICK))
    notes = footnotes(grouping.groups)
    sections = Analysis(grouping, standings, badges, warnings, notes).sections()
    kept = given(query, "wait", "title", "overview")
    kept |= {"runs": [run.id for run in selection.runs]} if query.runs else {}
    key = list(grouping.key)
    return Matrix(
        complete=opened.complete,
        comparable=codes.issubset(ONLY_WARN_IN_MATRIX),
        warnings=warnings,
        analysis=_as_written(context, selection, query.group_by, sections),
        group_by=query.group_by,
        pairing=MatrixPairing("key" if key else "position", key, len(grouping.digests), shared_cases(grouping)),
        primary=standings.primary.metric.name if standings.primary else None,
        groups=[_describe_group(groups[name], standings, badges) for name in standings.order],
        metrics=list(map(standings.described, standings.rows.values())),
        discriminating=standings.discriminating,
        pareto=standings.pareto,
        contrasts=standings.contrasts,
        footnotes=notes,
        anova=anova,
        cases_url=context.links.to("/matrix/cases", kept),
        report_url=context.links.to("/matrix/report", kept),
    )


def _describe_group(group: Group, standings: Standings, badges: Badges) -> MatrixGroup:
    cells = {name: row.cells[group.name] for name, row in standings.rows.items()}
    members = [_describe_member(member, group, standings) for member in group.every]
    return MatrixGroup(
        name=group.name,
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
    context: Context, selection: RunSelection, group_by: str, sections: dict[SectionName, Section]
) -> dict[SectionName, Section]:
    """What a person or an agent wrote takes the place of what the numbers say."""
    written = written_sections(context, selection, group_by)
    newest = max(map(modified, selection.runs), default="")
    for name, section in sections.items():
        if note := written.get(name):
            is_stale = note.members != selection.members or newest > note.created
            sections[name] = Section(section.title, note.text or "", note.author, note.id, note.created, is_stale)
    return sections
