"""Reads light files in a command's own process. Starting a worker takes ten times as long as reading them."""

import os
from collections.abc import Callable, Generator
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from rundelta.ingest.folders.companions import read_inside
from rundelta.ingest.job import perform
from rundelta.ingest.messages import Job, Message
from rundelta.ingest.process import WorkerDied
from rundelta.readers import registry
from rundelta.readers.harnesses import junit
from rundelta.readers.sources.source import compression_of

LIGHT_BYTES = 1024 * 1024
# Each field that any item has takes room in every item, so a small file of very many tiny items can be costly.
_MOST_OF_EACH = {b"\n": 20_000, b"\r": 20_000, b"{": 10_000, b"<": 20_000}
# The others are archives, or can stand for far more than they hold, or are parsed again for each broken line.
_PLAIN_FORMATS = ("ndjson", "json", "csv", "tsv", junit.REPORT.format, registry.TEXT_FORMAT)
_STOP_SECONDS = 0.05


def is_light(job: Job) -> bool:
    """Only a process can run out of memory and die alone, so it takes any file whose cost is large or hidden.

    A job of the small lane is handed back if its file has since grown large.
    """
    run, name = job.run, job.run.location.name
    if job.max_effort is None or run.version or run.stamp.size > LIGHT_BYTES:
        return False
    file = registry.run_file(name)
    if file is None or file.companions or file.format not in _PLAIN_FORMATS:
        return False
    try:
        data = read_inside(os.fsencode(run.location), job.roots, LIGHT_BYTES)
    except (OSError, ValueError):
        return False
    return not compression_of(data[:4], name) and all(data.count(mark) <= most for mark, most in _MOST_OF_EACH.items())


def perform_here(job: Job, is_stopping: Callable[[], bool]) -> Generator[Message, None, None]:
    """On a thread that Ctrl-C need not wait for. It only reads the file, and ends with the process."""
    messages: SimpleQueue[Message | None] = SimpleQueue()

    def read() -> None:
        try:
            for message in perform(job):
                messages.put(message)
        finally:
            messages.put(None)

    Thread(target=read, name="read", daemon=True).start()
    while not is_stopping():
        with suppress(Empty):
            if (message := messages.get(timeout=_STOP_SECONDS)) is None:
                return
            yield message
    raise WorkerDied("the command is stopping")
