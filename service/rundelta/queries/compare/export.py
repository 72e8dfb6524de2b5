"""A comparison as a file, a piece at a time."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Any

from rundelta.analysis.pages.rows import pair_batches
from rundelta.analysis.pages.selection import Selection, select
from rundelta.analysis.pair.comparison import Comparison
from rundelta.meaning.fields.flatten import field_values
from rundelta.model.columns.values import canonical_text
from rundelta.model.jsontext import encoded
from rundelta.model.problems import Refusal
from rundelta.queries.compare.opening import open_comparison
from rundelta.queries.compare.pairs import parse_statuses
from rundelta.queries.compare.parquet_export import as_parquet
from rundelta.queries.compare.sharing import pack
from rundelta.queries.compare.summary import summarise
from rundelta.queries.context import Context
from rundelta.queries.parameters import ExportQuery
from rundelta.replies.pairs import Pair
from rundelta.replies.text.markdown import as_markdown
from rundelta.viewer.pages import saved_page

FILE_TYPES = {
    "csv": ("text/csv", "csv"),
    "ndjson": ("application/x-ndjson", "ndjson"),
    "parquet": ("application/vnd.apache.parquet", "parquet"),
    "markdown": ("text/markdown", "md"),
    "html": ("text/html", "html"),
}


@dataclass(frozen=True)
class Export:
    """The caller must close `pieces`, which holds a snapshot of the index open."""

    file_name: str
    media_type: str
    pieces: Generator[bytes, None, None]


def export(context: Context, baseline: str, candidate: str, query: ExportQuery) -> Export:
    """Refuses before the first byte, if at all."""
    with ExitStack() as stack:
        opened = stack.enter_context(open_comparison(context, baseline, candidate, query))
        pieces: Iterable[bytes]
        if query.format == "markdown":
            pieces = [as_markdown(summarise(opened)).encode()]
        elif query.format == "html":
            title = " → ".join(run.name for run in (opened.baseline, opened.candidate) if run)
            pieces = [saved_page(title, pack(opened, parse_statuses(query.status)))]
        else:
            comparison = opened.compared()
            if not opened.complete:  # A file has no `complete` field to say so.
                raise Refusal(409, "still_indexing", "A run is still being indexed.", "Ask again with a longer wait=.")
            chosen = select(comparison, Selection(parse_statuses(query.status), conditions=opened.conditions))
            longest = math.inf if query.format == "ndjson" else 0  # A table only names the fields that changed.
            batches = pair_batches(comparison, chosen, None, longest)
            if query.format == "parquet":
                limits = context.service.config.limits
                pieces = stack.enter_context(as_parquet(comparison, _table(comparison, batches), limits))
            elif query.format == "csv":
                pieces = map(_csv_rows, _table(comparison, batches))
            else:
                pieces = map(_as_ndjson, batches)
        # A header and a first batch, so that items which cannot be read give a refusal and not a broken file.
        rest = iter(pieces)
        pieces = chain(iter(list(islice(rest, 2))), rest)
        media_type, extension = FILE_TYPES[query.format]
        held = _holding(stack.pop_all(), pieces)
        next(held)  # A generator that never began would not clean up when closed.
        return Export(f"{opened.runs[0].name}-vs-{opened.runs[1].name}.{extension}", media_type, held)


def _holding(stack: ExitStack, pieces: Iterable[bytes]) -> Generator[bytes, None, None]:
    with stack:
        yield b""
        yield from pieces


def _as_ndjson(pairs: list[Pair]) -> bytes:
    return b"".join(encoded(pair) + b"\n" for pair in pairs)


def _table(comparison: Comparison, batches: Iterator[list[Pair]]) -> Iterator[list[list[Any]]]:
    """The header alone, and then the rows in batches."""
    fields = comparison.changes.fields
    sided = [f"{side}.{field}" for field in fields for side in ("baseline", "candidate")]
    trials = [f"{side}_{what}" for side in ("baseline", "candidate") for what in ("passed", "trials")]
    header = ["key", "status", "changed_fields", *(trials if comparison.has_trials else []), *sided]
    # Unlike a generator, a map holds no batch while a slow client reads.
    return chain([[header]], map(partial(_table_rows, comparison), batches))


def _table_rows(comparison: Comparison, pairs: list[Pair]) -> list[list[Any]]:
    items = [item or {} for pair in pairs for item in (pair.baseline, pair.candidate)]
    values = field_values(items, comparison.changes.folded)
    columns = [values.get(field) or [None] * len(items) for field in comparison.changes.fields]
    return [
        [pair.key, pair.status, " ".join(change.field for change in pair.changes), *_tallies(pair)]
        + [column[2 * row + side] for column in columns for side in (0, 1)]
        for row, pair in enumerate(pairs)
    ]


def _tallies(pair: Pair) -> list[int | None]:
    sides = (pair.trials.baseline, pair.trials.candidate) if pair.trials else ()
    return [count for side in sides for count in (side.passed, side.total)]


def _csv_rows(rows: Iterable[list[Any]]) -> bytes:
    """The csv module would hold a row twice at four bytes a character, and a row can have many megabytes."""
    return b"".join([b",".join(map(_cell, row)) + b"\r\n" for row in rows])


def _cell(value: Any) -> bytes:
    """A spreadsheet runs text that begins like a formula, unless an apostrophe comes first."""
    text = canonical_text(value)
    is_formula = text.startswith(("\t", "\r", "\n")) or text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20"))
    data = ("'" + text if isinstance(value, str) and is_formula else text).encode()
    needs_quotes = '"' in text or "," in text or "\n" in text or "\r" in text
    return b'"%b"' % data.replace(b'"', b'""') if needs_quotes else data
