"""Finds the fields that say whether an item passed."""

import dataclasses
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from rundelta.meaning.fields.profile import Profile
from rundelta.meaning.fields.table import Table, spaced_rows
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import FAILING, PASSING, is_inside, leaf_name, status_word
from rundelta.meaning.names.ratings import is_peoples_verdict
from rundelta.model.columns.field_stats import MAX_WORDS, FieldStats
from rundelta.model.columns.values import SHORT_TEXT, Kind, text_cell
from rundelta.model.field_paths import is_within
from rundelta.model.metrics import Metric

_STATUS_WORDS = PASSING | FAILING | names.ERROR_WORDS | names.SKIP_WORDS
_FINISHED_WORDS = frozenset(("completed", "done", "finished"))


def _holds_only(stats: FieldStats, known: frozenset[str]) -> bool:
    """Whether most of a field's few distinct words are known ones."""
    found = [status_word(word) for word in stats.words or () if text_cell(word)[0] != Kind.BLANK_WORD]
    return sum(word in known for word in found) * 2 > len(found)


def holds_pass_words(stats: FieldStats) -> bool:
    return _holds_only(stats, PASSING | FAILING)


def holds_statuses(stats: FieldStats) -> bool:
    return _holds_only(stats, _STATUS_WORDS | _FINISHED_WORDS)


def verdict_fields(
    profile: Profile, declared: str | None, open_fields: list[str], has_quality: bool
) -> tuple[list[str], str]:
    """The fields that must all pass for an item to pass, and why."""
    if declared:
        if declared in profile.fields and profile.types[declared] != "composite":
            return [declared], "declared as `pass`"
        inside = [name for name in profile.fields if is_within(name, declared) and profile.types[name] == "boolean"]
        return [name for name in inside if name in open_fields], "declared as `pass`"

    fields = {name: profile.fields[name] for name in open_fields}
    assertions = [name for name in fields if is_inside(name, names.ASSERTION_LISTS)]
    outside = [name for name in fields if name not in assertions and name.count(".") < 2]
    outside = [name for name in outside if not is_inside(name, (*names.SETUP_CONTAINERS, *names.OUTPUTS[:-1]))]

    def rank(name: str) -> tuple[bool, bool, int, int]:
        # `success` and `ok` may only mean that the call returned, so a PASS/FAIL status outranks them.
        leaf = leaf_name(name)
        place = names.VERDICTS.index(leaf) if leaf in names.VERDICTS else names.VERDICTS.index("solved")
        return not fields[name].filled, leaf in names.WEAK_VERDICTS, name.count("."), place

    evident = [name for name in outside if leaf_name(name) in names.VERDICTS and _is_two_valued(fields[name])]
    statuses = [name for name in outside if leaf_name(name) in names.STATUSES]
    evident += [name for name in statuses if _says_pass_or_fail(fields[name])]
    if evident:
        best = min(evident, key=rank)
        peers = [name for name in evident if rank(name) == rank(best) and "." in name]
        return _without_peoples(peers) or [best], "named like a verdict"
    if checks := [name for name in assertions if profile.types[name] == "boolean"]:
        return checks, "all assertions must pass"
    endings = ("_passed", "_pass", "_correct")
    if named := [name for name in outside if leaf_name(name).endswith(endings) and _is_yes_or_no(name, profile)]:
        return _without_peoples(named), "named like a verdict"
    if failed := [name for name in outside if leaf_name(name) == "failed" and _is_yes_or_no(name, profile)]:
        return failed[:1], "named like a verdict, with true for a failure"
    if has_quality:
        return [], ""
    # With no score to go by, weaker evidence will do.
    judged = [name for name in fields if leaf_name(name) in (*names.GRADES, *names.STATUSES)]
    worded = [name for name in judged if _says_pass_or_fail(fields[name])]
    deep = [name for name in fields if leaf_name(name) in names.VERDICTS and _is_two_valued(fields[name])]
    if found := [name for name in worded + deep if not is_inside(name, (*names.SETUP_CONTAINERS, *names.OUTPUTS[:-1]))]:
        return _without_peoples(found), "holds a pass or a fail, and nothing else scores the item"
    if failed := [name for name in outside if leaf_name(name) == "failed" and _is_two_valued(fields[name])]:
        return failed[:1], "named like a verdict, with 1 for a failure"
    weak = [name for name in statuses if _holds_only(fields[name], _STATUS_WORDS)]
    return weak[:1], "holds words such as ok and failed"


