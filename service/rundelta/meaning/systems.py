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
from rundelta.meaning.names.fields import plain_name, words
from rundelta.meaning.names.metrics import metric_meaning
from rundelta.meaning.names.units import named_unit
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
    field = systems_field(table, name)
    return [part[0][1] for part in parts_by_row(table, [field])] if field else list(_columns_by_system(table))


def part_of(table: Table, part: Part, memo: Memo) -> Table:
    """It has no items if the file has no such part."""
    wanted = np.ones(table.count, np.bool_)
    dropped: set[str] = set()
    renames: dict[str, str] = {}
    for name, value in part:
        if field := systems_field(table, name):
            wanted &= ~differs(table.column(field), encode([value])[0].take(np.zeros(table.count, np.int32)))
            continue
        columns = _columns_by_system(table)
        renames = columns.pop(value, {})
        dropped = {field for each in columns.values() for field in each}
        wanted &= bool(renames)
    return PartTable(table, part, np.flatnonzero(wanted), dropped, renames, memo)


def _columns_by_system(table: Table) -> dict[str, dict[str, str]]:
    """For each system, its fields and what each is called without it: `a_score`, `score (a)`, or only `a`."""
    roles, found = assign_roles(table, NO_SETTINGS, NO_SETTINGS), defaultdict[str, dict[str, str]](dict)
    for field in (
        f for f in table.profile.fields if roles.of(f) not in ("key", "input", "expected") and not _is_result(f)
    ):
        cuts = [(field[: gap.start()], field[gap.end() :].rstrip(")")) for gap in _GAPS.finditer(field)]
        splits = [
            (system, rest)
            for cut in cuts
            for system, rest in (cut, cut[::-1])
            if _is_result(rest) and _is_system(system)
        ]
        if splits:
            system, rest = min(splits, key=lambda split: len(split[0]))
            found[system][field] = rest
    uses = Counter(rest for each in found.values() for rest in each.values())
    if shared := {system: each for system, each in found.items() if any(uses[rest] > 1 for rest in each.values())}:
        return shared
    bare = defaultdict(list)
    for field in (
        f for f in roles.fields("metric", "other", "metadata") if _is_system(f) and not names.names_a_label(f)
    ):
        stats, kind = table.profile.fields[field], table.profile.types[field]
        bare[
            "passed" if kind == "boolean" or holds_pass_words(stats) else "score" if kind == "number" else "output"
        ].append(field)
    rest = next((rest for rest in ("passed", "score", "output") if len(bare[rest]) > 1), "")
    return {field: {field: rest} for field in bare[rest]}


def _is_result(name: str) -> bool:
    """Whether a name is that of a result and says nothing more, as `score` and `latency_ms` are."""
    known = (*names.VERDICTS, *names.STATUSES, *names.OUTPUTS, *names.REASONS, *names.ERRORS)
    stem = words(name)[: -1 if named_unit(name) or words(name)[-1:] == ("usd",) else None]
    return (
        plain_name(name) in known or (len(stem) == 1 and metric_meaning(name) is not None) or stem == ("exact", "match")
    )


def _is_system(name: str) -> bool:
    known = (
        *names.DIMENSIONS,
        *names.ROW_COUNTERS,
        *names.TRIALS,
        *names.JUDGES,
        *names.SCORE_CONTAINERS,
        *names.SETUP,
    )
    return bool(name) and not (_is_result(name) or plain_name(name) in known or plain_name(name) in _NO_SYSTEM)


def is_part(table: Table) -> bool:
    return is_part(table.inner) if isinstance(table, RenamedTable) else isinstance(table, PartTable)


def repeat_cases(parts: Sequence[Cases]) -> bool:
    """Whether the same cases were put to several systems, and not shared out among them by a router."""
    return sum(map(len, parts)) >= 1.5 * len(distinct(np.concatenate([cases.digests for cases in parts])))
