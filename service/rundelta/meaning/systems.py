"""Several systems in one file: rows that each name theirs, or one column for each."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from rundelta.meaning.cases.grouping import Cases
from rundelta.meaning.configuration import MODEL, PROVIDER, field_named
from rundelta.meaning.fields.part_table import PartTable
from rundelta.meaning.fields.shared_names import RenamedTable
from rundelta.meaning.fields.table import Table
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name, plain_name, words
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.roles.assignment import assign_roles
from rundelta.meaning.roles.verdicts import holds_pass_words
from rundelta.model.columns.column import combined, differs, distinct
from rundelta.model.columns.encoding import encode
from rundelta.model.memo import Memo
from rundelta.model.problems import bad_parameter
from rundelta.model.runs import Part
from rundelta.model.settings import NO_SETTINGS

MOST_SYSTEMS = 50
_GAPS = re.compile(r"[ _.:/(-]+")
_KINDS_OF_SYSTEM = ("model", "variant", "provider", "system", "version", "prompt", "agent")
_BASELINES = frozenset(("baseline", "base", "control", "before", "old", "main"))
_NO_SYSTEM = frozenset(("total", "max", "min", "mean", "avg", "final", "is", "num", "input", "output", "prompt"))


def systems_field(table: Table, name: str) -> str | None:
    """The field in which rows name their system. Those that name a provider and no model mean models by it."""
    fields = {field: stats for field, stats in table.profile.fields.items() if stats.filled}
    is_by_provider = name == MODEL and PROVIDER in fields and fields[PROVIDER].only_digest is None
    return field_named(name, fields) or (PROVIDER if is_by_provider else None)


def parts_by_row(table: Table, fields: Sequence[str]) -> list[Part]:
    """One for each combination of these fields' values, in the order first met."""
    firsts = np.sort(np.unique(combined([table.column(field).digests() for field in fields]), return_index=True)[1])
    if len(firsts) > MOST_SYSTEMS:
        detail = f"{' with '.join(fields)} has {len(firsts):,} values in one file, too many to split it by."
        raise bad_parameter(detail, "Use a field that describes a whole run.")
    values = zip(*(table.texts(field, firsts) for field in fields), strict=True)
    return [tuple(zip(fields, each, strict=True)) for each in values]


def systems_in(table: Table, name: str) -> list[str]:
    """In the file's order, but for one that is called the baseline."""
    field = systems_field(table, name)
    found = [part[0][1] for part in parts_by_row(table, [field])] if field else _columns_by_system(table, name)
    return sorted(found, key=lambda system: _BASELINES.isdisjoint(words(system)))


def part_of(table: Table, part: Part, memo: Memo) -> Table:
    """It has no items if the file has no such part."""
    wanted = np.ones(table.count, np.bool_)
    dropped: set[str] = set()
    renames: dict[str, str] = {}
    for name, value in part:
        if field := systems_field(table, name):
            wanted &= ~differs(table.column(field), encode([value])[0].take(np.zeros(table.count, np.int32)))
            continue
        columns = _columns_by_system(table, name)
        renames = columns.pop(value, {})
        dropped = {field for each in columns.values() for field in each}
        wanted &= bool(renames)
    return PartTable(table, part, np.flatnonzero(wanted), dropped, renames, memo)


def _columns_by_system(table: Table, name: str) -> dict[str, dict[str, str]]:
    """For each system, its fields and what each is called without it: `a_score`, `score (a)`, or only `a`."""
    if plain_name(name) not in _KINDS_OF_SYSTEM:
        return {}  # More likely a misspelt field.
    roles, profile = assign_roles(table, NO_SETTINGS, NO_SETTINGS), table.profile
    splits = {field: _splits(field) for field in profile.fields if roles.of(field) not in ("key", "input", "expected")}
    uses = Counter(rest for each in splits.values() for _, rest in each)
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for field, each in splits.items():
        if each:
            system, rest = max(each, key=lambda split: (uses[split[1]] > 1, len(split[1])))
            found[system][field] = rest
    if shared := {system: each for system, each in found.items() if any(uses[rest] > 1 for rest in each.values())}:
        return shared
    bare = defaultdict(list)
    for field in (
        f for f in roles.fields("metric", "other", "metadata") if _is_system(f) and not names.names_a_label(f)
    ):
        stats, kind = profile.fields[field], profile.types[field]
        # A number outside 0 to 1 may be a time as well as a score.
        number = "score" if kind == "number" and 0 <= (stats.low or 0) <= (stats.high or 0) <= 1 else "value"
        is_number = kind == "number" or roles.of(field) == "metric"
        bare["passed" if kind == "boolean" or holds_pass_words(stats) else number if is_number else "output"].append(
            field
        )
    bare["value"] += bare.pop("score", []) if bare["value"] else []
    rest = next((rest for rest in ("passed", "score", "value", "output") if len(bare[rest]) > 1), "")
    is_labelled = rest == "output" and any(leaf_name(field) in names.GOLD_LABELS for field in profile.fields)
    return {field: {field: "prediction" if is_labelled else rest} for field in bare[rest]}


def _splits(field: str) -> list[tuple[str, str]]:
    """The ways to take a name for a system's and a result's."""
    cuts = [(field[: gap.start()], field[gap.end() :].rstrip(")")) for gap in _GAPS.finditer(field)]
    return [
        (system, rest) for cut in cuts for system, rest in (cut, cut[::-1]) if _is_result(rest) and _is_system(system)
    ]


def _is_result(name: str) -> bool:
    known = (*names.VERDICTS, *names.STATUSES, *names.OUTPUTS, *names.REASONS, *names.ERRORS)
    return plain_name(name) in known or metric_meaning(name) is not None


def _is_system(name: str) -> bool:
    known = (
        *names.DIMENSIONS,
        *names.ROW_COUNTERS,
        *names.TRIALS,
        *names.JUDGES,
        *names.SCORE_CONTAINERS,
        *names.GOLD_LABELS,
        *names.SETUP,
    )
    return bool(name) and not (_is_result(name) or plain_name(name) in known or plain_name(name) in _NO_SYSTEM)


def is_part(table: Table) -> bool:
    return is_part(table.inner) if isinstance(table, RenamedTable) else isinstance(table, PartTable)


def repeat_cases(parts: Sequence[Cases]) -> bool:
    """Whether the same cases were put to several systems, and not shared out among them by a router."""
    return sum(map(len, parts)) >= 1.5 * len(distinct(np.concatenate([cases.digests for cases in parts])))
