"""Work in other processes, so that a long command uses more than one core."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import QueueHandler
from queue import SimpleQueue
from typing import TypeVar

from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky import ProcessPoolExecutor

from fadecast.errors import InputError

T = TypeVar("T")
MOST_WORKERS = 8  # each takes a second to start, and 200 MB


def side_by_side(jobs: Sequence[Callable[[], T]], progress: Callable[[int, int], None] | None = None) -> list[T]:
    """The jobs' results, in order. Put the longest first. What they log is lost."""
    workers = Parallel(min(cpu_count(), MOST_WORKERS), return_as="generator", batch_size=1, max_nbytes=None)
    results = []
    for result in workers(delayed(job)() for job in jobs):
        results.append(result)
        if progress:
            progress(len(results), len(jobs))
    return results


@contextmanager
def meanwhile(job: Callable[[], T]) -> Iterator[Callable[[], T]]:
    """Start the job in a process that ends with it. Gives a function that waits for it, and logs and raises for it."""
    worker = ProcessPoolExecutor(1, timeout=1)
    try:
        future = worker.submit(_recorded, job)

        def result() -> T:
            outcome, records = future.result()
            for record in records:
                if (logger := logging.getLogger(record.name)).isEnabledFor(record.levelno):
                    logger.handle(record)
            if isinstance(outcome, InputError):
                raise outcome
            return outcome

        yield result
    finally:
        worker.shutdown(kill_workers=True)


def _recorded(job: Callable[[], T]) -> tuple[T | InputError, list[logging.LogRecord]]:
    records: SimpleQueue[logging.LogRecord] = SimpleQueue()
    logger = logging.getLogger("fadecast")
    logger.addHandler(QueueHandler(records))
    logger.setLevel(logging.INFO)
    outcome: T | InputError
    try:
        outcome = job()
    except InputError as error:
        outcome = InputError(str(error))  # a subclass may hold what cannot be sent back
    return outcome, [records.get() for _ in range(records.qsize())]
