"""Which differences between two runs are no change, since each run makes those values anew."""

from collections.abc import Callable, Sequence

from rundelta.meaning.cases.evidence import counts_rows
from rundelta.meaning.names import fields as names
from rundelta.meaning.names.fields import leaf_name
from rundelta.meaning.reading import RunReading
from rundelta.meaning.together import JointReading


def is_volatile(joint: JointReading, field: str, mostly_differs: Callable[[], bool]) -> bool:
    """Timestamps, ids made anew for each run, and numbers that only give an item's place."""
    present, is_keyed = [run for run in joint.runs if field in run.profile.fields], bool(joint.key.fields)
    if field == joint.key.distrusted or any(run.roles.of(field) in ("volatile", "trial") for run in present):
        return True
    if not present or any(run.roles.of(field) not in ("other", "metadata") for run in present):
        return False
    leaf = leaf_name(field)
    is_id = is_keyed and (leaf in names.CASE_IDS or leaf.endswith(("_id", "_idx", "_index")))
    numbered = [run for run in present if run.profile.types[field] == "number"]
    if (leaf in names.ROW_COUNTERS or is_id) and numbered and all(counts_rows(run, field) for run in numbered):
        return True
    samples = [run.profile.fields[field].sample for run in present]
    is_stamp = all(names.looks_like_timestamp(sample) or names.looks_random(sample) for sample in samples)
    names_content = any(word in leaf for word in ("hash", "sha", "checksum", "digest", "md5"))
    return ((is_stamp and not names_content) or is_id) and mostly_differs()


def samples_field(run: RunReading) -> str | None:
    """The list of raw timings behind the primary metric."""
    lists = (field for field, kind in run.profile.types.items() if kind == "composite")
    return run.settings.samples or next((field for field in lists if leaf_name(field) in names.RAW_SAMPLES), None)


def is_template(inputs: Sequence[str]) -> bool:
    """A prompt that differs in every case is the thing under test, put through its template."""
    return all("prompt" in field.lower() for field in inputs)
