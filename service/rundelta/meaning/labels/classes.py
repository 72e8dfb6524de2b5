"""Whether runs sort their cases into classes, and by which two fields."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rundelta.meaning.cases.grouping import Cases
from rundelta.meaning.fields.table import each_flat_item, texts_pass
from rundelta.meaning.names.fields import CLASS_WORDS, leaf_name, words
from rundelta.meaning.reading import RunReading
from rundelta.meaning.roles.labels import MOST_WORDS, Spellings, label_pairs, plain_label
from rundelta.meaning.together import JointReading
from rundelta.model.columns.column import distinct
from rundelta.model.columns.values import canonical_text, hash_text, text_cell

MOST_CLASSES = 10_000
_SAMPLED = 200
# Where no name says that they are classes, answers must recur like classes: few are alone of their kind.
_MOST_ALONE = 0.1
_LEAST_CASES_EACH = 3
# The answers to sums recur too.
_MOST_NUMBERED = 10


@dataclass(frozen=True)
class Classes:
    gold: str
    predicted: str
    names: dict[str, str]  # By plain label, in order: how the runs spell it.


def find_classes(joint: JointReading) -> Classes | None:
    return joint.remember("classes", lambda: _find(joint))


def spellings_in(run: RunReading, field: str) -> Spellings:
    return run.remember(("spellings", field), lambda: Spellings.of(run.table, field))


def _find(joint: JointReading) -> Classes | None:
    last = joint.runs[-1]
    pairs = label_pairs({name: guess.role for name, guess in last.roles.guesses.items()}, last.settings)
    # `expected.topic` goes with `output.topic`, though `output.tone` may use the same words.
    pairs.sort(key=lambda pair: leaf_name(pair[0]) != leaf_name(pair[1]))
    if matched := next(filter(None, (run.roles.matched for run in reversed(joint.runs))), None):
        pairs = [matched]
    known: dict[tuple[str, bool], dict[str, str]] = {}
    fitting = []
    for gold, predicted in pairs:
        if all(_holds_labels(run, field) for run in joint.runs for field in (gold, predicted)):
            asked = gold, not CLASS_WORDS.isdisjoint((*words(gold), *words(predicted)))
            if asked not in known:
                known[asked] = _class_names(joint, *asked)
            if (names := known[asked]) and (runs := sum(_predicts(run, predicted, names) for run in joint.runs)):
                fitting.append((runs, Classes(gold, predicted, names)))
    # A run that answers in prose has lost its classes, unless another field holds what was taken from the prose.
    return max(fitting, key=lambda each: each[0])[1] if fitting else None


def _holds_labels(run: RunReading, field: str) -> bool:
    kind = run.profile.types.get(field)
    return kind in ("text", "boolean", "empty") or (kind == "number" and run.profile.fields[field].whole)


def _class_names(joint: JointReading, gold: str, is_named: bool) -> dict[str, str]:
    """Empty if the field holds answers, and not classes."""
    spellings = defaultdict(list)
    for run in joint.runs:
        if not (is_named or _may_recur(run, gold)) or len(distinct(run.table.column(gold).digests())) > MOST_CLASSES:
            return {}
    spelled = [spellings_in(run, gold) for run in joint.runs]
    for text in (text for each in spelled for text in each.texts):
        spellings[plain_label(text)].append(text.strip())
    spellings.pop("", None)
    codes = {label: code for code, label in enumerate(sorted(spellings, key=_numbers_in_order))}
    if not any(_recur(each, codes, cases, is_named) for each, cases in zip(spelled, joint.cases, strict=True)):
        return {}
    return {label: min(spellings[label], key=lambda text: (text != label, len(text), text)) for label in codes}


def _may_recur(run: RunReading, field: str) -> bool:
    """A glance at the first items spares a run of free answers the reading of a whole column."""
    items = each_flat_item(run.table, range(min(_SAMPLED, run.table.count)), [field])
    texts = (canonical_text(item.get(field)) for item in items)
    seen = [(hash_text(text), len(text.split(maxsplit=MOST_WORDS)) > MOST_WORDS) for text in texts]
    return len(set(seen)) < len(seen) and sum(is_wordy for _, is_wordy in seen) <= len(seen) / 4


def _numbers_in_order(label: str) -> tuple[int, str]:
    return len(label) if label.isdigit() else MOST_CLASSES, label


def _recur(gold: Spellings, codes: dict[str, int], cases: Cases, is_named: bool) -> bool:
    by_case = cases.reduce(np.maximum, gold.coded(codes))
    sizes = np.bincount(by_case[by_case >= 0])
    classes, total = int(np.count_nonzero(sizes)), int(sizes.sum())
    alone = int(np.count_nonzero(sizes == 1))
    numbers = [number for label in codes if not math.isnan(number := text_cell(label)[1])]
    if len(numbers) > _MOST_NUMBERED:
        # Numbered classes leave few gaps, or each has several cases.
        return is_named and classes <= total / 2 and (max(numbers) - min(numbers) < 2 * len(numbers) or not alone)
    if is_named:
        return 2 <= classes <= total / 2
    return 2 <= classes <= total / _LEAST_CASES_EACH and alone <= _MOST_ALONE * total


def _predicts(run: RunReading, field: str, names: dict[str, str]) -> bool:
    """Whether most of a sample of its values name a class."""
    rows = np.flatnonzero(run.table.column(field).present())
    are_named = texts_pass(run.table, field, rows[:: len(rows) // _SAMPLED + 1], lambda t: plain_label(t) in names)
    return sum(are_named) * 2 > len(are_named)
