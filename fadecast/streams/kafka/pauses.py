"""When a worker's partitions take their long pauses: checkpoints and ticks. They take them in turn.

A checkpoint costs the same however many readings it saves from being run again, so it comes as late as a quick
restore allows. That limit is the whole worker's, since after a crash all its partitions are restored together.
"""

import contextlib
import time
from collections.abc import Iterator

from fadecast.streams.kafka.recorder import Recorder

REPLAY_SECONDS = 8  # of the processors' time. With the fetching, a replay takes up to half as long again
REST_PER_TICK = 4  # times as long as a tick took, before the next partition's


class Pauses:
    def __init__(self) -> None:
        self._recorders: set[Recorder] = set()
        self._next_tick = 0.0

    @contextlib.contextmanager
    def including(self, recorder: Recorder) -> Iterator[None]:
        self._recorders.add(recorder)
        try:
            yield
        finally:
            self._recorders.discard(recorder)

    def needs_checkpoint(self, recorder: Recorder) -> bool:
        """Whether a restore would take too long, and this partition has the largest share in that."""
        seconds = [each.replay_seconds for each in self._recorders if each.runner.role.replays and each.can_checkpoint]
        return sum(seconds) > REPLAY_SECONDS and recorder.replay_seconds >= max(seconds)

    @property
    def allows_tick(self) -> bool:
        return time.monotonic() >= self._next_tick

    @contextlib.contextmanager
    def ticking(self) -> Iterator[None]:
        """Readings wait while a tick runs, so they get time to catch up."""
        began = time.thread_time()
        yield
        self._next_tick = max(self._next_tick, time.monotonic() + REST_PER_TICK * (time.thread_time() - began))
