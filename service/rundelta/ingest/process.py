"""The daemon's handle on one worker process."""

import fcntl
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Generator
from contextlib import suppress
from typing import IO

from rundelta.ingest.messages import Began, Job, Message, Pause, Read
from rundelta.model.limits import MB

# No threads for numpy's small matrices, and glibc keeps freed memory for the next block in place of asking for it anew.
_TUNING = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_MMAP_THRESHOLD_": f"{4 * MB}", "MALLOC_TRIM_THRESHOLD_": f"{16 * MB}"}
# Small chunks in glibc's thread cache keep the freed buffers between them apart, and the heap then grew threefold.
_TUNING["GLIBC_TUNABLES"] = f"glibc.malloc.tcache_count=0:{os.environ.get('GLIBC_TUNABLES', '')}".rstrip(":")


class WorkerDied(Exception):
    """The message says how."""


class WorkerProcess:
    """Parsing happens outside the daemon, so no file can stall a request or take the daemon down."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._closed = False
        self._lock = threading.Lock()

    def start(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise WorkerDied("the daemon is stopping")
            if self._process and self._process.poll() is not None:  # It died idle, through no fault of the next file.
                _release(self._process)
                self._process = None
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "rundelta.ingest.worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | _TUNING,
                )
                assert self._process.stdout
                with suppress(AttributeError, OSError):  # Only Linux can widen a pipe.
                    fcntl.fcntl(self._process.stdout, fcntl.F_SETPIPE_SZ, MB)
                # When memory runs out, the kernel should end a worker, which costs one file, and not the daemon.
                with suppress(OSError), open(f"/proc/{self._process.pid}/oom_score_adj", "w") as score:
                    score.write("500")
            return self._process

    def warm_up(self) -> None:
        """Returns once the process could take a job at once."""
        list(self.perform(None))

    def perform(self, job: Job | None) -> Generator[Message, None, None]:
        """The job's messages. Leaving early ends the process, which is still at work on the job."""
        process = self.start()
        assert process.stdin and process.stdout
        idle = False
        try:
            _send(job, process.stdin)
            while not idle:
                message: Message = pickle.load(process.stdout)
                idle = not isinstance(message, Began | Read)
                yield message
                if job and job.pause.is_asked and not idle:
                    _send(job.pause, process.stdin)
        except (EOFError, OSError, pickle.UnpicklingError):
            process.kill()
            raise WorkerDied(f"its process ended with status {process.wait()}") from None
        finally:
            if not idle:
                self.stop()

    def stop(self) -> None:
        """Frees the process's memory. The next job starts another."""
        with self._lock:
            process, self._process = self._process, None
        if process:
            _release(process)

    def interrupt(self) -> None:
        """For good, and from any thread."""
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()


def _send(order: Job | Pause | None, pipe: IO[bytes]) -> None:
    pickle.dump(order, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()


def _release(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError), process:
        pass
