"""The learned decoder and the list-at-a-time encoders must give exactly what the plain ones give."""

import json
import math
import os
import random

import numpy as np
import pytest

from rundelta.ingest import blocks
from rundelta.ingest.job import perform
from rundelta.ingest.messages import Ended, Job, Read
from rundelta.meaning.fields.profile import Profile
from rundelta.model.columns.builder import ColumnBuilder, draft
from rundelta.model.columns.column import Column
from rundelta.model.columns.encoding import TooDeep, Values, encode, encode_field
from rundelta.model.columns.values import SHORT_TEXT, number_digest, scalar_cell
from rundelta.model.jsontext import all_canonical, canonical, dumps, loads, mended
from rundelta.model.limits import Limits
from rundelta.model.runs import Run, Stamp
from rundelta.readers.formats import json_document
from rundelta.readers.formats.json_cursor import JsonCursor
from rundelta.readers.formats.learned import LearnedDecoder
from rundelta.readers.sources import source
from rundelta.store.packing import unpack_column, unpack_frame, unpack_labels

ODD_VALUES = [
    None, "", [], {}, True, 0, -0.0, 1.0, 2**53, 2**53 + 1, -(2**63) - 1, 10**30, 10**400, 1e300, math.nan, -math.inf,
    "7", "007", "1.50", "N/A", "true", "85%", "x" * SHORT_TEXT, "é" * SHORT_TEXT, "x" * (SHORT_TEXT + 1), "a\nb",
    "\ud800", [1, "a"], [{"name": "f1", "value": 0.5}], {"late": 1}, {"a": {"b": {"c": {"d": {"e": 1}}}}},
]  # fmt: skip
ODD_NAMES = ["late", "scores.tone", 'quo"te', "né", "", "scores", "usage"]
ODD_LINES = ["", "  ", "{broken", "[1]", "null", '{"id": "a"} {"id": "b"}', '{"id": "twice", "id": "again"}']
ODD_LINES += ['{"scores":\n{"tone": 1}} {"id": "c"}', ' {"id": "indented"} ', '{"id": "a\nb"}', '{"id": "a\0b"}']


def regular_item(rng, number):
    return {
        "id": f"case-{number}",
        "category": rng.choice(["returns", "legal"]),
        "output": "word " * rng.randint(14, 30),
        "passed": rng.random() < 0.8,
        "scores": {"tone": round(rng.random(), 3), "steps": rng.randrange(9)},
        "usage": {"tokens": {"in": rng.randrange(900)}},
        "tags": rng.sample(["a", "b", "c"], 2),
        "error": None,
    }


def odd_line(rng, item):
    holder = rng.choice([item, item, item["scores"], item["usage"]["tokens"]])
    match rng.randrange(8):
        case 0:
            return rng.choice(ODD_LINES)
        case 1:
            del holder[rng.choice(list(holder))]
        case 2:
            holder[rng.choice(ODD_NAMES)] = rng.choice(ODD_VALUES)
        case _:
            holder[rng.choice(list(holder))] = rng.choice(ODD_VALUES)
    return json.dumps(item)


def cells(column):
    return column.kinds.tolist(), np.nan_to_num(column.numbers(), nan=-7.5).tolist(), column.digests().tolist()


def indexed(path):
    run = Run("id", os.fsencode(path.parent), os.fsencode(path.name), "run", path.suffix[1:], Stamp.of(path.stat()))
    messages = list(perform(Job(run, None, [], (run.root,), Limits(), False, None)))
    assert isinstance(messages[-1], Ended)
    made = [each.block for each in [*messages, messages[-1].last] if isinstance(each, Read)]
    headers = [block.header for block in made]
    folded = {name for header in headers for name in header.folded}
    profile = Profile.of(sum(each.items for each in headers), [each.fields for each in headers], folded, False)

    def column(block, field):
        count = block.header.items
        return unpack_column(block.columns[field][0], count) if field in block.columns else Column.missing(count)

    def labels(field):
        return [sorted(unpack_labels(block.columns.get(field, (None, None))[1])) for block in made]

    return {
        "fields": list(profile.fields.items()),
        "cells": {field: cells(Column.join([column(block, field) for block in made])) for field in profile.fields},
        "labels": {field: labels(field) for field in profile.fields},
        "ending": (messages[-1].ending, messages[-1].problems),
        "bodies": [dumps(loads(body)) for block in made for _, frame in block.frames for body in unpack_frame(frame)],
        "problems": [problem for header in headers for problem in header.problems],
    }


