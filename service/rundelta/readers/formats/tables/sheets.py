"""Opens a workbook, picks its sheet, and gives the values of the cells."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any

from rundelta.model.problems import counted, excerpt, listed
from rundelta.readers.reading import Reading
from rundelta.readers.sources.source import Unreadable, unpacks_whole_past

Value = str | float | bool | None

_ZIP, _COMPOUND_FILE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_ROWS = 1_048_576
_NEVER_CALCULATED = re.compile(rb'fullCalcOnLoad="(?:1|true)"')
_SAVE_AGAIN = "Copy it again, or save it from a spreadsheet as .xlsx or CSV, with no password."


def sheet_rows(reading: Reading) -> Iterator[list[Value]]:
    """Every row from the first, empty ones too."""
    start = reading.source.head(4)[:4]
    if not _ZIP.startswith(start):
        raise _damaged("It has a password, or is an .xls file" if start == _COMPOUND_FILE else "It is not a zip")
    with reading.source.as_file() as file:
        if not zipfile.is_zipfile(file):
            reading.unfinished("cut_document", "The workbook ends before its list of parts.")
            return
        try:
            yield from _rows(reading, _chosen(_open(reading, file), reading.declared.sheet))
        except (Unreadable, MemoryError):
            raise
        except Exception as error:  # openpyxl lets through whatever its zip, XML and number parsers raise.
            raise _damaged(excerpt(f"{type(error).__name__}: {error.__cause__ or error}", 200)) from None


def _open(reading: Reading, file: IO[bytes]) -> Any:
    from openpyxl.reader.excel import ExcelReader  # Most runs never need it, and it takes 0.2 s to load.

    warnings.filterwarnings("ignore", module="openpyxl")  # They name features that saving would lose.
    with zipfile.ZipFile(file) as archive:
        # zipfile gives no more of a part than its stated size.
        if sum(part.file_size for part in archive.infolist()) > reading.limits.whole_file_bytes:
            raise unpacks_whole_past(reading.limits)
        if part := archive.testzip():
            raise _damaged(f"The checksum of {excerpt(part)} is wrong")
        # A script saves each formula's result as 0 or nothing, and asks the spreadsheet to work it out.
        books = (archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml"))
        is_calculated = not any(map(_NEVER_CALCULATED.search, books))
    reader = ExcelReader(file, read_only=True, data_only=is_calculated, keep_links=False)
    reader.read()
    if len(reader.wb.sheetnames) != len(reader.parser.sheets):  # openpyxl passes over a sheet whose part is missing.
        raise _damaged("One of its sheets is missing")
    return reader.wb


def _chosen(book: Any, wanted: str | None) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    for sheet in sheets.values():
        sheet.reset_dimensions()  # Some writers state them wrongly, and rows past them would be dropped.
    if wanted in sheets:
        return sheets[wanted]
    if wanted:
        detail = f'There is no sheet "{excerpt(wanted)}". The workbook has {_titles(list(sheets))}.'
        raise Unreadable("sheet_not_found", detail, "Set `sheet` to one of them.")
    filled = [title for title, sheet in sheets.items() if _has_values(sheet)]
    shown = [title for title in filled if sheets[title].sheet_state == "visible"] or filled or list(sheets)[:1]
    if len(shown) > 1:
        detail = f"The workbook has {len(shown)} sheets with values: {_titles(shown)}."
        raise Unreadable("several_sheets", detail, "Set `sheet` to the one that holds the results.")
    return sheets[shown[0]]


def _has_values(sheet: Any) -> bool:
    return any(cell.value is not None for row in _cells(sheet) for cell in row)


def _cells(sheet: Any) -> Iterator[Any]:
    for number, row in enumerate(sheet.rows, 1):
        if number > _MOST_ROWS:
            raise _damaged("A sheet has more rows than a workbook can")
        yield row


def _titles(titles: list[str]) -> str:
    return listed([f'"{title}"' for title in titles], 20)


def _rows(reading: Reading, sheet: Any) -> Iterator[list[Value]]:
    formulas, first = 0, None
    for row in _cells(sheet):
        unknown = [cell for cell in row if cell.data_type == "f"]
        formulas, first = formulas + len(unknown), first or next(iter(unknown), None)
        yield list(map(_value, row))
    if first:
        detail = f"The workbook has no result for {counted(formulas, 'formula')}, from {first.coordinate} on."
        next_step = "Open it in a spreadsheet and save it, or write values in place of formulas."
        reading.unfinished("not_calculated", detail, first.row, next_step)


def _value(cell: Any) -> Value:
    value = None if cell.data_type == "f" else cell.value
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time.min:
        value = value if "h" in cell.number_format.lower() else value.date()
    return value.isoformat() if isinstance(value, datetime.date | datetime.time) else value


def _damaged(cause: str) -> Unreadable:
    return Unreadable("bad_workbook", f"The file cannot be read as a workbook. {cause.rstrip('.')}.", _SAVE_AGAIN)
