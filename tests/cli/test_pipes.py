import gzip
import json
import subprocess
from pathlib import Path

import pytest
import zstandard

from rundelta.cli.scratch.pipes import from_pipe
from rundelta.cli.scratch.places import Spare
from rundelta.model.limits import Limits
from support.binary_files import as_workbook
from support.command import answer, refusal
from support.daemon import COMMAND, clean_environment
from support.files import SPELLERS, as_ndjson, verdicts, write_run
from support.harness_logs import zipped

RUN = verdicts("PF")
PARQUET = (Path(__file__).parents[1] / "fixtures/parquet/pandas.parquet").read_bytes()


def test_standard_input_and_process_substitution(tmp_path):
    write_run(tmp_path / "a.csv.zst", verdicts("PPF"))
    write_run(tmp_path / "b.json", verdicts("PFP"))
    command = ["bash", "-c", 'cat b.json | "$@" compare <(cat a.csv.zst) - --json', "bash", *COMMAND]
    summary = json.loads(subprocess.check_output(command, cwd=tmp_path, env=clean_environment()))
    assert (summary["baseline"]["name"], summary["candidate"]["name"]) == ("baseline", "stdin")
    assert [each["dataset_item_id"] for each in summary["regressions"] + summary["fixes"]] == ["c1", "c2"]


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (as_ndjson(RUN), "run.ndjson"),
        ("Starting up\n" + as_ndjson(RUN), "run.ndjson"),
        ("", "run.ndjson"),
        (SPELLERS["json"](RUN), "run.json"),
        (json.dumps({"results": RUN}, indent=2), "run.json"),
        (json.dumps({"a": {"score": 1}, "b": {"score": 0}}), "run.json"),
        (SPELLERS["toon"](RUN), "run.toon"),
        (SPELLERS["toon"]({"model": "a", "results": RUN}), "run.toon"),
        (SPELLERS["tsv"](RUN), "run.csv"),
        ("[id],passed\na,true\n", "run.csv"),
        (as_ndjson(RUN).encode("utf-16"), "run.ndjson"),
        (gzip.compress(as_ndjson(RUN).encode()), "run.ndjson"),
        (zstandard.compress(PARQUET), "run.parquet"),
        (as_workbook(results=[["id", "passed"], ["a", True]]), "run.xlsx"),
        (zipped([("header.json", {})]), "run.eval"),
        ('<?xml version="1.0"?><testsuite/>', "run.xml"),
        ("goarch: amd64\nBenchmarkParse-8 \t 100\t 12.5 ns/op\nPASS\n", "run.txt"),
        ("judges:\n  polite: {}\nper_case:\n  a: {}\n", "summary.yaml"),
    ],
    ids=lambda value: value if len(value) < 13 else "",
)
def test_the_content_says_what_the_format_is(tmp_path, content, name):
    given = write_run(tmp_path / "given", content if isinstance(content, bytes) else content.encode())
    assert from_pipe(str(given), "run", Spare(tmp_path / "spare", Limits())).path.name == name


def test_one_pipe_serves_both_sides_but_has_no_run_before_it(tmp_path):
    both = write_run(tmp_path / "both.csv", verdicts("PP", model="a") + verdicts("PF", model="b"))
    with subprocess.Popen(["cat", both], stdout=subprocess.PIPE) as writer:
        pipe = f"/dev/fd/{writer.stdout.fileno()}"
        assert answer("compare", pipe, "--split", "model")["counts"]["regressed"] == 1
        assert "A pipe has no run before it" in refusal("compare", pipe)


def test_a_pipe_that_never_ends_meets_a_limit(tmp_path):
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as writer:
        pipe = f"/dev/fd/{writer.stdout.fileno()}"
        assert "More than 1 MB came through" in refusal("compare", pipe, pipe, RUNDELTA_MAX_UNPACKED_MB="1")
