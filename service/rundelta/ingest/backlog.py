"""Which files are waiting to be read, and who is waiting for them."""

import heapq
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count
from typing import Literal

from rundelta.ingest.process import WorkerProcess

Lane = Literal["small", "large"]
Errand = Callable[[WorkerProcess], None]  # Help with a file that another worker is reading.

# To hurry many runs is to hurry none, and would put a new run behind all of them.
_MOST_HURRIED = 20


@dataclass
class Task:
    run_id: str
    lane: Lane
    modified_ns: int
    verify: bool = False
    urgent: bool = False
    done: bool = False
    is_awaited: bool = False
    stands_for: list["Task"] = field(default_factory=list)
    queued: float = field(default_factory=time.monotonic)


class Backlog:
    """Each lane serves the runs that a request waits for, then the newest. A run is read by one worker at a time."""

    def __init__(self, coreless: int = 0) -> None:
        """`coreless` is how many more workers the large lane has than the machine has cores."""
        self.closed = False
        self._coreless = coreless
        self._idle: Counter[Lane] = Counter()
        self._errands: dict[Lane, list[Errand]] = {"small": [], "large": []}
        lock = threading.RLock()
        self._changed = threading.Condition(lock)
        self._closing = threading.Condition(lock)
        self._waiting: dict[str, Task] = {}
        self._active: dict[str, Task] = {}
        self._queues: dict[Lane, list[tuple[bool, int, int, Task]]] = {"small": [], "large": []}
        self._serial = count()

    def __len__(self) -> int:
        with self._changed:
            return len(self._waiting) + sum(run_id not in self._waiting for run_id in self._active)

    def __contains__(self, run_id: str) -> bool:
        return run_id in self._waiting or run_id in self._active

    def longest_wait(self) -> float:
        """Seconds since the oldest change that is not yet indexed was noticed."""
        with self._changed:
            now = time.monotonic()
            return now - min((task.queued for task in (*self._waiting.values(), *self._active.values())), default=now)

    def add(self, task: Task) -> None:
        with self._changed:
            if queued := self._waiting.get(task.run_id):
                queued.verify = queued.verify or task.verify
                if (queued.lane, task.lane) == ("large", "small") and not queued.verify:
                    queued.lane = "small"
                    self._enqueue(queued)
            else:
                self._waiting[task.run_id] = task
                self._enqueue(task)

    def take(self, lane: Lane, timeout: float | None, patience: float = 0, claims: bool = True) -> Task | Errand | None:
        """None after `timeout` seconds with nothing to do, or once closed.

        With `patience`, a task is left for that many seconds to the lane's other workers.
        Without `claims`, it stays queued.
        """
        with self._changed:
            queue, errands = self._queues[lane], self._errands[lane]
            while self._idle_until(lane, lambda: bool(queue or errands or self.closed), timeout) and not self.closed:
                if errands:
                    return errands.pop()
                task = queue[0][-1]
                is_due = self._waiting.get(task.run_id) is task and task.lane == lane
                if not is_due or task.run_id in self._active:  # If so, it is queued again when that reading ends.
                    heapq.heappop(queue)
                elif (early := task.queued + patience - time.monotonic()) > 0:
                    self.pause(early)
                elif not claims:
                    return task
                else:
                    heapq.heappop(queue)
                    self._active[task.run_id] = self._waiting.pop(task.run_id)
                    return task
            return None

    def _idle_until(self, lane: Lane, has_news: Callable[[], bool], timeout: float | None) -> bool:
        self._idle[lane] += 1
        try:
            return self._changed.wait_for(has_news, timeout)
        finally:
            self._idle[lane] -= 1

    def spare_workers(self) -> int:
        """Those of the large lane that have nothing to do, and a core to do it on."""
        with self._changed:
            spare = self._idle["large"] - len(self._errands["large"]) - self._coreless
            return 0 if self._queues["large"] else max(0, spare)

    def recruit(self, errand: Errand) -> int:
        """Returns how many workers were sent on it."""
        with self._changed:
            if count := self.spare_workers():
                self._errands["large"] += [errand] * count
                self._changed.notify_all()
            return count

    def awaits_large_worker(self) -> bool:
        with self._changed:
            return any(task.lane == "large" and task.run_id not in self._active for task in self._waiting.values())

    def pause(self, seconds: float) -> None:
        """Sleep, unless closed meanwhile."""
        with self._closing:
            self._closing.wait_for(lambda: self.closed, seconds)

    def move_to_large_lane(self, task: Task) -> None:
        with self._changed:
            del self._active[task.run_id]
            successor = self._waiting.setdefault(task.run_id, task)
            successor.lane = "large"
            if successor is not task:
                successor.stands_for += [task, *task.stands_for]
            self._enqueue(successor)

    def finish(self, task: Task) -> None:
        with self._changed:
            for served in (task, *task.stands_for):
                served.done = True
            del self._active[task.run_id]
            if following := self._waiting.get(task.run_id):
                self._enqueue(following)
            if any(served.is_awaited for served in (task, *task.stands_for)):  # Waking every lane costs a small read.
                self._changed.notify_all()

    def wait_for(self, run_ids: Iterable[str], deadline: float) -> None:
        """Until the changes seen so far are indexed. Later ones do not hold the caller up."""
        with self._changed:
            tasks = [task for run_id in run_ids if (task := self._waiting.get(run_id) or self._active.get(run_id))]
            for task in tasks if len(tasks) <= _MOST_HURRIED else ():
                if not task.urgent:
                    task.urgent = True
                    self._enqueue(task)
            while tasks and not self.closed:
                tasks[-1].is_awaited = True
                if tasks[-1].done:
                    tasks.pop()
                elif not self._changed.wait(deadline - time.monotonic()):
                    return

    def close(self) -> None:
        with self._changed:
            self.closed = True
            self._closing.notify_all()
            self._changed.notify_all()

    def _enqueue(self, task: Task) -> None:
        heapq.heappush(self._queues[task.lane], (not task.urgent, -task.modified_ns, next(self._serial), task))
        self._changed.notify_all()
