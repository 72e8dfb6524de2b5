"""Chooses the fields that identify a case in every run at hand. The order of the runs never matters."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from rundelta.meaning.cases.evidence import (
    counts_rows,
    is_numbered,
    may_be_numbered_id,
    may_identify,
    moved_items,
    position_doubt,
    reordering,
)
from rundelta.meaning.cases.grouping import Cases, group_cases, pair_cases
from rundelta.meaning.cases.sameness import changed_items
from rundelta.meaning.fields.conversations import LATER_TURNS
from rundelta.meaning.fields.shared_names import loose_name, stored_name
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name, rank_in
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import locate
from rundelta.model.field_paths import is_within
from rundelta.model.parallel import map_in_parallel
from rundelta.model.problems import listed
from rundelta.model.settings import BY_POSITION

_MAX_TRIED = 12


@dataclass(frozen=True)
class Key:
    fields: tuple[str, ...]  # Empty to pair by position.
    reason: str
    distrusted: str | None = None  # A row counter that was passed over.
    doubt: str | None = None  # Why the pairs may be the wrong ones.


def choose_key(runs: Sequence[RunReading]) -> Key:
    declared = next((run.declared.key for run in reversed(runs) if run.declared.key), None)
    if declared and declared != BY_POSITION:
        fields = tuple(leaf for part in declared for leaf in _fields_under(part, runs))
        return _with_own_names(
            Key(fields, f"{' and '.join(declared)} {'is' if len(declared) == 1 else 'are'} the declared key."), runs
        )
    filled = [run for run in runs if run.table.count]
    if not filled:
        return Key((), "There are no items yet.")

    def find() -> Key:
        if declared:
            return Key((), "Pairing by position was asked for.", doubt=reordering(filled))
        key = _given_by_harness(filled) or _Search(filled).best()
        # A file that lacks the key of most runs must not leave those to pair by position.
        if not key.fields and len(filled) > 2:
            own = Counter(field for run in filled for field in choose_key([run]).fields[:1])
            having = [run for field, _ in own.most_common(1) for run in filled if field in run.profile.fields]
            key = choose_key(having) if len(filled) > len(having) > len(filled) / 2 else key
        return _with_own_names(_kept_apart(key, filled), filled)

    return filled[0].memo.get(("key", *(run.identity for run in filled)), find)


def _with_own_names(key: Key, runs: Sequence[RunReading]) -> Key:
    other = {stored_name(run.table, field) for run in runs for field in key.fields}
    other = {name for name in other if loose_name(name) not in map(loose_name, key.fields)}
    return replace(key, reason=f"{key.reason} A run has {listed(sorted(other))} in its place.") if other else key


def _given_by_harness(runs: Sequence[RunReading]) -> Key | None:
    """Two runs of one harness may offer different keys. Of those that every run has, the finest is taken."""
    offered = sorted({run.hints.key for run in runs if run.hints.key})
    usable = [key for key in offered if all(field in run.profile.fields for run in runs for field in key)]
    if not usable:
        return None
    fields = max(usable, key=lambda key: sum(len(group_cases(run, key)) for run in runs))
    return Key(fields, f"The harness identifies a case by {' with '.join(fields)}.")


def _kept_apart(key: Key, runs: Sequence[RunReading]) -> Key:
    """Two providers' answers to one test are two cases, even where that leaves the runs with no case in common."""
    extra = tuple(field for field in _apart(runs) if field not in key.fields)
    if not extra or not key.fields:
        return key
    reason = f"{key.reason} A run has more than one {' and '.join(extra)}, so that is part of the key."
    return replace(key, fields=key.fields + extra, reason=reason)


def _apart(runs: Sequence[RunReading]) -> tuple[str, ...]:
    named = sorted({field for run in runs for field in run.hints.apart})
    return tuple(field for field in named if all(field in run.profile.fields for run in runs))


def _fields_under(name: str, runs: Sequence[RunReading]) -> list[str]:
    """A field, or an object's fields."""
    known = {field for run in runs for field in run.profile.fields}
    return [name] if name in known else sorted(field for field in known if is_within(field, name)) or [name]