def _without_peoples(verdicts: list[str]) -> list[str]:
    """Beside a judge's verdict, a person's is a second opinion and not one more check."""
    return [name for name in verdicts if not is_peoples_verdict(name)] or verdicts


def _is_yes_or_no(name: str, profile: Profile) -> bool:
    stats = profile.fields[name]
    is_worded = profile.types[name] == "text" and not stats.numeric
    return profile.types[name] == "boolean" or (is_worded and holds_pass_words(stats))


def _is_two_valued(stats: FieldStats) -> bool:
    if stats.low is not None and not stats.is_binary:
        return False
    return (stats.numeric + stats.boolean) * 2 >= stats.filled or _holds_only(stats, _STATUS_WORDS)


def _says_pass_or_fail(stats: FieldStats) -> bool:
    found = set(map(status_word, stats.words or ()))
    decided = found & (names.PASS_WORDS | names.FAIL_WORDS)
    if found & (names.WEAK_PASS_WORDS | _FINISHED_WORDS) and not found & names.PASS_WORDS:
        return False
    return bool(decided) and _holds_only(stats, _STATUS_WORDS)


def is_doubtful(profile: Profile, verdicts: list[str], metrics: Iterable[Metric]) -> bool:
    """`ok` beside a score, `success` beside one of 0 or 1, or a count of `failed` beside a timing.

    Such a field may only say that the call returned.
    """
    leaves = set(map(leaf_name, verdicts))
    if leaves == {"failed"} and profile.fields[verdicts[0]].numeric and profile.fields[verdicts[0]].high == 0:
        return any(metric.kind == "latency" for metric in metrics)
    scores = [metric.field for metric in metrics if (metric.kind, metric.direction) == ("quality", "higher")]
    is_weak = bool(leaves and scores) and leaves <= set(names.WEAK_VERDICTS)
    return is_weak and (leaves == {"ok"} or profile.fields[scores[0]].is_binary)


def with_status_words(table: Table) -> Profile:
    """With the words that the profile cannot list: statuses without their causes, and some lists of errors."""
    fields = dict(table.profile.fields)
    for name, stats in table.profile.fields.items():
        if stats.words is None and stats.kinds[Kind.TEXT] and leaf_name(name) in (*names.STATUSES, *names.VERDICTS):
            starts = table.texts(name, spaced_rows(table), lambda text: text[:SHORT_TEXT])
            said = {status_word(text[:SHORT_TEXT]) for text in starts if text}
            fields[name] = (
                replace(stats, words=tuple(sorted(said))) if len(said) <= MAX_WORDS and said & _STATUS_WORDS else stats
            )
        elif stats.kinds[Kind.COMPOSITE] and leaf_name(name) in names.ERROR_KINDS:
            rows = np.flatnonzero(table.column(name).present())[:MAX_WORDS]
            fields[name] = replace(stats, words=tuple(table.texts(name, rows)))
    return table.profile if fields == table.profile.fields else dataclasses.replace(table.profile, fields=fields)


def is_weak(field: str, stats: FieldStats) -> bool:
    """Whether a verdict's name and words would as well suit a call that returned."""
    return leaf_name(field) in names.WEAK_VERDICTS or (
        leaf_name(field) in names.STATUSES and not _says_pass_or_fail(stats)
    )


def never_fails(field: str, stats: FieldStats) -> bool:
    return is_weak(field, stats) and stats.low != 0 and names.FAILING.isdisjoint(map(status_word, stats.words or ()))
