import codecs
import gzip
import json

import pytest

from rundelta.readers.sources.text import SNIFFED_BYTES
from support.sheets import ITEMS, assert_same_as_clean, problems, sheet

TEXTS = {
    "csv": sheet(),
    "json": json.dumps(ITEMS, indent=1, ensure_ascii=False),
    "ndjson": "".join(json.dumps(item, ensure_ascii=False) + "\r\n" for item in ITEMS),
}


@pytest.mark.parametrize("extension", TEXTS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_needs_no_setting(runs, extension, encoding):
    assert_same_as_clean(runs, f"run.{extension}", TEXTS[extension].encode(encoding))


def test_an_encoding_is_found_inside_a_compressed_file(runs):
    assert_same_as_clean(runs, "RUN.TSV.GZ", gzip.compress(sheet(delimiter="\t").encode("utf-16")))


@pytest.mark.parametrize(("extension", "line"), [("csv", 2), ("json", 4), ("ndjson", 1)])
def test_windows_1252_is_read_and_called_a_guess(runs, extension, line):
    name = f"run.{extension}"
    assert_same_as_clean(runs, name, TEXTS[extension].encode("cp1252"), [("encoding_guessed", line)])
    assert "`encoding`" in runs.run(name)["problems"][0]["next_step"]
    runs.view("run", encoding="windows-1252")
    assert problems(runs.run(name)) == []


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "вопрос"), ("shift_jis", "質問の表")])
def test_another_encoding_is_settled_by_the_setting(runs, encoding, word):
    runs.write("run.csv", f"id,input\na,{word}\n".encode(encoding))
    assert ("encoding_guessed", 2) in problems(runs.run("run.csv"))
    runs.view("run", encoding=encoding)
    assert runs.items("run.csv") == [{"id": "a", "input": word}]


def test_a_byte_order_mark_beats_the_setting(runs):
    runs.view("run", encoding="cp1252")
    assert_same_as_clean(runs, "run.csv", codecs.BOM_UTF8 + sheet().encode())


@pytest.mark.parametrize("encoding", ["klingon", "base64", "utf-16", "idna", "a\0b"])
def test_an_encoding_that_does_not_fit_fails_the_run(runs, encoding):
    runs.view("run", encoding=encoding)
    runs.write("run.csv", sheet())
    run = runs.run("run.csv")
    assert (run["state"], problems(run)) == ("failed", [("bad_encoding", None)])


def test_one_damaged_line_does_not_spoil_utf8(runs):
    runs.write("run.csv", "id,input\na,café\n".encode() + b"b,caf\xe9\n" + "c,thé\n".encode())
    assert [item["input"] for item in runs.items("run.csv")] == ["café", "thé"]
    assert problems(runs.run("run.csv")) == [("bad_line", 3)]


def test_windows_1252_far_down_names_the_setting(runs):
    runs.write("run.csv", b"id,input\n" + b"a,%s\n" % (b"x" * 1000) * 300 + b"b,caf\xe9\n")
    (problem,) = runs.run("run.csv")["problems"]
    assert (problem["line"], "`encoding`" in problem["next_step"]) == (302, True)


def test_utf16_cut_inside_a_character_is_partial(runs):
    runs.write("run.csv", sheet().encode("utf-16")[:-3])
    run = runs.run("run.csv")
    assert (run["state"], run["items"]) == ("partial", 3)


@pytest.mark.parametrize("word", ["5 €", "✓", "+AGE- ~{ab~}", "\x1b[31mred\x1b(B", "<meta charset=windows-1252>"])
def test_utf8_is_never_taken_for_anything_else(runs, word):
    runs.write("run.csv", f"id,output\na,{word}\n")
    assert (runs.items("run.csv"), problems(runs.run("run.csv"))) == ([{"id": "a", "output": word}], [])


def test_a_first_accent_across_the_end_of_the_sample_is_utf8(runs):
    runs.write("run.csv", "id,output\nb,b\na,".ljust(SNIFFED_BYTES - 4, "x") + "\nc,é\n")
    assert (runs.items("run.csv")[2]["output"], problems(runs.run("run.csv"))) == ("é", [])
