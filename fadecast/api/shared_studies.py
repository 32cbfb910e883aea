"""The planner's work on single parts, shared with a second process that keeps half of them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeVar
from zlib import crc32

from fadecast.api.workers import Worker
from fadecast.domain.supply.studies import Progress, Studies

T = TypeVar("T")
PARTS_AT_ONCE = 1000
OUR_SHARE = 0.47  # under half, since this process also packs and unpacks the other's work

_theirs = Studies(for_one_plan=True)  # in the second process


class SharedStudies(Studies):
    """For one plan of some files, so it never has parts to drop."""

    def __init__(self, worker: Worker) -> None:
        super().__init__(for_one_plan=True)
        self._worker = worker

    def each(
        self, step: Callable[..., T], arguments: Mapping[str, tuple[Any, ...]], progress: Progress | None = None
    ) -> dict[str, T]:
        ours, theirs = {}, []
        for key, given in arguments.items():
            if crc32(key.encode()) < OUR_SHARE * 2**32:
                ours[key] = given
            else:
                theirs.append((key, given))
        chunks = (dict(theirs[start : start + PARTS_AT_ONCE]) for start in range(0, len(theirs), PARTS_AT_ONCE))
        started = [self._worker.start(partial(_each, step, chunk)) for chunk in chunks]
        results = super().each(step, ours, progress)
        while started:
            results |= started.pop(0)()
        return results


def _each(step: Callable[..., T], arguments: Mapping[str, tuple[Any, ...]]) -> dict[str, T]:
    return _theirs.each(step, arguments)
