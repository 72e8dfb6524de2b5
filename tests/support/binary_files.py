"""Writes Parquet files and workbooks."""

import io
import tempfile
import zipfile
from pathlib import Path

import duckdb
import openpyxl

from support.files import as_ndjson


def parquet_of(query, options="COMPRESSION zstd"):
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as engine:
        engine.execute(f"COPY ({query}) TO '{folder}/run' (FORMAT parquet, {options})")
        return Path(folder, "run").read_bytes()


def as_parquet(items):
    with tempfile.NamedTemporaryFile("w") as lines:
        print(as_ndjson(items), file=lines, flush=True)
        return parquet_of(f"FROM read_ndjson('{lines.name}')")


def as_workbook(hidden=(), **sheets):
    """Each sheet is a list of rows."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def with_parts_changed(workbook, old, new):
    with zipfile.ZipFile(io.BytesIO(workbook)) as before:
        parts = {name: before.read(name) for name in before.namelist()}
    assert any(old in part for part in parts.values())
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as after:
        for name, part in parts.items():
            after.writestr(name, part.replace(old, new))
    return file.getvalue()
