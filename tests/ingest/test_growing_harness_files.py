"""A harness's NDJSON file is read on from where it was, unless a new record alters the earlier items."""

import pytest

from rundelta.ingest import blocks, continuity
from rundelta.ingest.job import perform
from rundelta.ingest.messages import Began
from rundelta.readers.harnesses import tally
from rundelta.readers.sources import source
from support.files import PACKERS, as_ndjson, write_run
from support.harness_logs import langfuse_item, promptfoo_result
from support.inline import contents, in_process, rebuilt, settle

SAFE = {"name": "safe", "dataType": "BOOLEAN", "value": True}
# What is appended, and whether the earlier blocks stand.
PROMPTFOO = [
    (as_ndjson(promptfoo_result(f"q{number}", "PF"[number % 2]) for number in range(30)), False),
    (as_ndjson([promptfoo_result("q0", "E", "other", 1, namedScores={"new": 0.5})]) + '{"id": 1}\n{broken\n', True),
    (as_ndjson([promptfoo_result("q1", "P")]), False),  # The first repeat numbers every item.
    (as_ndjson([promptfoo_result("q1", "F"), promptfoo_result("q2", "F")])[:-1], True),
    ("\n" + as_ndjson([promptfoo_result("q3", "P", description="Three")]), False),
    (as_ndjson([promptfoo_result("q3", "P", "bot", -1)]), False),  # A twin that is listed before it.
]
LANGFUSE = [
    (as_ndjson(langfuse_item("a", f"c{number}", number % 2, environment="ci") for number in range(30)), False),
    (as_ndjson([langfuse_item("a", "late", 1)]), True),
    (as_ndjson([langfuse_item("a", "judged", 1, scores=[SAFE])]), False),  # The others now lack a judge.
]


@pytest.mark.parametrize(
    ("name", "steps", "is_tally_kept"),
    [("p.jsonl", PROMPTFOO, True), ("l.ndjson.gz", LANGFUSE, True), ("l.ndjson", LANGFUSE[:2], False)],
)
def test_each_append_gives_what_a_rebuild_does(name, steps, is_tally_kept, tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 8)
    monkeypatch.setattr(continuity, "BLOCK_ITEMS", 8)
    monkeypatch.setattr(continuity, "_SNIFFED_BYTES", 3000)
    if not is_tally_kept:
        monkeypatch.setattr(tally, "_LARGEST_TALLY", 10)
    path, kept = write_run(tmp_path / "runs" / name, b""), []

    def worker(job):
        for message in perform(job):
            kept.extend([message.kept_blocks] if isinstance(message, Began) else [])
            yield message

    with in_process(path.parent, tmp_path / "state", worker) as service:
        for text, stands in steps:
            with path.open("ab") as file:
                file.write(PACKERS.get(path.suffix[1:], bytes)(text.encode()))
            settle(service)
            run = contents(service)[name]
            assert (run, bool(kept[-1])) == (rebuilt(path.parent)[name], stands and is_tally_kept), text
    assert (run["format"], run["items"] > 30) == ("promptfoo" if steps is PROMPTFOO else "langfuse", True)
