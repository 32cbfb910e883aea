"""What differs between a replay's outputs and the published ones."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from aiokafka import ConsumerRecord
from pydantic_core import from_json

KINDS = ("forecasts", "alerts", "ltb", "resolutions", "plans")


class Digest(NamedTuple):
    content: int
    next_output: float | None  # of a forecast


def _read(value: bytes) -> tuple[str, Digest]:
    message = from_json(value)
    points = message.get("forecast")
    return f"{message['id']} {message.get('state', '')}".strip(), Digest(
        hash(value), points and points[0]["relative_output"]
    )


@dataclass
class Comparison:
    """One kind of output, matched by id. It holds about 200 bytes for each replayed message."""

    kind: str
    _replayed: dict[str, Digest] = field(default_factory=dict)
    _matched: dict[str, Digest] = field(default_factory=dict)
    _unmatched: Counter[int] = field(default_factory=Counter)  # published messages, by their timestamp
    first_ms: float = float("inf")
    last_ms: float = -float("inf")

    def add_replayed(self, value: bytes) -> None:
        name, digest = _read(value)
        self._replayed[name] = digest

    def add_published(self, record: ConsumerRecord) -> None:
        name, digest = _read(record.value)
        if name not in self._replayed:
            self._unmatched[record.timestamp] += 1
        elif self._matched.get(name) != self._replayed[name]:
            self._matched[name] = digest
            self.first_ms, self.last_ms = min(self.first_ms, record.timestamp), max(self.last_ms, record.timestamp)

    def summary(self, first_ms: float, last_ms: float) -> dict[str, object]:
        """A published message counts as missing from the replay if it was published between these times."""
        different = [name for name, digest in self._matched.items() if digest != self._replayed[name]]
        pairs = [(self._matched[name].next_output, self._replayed[name].next_output) for name in different]
        changes = [abs(old - new) for old, new in pairs if old is not None and new is not None]
        return {
            "topic": self.kind,
            "replayed": len(self._replayed),
            "same": len(self._matched) - len(different),
            "different": len(different),
            "only_replayed": len(self._replayed) - len(self._matched),
            "only_published": sum(count for stamp, count in self._unmatched.items() if first_ms <= stamp <= last_ms),
            "mean_output_change": round(sum(changes) / len(changes), 6) if changes else None,
            "max_output_change": round(max(changes), 6) if changes else None,
            "first_different": min(different, default=None),
        }
