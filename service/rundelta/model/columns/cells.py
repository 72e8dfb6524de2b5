"""Turns texts that lie in one buffer into a column. It gives what `encode_texts` would, with far fewer objects.

A numeral never becomes a Python object, and a long text is never decoded.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_digest

from rundelta.model.columns.column import Column, Flags, Floats, Indices
from rundelta.model.columns.encoding import Encoded
from rundelta.model.columns.text_encoding import as_digests, encode_texts, may_spell, plain_texts, repeats
from rundelta.model.columns.values import SHORT_TEXT, Kind

_EXACT_DIGITS = 15  # A float tells all numerals of this length apart, and one division gives it exactly.
_POWERS = 10 ** np.arange(_EXACT_DIGITS + 1)
_WORD = 8
_WORD_MASKS = np.array([2 ** (8 * length) - 1 for length in range(_WORD + 1)], np.uint64)
_PROBED = 128
_MINUS, _POINT, _ZERO = b"-.0"


@dataclass(frozen=True)
class Cells:
    """At least one, in the order in which they lie. Each is whole UTF-8."""

    data: bytes
    starts: Indices
    ends: Indices

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, rows: Indices) -> "Cells":
        return self if len(rows) == len(self) else Cells(self.data, self.starts[rows], self.ends[rows])

    @cached_property
    def lengths(self) -> Indices:
        return self.ends - self.starts

    @property
    def text(self) -> np.ndarray:
        return np.frombuffer(self.data or b"\0", np.uint8)

    def _bounds(self) -> Iterator[tuple[int, int]]:
        return zip(self.starts.tolist(), self.ends.tolist(), strict=True)

    @cached_property
    def encoded(self) -> list[bytes]:
        data = self.data
        return [data[start:end] for start, end in self._bounds()]

    def hashes(self) -> bytes:
        """Each text is cut out and hashed while it is in the processor's cache."""
        data = self.data
        return b"".join([xxh3_64_digest(data[start:end]) for start, end in self._bounds()])

    @cached_property
    def texts(self) -> list[str]:
        if self.lengths.max() <= SHORT_TEXT:
            lines = b"\n".join(self.encoded).decode().split("\n")
            if len(lines) == len(self):
                return lines
        data = self.data
        return [data[start:end].decode() for start, end in self._bounds()]

    def words(self, offsets: Indices) -> NDArray[np.uint64]:
        """The eight bytes from each offset on, with zeros for any outside the buffer."""
        data = self.data.ljust(_WORD, b"\0")
        inside = np.minimum(np.maximum(offsets, 0), len(data) - _WORD)
        words: NDArray[np.uint64] = np.ndarray(len(data) - _WORD + 1, "<u8", data, strides=(1,))[inside]
        for row in np.flatnonzero(inside != offsets).tolist():
            bits = 8 * int(offsets[row] - inside[row])
            words[row] = int(words[row]) >> bits if bits > 0 else (int(words[row]) << -bits) % 2**64
        return words


def encode_cells(cells: Cells) -> Encoded:
    count, lengths = len(cells), cells.lengths
    if few := _few_words(cells):
        firsts, places = few
        column, labels = encode_texts(cells.take(firsts).texts)
        return Encoded(column.take(places), labels)
    is_numeral, numbers = _own_numerals(cells)
    kinds = is_numeral.view(np.uint8) * np.uint8(Kind.NUMERAL.value)
    is_long = _are_long(cells)
    long, rest = np.flatnonzero(is_long), np.flatnonzero(~(is_numeral | is_long) & (lengths > 0))
    if not len(long) and not len(rest):
        return Encoded(Column(kinds, numbers), ())
    if len(long) == count:
        return Encoded(plain_texts(cells.hashes()), ())
    if len(rest) == count:
        return _short_texts(cells)
    digests = Column(kinds, numbers).digests()
    if len(long):
        kinds[long], digests[long] = Kind.TEXT, as_digests(cells.take(long).hashes())
    if not len(rest):
        return Encoded(Column(kinds, numbers, digests), ())
    others, labels = _short_texts(cells.take(rest))
    kinds[rest], digests[rest] = others.kinds, others.digests()
    if others.stored_numbers is not None:
        numbers = np.full(count, np.nan) if numbers is None else numbers
        numbers[rest] = others.stored_numbers
    return Encoded(Column(kinds, numbers, digests), labels)