class _Search:
    def __init__(self, runs: Sequence[RunReading]) -> None:
        self.runs = runs
        self.where = "both runs" if len(runs) == 2 else "the run" if len(runs) == 1 else "every run"
        self.usable = sorted(field for field in runs[0].profile.fields if all(may_identify(s, field) for s in runs))
        self.inputs = sorted(
            (field for field in self.usable if runs[0].roles.of(field) == "input"),
            key=lambda field: (runs[0].roles.rank("input", field), _rank(names.INPUTS, field), field),
        )
        self.parameters = sorted(f for f in runs[0].roles.metrics if all(_may_be_parameter(s, f) for s in runs))
        trial_fields = [set(run.roles.fields("trial")) for run in runs]
        # What is kept apart joins the key afterwards, so the search may count on it as it does on a trial's number.
        self.trials = tuple(sorted(set.union(*trial_fields))) + _apart(runs)

    def best(self) -> Key:
        disjoint: Key | None = None
        for field, is_evident in self._candidates():
            fields = (field,) if self._is_unique((field,)) else self._completed(field)
            if not is_evident and not (self._is_unique(fields + self.trials) and self._overlap(fields) >= 0.5):
                continue
            if self._is_constant(fields) and not (is_evident and self.trials and self._is_unique(fields + self.trials)):
                continue
            if self._overlap(fields) > 0:
                return self._instead_of_counter(fields) or self._key(fields)
            is_per_run = all(names.looks_random(run.profile.fields[field].sample) for run in self.runs)
            if disjoint is None and not is_per_run:
                disjoint = Key(fields, f"{' with '.join(fields)} identifies a case, though the runs share none.")
        by_position = f"No field identifies a case in {self.where}, so items pair by position."
        return self._by_values() or disjoint or Key((), by_position, doubt=position_doubt(self.runs))

    def _key(self, fields: tuple[str, ...], doubt: str | None = None) -> Key:
        return Key(fields, f"{' with '.join(fields)} identifies a case in {self.where}.", doubt=doubt)

    def _by_values(self) -> Key | None:
        """Where names say nothing: the fields that tell cases apart and pair the most of them."""
        profile, is_alone = self.runs[0].profile, len(self.runs) == 1
        known = (*names.DIMENSIONS, *names.ROW_COUNTERS)
        tried = [f for f in self.usable if profile.types[f] in ("text", "composite") or leaf_name(f) in known]
        tried = [field for field in tried if not names.names_a_judgement(field)]
        numbers = [field for field in profile.fields if all(may_be_numbered_id(run, field) for run in self.runs)]
        tried += [
            field for field in numbers if self._counts_rows(field) or (not is_alone and self._overlap((field,)) >= 0.9)
        ]
        tried.sort(key=lambda field: (sum(list(run.profile.fields).index(field) for run in self.runs), field))
        tried = [field for field in tried if not self._is_constant((field,))][: 2 * _MAX_TRIED]
        found: list[tuple[str, ...]] = [
            (f,) for f in tried if self._is_unique((f, *self.trials)) or self._is_repeated_question(f)
        ]
        if not any(self._overlap(fields) == 1 and self._is_unique(fields + self.trials) for fields in found):
            completed = (
                self._completed(field)
                for field in tried[:_MAX_TRIED]
                if (field,) not in found and not self._counts_rows(field)
            )
            found += [fields for fields in completed if self._is_unique(fields + self.trials)]
        found = [fields for fields in found if self._overlap(fields) >= 0.5]
        if is_alone or not found:
            return self._key(found[0]) if found else None
        best = max(
            found, key=lambda k: (self._overlap(k), len(self._cases(k)[0]), not self._counts_rows(k[0]), -len(k))
        )
        if self._counts_rows(best[0]):
            return self._instead_of_counter(best) or self._key(best, reordering(self.runs, best))
        rivals = [k for k in found if self._overlap(k) >= self._overlap(best) and not self._counts_rows(k[0])]
        if others := [" with ".join(k) for k in rivals if moved_items(self.runs, best, k)]:
            return self._key(
                best, f"{listed([' with '.join(best), *others])} could each be the key, and pair the items differently."
            )
        return replace(self._key(best), distrusted=next((k[0] for k in found if self._counts_rows(k[0])), None))

    def _is_repeated_question(self, field: str) -> bool:
        """Sentences that each come equally often are the inputs of unnumbered trials."""
        is_sentence = (self.runs[0].profile.fields[field].sample or "  ").count(" ") >= 2
        return is_sentence and all(len(each) > each.sizes.max() == each.sizes.min() for each in self._cases((field,)))

    def _candidates(self) -> Iterator[tuple[str, bool]]:
        """Fields to try, each with whether its name is evidence enough."""
        plain = [field for field in self.usable if field not in self.inputs or leaf_name(field) in names.CASE_IDS]
        ids = [field for field in plain if leaf_name(field) in names.CASE_IDS and not _belongs_elsewhere(field)]
        labels = [field for field in plain if leaf_name(field) in names.CASE_NAMES and not _belongs_elsewhere(field)]
        ids.sort(key=lambda field: (field.count("."), _rank(names.CASE_IDS, field)))
        labels.sort(key=lambda field: (field.count("."), _rank(names.CASE_NAMES, field)))
        for field in ids:
            yield field, True
        rest = [field for field in plain if field not in ids]
        # A name that repeats may be the suite's or the model's, so the inputs get their turn first.
        for field in labels + [field for field in rest if leaf_name(field).endswith("_id")]:
            yield field, field in labels and self._is_unique((field, *self.trials))
        for field in self.inputs[:_MAX_TRIED] + labels:
            yield field, True

    def _completed(self, field: str) -> tuple[str, ...]:
        """Where a field repeats, add what tells its items apart in every run. What still repeats is trials."""
        fields: tuple[str, ...] = (field,)
        if self.trials and self._is_unique(fields + self.trials):
            return fields
        others = [other for other in self.usable if other != field and leaf_name(other) not in names.ROW_COUNTERS]
        others = [other for other in others if not self._is_constant((other,)) and self._always_given(other)]
        named = [
            other
            for other in others
            if leaf_name(other) in names.DIMENSIONS or names.names_a_parameter(other) or other in self.inputs
        ]
        named.sort(key=lambda other: (_rank(names.DIMENSIONS, other), rank_in(names.INPUTS, other)))
        floor = 0.5 * self._overlap(fields)
        unnamed = [other for other in others if other not in named and not self._counts_rows(other)]
        unnamed += [other for other in self.parameters if self._always_given(other) and not self._counts_rows(other)]
        for extra in self._additions(named[:_MAX_TRIED], unnamed[:_MAX_TRIED]):
            is_sure = all(other in named for other in extra)
            overlap = self._overlap(fields + extra) if self._is_unique(fields + extra + self.trials) else -1
            if overlap >= (floor if is_sure else 1.8 * floor) and self._splits_all(fields, extra):
                return fields + extra
        for other in named[:_MAX_TRIED]:
            if self._splits_all(fields, (other,)) and self._overlap((*fields, other)) >= floor:
                fields += (other,)
        return fields

    @staticmethod
    def _additions(named: list[str], unnamed: list[str]) -> Iterator[tuple[str, ...]]:
        yield from combinations(named + unnamed, 1)
        yield from combinations((named + unnamed)[:6], 2)

    def _instead_of_counter(self, key: tuple[str, ...]) -> Key | None:
        """The inputs, if the key only counts rows and the inputs it pairs are found elsewhere in another run."""
        counter, roles = key[0], self.runs[0].roles
        if len(self.runs) < 2 or counter in self.inputs or not all(is_numbered(run, counter) for run in self.runs):
            return None
        inputs = tuple(f for f in self.inputs if roles.rank("input", f) == roles.rank("input", self.inputs[0]))
        inputs = inputs or self._unnamed_input(key)
        if self._agree(key, inputs) or not moved_items(self.runs, key, inputs) or not self._counts_rows(counter):
            return None
        fields = inputs[:1] if self._is_unique(inputs[:1]) else self._completed(inputs[0])
        fields = tuple(dict.fromkeys([*(field for field in fields if field != counter), *key[1:]]))
        reason = f"{counter} only counts rows and pairs different inputs, so {' with '.join(fields)} is used."
        return Key(fields, reason, counter)

    def _agree(self, key: tuple[str, ...], fields: tuple[str, ...]) -> bool:
        """True only if no pair differs in them. A comparison needs to know that anyway."""
        is_plain = len(self.runs) == 2 and self._is_unique(key)
        return all(is_plain and not changed_items(self.runs, key, field).any() for field in fields)

    def _unnamed_input(self, key: tuple[str, ...]) -> tuple[str, ...]:
        """Whatever its name, a text or list that tells the items apart and recurs in the other run describes a case."""
        profile = self.runs[0].profile
        for field in self.usable[: 3 * _MAX_TRIED]:
            is_text = profile.types[field] in ("text", "composite") and not names.names_a_judgement(field)
            is_category = profile.is_constant(field) or 0 < len(profile.fields[field].words or ()) < profile.items / 100
            is_candidate = is_text and not is_category and field not in key
            if is_candidate and self._is_unique((field, *self.trials)) and self._overlap((field,)) >= 0.5:
                return (field,)
        return ()

    def _counts_rows(self, field: str) -> bool:
        return all(counts_rows(run, field) for run in self.runs)

    def _cases(self, fields: tuple[str, ...]) -> list[Cases]:
        return map_in_parallel(lambda run: group_cases(run, fields), self.runs, self.runs[0].table.count)

    def _is_unique(self, fields: tuple[str, ...]) -> bool:
        return all(cases.starts is None for cases in self._cases(fields))

    def _is_constant(self, fields: tuple[str, ...]) -> bool:
        return all(run.profile.is_constant(field) for run in self.runs for field in fields)

    def _always_given(self, field: str) -> bool:
        """A trial that crashed may lack a field, and is no other case for that. A dimension may be optional."""
        is_everywhere = all(run.profile.fields[field].present == run.table.count for run in self.runs)
        return is_everywhere or leaf_name(field) in (*names.DIMENSIONS, LATER_TURNS)

    def _splits_all(self, fields: tuple[str, ...], extra: tuple[str, ...]) -> bool:
        """Whether the extra fields make more cases in every run that has repeats."""
        pairs = zip(self._cases(fields + self.trials), self._cases(fields + extra + self.trials), strict=True)
        return all(len(finer) > len(coarse) or coarse.starts is None for coarse, finer in pairs)

    def _overlap(self, fields: tuple[str, ...]) -> float:
        """The share of the smallest run's cases that every run has."""
        every = self._cases(fields)
        if len(every) == 2:
            paired = len(every[0]) + len(every[1]) - len(pair_cases(self.runs[0], self.runs[1], fields))
            return paired / min(map(len, every))
        shared = every[0].digests
        for cases in every[1:]:
            shared = shared[locate(shared, cases.digests) >= 0]
        return len(shared) / min(map(len, every))


def _may_be_parameter(run: RunReading, field: str) -> bool:
    """What a benchmark was given, such as a size."""
    return not (run.verdict_fields or run.roles.scores) and may_be_numbered_id(run, field)


def _belongs_elsewhere(field: str) -> bool:
    """`model.name` names the model, but `doc.id` and `test_case.name` name the case."""
    owners = (*names.INPUTS, *names.CASE_NAMES, "metadata", "meta", "item", "data", "dataset_item", "dataset")
    return any(name not in owners for name in names.containers(field))


def _rank(known: tuple[str, ...], field: str) -> int:
    return known.index(leaf_name(field)) if leaf_name(field) in known else len(known)
