"""One YAML document, as the values that JSON has."""

from typing import Any

import yaml

from rundelta.model.jsontext import mended
from rundelta.model.limits import MB, Limits
from rundelta.readers.sources.source import Unreadable

_SAFE_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NODE_BYTES = 16


class BadYaml(Exception):
    def __init__(self, cause: str, line: int | None) -> None:
        super().__init__(cause)
        self.line = line


def load_yaml(data: bytes, limits: Limits) -> Any:
    """Raises BadYaml, or Unreadable past a limit."""
    try:
        _check_bounds(data, limits)
        return _as_json(yaml.load(data, _SAFE_LOADER))
    except yaml.MarkedYAMLError as error:
        raise BadYaml(str(error.problem), _line(error.problem_mark)) from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadYaml(str(error).partition("\n")[0], None) from None


def _check_bounds(data: bytes, limits: Limits) -> None:
    """Even a safe loader recurses without end, and lets a few aliases stand for gigabytes."""
    size = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    limit = min(limits.whole_file_bytes, MB + 100 * len(data))
    for event in yaml.parse(data, _SAFE_LOADER):
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            sizes.pop(event.anchor, None)
            size += _NODE_BYTES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise BadYaml(f"the alias *{event.anchor} names no finished value", _line(event.start_mark))
            size += sizes[event.anchor]
        if len(opened) > limits.max_nesting:
            detail = f"The file is nested more than {limits.max_nesting} levels deep."
            raise Unreadable("too_deep", detail, "Flatten it, or raise max_nesting.")
        if size > limit:
            detail = f"With its aliases written out, the file holds more than {limit / MB:.0f} MB."
            raise Unreadable("too_large", detail, "Write it without aliases, or raise max_whole_file_mb.")


def _line(mark: Any) -> int | None:
    return int(mark.line) + 1 if mark else None


def _as_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {mended(str(name)): _as_json(member) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(element) for element in value]
    return value if isinstance(value, int | float | None) else mended(str(value))
