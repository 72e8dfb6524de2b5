"""Names groups by what tells them apart."""

from collections.abc import Sequence

from xxhash import xxh3_64_hexdigest

from rundelta.meaning.configuration import MODEL
from rundelta.meaning.variation import LABEL, Recorded
from rundelta.model.problems import excerpt

NO_VALUE = "(none)"
_SPEAK_FOR_THEMSELVES = (MODEL, LABEL)


def telling_fields(configurations: Sequence[Recorded], fields: Sequence[str]) -> list[str]:
    """Each of `fields` that tells apart what those before it do not. A lone configuration goes by its model."""
    chosen: list[str] = []
    kinds = 1
    for field in fields:
        if (more := len({tuple(map(each.get, (*chosen, field))) for each in configurations})) > kinds:
            chosen, kinds = [*chosen, field], more
    own = configurations[0] if configurations else {}
    return chosen or [field for field in (*_SPEAK_FOR_THEMSELVES, *fields) if field in own][:1]


def name_of(configuration: Recorded, fields: Sequence[str]) -> str:
    """`bot-v2 / temperature=0.7`."""
    parts = [
        brief(value, 100) if field in _SPEAK_FOR_THEMSELVES else f"{field}={brief(value, 39)}"
        for field in fields
        if (value := configuration.get(field))
    ]
    return " / ".join(parts) or f"{fields[0]}={NO_VALUE}"


def listed_groups(names: Sequence[str], most: int = 3) -> str:
    """As `listed`, which would cut off the end of a long name, where it differs from the next."""
    shown = [*names[:most], *([f"{len(names) - most:,} more"] if names[most:] else [])]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def brief(value: str, length: int) -> str:
    """Two long values, such as system prompts, may differ only in their last line."""
    if len(value) <= length and "\n" not in value:
        return value
    return f"{excerpt(value, length - 15)}~{xxh3_64_hexdigest(value.encode())[:6]}"
