"""Knows a JSON document that was saved under the name of an NDJSON file."""

import re

from rundelta.meaning.names import fields as names
from rundelta.readers.formats.json_cursor import Cut, JsonCursor, Malformed
from rundelta.readers.sources.source import Source
from rundelta.readers.sources.text import SNIFFED_BYTES

_LIST_OF_OBJECTS = re.compile(rb"\[\s*\{")
_OBJECT_OVER_LINES = re.compile(rb'\{[ \t\r]*\n\s*"|\{[^\n]*[\[{][ \t\r]*\n\s+[{"]')
_ITEM_LISTS = ("results", "items", "cases", "test_cases", "tests", "samples", "benchmarks", "rows", "records", "data")
_OF_ONE_ITEM = frozenset((*names.CASE_IDS, *names.INPUTS, *names.OUTPUTS, *names.VERDICTS))


def holds_one_document(source: Source) -> bool:
    head = source.head(SNIFFED_BYTES)[:SNIFFED_BYTES].removeprefix(b"\xef\xbb\xbf").strip()
    first_line, _, rest = head.partition(b"\n")
    if _LIST_OF_OBJECTS.match(head):
        is_a_broken_first_item = first_line.rstrip().endswith(b"]") and rest.startswith(b"{")
        return not is_a_broken_first_item
    return bool(_OBJECT_OVER_LINES.match(head)) if rest else _wraps_items(head)


def _wraps_items(line: bytes) -> bool:
    """Whether a file's only line holds a whole run, and not the first item of one."""
    cursor = JsonCursor([line], len(line))
    holds_list = False
    try:
        for name in map(names.plain_name, cursor.members()):
            if name in _OF_ONE_ITEM:
                return False
            holds_list = holds_list or (name in _ITEM_LISTS and cursor.peek() == "[")
            cursor.value()
    except (Cut, Malformed):
        pass
    return holds_list
