"""The planner's work on single parts, shared with a second process that keeps half of them."""

from collections.abc import Mapping
from functools import partial
from zlib import crc32

import polars as pl

from fadecast.api.framed_studies import FramedStudies
from fadecast.api.workers import Worker
from fadecast.domain.supply.studies import Given, Result, Step, batches
from fadecast.progress import Progress

PARTS_A_JOB = 1000
OUR_SHARE = 0.53  # measured: both processes then end a plan at about the same time

_theirs = FramedStudies()  # in the second process


class SharedStudies(FramedStudies):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker

    def in_batches(
        self, step: Step[Given, Result], given: Mapping[str, Given], progress: Progress | None = None
    ) -> dict[str, Result]:
        ours = {key: one for key, one in given.items() if crc32(key.encode()) < OUR_SHARE * 2**32}
        theirs = {key: one for key, one in given.items() if key not in ours}
        started = [self._worker.start(partial(_do, step, job)) for job in batches(theirs, PARTS_A_JOB)]
        results = super().in_batches(step, ours, progress)
        while started:
            more, frames = started.pop(0)()
            results |= more
            self._frames += frames
        return results


def _do(step: Step[Given, Result], given: Mapping[str, Given]) -> tuple[dict[str, Result], list[pl.DataFrame]]:
    return _theirs.in_batches(step, given), _theirs.take_frames()
