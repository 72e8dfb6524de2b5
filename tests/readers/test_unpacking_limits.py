"""Small Parquet files and workbooks that stand for gigabytes are refused, in little memory."""

import os
import subprocess
import sys
from pathlib import Path

from support.binary_files import as_workbook, parquet_of, with_parts_changed

CAP_MB = 1500  # Of address space.
READ_UNDER_A_CAP = f"""
import resource, sys
from pathlib import Path
from rundelta.model.limits import Limits
from support.inline import read_file
resource.setrlimit(resource.RLIMIT_AS, ({CAP_MB} << 20, {CAP_MB} << 20))
for path in sorted(Path(sys.argv[1]).iterdir()):
    ending, _, problems = read_file(path, Limits(max_unpacked_mb=8, max_whole_file_mb=8))
    print(path.name, ending, problems[0].code)
"""


def test_each_is_refused(tmp_path):
    book = as_workbook(Results=[["id", "output"], ["a", "WORD"]])
    far_cells = b"".join(b'<row r="%d"><c r="XFD%d"><v>1</v></c></row>' % (row, row) for row in range(3, 50_000))
    files = {
        "rows.parquet": parquet_of("SELECT true AS passed FROM range(5000000)"),
        "long-text.parquet": (Path(__file__).parents[1] / "fixtures/parquet/one-text-many-times.parquet").read_bytes(),
        "short-text.parquet": parquet_of("SELECT repeat('x', 2000) AS output FROM range(20000)"),
        "part.xlsx": with_parts_changed(book, b"WORD", b"x" * 20_000_000),
        "far-cells.xlsx": with_parts_changed(book, b"</sheetData>", far_cells + b"</sheetData>"),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    done = subprocess.run([sys.executable, "-c", READ_UNDER_A_CAP, tmp_path], env=environment, capture_output=True)
    assert done.stdout.decode().splitlines() == [f"{name} failed too_large" for name in sorted(files)], done.stderr
