"""What sets some cases apart from others, and which cases belong together."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from sys import intern

import numpy as np
from numpy.typing import NDArray

from rundelta.analysis.pair.comparison import BASELINE, Comparison
from rundelta.meaning.explain.describing import Describer
from rundelta.meaning.explain.facets import FILLERS, LENGTH, ends, parts, plain, stem, tags, words
from rundelta.meaning.fields.table import each_flat_item
from rundelta.model.columns.column import Column, Flags, Floats, Indices
from rundelta.model.columns.ordering import are_new, tallied
from rundelta.model.columns.values import SHORT_TEXT, Kind, canonical_text, number_text
from rundelta.model.settings import NO_CLUSTER

FEWEST_CASES = 4
FEWEST_CLUSTERS = 10
# An id that this many cases share names a category, as a tenant's does.
_LARGE_CLUSTER = 20
_MOST_VALUES = 300
_MOST_WORDS = 2000
_FEW_NUMBERS = 12
_CUTS = np.arange(1, 20) / 20
_LONGEST_VALUE = 200
# Inputs that begin or end with this much of the same text are taken to be about one passage.
_PASSAGE = 80
# All cases but those with one value are a group, if that value has this share.
_LEFT_OUT_SHARE = 0.15
_DAY_CHARS = len("2026-01-31")
_LAST_NUMBER = re.compile(r"(?<!\d)\d{1,15}$")


@dataclass(frozen=True, order=True)
class Term:
    """One condition."""

    facet: str  # What is read from the field, or nothing for its value.
    field: str
    operator: str
    value: str


@dataclass(frozen=True)
class Grouping:
    """Cases that may break together."""

    name: str
    clusters: Indices
    count: int
    is_unit: bool  # Its values, such as a conversation's id, are no finding by themselves.


class Traits:
    """Of some pairs, as one run has them."""

    def __init__(self, comparison: Comparison, pairs: Indices, side: int = BASELINE) -> None:
        self._table, self._rows = comparison.runs[side].table, comparison.positions(side, pairs)
        self._key = comparison.key.fields
        self.are_independent = (comparison.settings.cluster or "").lower() == NO_CLUSTER  # Whatever groupings show.
        self.numbered: dict[str, Floats] = {}  # For a key, the number that ends it.
        self.members: dict[Term, Flags] = {}
        self.groupings: list[Grouping] = []

    def add_columns(self, describers: Sequence[Describer]) -> list[Describer]:
        """What the index alone tells, but for a few values' texts. Gives those of which the items have more to tell."""
        # No two cases share the value of their whole key.
        loaded = [each for each in describers if not (each.is_key and each.holds == "values" and len(self._key) == 1)]
        told = {each for each in loaded if self._add_column(each, self._table.column_at(each.field, self._rows))}
        return [each for each in describers if each not in told]

    def _add_column(self, describer: Describer, column: Column) -> bool:
        field = describer.field
        if describer.holds == "numbers":
            self.add_ranges("", field, column.numbers())
            return True
        if field in self._key and self._table.profile.types[field] == "number":
            self.numbered[field] = column.numbers()
        # `=` takes a word such as NA for a missing value. Where none is missing, it may well be a region.
        is_blank = column.holds(Kind.BLANK_WORD) & ~column.present().all()
        digests = np.where(is_blank, np.uint64(0), column.digests())
        values, firsts, places, counts = tallied(digests)
        is_few = len(values) <= _MOST_VALUES
        read = np.arange(len(values)) if is_few else np.flatnonzero(counts >= FEWEST_CASES)
        read = read[np.argsort(-counts[read], kind="stable")[:_MOST_VALUES]]
        # Values that no two cases share make no group, and their items may be large.
        reads_all = is_few and (len(values) < len(digests) or describer.holds == "tags")
        read = read[(values[read] != 0) & (reads_all | (counts[read] >= FEWEST_CASES))]
        texts = dict(zip(read.tolist(), self._texts([field], self._rows[firsts[read]])[field][0], strict=True))
        if describer.holds == "tags":
            if is_few:
                found = [tags(texts.get(place, "")) for place in range(len(values))]
                self._add_members("tags", field, [found[place] for place in places.tolist()])
        else:
            self._add_values(describer, places, texts, digests == 0)
        return (is_few or describer.holds != "tags") and not (
            describer.is_key or describer.is_input or describer.holds == "dates"
        )

    def add_texts(self, describers: Sequence[Describer]) -> None:
        """What takes reading every item."""
        every = self._texts([each.field for each in describers], self._rows)
        for describer in describers:
            field, (texts, lengths) = describer.field, every[describer.field]
            if describer.is_input:
                self._add_members("words", field, [tuple(map(intern, words(text) - FILLERS)) for text in texts])
                self.add_ranges(LENGTH, field, lengths)
                are_long = 2 * sum(len(text) > _PASSAGE for text in texts) > len(texts)
                for end in (slice(_PASSAGE), slice(-_PASSAGE, None)) if are_long else ():
                    self._add_alike(f"a passage in {field}", [text[end] for text in texts], is_unit=True)
            elif describer.is_key:
                found = [{part for part in parts(text) if not part.isdigit()} for text in texts]
                self._add_members("parts", field, found)
                stems = list(map(stem, texts))
                self._add_alike(f"the beginning of {field}", stems, _are_names(set(stems)))
                endings = (_LAST_NUMBER.search(text) for text in texts)
                self.numbered[field] = np.array([float(each[0]) if each else np.nan for each in endings])
            elif describer.holds == "dates":
                self._add_periods(field, np.array([text[:_DAY_CHARS] for text in texts]))
            else:
                self._add_members("tags", field, list(map(tags, texts)))

    def add_grouping(self, name: str, labels: Indices, is_unit: bool) -> None:
        _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        if len(sizes) > 1 and sizes.max(initial=0) > 1:
            self.groupings.append(Grouping(name, clusters, len(sizes), is_unit))

    def _add_alike(self, name: str, texts: list[str], is_unit: bool) -> None:
        # Where many cases are alike, what they share is a template, and its words do describe them.
        counts = Counter(texts)
        if len(counts) >= FEWEST_CLUSTERS and 2 * max(counts.values()) <= len(texts):
            codes = {text: code for code, text in enumerate(counts)}
            self.add_grouping(name, np.array([codes[text] for text in texts]), is_unit)

    def _add_values(self, describer: Describer, places: Indices, texts: dict[int, str], is_missing: Flags) -> None:
        field, count = describer.field, int(places.max()) + 1
        is_long = sum(len(text) > _LONGEST_VALUE for text in texts.values()) * 2 > len(texts)
        is_question = describer.is_input and any(text.count(" ") > 2 for text in texts.values())
        is_id = describer.is_unit or (count >= 2 * FEWEST_CLUSTERS and _are_names(set(texts.values())))
        is_id = is_id and len(places) < _LARGE_CLUSTER * count
        is_unit = is_long or (count >= FEWEST_CLUSTERS and (is_id or is_question))
        if count < len(places) and (is_long or count >= FEWEST_CLUSTERS):
            self.add_grouping(field, np.where(is_missing, count + np.arange(len(places)), places), is_unit)
        if is_unit:
            return
        spellings = defaultdict(list)
        for place, text in texts.items():
            spellings[plain(text)].append(place)
        for value, own in spellings.items():
            if len(value) <= _LONGEST_VALUE:
                term = Term("", field, "=", texts[own[0]]) if len(own) == 1 else Term("plain", field, "=", value)
                flags = places == own[0] if len(own) == 1 else np.isin(places, own)
                self._add(term, flags)
                if count > 2 and flags.mean() >= _LEFT_OUT_SHARE and _is_bare(term.value):
                    self._add(replace(term, operator="!="), ~flags)
        self._add(Term("", field, "=", ""), is_missing)

    def add_ranges(self, facet: str, field: str, numbers: Floats) -> None:
        known = np.sort(numbers[~np.isnan(numbers)])
        values = known[are_new(known)]
        for value in values.tolist() if len(values) <= _FEW_NUMBERS and not facet else ():
            self._add(Term("", field, "=", number_text(value)), numbers == value)
        if len(values) <= len(_CUTS) + 1:
            cuts = values[1:].tolist()
        else:
            above = np.unique(np.searchsorted(values, known[(_CUTS * len(known)).astype(np.int64)]))
            cuts = [_roundest(*values[place - 1 : place + 1].tolist()) for place in above[above > 0]]
        for cut in cuts:
            self._add(Term(facet, field, ">=", number_text(cut)), numbers >= cut)
            self._add(Term(facet, field, "<", number_text(cut)), numbers < cut)

    def _add_periods(self, field: str, days: NDArray[np.str_]) -> None:
        known = np.sort(days[days != ""])
        for cut in np.unique(known[(_CUTS * len(known)).astype(np.int64)]).tolist() if len(known) else ():
            self._add(Term("", field, ">=", cut), days >= cut)
            self._add(Term("", field, "<", cut), (days < cut) & (days != ""))

    def _add_members(self, facet: str, field: str, found: Sequence[Collection[str]]) -> None:
        counts = Counter(chain.from_iterable(found))
        usable = (each for each, count in counts.items() if FEWEST_CASES <= count <= len(found) - FEWEST_CASES)
        commonest = sorted(usable, key=lambda each: (-counts[each], each))
        kept = {each: row for row, each in enumerate(commonest[: _MOST_WORDS if facet == "words" else _MOST_VALUES])}
        cells = [kept[each] * len(found) + case for case, own in enumerate(found) for each in own if each in kept]
        flags = np.zeros((len(kept), len(found)), np.bool_)
        flags.ravel()[cells] = True
        self.members |= {Term(facet, field, "=", each): flags[row] for each, row in kept.items()}

    def _add(self, term: Term, flags: Flags) -> None:
        if FEWEST_CASES <= np.count_nonzero(flags) <= len(flags) - FEWEST_CASES:
            self.members[term] = flags

    def _texts(self, fields: list[str], rows: Indices) -> dict[str, tuple[list[str], Floats]]:
        """Their ends and lengths. From the items, since a column's texts cost as much for a few rows as for all."""
        found = {field: ([""] * len(rows), np.zeros(len(rows))) for field in fields}
        places = np.argsort(rows if fields else rows[:0])
        for place, item in zip(
            places.tolist(), each_flat_item(self._table, rows[places].tolist(), fields), strict=True
        ):
            for field, (texts, lengths) in found.items():
                text = canonical_text(item.get(field))
                texts[place], lengths[place] = ends(text), len(text)
        return found


def _are_names(texts: set[str]) -> bool:
    """Whether they are ids or passages, which tell cases apart and do not describe them."""
    return sum(len(text) > SHORT_TEXT or any(map(str.isdigit, text)) for text in texts) >= 0.9 * len(texts)


def _is_bare(value: str) -> bool:
    """Only `=` can quote its value."""
    return value.isprintable() and value == value.strip() and "," not in value


def _roundest(below: float, value: float) -> float:
    """The shortest number that is above `below`, and not above `value`."""
    tries = (float(f"{each:.{digits}g}") for digits in range(1, 16) for each in (value, below / 2 + value / 2))
    return next((each for each in tries if below < each <= value), value)
