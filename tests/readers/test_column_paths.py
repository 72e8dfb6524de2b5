"""A table gives the same columns, labels and statistics by the quick path as by the general one."""

import csv
import io
import os
import random
from functools import reduce
from itertools import accumulate

import numpy as np

from rundelta.ingest.job import perform
from rundelta.ingest.messages import Job, Read
from rundelta.model.columns.cells import Cells, encode_cells
from rundelta.model.columns.column import Column
from rundelta.model.columns.field_stats import FieldStats
from rundelta.model.columns.values import SHORT_TEXT, Kind, number_digest, text_cell
from rundelta.model.jsontext import dumps, loads
from rundelta.model.limits import Limits
from rundelta.model.runs import Run, Stamp
from rundelta.readers.formats.tables import delimited
from rundelta.readers.registry import run_file
from rundelta.readers.sources import source
from rundelta.store.packing import unpack_column, unpack_frame, unpack_labels
from support.inline import ask, in_process, settle

AWKWARD = [
    *("007", "1.10", "1e400", "1e-05", "1e+16", "-0", "-0.0", "0", "0.0001", "0.00001", "5.", ".5", "+1", "1.2.3", "-"),
    *(str(2**53 + 1), str(10**30), "999999999999999", "0.1234567890123", "N/A", "85%", "$0.02", "(0.25)", "1,234.5"),
    *("0,5", " 7 ", "True", "", "", 'a "b"', '"', "x\ny", "x\r\ny", "1\n2", "a\0", "a", "\u20ac5", "Judge error: 429"),
    *("é" * 64, "é" * 65, "x" * 64, "x" * 65, "\U0001f600" * 64, "1" * 65, '[{"role": "user", "content": "Hi"}]'),
]
MAKERS = [
    lambda chance: chance.choice(AWKWARD),
    lambda chance: chance.choice(["True", "False", "", "a\0", "a"]),
    lambda chance: "".join(chance.choices("00123456789.-", k=chance.randrange(18))),
    lambda chance: str(chance.randrange(-30, 1000)),
    lambda chance: str(chance.randrange(3, 3000) * 7),
    lambda chance: repr(round(chance.uniform(-1, 9) * 10 ** chance.randrange(-6, 17), chance.randrange(12))),
    lambda chance: f"{chance.random() * 50:.2f}".replace(".", ","),
    lambda chance: f"case-{chance.randrange(10**6)}",
    lambda chance: "".join(chance.choices('abcdé ",\n', k=chance.randrange(90))),
    lambda chance: "word " * chance.randrange(13, 60),
]


def texts_of(chance, count):
    maker, odd = chance.choice(MAKERS), chance.choice([0, 0, 0.03])
    return [chance.choice(AWKWARD) if chance.random() < odd else maker(chance) for _ in range(count)]


def cells_in(column):
    return column.kinds.tolist(), list(map(repr, (column.numbers() + 0.0).tolist())), column.digests().tolist()


def test_cells_in_a_buffer_mean_what_each_means_alone():
    chance = random.Random(1)
    for _ in range(400):
        texts = texts_of(chance, chance.choice([1, 3, 40, 200]))
        ends = np.array(list(accumulate(len(text.encode()) for text in texts)))
        column, labels = encode_cells(Cells("".join(texts).encode(), np.append(0, ends[:-1]), ends))
        alone = {text: text_cell(text) for text in texts}
        assert cells_in(column) == cells_in(Column.of_cells([alone[text] for text in texts])), texts
        short = [text for text in alone if 0 < len(text) <= SHORT_TEXT]
        own = {text for text, cell in alone.items() if cell[0] == Kind.NUMERAL and cell[2] == number_digest(cell[1])}
        labels = list(dict.fromkeys(labels))
        assert labels == [text for text in short if text not in own]
        stats = FieldStats.of(column, labels)
        assert stats == FieldStats.of(column, short)
        assert (stats.sample, stats.words) == (min(short, default=None), (*sorted(short),) if len(short) < 25 else None)


