"""A worker process: jobs arrive on standard input, and messages leave on standard output."""

import ctypes
import gc
import logging
import os
import pickle
import signal
import sys
import threading
from queue import SimpleQueue
from typing import Any

_PR_SET_PDEATHSIG = 1


def main() -> None:
    _end_with_parent()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group; the daemon ends us.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Modules stay and parsed items hold no cycles, yet the collector would walk each of them several times.
    gc.disable()
    from rundelta.ingest.job import perform
    from rundelta.ingest.messages import Unchanged
    from rundelta.model.daemon.log_lines import line_handler

    logging.basicConfig(handlers=[line_handler(sys.stderr, os.environ)])
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    jobs: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_receive, args=(jobs,), daemon=True).start()
    gc.freeze()
    while True:
        job = jobs.get()
        for message in perform(job) if job else [Unchanged()]:  # No job asks whether we have started.
            pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()
        gc.collect()


def _end_with_parent() -> None:
    """Even inside a long call into C, when `_receive` cannot run. The parent is the thread that started us."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _receive(jobs: SimpleQueue[Any]) -> None:
    """Input ends when the daemon does, even by `kill -9`, and the worker ends with it."""
    from rundelta.ingest.messages import Pause

    job: Any = None
    try:
        while True:
            if isinstance(order := pickle.load(sys.stdin.buffer), Pause):
                job.pause.is_asked = True
            else:
                jobs.put(job := order)
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
