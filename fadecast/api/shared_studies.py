"""The planner's work on single parts, shared with a second process that keeps half of them."""

from collections.abc import Mapping
from functools import partial
from zlib import crc32

from fadecast.api.workers import Worker
from fadecast.domain.supply.studies import Given, Result, Step, Studies, batches
from fadecast.progress import Progress

PARTS_A_JOB = 1000
OUR_SHARE = 0.47  # under half, since this process also packs and unpacks the other's work

_theirs = Studies(for_one_plan=True)  # in the second process


class SharedStudies(Studies):
    """For one plan of some files, so it never has parts to drop."""

    def __init__(self, worker: Worker) -> None:
        super().__init__(for_one_plan=True)
        self._worker = worker

    def in_batches(
        self, step: Step[Given, Result], given: Mapping[str, Given], progress: Progress | None = None
    ) -> dict[str, Result]:
        ours = {key: one for key, one in given.items() if crc32(key.encode()) < OUR_SHARE * 2**32}
        theirs = {key: one for key, one in given.items() if key not in ours}
        started = [self._worker.start(partial(_do, step, job)) for job in batches(theirs, PARTS_A_JOB)]
        results = super().in_batches(step, ours, progress)
        while started:
            results |= started.pop(0)()
        return results


def _do(step: Step[Given, Result], given: Mapping[str, Given]) -> dict[str, Result]:
    return _theirs.in_batches(step, given)
