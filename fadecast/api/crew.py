"""Many jobs, shared among all cores."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import suppress
from functools import partial
from importlib import import_module
from threading import Thread
from typing import TypeVar

from joblib.externals.loky.process_executor import ShutdownExecutorError
from threadpoolctl import threadpool_limits

from fadecast.api.workers import OtherProcess, Worker, usable_cores
from fadecast.progress import Progress

T = TypeVar("T")
MOST_PROCESSES = 6  # each takes a second to start, and 200 MB


class Crew:
    """This process, and one more for each other core. Those start at once, by importing the `module` of the jobs."""

    def __init__(self, module: str) -> None:
        self._others = [OtherProcess() for _ in range(min(usable_cores(), MOST_PROCESSES) - 1)]
        self._load = partial(_load, module)
        for other in self._others:
            other.start(self._load)

    def do(self, jobs: Sequence[Callable[[], T]], progress: Progress | None = None) -> list[T]:
        """The results, in order. Each process takes the next job when it is free, so put the longest first."""
        waiting = deque(enumerate(jobs))
        results: list[Future[T]] = [Future() for _ in jobs]

        def work(worker: Worker) -> Iterator[None]:
            with suppress(IndexError):
                while True:
                    place, job = waiting.popleft()
                    try:
                        results[place].set_result(worker.start(partial(_on_one_core, job))())
                    except Exception as error:
                        waiting.clear()
                        results[place].set_exception(error)
                    yield

        def assist(other: Worker) -> None:
            with suppress(BrokenExecutor, CancelledError, ShutdownExecutorError):  # the rest will do without it
                other.start(self._load)()  # it takes no job that would have to wait for its start
                list(work(other))

        for other in self._others:
            Thread(target=assist, args=[other], daemon=True).start()
        for _ in work(Worker()):
            if progress:
                progress(sum(result.done() for result in results), len(jobs))
        return [result.result() for result in results]

    def close(self) -> None:
        for other in self._others:
            other.close()


def _load(module: str) -> None:
    import_module(module)


def _on_one_core(job: Callable[[], T]) -> T:
    """With every core taken, a library's own threads would only wait for one another."""
    with threadpool_limits(1):
        return job()
