"""Work in other processes, so that a long command uses more than one core."""

import gc
import logging
import math
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from logging.handlers import QueueHandler
from pathlib import Path
from queue import SimpleQueue
from typing import TypeVar, cast

from joblib import effective_n_jobs
from joblib.externals.loky import ProcessPoolExecutor, process_executor

from fadecast.errors import InputError

T = TypeVar("T")
# Polars' allocator otherwise holds freed memory for over a second, which adds half to the peak of reading a file.
_FREE_AT_ONCE = {"_RJEM_MALLOC_CONF": "dirty_decay_ms:0,muzzy_decay_ms:0"}

_records: SimpleQueue[logging.LogRecord] = SimpleQueue()  # in a worker, what its job has logged


class Worker:
    """Does jobs in turn. This one does each in place, when its result is asked for."""

    def start(self, job: Callable[[], T]) -> Callable[[], T]:
        """Gives a function, to be called once, that gives the job's result, and logs and raises as the job does."""
        return job

    def close(self) -> None:
        """Give up any job that has not ended."""


class OtherProcess(Worker):
    """Does each job as soon as it can. What a job leaves in a module is there for the next."""

    def __init__(self) -> None:
        self._process = ProcessPoolExecutor(1, initializer=_set_up, env=_FREE_AT_ONCE)

    def start(self, job: Callable[[], T]) -> Callable[[], T]:
        # The executor's own pickler, which can send any function, is several times slower.
        futures = [self._process.submit(_recorded, pickle.dumps(job))]  # in a list, so that the answer can be freed

        def result() -> T:
            outcome, records = pickle.loads(futures.pop().result())
            for record in records:
                if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                    logger.handle(record)
            if isinstance(outcome, InputError):
                raise outcome
            return cast(T, outcome)

        return result

    def close(self) -> None:
        self._process.shutdown(kill_workers=True)


def usable_cores() -> int:
    """One, in a process that may start no others, such as a worker of a `multiprocessing` pool."""
    return int(effective_n_jobs(-1))


def other_process_if(is_repaid: bool) -> Worker:
    """If there is also a core for it."""
    return OtherProcess() if is_repaid and usable_cores() > 1 else Worker()


def are_large_files(sources: Iterable[object], least_bytes: int) -> bool:
    """Whether the files among `sources` have that size together, and another process can read them all."""
    paths = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    # Another process could not read this one's pipes, nor its /dev/stdin.
    are_plain_files = all(path.is_file() and not path.is_relative_to("/dev") for path in paths)
    return are_plain_files and sum(path.stat().st_size for path in paths) >= least_bytes


@contextmanager
def collector_paused() -> Iterator[None]:
    """For work that makes millions of objects and few cycles, where searching for garbage takes a tenth of the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _set_up() -> None:
    # loky takes a process that has grown by 300 MB for a leak, and replaces it, with all that its jobs left there.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    gc.set_threshold(1_000_000)
    logger = logging.getLogger("fadecast")
    logger.addHandler(QueueHandler(_records))
    logger.setLevel(logging.INFO)


def _recorded(job: bytes) -> bytes:
    try:
        outcome = pickle.loads(job)()
    except InputError as error:
        outcome = InputError(str(error))  # a subclass may hold what cannot be sent back
    return pickle.dumps((outcome, [_records.get() for _ in range(_records.qsize())]))
