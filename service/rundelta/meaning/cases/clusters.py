"""Which cases belong together, as a conversation's turns do, and so are no independent evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from xxhash import xxh3_64_intdigest

from rundelta.meaning.cases.grouping import Cases, group_cases, key_digests
from rundelta.meaning.cases.key_text import key_texts
from rundelta.meaning.fields.shared_names import loose_name
from rundelta.meaning.names import clusters as names
from rundelta.meaning.reading import RunReading
from rundelta.model.columns.column import Digests, Indices, distinct
from rundelta.model.field_paths import is_within
from rundelta.model.settings import NO_CLUSTER

# Where no name vouches for them, groups are clusters only if they are many and small. Else they are categories, and
# a category that broke is a finding, not one piece of bad luck.
_FEWEST = 10
_LEAST_MEAN_SIZE = 1.5
_KEYS_TRIED = 20
_LONGEST_KEY = 200


@dataclass(frozen=True)
class Clustering:
    fields: tuple[str, ...]
    by_start: bool = False  # The field's text without the count that ends it.

    @property
    def label(self) -> str:
        return f"{'the start of ' if self.by_start else ''}{' with '.join(self.fields)}"


def choose_clustering(runs: Sequence[RunReading], key: tuple[str, ...], declared: str | None) -> Clustering | None:
    runs = [run for run in runs if run.table.count]
    if not runs or (declared or "").lower() == NO_CLUSTER:
        return None
    if declared:
        fields = sorted({field for run in runs for field in run.profile.fields if is_within(field, declared)})
        return Clustering(tuple(fields) or (declared,))
    for clustering, is_sure in _candidates(runs, key):
        found = [distinct(cluster_digests(run, key, clustering)) for run in runs]
        counts = [(len(clusters), len(group_cases(run, key))) for run, clusters in zip(runs, found, strict=True)]
        if is_sure and any(1 < clusters < cases for clusters, cases in counts):
            return clustering
        is_fine = any(_FEWEST <= many <= cases / _LEAST_MEAN_SIZE and cases <= 2 * many**2 for many, cases in counts)
        # Values that are new in each run say how it was run, and nothing of its cases.
        if is_fine and np.isin(found[0], found[-1]).any():
            return clustering
    return None


def _candidates(runs: Sequence[RunReading], key: tuple[str, ...]) -> Iterator[tuple[Clustering, bool]]:
    """Each with whether its name is evidence enough."""
    shared = sorted((f for f in runs[0].profile.fields if all(f in run.profile.fields for run in runs)), key=loose_name)
    shared = [field for field in shared if (field,) != key]
    yield from ((Clustering((field,)), True) for field in shared if names.names_a_cluster(field))
    whole = tuple(field for field in key if not names.names_a_turn(field))
    if 0 < len(whole) < len(key):
        yield Clustering(whole), any(names.names_an_id(field) or names.may_name_a_cluster(field) for field in whole)
    for field in key:
        if parts := _sampled_parts(runs[0], key, field):
            yield Clustering((field,), by_start=True), all(is_turn for _, is_turn in parts)
    if len(key) > 1 and (names.names_an_id(key[0]) or runs[0].roles.of(key[0]) == "input"):
        yield Clustering(key[:1]), False
    yield from ((Clustering((field,)), False) for field in shared if names.may_name_a_cluster(field))


def _sampled_parts(run: RunReading, key: tuple[str, ...], field: str) -> list[tuple[str, bool]]:
    """Nothing unless most of a few keys count within something, which spares reading them all."""
    stats = run.profile.fields.get(field)
    if not stats or not stats.sample or stats.numeric == stats.filled or run.roles.of(field) == "input":
        return []
    texts = key_texts(run.table, (field,), group_cases(run, key).first[:_KEYS_TRIED])
    parts = list(filter(None, map(_counted_within, texts)))
    return parts if 2 * len(parts) > len(texts) else []


def _start(text: str) -> str:
    return text[: _LONGEST_KEY + 1]


def _counted_within(text: str) -> tuple[str, bool] | None:
    return names.counted_within(text.strip()) if len(text) <= _LONGEST_KEY else None


def cluster_digests(run: RunReading, key: tuple[str, ...], clustering: Clustering) -> Digests:
    """For each case. One that has no cluster stands alone."""

    def find(cases: Cases) -> Digests:
        if clustering.by_start:
            parts = map(_counted_within, run.table.texts(clustering.fields[0], cases.first, _start))
            found = np.fromiter((xxh3_64_intdigest(part[0].encode()) if part else 0 for part in parts), np.uint64)
        else:
            found = cases.reduce(np.maximum, key_digests(run, clustering.fields))
        return np.where(found == 0, cases.digests, found)

    return run.memo.get(("clusters", run.table.identity, key, clustering), lambda: find(group_cases(run, key)))


def numbered(digests: Digests) -> Indices:
    return np.unique(digests, return_inverse=True)[1].astype(np.int32)
