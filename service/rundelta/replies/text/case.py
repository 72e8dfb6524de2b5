"""One case as lines and tables, for a terminal and for Markdown. It must have been asked for `flat`."""

from collections.abc import Iterator
from typing import Any

from rundelta.model.jsontext import Item, dumps
from rundelta.model.problems import counted
from rundelta.replies.pairs import Case
from rundelta.replies.text.markdown import code, prose, section_text
from rundelta.replies.text.sections import Section
from rundelta.replies.text.transcripts import step_lines, telling_steps
from rundelta.replies.transcripts import ShownTrial

_ABSENT = "(none)"
_STEP_CHARS = 200
_SIDES = ("baseline", "candidate")


def trial_lines(case: Case) -> list[str]:
    sides = case.shown.baseline, case.shown.candidate
    if max(len(side.outcomes) for side in sides) < 2:
        return []
    return [_trial_line(name, side) for name, side in zip(_SIDES, sides, strict=True) if side.trial is not None]


def _trial_line(name: str, side: ShownTrial) -> str:
    trial, outcomes = side.trial or 0, side.outcomes
    tally = ", ".join(f"{outcomes.count(outcome):,} {outcome}" for outcome in dict.fromkeys(outcomes))
    return f"The {name}'s trials: {tally}. Shown: {trial + 1} of {len(outcomes)}, {outcomes[trial]}."


def conversation_section(case: Case) -> Section | None:
    if (transcript := case.transcript) is None:
        return None
    rows = list(step_lines(transcript.steps, telling_steps(transcript), _STEP_CHARS))
    title = f"Conversation ({counted(len(transcript.steps), 'step')})"
    return Section(title, ("Step", "Run", "What"), rows, quoted=("What",))


def answer_values(case: Case) -> Iterator[tuple[str, dict[str, str]]]:
    for answer in case.answers:
        said = {"expected": answer.expected, "baseline": answer.baseline, "candidate": answer.candidate}
        yield (
            f"{answer.output_field} against {answer.expected_field}",
            {name: _text(each) for name, each in said.items()},
        )


def field_values(case: Case) -> Iterator[tuple[str, str, str]]:
    """Each field of the shown trials, but those that the conversation and the answers have shown."""
    before, after = _shown_items(case)
    steps = filter(None, case.transcript.fields if case.transcript else ())
    shown = {name for field in steps for name in (field, field.rpartition(".")[0])}
    for answer in case.answers:
        is_agreed = not (before and after) or before.get(answer.expected_field) == after.get(answer.expected_field)
        shown |= {answer.output_field, *([answer.expected_field] if is_agreed else [])}
    return ((name, _text(before.get(name)), _text(after.get(name))) for name in before | after if name not in shown)


def _shown_items(case: Case) -> list[Item]:
    sides = (case.items.baseline, case.shown.baseline.trial), (case.items.candidate, case.shown.candidate.trial)
    return [{} if trial is None else items[trial] for items, trial in sides]


def _text(value: Any) -> str:
    return _ABSENT if value is None else value if value and isinstance(value, str) else dumps(value).decode()


def case_markdown(case: Case, run_names: tuple[str, str]) -> str:
    parts = [f"## {code(case.key)}: {case.status}\n", f"{' → '.join(map(code, run_names))}\n"]
    parts += [f"{prose(line)}\n" for line in trial_lines(case)]
    if case.transcript and (section := conversation_section(case)):
        parts += [f"**{prose(case.transcript.reading)}**\n", *([section_text(section)] if section.rows else [])]
    for title, said in answer_values(case):
        headings = [name.capitalize() for name in said]
        parts.append(section_text(Section(title, headings, [list(said.values())], quoted=headings)))
    headings = ["Field", "Baseline", "Candidate"]
    rows = [(name, old, new, "≠" * (old != new)) for name, old, new in field_values(case)]
    return "\n".join([*parts, section_text(Section("Fields", [*headings, "Differs"], rows, quoted=headings))])
