"""Parquet. Its values mean what they would in NDJSON."""

import os
from collections.abc import Iterator
from contextlib import suppress

from rundelta.model.parquet.rows import Rows
from rundelta.model.parquet.unpacking import Miscounted, ParquetFile, TooLarge, open_parquet
from rundelta.model.problems import excerpt
from rundelta.model.runs import Window
from rundelta.readers.formats.ndjson import LineDecoder
from rundelta.readers.formats.parquet_batch import ParquetBatch, as_lines
from rundelta.readers.reading import Batch, Reading
from rundelta.readers.sources.source import Unreadable, unpacks_past

_MAGIC = b"PAR1"
_SHORTEST_FILE = 12


def read_parquet(reading: Reading) -> Iterator[Batch]:
    import duckdb

    if not _MAGIC.startswith(start := reading.source.head(40)[:4]):
        cause = "It is encrypted" if start == b"PARE" else "It does not begin as Parquet does"
        raise _damaged(cause, "Write it again, unencrypted. If it is a pointer of Git LFS, run `git lfs pull`.")
    room = reading.limits.unpacked_bytes(reading.source.size)
    with reading.source.as_file() as file:
        size = file.seek(0, os.SEEK_END)
        if size < _SHORTEST_FILE or os.pread(file.fileno(), 4, size - 4) != _MAGIC:
            reading.unfinished("cut_document", "The file ends before Parquet's footer, which says where its rows are.")
            return
        try:
            with open_parquet(file, reading.limits, room) as parquet:
                yield from _batches(reading, parquet)
        except TooLarge:
            raise unpacks_past(room) from None
        except (duckdb.OutOfMemoryException, MemoryError):
            detail = "Its rows take more memory to unpack than max_unpacked_mb allows."
            raise Unreadable("too_large", detail, "Write the run as NDJSON, or raise max_unpacked_mb.") from None
        except (duckdb.Error, Miscounted, UnicodeDecodeError, RuntimeError) as error:  # The last two: a bad name.
            raise _damaged(excerpt(str(error).partition("\n")[0], 200)) from None


def _batches(reading: Reading, file: ParquetFile) -> Iterator[Batch]:
    source, done, offset = reading.source, 0, 0
    for first, count in file.windows():
        window = Window(first, count, offset)
        for rows in file.rows(first, count):
            source.position = source.size * done // file.count
            yield _batch(reading, rows, done, window, offset)
            done, offset = done + len(rows), offset + len(rows.slices.data)


def _batch(reading: Reading, rows: Rows, first: int, window: Window, offset: int) -> Batch:
    """Rows that may not all be items go the way of NDJSON's lines, which names each fault."""
    if rows.longest_body <= reading.limits.item_bytes:
        with suppress(ValueError, RecursionError):
            return ParquetBatch(rows, first, window, offset)
    return LineDecoder(reading).decode(as_lines(rows), first + 1)


def _damaged(cause: str, next_step: str = "Copy or write the file again.") -> Unreadable:
    return Unreadable("bad_parquet", f"The file cannot be read as Parquet. {cause.rstrip('.')}.", next_step)
