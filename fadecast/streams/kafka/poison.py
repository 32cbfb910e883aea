"""What made a processor raise. It outlives the lane that failed, so that the next one does not fail on it again."""

import contextlib
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from fadecast.streams.kafka.record import FetchedRecord

SUSPENDED_SECONDS = 600


@dataclass
class PoisonRecords:
    """After a batch fails, the next lane finds the record, and the one after it rejects it.

    Input may also leave a state on which a later task fails, such as a tick, a retrain or a checkpoint. The partition
    then goes on without that task for a while.
    """

    unreported: list[str] = field(default_factory=list)  # a line for each task that has been suspended
    _suspected: dict[str, range] = field(default_factory=dict)  # by kind: the offsets that go one by one
    _found: dict[tuple[str, int], str] = field(default_factory=dict)  # the fault, by kind and offset
    _suspended_until: dict[str, float] = field(default_factory=dict)  # by task

    def is_suspected(self, kind: str, records: Sequence[FetchedRecord]) -> bool:
        offsets = self._suspected.get(kind, range(0))
        return records[0].offset < offsets.stop and records[-1].offset >= offsets.start

    def fault_of(self, kind: str, record: FetchedRecord) -> str | None:
        return self._found.get((kind, record.offset))

    def forget(self, kind: str) -> None:
        """The topic is a new one, whose offsets mean other records."""
        self._suspected.pop(kind, None)
        self._found = {place: fault for place, fault in self._found.items() if place[0] != kind}

    def is_suspended(self, task: str) -> bool:
        return task in self._suspended_until and time.monotonic() < self._suspended_until[task]

    @contextlib.contextmanager
    def processing(self, kind: str, records: Sequence[FetchedRecord]) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            self._suspect(kind, records)
            if len(records) == 1:
                self._found[kind, records[0].offset] = f"fadecast failed on this message: {error!r}"
            raise

    def _suspect(self, kind: str, records: Sequence[FetchedRecord]) -> None:
        """What was suspected before stays so, since it may not have been committed yet."""
        start, stop = records[0].offset, records[-1].offset + 1
        before = self._suspected.get(kind, range(start, stop))
        self._suspected[kind] = range(min(start, before.start), max(stop, before.stop))

    @contextlib.contextmanager
    def attempting(self, task: str) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:
            self._suspended_until[task] = time.monotonic() + SUSPENDED_SECONDS
            self.unreported.append(f"fadecast failed on {task}, and goes without for {SUSPENDED_SECONDS} s: {error!r}")
            raise