def _short_texts(cells: Cells) -> Encoded:
    texts = cells.texts
    if repeats(texts) or may_spell(texts):
        return Encoded(*encode_texts(texts))
    return Encoded(plain_texts(b"".join(map(xxh3_64_digest, cells.encoded))), texts)


def _are_long(cells: Cells) -> Flags:
    """SHORT_TEXT counts characters, and one takes up to four bytes."""
    is_long: Flags = cells.lengths > SHORT_TEXT
    in_doubt = np.flatnonzero(is_long & (cells.lengths <= 4 * SHORT_TEXT))
    if len(in_doubt) and not cells.data.isascii():
        is_long[in_doubt] = [len(text) > SHORT_TEXT for text in cells.take(in_doubt).texts]
    return is_long


def _few_words(cells: Cells) -> tuple[Indices, Indices] | None:
    """Where each distinct text first stands, and which of them each cell is. None unless they are tiny and few."""
    if not 0 < cells.lengths.max() <= _WORD:
        return None
    probed = cells.words(cells.starts[:_PROBED]) & _WORD_MASKS[cells.lengths[:_PROBED]]
    if len(set(probed.tolist())) > _PROBED // 4:
        return None
    known, firsts = np.unique(probed, return_index=True)
    keys = cells.words(cells.starts) & _WORD_MASKS[cells.lengths]
    places = np.minimum(known.searchsorted(keys), len(known) - 1)
    if (known[places] != keys).any() or (cells.lengths[firsts][places] != cells.lengths).any():
        return None
    return np.sort(firsts), firsts.argsort().argsort()[places]


def _own_numerals(cells: Cells) -> tuple[Flags, Floats | None]:
    """Short cells that spell a number just as `number_text` does, and their numbers. It may miss some."""
    text, ends = cells.text, cells.ends
    is_found = (cells.lengths > 0) & (cells.lengths <= _EXACT_DIGITS)
    if not is_found.any():
        return is_found, None
    is_negative = text.take(cells.starts, mode="clip") == _MINUS
    lengths = cells.lengths - is_negative
    leads = text.take(cells.starts + is_negative, mode="clip") - np.uint8(_ZERO)
    is_found &= (leads < 10) & (lengths > 0)
    if not is_found.any():
        return is_found, None

    # A row for each place, from the last character back.
    places = np.arange(lengths[is_found].max(), dtype=np.uint8)[:, None]
    is_inside = places < np.minimum(lengths, _EXACT_DIGITS).astype(np.uint8)
    backs = range(_WORD, len(places) + _WORD, _WORD)
    words = np.stack([cells.words(ends - back).byteswap() for back in backs], axis=1)
    characters = words.view(np.uint8).T[: len(places)].copy()
    digits = characters - np.uint8(_ZERO)
    is_digit, is_point = (digits < 10) & is_inside, (characters == _POINT) & is_inside
    points = is_point.sum(axis=0, dtype=np.uint8)
    is_found &= ((is_digit | is_point) == is_inside).all(axis=0) & (points <= 1)
    decimals = (is_point * places).max(axis=0)
    has_point = points > 0
    is_found &= ~has_point | (is_digit[0] & (digits[0] > 0))
    is_found &= (leads > 0) | (lengths == decimals + points + 1)

    scale = _POWERS.take(decimals)
    spaced = _POWERS[: len(places)].astype(np.float64) @ (digits * is_digit)  # The point counts as a 0.
    numbers = (spaced - np.floor(spaced / (scale * 10)) * (9 * scale * has_point)) / scale
    is_found &= (numbers >= 1e-4) | ((numbers == 0) & ~is_negative)
    return is_found, np.where(is_found, np.where(is_negative, -numbers, numbers), np.nan) if is_found.any() else None
