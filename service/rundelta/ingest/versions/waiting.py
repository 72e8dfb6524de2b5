"""The readings that wait to be kept, in order for each file."""

import heapq
import threading
import time

from rundelta.ingest.versions.content import Capture


class Waiting:
    def __init__(self) -> None:
        self.weight = 0  # Of the bytes that are held in memory.
        self.closed = False
        self._changed = threading.Condition()
        self._captures: dict[bytes, list[Capture]] = {}
        self._urgent: set[bytes] = set()
        self._due: list[tuple[float, bytes]] = []

    def __contains__(self, path: bytes) -> bool:
        return path in self._captures

    def urgent(self) -> list[bytes]:
        """These readings may change which versions there are, so answers must wait for them."""
        with self._changed:
            return list(self._urgent)

    def in_memory(self) -> list[bytes]:
        """The paths with bytes in hand, the last written first."""
        with self._changed:
            held = [capture.run for queue in self._captures.values() for capture in queue if capture.held]
        return [run.whole_path for run in sorted(held, key=lambda run: -run.stamp.changed_ns)]

    def add(self, capture: Capture, is_urgent: bool, due: float) -> None:
        run = capture.run
        with self._changed:
            queue = self._captures.setdefault(run.whole_path, [])
            last = queue[-1] if queue else None
            if last and last.run.reading_id == run.reading_id and last.run.view == run.view:
                # More of the same takes its place, unless that would lose a whole run, or bytes that are in hand.
                is_no_worse = run.state == "ready" or last.run.state != "ready"
                if is_no_worse and (capture.held or not last.held):
                    capture.may_be_moved |= last.may_be_moved
                    self.weight -= queue.pop().weight
            queue.append(capture)
            self.weight += capture.weight
            self._urgent.update([run.whole_path] if is_urgent else ())
            if is_urgent or last is None:
                self.remind(run.whole_path, 0 if is_urgent else due)

    def remind(self, path: bytes, due: float) -> None:
        with self._changed:
            heapq.heappush(self._due, (due, path))
            self._changed.notify()

    def first(self, path: bytes) -> Capture | None:
        with self._changed:
            return next(iter(self._captures.get(path, ())), None)

    def finish(self, capture: Capture) -> None:
        path = capture.run.whole_path
        with self._changed:
            if self._captures[path][0] is capture:
                self.weight -= self._captures[path].pop(0).weight
            if not self._captures[path]:
                del self._captures[path]
                self._urgent.discard(path)

    def take(self) -> bytes | None:
        """The next path that is due, or None once closed."""
        with self._changed:
            while not self.closed:
                early = self._due[0][0] - time.monotonic() if self._due else None
                if early is not None and early <= 0:
                    return heapq.heappop(self._due)[1]
                self._changed.wait(early)
            return None

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._changed.notify()
