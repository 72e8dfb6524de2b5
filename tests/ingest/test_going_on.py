"""A reading that goes on after an append knows all that the reading before it did."""

import pytest

from rundelta.ingest import blocks, continuity
from rundelta.ingest.job import perform
from rundelta.ingest.messages import Began
from rundelta.meaning.fields import flatten
from rundelta.model.limits import Limits
from rundelta.readers.sources import source
from support.files import append, write_run
from support.harness_logs import promptfoo_result
from support.inline import contents, in_process, rebuilt, settle


@pytest.fixture
def grown(tmp_path, monkeypatch):
    """Gives the run after an append, and whether any blocks stood."""
    monkeypatch.setattr(source, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 4)
    monkeypatch.setattr(continuity, "BLOCK_ITEMS", 4)
    monkeypatch.setattr(continuity, "_SNIFFED_BYTES", 1000)

    def grow(items, more, **settings):
        path, kept = write_run(tmp_path / "runs/a.ndjson", items), []

        def worker(job):
            for message in perform(job):
                kept.extend([message.kept_blocks] if isinstance(message, Began) else [])
                yield message

        with in_process(path.parent, tmp_path / "state", worker, **settings) as service:
            settle(service)
            append(path, more)
            settle(service)
            return contents(service)["a.ndjson"], bool(kept[-1])

    return grow


def plain(number):
    return {"id": f"c{number}", "output": "word " * 40}


@pytest.mark.parametrize("item", [plain, lambda number: promptfoo_result(f"q{number}", "P")])
def test_a_line_too_long_to_hold_does_not_make_each_append_a_rewrite(grown, item):
    items = [item(number) | ({"long": "x" * 9000} if number == 3 else {}) for number in range(30)]
    run, has_gone_on = grown(items, [item(30)], limits=Limits(max_item_mb=0.005))
    assert (run["items"], [(each["code"], each["line"]) for each in run["problems"]]) == (30, [("item_too_large", 4)])
    assert has_gone_on


@pytest.mark.parametrize(
    ("early", "late", "state"),
    [
        ({f"k{number}": 1 for number in range(12)}, {}, "partial"),
        ({"a": {"b": {"c": {"d": 1}}}}, {"usage": {"in": 1, "out": 2}}, "ready"),  # Objects count as fields too.
    ],
)
def test_the_limits_on_fields_go_by_the_whole_file(grown, tmp_path, monkeypatch, early, late, state):
    monkeypatch.setattr(flatten, "MAX_FIELDS", 8)
    monkeypatch.setattr(flatten, "MAX_TOP_FIELDS", 10)
    run, has_gone_on = grown([plain(0) | early, *map(plain, range(1, 30))], [plain(30) | late])
    assert (run, run["state"], has_gone_on) == (rebuilt(tmp_path / "runs")["a.ndjson"], state, True)
