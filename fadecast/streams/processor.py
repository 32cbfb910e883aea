"""The contract between the Kafka loop and the logic it runs.

A processor is deterministic. Its outputs and state depend on the records and events it was given and on their
order, never on the wall clock or on how the records were batched. The daemon, a recovery, a replay and the file
commands all rely on that.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from fadecast.messages.alerts import Alert
from fadecast.messages.outputs import Outputs, Record, Series

Job = Callable[[], object]
TICK_KEY = b"fadecast:tick"  # of a record whose value is the time, where ticks come from the topics


class Spread(NamedTuple):
    """How a role's work is shared out, as one of its partitions sees it."""

    partitions: int = 1
    awaits: Sequence[int] = ()  # the partitions that it waits for in a handover, during which it takes only `routed`


class Processor(ABC):
    """The state of one partition, and the logic that changes it. Calls never overlap, but may come from any thread."""

    @abstractmethod
    def process(self, kind: str, records: Sequence[Record]) -> Outputs:
        """Apply records from one kind of topic. A bad record is rejected: it never raises and never touches state."""

    @abstractmethod
    def configure(self, name: str, value: bytes) -> Outputs:
        """Take the JSON of "policy", or of a model as `light.models` names them. An empty value withdraws a model.

        The policy comes before any record. After a restart, all are given again before `restore`.
        """

    def configured(self) -> None:  # noqa: B027
        """Do now what `configure` has left for the next call. No output may depend on whether this is called."""

    def follow_clock(self, is_own: bool) -> None:  # noqa: B027
        """Learn whether each partition ticks by its own clock, or all take the same ticks from their input."""

    @abstractmethod
    def tick(self, now: datetime) -> Outputs:
        """Learn the time, in UTC. Ticks come about once a minute, and only when the input has been read to its end."""

    @abstractmethod
    def checkpoint(self, whole: bool = False) -> Iterable[tuple[str, bytes | None]]:
        """The named pieces of state that changed since the last call. None deletes a piece.

        `whole` asks for every piece, as after a migration. The pieces are stored atomically, and hold no pickle.
        """

    @abstractmethod
    def restore(self, name: str, value: bytes) -> None:
        """Load one piece into a new processor, or raise. Pieces come in any order, and in today's format."""

    def restored(self) -> None:  # noqa: B027
        """Every piece has been loaded."""

    def recall_alerts(self, published: Iterable[Alert]) -> None:  # noqa: B027
        """Take the alerts topic's word for what is open.

        Input that was run again with outputs muted may have given other alerts: under newer rules, or with gaps.
        """

    def recall_forecasts(self, last_numbers: Mapping[str, int]) -> None:  # noqa: B027
        """After input was lost: go on from the number of each device's last published forecast."""

    def spread(self) -> Spread:
        return Spread()

    def grow(self, partitions: int) -> Outputs:
        """Begin to share the work out among more partitions. All that was sent for the former number has been read."""
        return Outputs()

    def input_replaced(self, kind: str) -> Outputs:
        """An input was deleted and made again, and what was unread in it is gone."""
        return Outputs()

    def job(self) -> Job | None:
        """Slow work that is due, such as a retrain, as a pure function of a snapshot taken now.

        It runs in another thread while records keep coming. One job runs at a time. Where the role `refits`,
        those due after a restore finish before any record.
        """
        return None

    def finish(self, result: object) -> Outputs:
        """Take the result of the last job."""
        return Outputs()

    def gauges(self) -> dict[Series, float]:
        """Current values for the metrics. Asked for every few seconds at most."""
        return {}
