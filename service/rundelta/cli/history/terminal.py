"""A history, laid out for a terminal."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.console import RenderableType
from rich.text import Text

from rundelta.cli.history.reply import History, OrderedRun
from rundelta.cli.terminal import as_text, local_time, new_table, print_parts
from rundelta.model.metrics import PASS_RATE
from rundelta.model.problems import counted, excerpt, listed
from rundelta.replies.history import CaseHistory, ChangePoint
from rundelta.replies.text.amounts import figure
from rundelta.replies.text.summary_parts import changed_values

_RUNS_DRAWN = 40
_ROWS_LISTED = 15
_BARS = "▁▂▃▄▅▆▇█"
_MARKS = {1.0: ("pass", ".", "green"), 0.0: ("FAIL", "x", "red"), None: ("no result", "-", "dim")}
_STATES = {"broken": "red", "failing": "red", "flaky": "yellow", "fixed": "green"}
_SIGNALS = {"regressed": "red", "improved": "green", "changed": "yellow"}
_ORDERS = {"own_time": "their own times", "commit": "commit", "file_time": "file time", "path": "path"}


def print_history(history: History) -> None:
    print_parts(_history(history))


def print_case(history: History) -> None:
    print_parts(_case(history, history.cases[0]))


def _history(history: History) -> Iterator[RenderableType]:
    runs = history.runs
    span = " → ".join(dict.fromkeys([runs[0].name, runs[-1].name]))
    yield as_text(f"{history.suite.name}: {counted(len(runs), 'run')}, {span}", "bold")
    yield from _about(history)
    tally = listed([f"{count:,} {state}" for state, count in history.counts.items()], len(history.counts))
    yield from ("", as_text(f"{counted(len(history.cases), 'case')}: {tally}.", "bold"))
    for state, cases in groupby(history.cases, lambda case: case.state):
        yield from _cases(history, state, list(cases)) if state in _STATES else ()
    if any(state in _STATES for state in history.counts):
        legend = ". pass, x fail, ~ some trials fail" if history.pass_or_fail else "▁ lowest to █ highest"
        shown = f"The last {_RUNS_DRAWN} runs" if runs[_RUNS_DRAWN:] else "Runs"
        yield from ("", as_text(f"{shown}, oldest first: {legend}, - no result. --case KEY shows one case.", "dim"))
    yield from _changes(history)


def _about(history: History) -> Iterator[Text]:
    if orders := [said for basis, said in _ORDERS.items() if any(run.ordered_by == basis for run in history.runs)]:
        yield as_text(f"Ordered by {listed(orders, 4)}.", "dim")
    if crashed := [run.name for run in history.runs if run.crashed]:
        yield as_text(f"Crashed, and not counted: {listed(crashed)}.", "yellow")
    yield from (as_text(note, "yellow") for note in history.notes)


def _cases(history: History, state: str, cases: list[CaseHistory]) -> Iterator[RenderableType]:
    table = new_table(["", "", ""], ())
    table.show_header = False
    for case in cases[:_ROWS_LISTED]:
        drawn = _drawn(case.outcomes[-_RUNS_DRAWN:], history.pass_or_fail)
        table.add_row(as_text(f"- {excerpt(case.key, 60)}", "bold"), drawn, as_text(_since(history, case)))
    yield from ("", as_text(f"{state.capitalize()} ({len(cases):,})", f"bold {_STATES[state]}"), table)
    yield from _more(cases)


def _drawn(outcomes: list[float | None], pass_or_fail: bool) -> Text:
    if pass_or_fail:
        return Text.assemble(*(_mark(outcome)[1:] for outcome in outcomes))
    known = [outcome for outcome in outcomes if outcome is not None] or [0]
    low, step = min(known), (max(known) - min(known)) / (len(_BARS) - 1) or 1
    return Text("".join("-" if each is None else _BARS[round((each - low) / step)] for each in outcomes))


def _mark(outcome: float | None) -> tuple[str, str, str]:
    """A word, a letter and a style."""
    return _MARKS.get(outcome) or (f"{outcome:.0%} of trials pass", "~", "yellow")


def _since(history: History, case: CaseHistory) -> str:
    scored = [run for run, outcome in zip(history.runs, case.outcomes, strict=True) if outcome is not None]
    if not scored:
        return "never scored"
    began = next((run for run in history.runs if run.id == case.since_id), scored[0])
    said = f"since {_described(history, began)}"
    if case.state == "flaky":
        said = f"{counted(case.flips, 'flip') if case.flips else 'its trials disagree'}, since {began.name}"
    newest = next((run for run in reversed(history.runs) if not run.crashed), None)
    return said if scored[-1] is newest else f"{said}; no result after {scored[-1].name}"


def _described(history: History, run: OrderedRun) -> str:
    """A commit of many runs says nothing about one of them."""
    is_own = sum(each.commit == run.commit for each in history.runs) == 1
    return f"{run.name} ({excerpt(run.commit.subject, 50)})" if run.commit and is_own else run.name


def _changes(history: History) -> Iterator[RenderableType]:
    if history.changes:
        yield from ("", as_text(f"Changes ({len(history.changes):,})", "bold"))
    runs = {run.id: run for run in history.runs}
    for change in history.changes[:_ROWS_LISTED]:
        first = _described(history, runs[change.run_id])
        where = f"at {first}" if change.kind == "step" else f"gradually, from {first} to {change.until}"
        signal = as_text(change.signal, _SIGNALS[change.signal])
        yield Text.assemble(as_text(f"- {_levels(change)}, "), signal, as_text(f" {where}"))
        yield from (as_text(f"    {name}: {old} → {new}", "dim") for name, old, new in changed_values(change.metadata))
    yield from _more(history.changes)


def _levels(change: ChangePoint) -> str:
    name = excerpt(f"{change.metric} of {change.key}" if change.key else change.metric, 160)
    if change.metric == PASS_RATE:
        return f"{name}: {change.before:.1%} → {change.after:.1%}"
    ending = (f" {change.unit}" if change.unit else "") + (f" ({change.percent:+,.1f}%)" if change.percent else "")
    return f"{name}: {figure(change.before)} → {figure(change.after)}{ending}"


def _more(rows: Sequence[object]) -> Iterator[Text]:
    if more := len(rows[_ROWS_LISTED:]):
        yield as_text(f"…and {more:,} more; --json lists them.", "dim")


def _case(history: History, case: CaseHistory) -> Iterator[RenderableType]:
    yield as_text(f"{case.key}: {case.state}, {_since(history, case)}", f"bold {_STATES.get(case.state, '')}")
    yield from _about(history)
    result = "Result" if history.pass_or_fail else "Value"
    table = new_table(["Run", "Time", result, "Commit" if any(run.commit for run in history.runs) else ""], ["Value"])
    for run, outcome in zip(history.runs, case.outcomes, strict=True):
        word, _, style = _mark(outcome) if history.pass_or_fail or outcome is None else (figure(outcome), "", "")
        commit = f"{run.commit.short} {excerpt(run.commit.subject, 60)}" if run.commit else ""
        said = as_text("crashed" if run.crashed else word, style)
        table.add_row(as_text(run.name), local_time(run.modified), said, as_text(commit, "dim"))
    if case.metric and not history.pass_or_fail:
        yield as_text(f"The values are of {case.metric}.")
    yield from ("", table)
    yield from _changes(history)
