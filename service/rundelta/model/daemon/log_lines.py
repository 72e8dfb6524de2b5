"""The form of the log: one line an event, with no token and nothing that a terminal would act on."""

import logging
import os
import time
from collections.abc import Mapping
from typing import TextIO

_JOURNAL_PRIORITIES = {logging.DEBUG: 7, logging.INFO: 6, logging.WARNING: 4, logging.ERROR: 3}
_QUIET_SECONDS = 60


def escaped(text: str) -> str:
    """Line ends, escape sequences and direction overrides, spelled out as Python would."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def line_handler(stream: TextIO, environment: Mapping[str, str], token: str | None = None) -> logging.Handler:
    handler = logging.StreamHandler(stream)
    handler.setFormatter(_Lines(_is_journal(stream, environment), token))
    handler.addFilter(_LibraryRepeats())
    return handler


def _is_journal(stream: TextIO, environment: Mapping[str, str]) -> bool:
    """The variable alone is not enough: a desktop's terminals inherit it."""
    try:
        status = os.fstat(stream.fileno())
    except (OSError, ValueError):
        return False
    return environment.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"


class _Lines(logging.Formatter):
    def __init__(self, for_journal: bool, token: str | None) -> None:
        super().__init__()
        self._for_journal = for_journal
        self._token = token

    def format(self, record: logging.LogRecord) -> str:
        """A traceback follows its line, indented so that no part of it passes for an event."""
        lines = [record.getMessage().strip()]
        if record.exc_info and record.exc_info[0]:
            lines += [f"    {line}" for line in self.formatException(record.exc_info).split("\n")]
        lines = [escaped(line.replace(self._token, "<token>") if self._token else line) for line in lines]
        if self._for_journal:  # It keeps the time itself, and takes each line's level from this prefix.
            return "\n".join(f"<{_JOURNAL_PRIORITIES.get(record.levelno, 3)}>{line}" for line in lines)
        when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
        return f"{when} {record.levelname} " + "\n".join(lines)


class _LibraryRepeats(logging.Filter):
    """uvicorn warns of every malformed request, and a port scanner sends thousands."""

    def __init__(self) -> None:
        super().__init__()
        self._last_passed: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if record.name.startswith("rundelta") or record.exc_info:
            return True
        place, now = (record.pathname, record.lineno), time.monotonic()
        if now - self._last_passed.get(place, -_QUIET_SECONDS) < _QUIET_SECONDS:
            return False
        self._last_passed[place] = now
        return True
