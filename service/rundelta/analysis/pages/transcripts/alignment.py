"""Aligns two conversations' steps."""

from collections.abc import Sequence
from itertools import product, zip_longest

import numpy as np

from rundelta.analysis.pages.transcripts.sequences import Codes, best_pairs
from rundelta.analysis.pages.transcripts.turns import Turn, reordered, turns_of
from rundelta.meaning.steps.sameness import Match, Sameness, Verdict
from rundelta.model.jsontext import Item
from rundelta.replies.transcripts import Row

# How many parallel calls are looked through for one that the other run made too.
_WIDEST_BATCH = 32


def align(before: Sequence[Item], after: Sequence[Item], given: Sequence[str] = ("", "")) -> list[Row]:
    """Every step stands in one row. A result follows its call, and parallel calls may change places."""
    if before == after or not before or not after:
        turns = turns_of(before or after)
        places = [place for turn in turns for place in (*turn.remarks, turn.action, turn.result) if place is not None]
        match: Match = "same" if before == after else "changed"
        return [Row(place if before else None, place if after else None, match) for place in places]
    aligner = _Aligner(before, after, Sameness((before, after), given))
    aligner.add_the_rest(aligner.add_shared_start())
    return aligner.rows


class _Aligner:
    def __init__(self, before: Sequence[Item], after: Sequence[Item], sameness: Sameness) -> None:
        self.rows: list[Row] = []
        self._before, self._after, self._sameness = before, after, sameness
        self._old, self._new = turns_of(before), turns_of(after)

    def add_shared_start(self) -> int:
        """Turn by turn for as long as the runs act alike, so that nothing later can move the first divergence."""
        for start in range(min(len(self._old), len(self._new))):
            ranked = []
            for one, other in product(_batch(self._old, start), _batch(self._new, start)):
                old, new = self._old[one], self._new[other]
                if old.kind == new.kind and (match := self._judge(old, new)[0]) != "diverged":
                    ranked.append((match != "same", one, other))
                    if match == "same":
                        break
            if not ranked:
                return start
            _, one, other = min(ranked)
            for turns, place in ((self._old, one), (self._new, other)):
                turns[start : place + 1] = reordered(turns[start : place + 1], [place - start, *range(place - start)])
            self._add(self._old[start], self._new[start])
        return min(len(self._old), len(self._new))

    def add_the_rest(self, start: int) -> None:
        ranks: dict[object, int] = {}

        def coded(steps: Sequence[Item], turns: list[Turn]) -> tuple[list[Turn], Codes]:
            """Ranked as they are first met, parallel calls come in one order on both sides."""
            keys = ((turn.kind, self._sameness.key(steps[turn.action])) for turn in turns)
            codes = [[ranks.setdefault(each, len(ranks)) for each in both] for both in keys]
            order = sorted(range(len(turns)), key=lambda place: (turns[place].batch, codes[place]))
            return reordered(turns, order), np.array([codes[place] for place in order], np.int64)

        old, old_codes = coded(self._before, self._old[start:])
        new, new_codes = coded(self._after, self._new[start:])
        next_old = next_new = 0
        for one, other in [*best_pairs(old_codes, new_codes), (len(old), len(new))]:
            for unpaired in zip_longest(old[next_old:one], new[next_new:other]):
                self._add(*unpaired)
            if one < len(old):
                self._add(old[one], new[other])
            next_old, next_new = one + 1, other + 1

    def _add(self, old: Turn | None, new: Turn | None) -> None:
        for one, other in zip_longest(old.remarks if old else (), new.remarks if new else ()):
            is_lone = one is None or other is None
            verdict = ("reworded", []) if is_lone else self._sameness.of_messages(self._before[one], self._after[other])
            self.rows.append(Row(one, other, *verdict))
        self.rows.append(Row(old.action if old else None, new.action if new else None, *self._judge(old, new)))
        one, other = old.result if old else None, new.result if new else None
        if one is not None and other is not None:
            self.rows.append(Row(one, other, *self._sameness.of_results(self._before[one], self._after[other])))
        elif one is not None or other is not None:
            self.rows.append(Row(one, other, "changed"))

    def _judge(self, old: Turn | None, new: Turn | None) -> Verdict:
        if old is None or new is None or old.kind != new.kind:
            return "diverged" if any(turn and turn.kind[0] == "assistant" for turn in (old, new)) else "changed", []
        before, after = self._before[old.action], self._after[new.action]
        if old.is_call:
            return self._sameness.of_calls(before, after)
        if before["role"] == "tool":
            return self._sameness.of_results(before, after)
        return self._sameness.of_messages(before, after)


def _batch(turns: list[Turn], start: int) -> list[int]:
    ahead = range(start, min(start + _WIDEST_BATCH, len(turns)))
    return [place for place in ahead if turns[place].batch == turns[start].batch]
