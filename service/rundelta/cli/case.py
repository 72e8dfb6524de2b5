"""One case of a comparison, whole, for `compare --case`."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

import msgspec
from msgspec.structs import replace
from rich.console import RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from rundelta.cli.output import CommandFailed, write, write_json
from rundelta.cli.terminal import as_text, print_parts
from rundelta.model.problems import Refusal
from rundelta.queries.compare.case import CaseQuery, get_case
from rundelta.queries.context import Context
from rundelta.queries.runs.naming import find_run
from rundelta.replies.pairs import Case
from rundelta.replies.text import case as wording

_STATUS_STYLES = {"regressed": "bold red", "fixed": "bold green"}
_STEP_STYLES = {"✕": "red", "≠": "yellow"}


def print_case(
    context: Context,
    ids: tuple[str, str],
    settings: Mapping[str, Any],
    key: str,
    form: Literal["text", "json", "markdown"],
) -> None:
    given = {name: value for name, value in settings.items() if name in CaseQuery.__struct_fields__}
    query = replace(CaseQuery(**given), key=(key,), pair_by=settings["key"], flat=form != "json")
    try:
        case = context.retrying(lambda: get_case(context, *ids, query))
    except Refusal as refusal:
        if refusal.code != "case_not_found":
            raise
        raise CommandFailed(f"{refusal.detail} Give a key as `compare` prints it without --case.") from None
    names = find_run(context, ids[0]).name, find_run(context, ids[1]).name
    if form == "json":
        write_json(msgspec.to_builtins(case))
    elif form == "markdown":
        write(wording.case_markdown(case, names))
    else:
        print_parts(_parts(case, names))


def _parts(case: Case, run_names: tuple[str, str]) -> Iterator[RenderableType]:
    yield Text.assemble(as_text(f"{case.key}: ", "bold"), as_text(case.status, _STATUS_STYLES.get(case.status, "bold")))
    yield as_text(" → ".join(run_names), "dim")
    yield from map(as_text, wording.trial_lines(case))
    if case.transcript and (section := wording.conversation_section(case)):
        yield from ("", as_text(section.title, "bold"), as_text(case.transcript.reading))
        if section.rows:
            steps = _grid(3)
            for step, run, text in section.rows:
                steps.add_row(as_text(step, _STEP_STYLES.get(step[0], "dim")), as_text(run, "dim"), as_text(text))
            yield Padding(steps, (0, 0, 0, 2), expand=False)
    for title, said in wording.answer_values(case):
        yield from ("", as_text(title, "bold"), _labelled(said))
    yield from ("", as_text("Fields", "bold"))
    for name, old, new in wording.field_values(case):
        if old == new or case.baseline is None or case.candidate is None:
            yield _labelled({name: new if case.baseline is None else old}, 0)
        else:
            yield from (as_text(f"{name} ≠", "yellow"), _labelled({"baseline": old, "candidate": new}))


def _labelled(values: Mapping[str, str], indent: int = 2) -> RenderableType:
    """A value keeps its lines, each indented, so that none can pass for one of ours."""
    grid = _grid(2)
    for label, text in values.items():
        lines = text.replace("\r\n", "\n").expandtabs(4).split("\n")
        grid.add_row(as_text(f"{label}:", "dim"), Text("\n").join(map(as_text, lines)))
    return Padding(grid, (0, 0, 0, indent), expand=False)


def _grid(columns: int) -> Table:
    grid = Table.grid(padding=(0, 1))
    for _ in range(columns):
        grid.add_column(overflow="fold")
    return grid
