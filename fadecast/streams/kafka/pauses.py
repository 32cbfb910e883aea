"""When a worker's partitions take their long pauses: checkpoints, ticks and new models. They take them in turn.

A checkpoint costs the same however many readings it saves from being run again, so it comes as late as a quick
restore allows. That limit is the whole worker's, since after a crash all its partitions are restored together.
"""

import contextlib
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from fadecast.streams.kafka.recorder import Recorder

REPLAY_SECONDS = 12  # of the processors' time. With the fetching, a replay takes up to half as long again
LONG_TICK_SECONDS = 0.05  # a partition whose tick takes longer is large
LONG_START_SECONDS = 1  # and so is one that has worked for longer before its first tick
CALM_SECONDS = 3  # with no pause, after which the partitions' ticks seem to be over
LONGEST_WAIT_SECONDS = 60  # of a training, for such a calm


class Pauses:
    def __init__(self) -> None:
        self._recorders: set[Recorder] = set()
        self._thread = ThreadPoolExecutor(1)  # each thread keeps as much memory as it has ever needed
        self.is_taken = False
        self._ended = -math.inf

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

    def allows_training(self, due_since: float) -> bool:
        """One beside the ticks would take the core that they need, and would learn from only some of their paths."""
        now = time.monotonic()
        is_calm = not self.is_taken and now - self._ended > CALM_SECONDS
        return is_calm or now - due_since > LONGEST_WAIT_SECONDS

    @contextlib.contextmanager
    def taking(self, recorder: Recorder) -> Iterator[None]:
        """Pause a large partition. Its work goes to another thread, so that the others' readings go on."""
        self.is_taken, recorder.runner.thread = True, self._thread
        try:
            yield
        finally:
            self.is_taken, recorder.runner.thread = False, None
            self._ended = time.monotonic()