@pytest.mark.parametrize("seed", range(30))
def test_the_learned_decoder_gives_the_general_decoders_index(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    items = [regular_item(rng, number) for number in range(400)]
    lines = [odd_line(rng, item) if rng.random() < 0.02 else json.dumps(item) for item in items]
    path = tmp_path / "run.ndjson"
    ends = [["\n"], ["\r\n"], ["\n", "\r\n"]][seed % 3]
    path.write_bytes("".join(line + rng.choice(ends) for line in lines).encode())
    monkeypatch.setattr(source, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(blocks, "BLOCK_ITEMS", 150)
    decode, results = LearnedDecoder.decode, []
    monkeypatch.setattr(LearnedDecoder, "decode", lambda *given: results.append(decode(*given)) or results[-1])
    fast = indexed(path)
    assert sum(map(bool, results)) > len(results) / 2
    monkeypatch.setattr(LearnedDecoder, "decode", lambda *_: None)
    assert fast == indexed(path)


@pytest.mark.parametrize("seed", range(20))
def test_a_list_read_in_bulk_gives_the_index_of_one_read_by_element(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    items = [regular_item(rng, number) for number in range(300)]
    for item in rng.sample(items, 30):  # These look like the start of the next item.
        item["steps"] = [{"id": 1}, {"id": '}, {"id"'}]
    indent = [None, 2][seed % 2]
    elements = [odd_line(rng, item) if rng.random() < 0.02 else json.dumps(item, indent=indent) for item in items]
    path = tmp_path / "run.json"
    path.write_text("[\n" + ",\n".join(filter(str.strip, elements)) + "\n]")
    monkeypatch.setattr(source, "CHUNK_BYTES", 3000)
    monkeypatch.setattr(json_document, "SKETCH_BYTES", 2000)
    at_once, results = JsonCursor.objects_at_once, []
    monkeypatch.setattr(JsonCursor, "objects_at_once", lambda *given: results.append(at_once(*given)) or results[-1])
    fast = indexed(path)
    assert any(results)
    monkeypatch.setattr(JsonCursor, "objects_at_once", lambda *_: None)
    slow = indexed(path)
    # A late field's place among the others depends on where its batch begins.
    assert fast | {"fields": dict(fast["fields"])} == slow | {"fields": dict(slow["fields"])}


@pytest.mark.parametrize("odd", [*ODD_VALUES, 1e22, 2.5, "1.0]"], ids=ascii)
def test_a_list_of_lists_encodes_as_each_would_alone(odd):
    values = [[1, "a"], [], None, {"b": [mended(odd)], "a": 2}]
    assert all_canonical(values) == list(map(canonical, values))
    assert cells(encode(values)[0]) == cells(encode([*values, "mixed"])[0].take(slice(-1)))


def numeral(rng):
    number = rng.choice([rng.random(), rng.randrange(-99, 99), rng.uniform(-1, 1) * 10.0 ** rng.randint(-9, 20)])
    return rng.choice([repr(number), f"{number:.2f}", f"{number:.0f}", f"{number:.7f}", f"{number:e}", f"{number:g}"])


def short_numeral(rng):
    return repr(rng.choice([rng.randrange(999), rng.randrange(999) / 10]))


SPELLED = [
    "0", "-0", "0.0", "1e0001", "1E5", "1e999", "0.0001", "0.00001", "9007199254740992", "9007199254740993", "+1", ".5",
    "1.", "01", "1,2", "1,234", "$0.02", "85%", "(0.25)", " 7 ", "TRUE", "fal\u017fe", "n/a", "N.A.", "#DIV/0!",
    "#REF!", "<NA>", "-", "\u2014", "Infinity", "null", "", " ", "1\n2", "a\n1", "case-1", "2026-09-15", "1" * 70, None,
]  # fmt: skip


@pytest.mark.parametrize("seed", range(len(SPELLED) * 4))
def test_a_list_of_texts_encodes_as_each_would_alone(seed):
    rng = random.Random(seed)
    usual = [numeral, short_numeral, lambda rng: f"case-{rng.random()}", lambda rng: rng.choice(SPELLED)][seed % 4]
    texts = [usual(rng) for _ in range(200)]
    texts[rng.randrange(200)] = SPELLED[seed // 4]
    column, labels = encode(texts)
    assert cells(column) == cells(Column.of_cells(list(map(scalar_cell, texts))))
    short = {text: scalar_cell(text) for text in texts if text and len(text) <= SHORT_TEXT}
    assert sorted(labels) == sorted(text for text, cell in short.items() if cell[2] != number_digest(cell[1]))
    for known in (None, "text", *["short text"][: max(len(text or "") for text in texts) <= SHORT_TEXT]):
        builder = ColumnBuilder()
        for first in (0, 100):
            builder.add(first, 100, draft(Values.of(texts[first : first + 100])._replace(known=known), 10))
        built, listed = builder.finish(200)
        assert (cells(built), list(dict.fromkeys(listed))) == (cells(column), labels)


@pytest.mark.parametrize("number", [1.0, -0.0, 2.0**53, 1e15, 1e16, -1.5e17, 9e18])
def test_a_whole_float_in_a_list_is_its_integer(number):
    assert all_canonical([[number], {"a": number}]) == [canonical([int(number)]), canonical({"a": int(number)})]


def nested(rng, depth):
    """Texts full of brackets and escapes, with one branch of that depth among its siblings."""
    if not depth:
        return "".join(rng.choices(['"', "\\", "[", "{", "},{", "]", "\n", "\x01", "u"], k=rng.randrange(6)))
    members = [
        nested(rng, depth - 1),
        *(nested(rng, min(depth - 1, rng.randrange(2))) for _ in range(rng.randrange(4))),
    ]
    rng.shuffle(members)
    return members if rng.random() < 0.5 else {f"{nested(rng, 0)}{place}": each for place, each in enumerate(members)}


def test_a_value_is_too_deep_exactly_past_the_limit():
    rng = random.Random(3)
    for _ in range(300):
        value = Values.of([nested(rng, depth := rng.randint(2, 12))])
        assert encode_field(value, depth)[0].present().all()
        with pytest.raises(TooDeep):
            encode_field(value, depth - 1)
