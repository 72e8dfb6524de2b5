"""What leaves a command: its text, its exit status and a page for the browser."""

import os
import re
import sys
from typing import Any, TextIO

POLICY_FAILED = 1
WENT_WRONG = 2

# Control codes, which a terminal would obey; marks that reorder the text around them; and bytes that are not text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class CommandFailed(Exception):
    """The message says why, and what to do."""


def harmless(text: str) -> str:
    """One line in which nothing is an instruction to a terminal: ESC becomes the four letters \\x1b."""
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def write(text: str, stream: TextIO | None = None) -> None:
    """A reader that leaves early, as `head` does, does not change the exit status."""
    stream = stream or sys.stdout
    try:
        stream.write(text.encode(stream.encoding, "backslashreplace").decode(stream.encoding))
        stream.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise CommandFailed(f"Cannot write the output: {error.strerror}.") from None


def write_json(value: Any) -> None:
    import json

    from rundelta.model.jsontext import dumps

    # The first step makes NaN null. The second escapes all but ASCII, and with it every code that a terminal obeys.
    write(json.dumps(json.loads(dumps(value)), indent=2) + "\n")


def remark(text: str) -> None:
    """A line for the person, kept out of the output that a program may be reading."""
    write(harmless(text) + "\n", sys.stderr)


def shares_one_stream() -> bool:
    """Whether a remark would land where the output did, as on a terminal."""
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except OSError:
        return False


def open_in_browser(url: str) -> None:
    import webbrowser

    if not webbrowser.open(url):
        remark(f"No browser could be started. Open {url} yourself, or set BROWSER.")
