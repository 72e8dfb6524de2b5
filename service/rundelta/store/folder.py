"""The state folder, which one daemon at a time may use."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rundelta.model.problems import CannotStart


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        raise CannotStart(f"Cannot keep state in {folder}: {error.strerror}. Pass another --state folder.") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise CannotStart(f"Another rundelta is using {folder}. Stop it, or pass another --state folder.") from None
        yield
    finally:
        os.close(descriptor)
