"""A record as it comes in, and all that follows from it: messages, rejections and counts."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

# A metric's name in `streams.metrics` and the value of its one label, or "" where it has none.
Series = tuple[str, str]


class Record(Protocol):
    """What a processor may read of a Kafka record. It holds no offset, since those differ between runs."""

    @property
    def key(self) -> bytes | None: ...
    @property
    def value(self) -> bytes | None: ...
    @property
    def timestamp(self) -> int:
        """When the record was produced, in milliseconds since 1970."""


class Message(NamedTuple):
    """A record that did not come from Kafka."""

    key: bytes | None
    value: bytes | None
    timestamp: int = 0


class Rejection(NamedTuple):
    record: Record  # the very object that the processor was given
    reason: str  # a metric label: malformed, invalid, too_large or conflict
    detail: str  # one line that names the field and the cause


@dataclass
class Outputs:
    """Everything that follows from one call. The loop commits it in one transaction, with the offsets."""

    messages: defaultdict[str, list[tuple[bytes, bytes | None]]] = field(default_factory=lambda: defaultdict(list))
    """Keys and values by kind of topic, such as "forecasts". A value of None is a tombstone."""
    rejections: list[Rejection] = field(default_factory=list)
    counts: Counter[Series] = field(default_factory=Counter)

    def extend(self, other: "Outputs") -> None:
        for kind, messages in other.messages.items():
            self.messages[kind].extend(messages)
        self.rejections.extend(other.rejections)
        self.counts.update(other.counts)