def messages_of(path, limits=Limits()):  # noqa: B008
    file, root = run_file(path.name), os.fsencode(path.parent)
    run = Run("id", root, os.fsencode(path.name), file.name, file.format, Stamp.of(path.stat()))
    return perform(Job(run, None, [], (root,), limits, False, None))


def indexed(path, limits=Limits()):  # noqa: B008
    """All that the blocks hold, wherever they were cut."""
    *messages, ended = messages_of(path, limits)
    blocks = [read.block for read in (*messages, ended.last) if isinstance(read, Read)]
    fields = {}
    for name in dict.fromkeys(name for block in blocks for name, stats in block.header.fields.items() if stats.present):
        stored = [(*block.columns.get(name, (None, None)), block.header.items) for block in blocks]
        parts = [unpack_column(cells, count) if cells else Column.missing(count) for cells, _, count in stored]
        fields[name] = (
            cells_in(Column.join(parts)),
            list(dict.fromkeys(label for _, labels, _ in stored for label in unpack_labels(labels))),
            reduce(FieldStats.merged, (block.header.fields[name] for block in blocks if name in block.columns)),
        )
    items = [dumps(loads(body)) for block in blocks for _, frame in block.frames for body in unpack_frame(frame)]
    problems = [*ended.problems, *(problem for block in blocks for problem in block.header.problems)]
    return {"ending": ended.ending, "problems": problems, "items": items, **fields}


def counting(monkeypatch, owner, name):
    calls, real = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(None) or real(*arguments))
    return calls


def awkward_table(chance, delimiter):
    names = [
        "id",
        *chance.sample(["score", "output", "reason", "reason.judge_failed", "messages", "messages.input"], 4),
    ]
    ids = [f"c{number}{' ' * (chance.random() < 0.01)}" for number in range(200)]
    lines = []
    ending, quoting = chance.choice(["\n", "\r\n"]), chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    for row in [names, *zip(ids, *(texts_of(chance, len(ids)) for _ in names[1:]), strict=True)]:
        csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=ending, quoting=quoting).writerow(row)
        lines.append(text.getvalue().encode())
    odd = [b"\n", lines[0], b"Total,1,2,3,4\n", b",,,,\n", b"short,1\n", b"bad,\xff,2,3,4\n", b'q,5" nail,2,3,4\n']
    for line in chance.sample(odd, 2):
        lines.insert(chance.randrange(20, len(lines)), line.replace(b",", delimiter.encode()))
    return b"".join(lines).removesuffix(chance.choice([b"", b"\n"]))


def test_a_table_is_read_alike_by_both_paths(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 700)
    monkeypatch.setattr(delimited, "_BYTES_AT_ONCE", 2500)
    quick = counting(monkeypatch, delimited, "GridBatch")
    chance = random.Random(2)
    for _ in range(30):
        delimiter = chance.choice(",;\t")
        path = tmp_path / ("run.tsv" if delimiter == "\t" else "run.csv")
        path.write_bytes(awkward_table(chance, delimiter))
        found = indexed(path)
        with monkeypatch.context() as general:
            general.setattr(delimited, "split_grid", lambda *_: None)
            assert found == indexed(path)
        assert len(found["items"]) >= 200
    assert len(quick) > 100


def test_numerals_without_labels_are_spelled_again(tmp_path):
    ids = [*map(str, range(40)), "0.5", "0.50", "-3", "1e-05", "007", "x"]
    with in_process(tmp_path / "runs", tmp_path / "state") as service:
        (tmp_path / "runs/run.csv").write_text("id,passed\n" + "".join(f"{each},true\n" for each in ids))
        settle(service)
        (run,) = service.index.newest_first()

        def texts(context):
            with service.index.snapshot() as snapshot:
                table = context.table(snapshot, run)
                table.items = None  # Reading the rows would give the same, far more slowly.
                return table.texts("id", np.arange(len(ids)))

        assert ask(service, texts) == ids
