"""When two values are the same, whichever format carried them.

Every value has one canonical text and one 64-bit digest, and the two agree: values share a digest
exactly when they share a text. So 7, 7.0 and "7" pair with each other, while "007" does not.
"""

import math
import re
import struct
from typing import Any

from xxhash import xxh3_64_intdigest

from rundelta.model.codes import Code
from rundelta.model.jsontext import canonical

# Texts up to this length are kept in the index beside their digests, and may spell a number.
SHORT_TEXT = 64
LARGEST_EXACT = 2**53
# Digest 0 means "missing", and the bits of 0.0 are all zero.
NUMBER_SALT = 0x7FF8_A5C3_96E1_4B2D


class Kind(Code):
    """What one cell holds. The values are stored in the index."""

    MISSING = 0  # Absent, null, not finite, "" or []: a table cannot tell these apart.
    BOOLEAN = 1
    NUMBER = 2
    WIDE_INTEGER = 3  # Too large for a float to hold exactly.
    TEXT = 4
    NUMERAL = 5  # Text that spells a number.
    BOOLEAN_WORD = 6  # Text that spells true or false.
    BLANK_WORD = 7  # Text that people write for "no value".
    COMPOSITE = 8  # A list, or an object that is not split into fields.


CURRENCIES = "$\u20ac\u00a3\u00a5\u20b9"
_NUMERAL = r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]{1,3})?"
_GAP = r"[ \u00a0\u202f]?"
_DIGITS = r"(?:(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|0|[1-9][0-9]*)(?:\.[0-9]+)?|\.[0-9]+)"
_QUANTITY = rf"(?:[{CURRENCIES}]{_GAP}-?{_DIGITS}|{_DIGITS}(?:{_GAP}[%{CURRENCIES}])?)"
# A number as a spreadsheet shows it: 85%, $0.02, 1,234.5, or an accountant's (0.25). But (1) numbers a list.
_AMOUNT = rf"[-+\u2212]?{_QUANTITY}|\((?![0-9]+\)){_QUANTITY}\)"
_BLANK = (
    r"n/a|n\.a\.|na|#n/a|<na>|nat|none|null|nil|-|--|\u2013|\u2014|[-+]?nan|[-+]?inf(?:inity)?"
    r"|#div/0!|#value!|#num!|#ref!|#name\?|#null!|"
)
_SPELLING = re.compile(rf" *(?:({_NUMERAL})|(true|false)|({_AMOUNT})|{_BLANK}) *", re.IGNORECASE)
# These find such texts among many at once, when they are joined by newlines and stand between two.
SPELLINGS = re.compile(rf"\n( *(?:{_NUMERAL}|true|false|{_AMOUNT}|{_BLANK}) *)(?=\n)", re.IGNORECASE)
NUMERALS = re.compile(rf"\n *({_NUMERAL}|{_AMOUNT}) *(?=\n)", re.IGNORECASE)
_ORNAMENT = re.compile(r"[^0-9.]")

Cell = tuple[Kind, float, int]
MISSING: Cell = (Kind.MISSING, math.nan, 0)


def hash_text(text: str) -> int:
    return xxh3_64_intdigest(text.encode())


TRUE_DIGEST, FALSE_DIGEST = hash_text("true"), hash_text("false")


def number_text(number: float) -> str:
    return str(int(number)) if number.is_integer() and abs(number) <= LARGEST_EXACT else repr(number)


def number_digest(number: float) -> int:
    bits: int = struct.unpack("<Q", struct.pack("<d", number + 0.0))[0]
    return bits ^ NUMBER_SALT


def text_cell(text: str) -> Cell:
    if not text:
        return MISSING
    found = _SPELLING.fullmatch(text) if len(text) <= SHORT_TEXT else None
    if found is None:
        return Kind.TEXT, math.nan, hash_text(text)
    numeral, boolean, amount = found.groups()
    if amount:
        return Kind.NUMERAL, _amount(amount), hash_text(text)
    if boolean:
        return Kind.BOOLEAN_WORD, float(boolean.lower() == "true"), hash_text(text)
    if not numeral:
        return Kind.BLANK_WORD, math.nan, hash_text(text)
    number = float(numeral)
    if not math.isfinite(number):
        return Kind.TEXT, math.nan, hash_text(text)
    if abs(number) >= LARGEST_EXACT and numeral.lstrip("+-").isdigit() and abs(int(numeral)) > LARGEST_EXACT:
        return Kind.WIDE_INTEGER, number, hash_text(str(int(numeral)))
    return Kind.NUMERAL, number, number_digest(number) if number_text(number) == text else hash_text(text)


def _amount(text: str) -> float:
    # The exponent makes 85.1% the very float that 0.851 is, which a division would not.
    number = float(_ORNAMENT.sub("", text) + ("e-2" if "%" in text else ""))
    return -number if any(sign in text for sign in "-\u2212(") else number


def scalar_cell(value: Any) -> Cell:
    """The kind, numeric reading and digest of anything but a list or an object."""
    if value is None:
        return MISSING
    if isinstance(value, str):
        return text_cell(value)
    if isinstance(value, bool):
        return Kind.BOOLEAN, float(value), TRUE_DIGEST if value else FALSE_DIGEST
    if isinstance(value, int) and abs(value) > LARGEST_EXACT:
        number = float(value) if value.bit_length() < 1000 else math.nan
        return Kind.WIDE_INTEGER, number, hash_text(str(value))
    return (Kind.NUMBER, float(value), number_digest(value)) if math.isfinite(value) else MISSING


def text_digest(text: str) -> int:
    """The digest of the value whose canonical text this is."""
    return text_cell(text)[2]


def canonical_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, float):
        return number_text(value) if math.isfinite(value) else ""
    return canonical(value).decode() if value else ""


def spelled_value(text: str) -> Any:
    """What a table's cell stands for in a column of numbers or booleans."""
    kind, number, _ = text_cell(text)
    if kind == Kind.BOOLEAN_WORD:
        return bool(number)
    if kind in (Kind.NUMERAL, Kind.WIDE_INTEGER):
        digits = text.strip().replace(",", "")
        return int(digits) if digits.lstrip("+-").isdigit() else number
    return text if kind == Kind.TEXT else None
