"""Whether a daemon is at work, and how fresh its answers are.

A partition that is served writes to the state topic every few seconds, even when it is idle, and to see the end of that
topic move takes no right to read it. Until that has been watched for long enough, or where it cannot be, the heartbeats
of the charts topic and the outputs' timestamps tell. Silence takes time to show. So where the workers' group may be
seen, its last member's leaving is taken for a stop at once.
"""

import math
import time
from collections.abc import Callable, Hashable, Mapping
from datetime import UTC, datetime

PATIENCE_SECONDS = 40.0  # with a partition, which writes at least every 15
MISSED_TICKS = 3
LAST_WORDS_SECONDS = 10.0  # within which what the workers wrote as they left has been seen


class Pulse:
    def __init__(self, tick_seconds: float = 60.0, clock: Callable[[], float] = time.time) -> None:
        self._quiet_seconds = max(MISSED_TICKS * tick_seconds, PATIENCE_SECONDS)
        self._clock = clock
        self.forget()

    def forget(self) -> None:
        """The topics are about to be read anew."""
        self._heard = self._newest = self._asked = self._first_asked = 0.0
        self._ends: Mapping[Hashable, int] = {}
        self._moved: dict[Hashable, float] = {}
        self._workers, self._all_left = 0, -math.inf

    def hear(self, timestamp_ms: int, *, is_answer: bool) -> None:
        """Take a record's timestamp. A clock that runs ahead must not keep a daemon alive."""
        stamp = min(timestamp_ms / 1000, self._clock())
        self._heard = max(self._heard, stamp)
        if is_answer:
            self._newest = max(self._newest, stamp)

    def feel(self, ends: Mapping[Hashable, int]) -> None:
        """Take the end offsets of the state topic's partitions."""
        now = self._clock()
        if now - self._asked > PATIENCE_SECONDS:  # nothing is known of the time in which Kafka did not answer
            self._first_asked, self._ends = now, ends
        for where, end in ends.items():
            if end != self._ends.get(where, end):
                self._moved[where] = self._heard = now
        self._asked, self._ends = now, ends

    def count(self, workers: int) -> None:
        """Take the size of the group. It also seems empty to those who may not see it, so only a change counts."""
        if workers:
            self._all_left = -math.inf
        elif self._workers:
            self._all_left = self._clock()
        self._workers = workers

    def status(self) -> dict[str, object]:
        return {"daemon": self._daemon(), "heard": _as_time(self._heard), "newest": _as_time(self._newest)}

    def _daemon(self) -> str:
        if self._heard < self._all_left + LAST_WORDS_SECONDS:
            return "stopped"
        if any(self._ends.values()) and self._asked - self._first_asked > PATIENCE_SECONDS:
            served = [self._asked - self._moved.get(where, 0.0) < PATIENCE_SECONDS for where in self._ends]
            return "running" if all(served) else "partly" if any(served) else "stopped"
        if not self._heard:
            return "unknown"
        return "running" if self._clock() - self._heard < self._quiet_seconds else "stopped"


def _as_time(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(int(seconds), UTC) if seconds > 0 else None
