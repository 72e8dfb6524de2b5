"""The recent changes, numbered, for clients that follow along."""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, Literal

EventType = Literal["run.added", "run.updated", "run.removed", "show"]

_EVENTS_KEPT = 5000


@dataclass(frozen=True)
class Event:
    id: int
    type: EventType
    data: dict[str, Any]


class Feed:
    def __init__(self) -> None:
        # Counting from the clock keeps ids rising across restarts.
        self.last_id = time.time_ns() // 1000
        self._events: deque[Event] = deque(maxlen=_EVENTS_KEPT)
        self._listeners: list[Callable[[], None]] = []
        self._lock = threading.Lock()

    def listen(self, listener: Callable[[], None]) -> None:
        """The listener is called on the publishing thread, and must not block."""
        self._listeners.append(listener)

    def publish(self, kind: EventType, data: dict[str, Any]) -> None:
        with self._lock:
            self.last_id += 1
            self._events.append(Event(self.last_id, kind, data))
        self.nudge()

    def nudge(self) -> None:
        """Wake the listeners for a change that has no event of its own."""
        for listener in self._listeners:
            listener()

    def since(self, last_id: int) -> tuple[list[Event], bool]:
        """The events after `last_id`, and whether those are all of them."""
        with self._lock:
            if last_id > self.last_id:
                return list(self._events), False
            events = list(takewhile(lambda event: event.id > last_id, reversed(self._events)))[::-1]
            return events, len(events) == self.last_id - last_id
