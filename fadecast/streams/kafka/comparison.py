"""What differs between a replay's outputs and the published ones."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from pydantic_core import from_json

from fadecast.streams.kafka.partitioning import partition_for
from fadecast.streams.kafka.record import ConsumerRecord

KINDS = ("forecasts", "alerts", "ltb", "resolutions", "plans", "units")
Assignment = tuple[int, ...]  # of a device: its partition under each number that there have been
SUPPLY_SEAT: Assignment = (-1,)
EQUIPMENT_SEAT: Assignment = (-2,)


class Digest(NamedTuple):
    content: int
    next_output: float | None  # of a forecast


def _digest(message: dict[str, Any], value: bytes) -> tuple[str, Digest]:
    name = f"{message['id']} {message.get('state', '')}".strip()
    return name, Digest(hash(value), message["forecast"][0]["relative_output"] if "forecast" in message else None)


class Comparison:
    """Messages are matched by id. It holds about 200 bytes for each replayed one."""

    def __init__(self, counts: list[int]) -> None:
        self._counts = counts
        self._replayed: dict[str, dict[str, Digest]] = {kind: {} for kind in KINDS}
        self._matched: dict[str, dict[str, Digest]] = {kind: {} for kind in KINDS}
        # A transaction's messages share a timestamp, so a partition and a timestamp name one transaction.
        self._unmatched: dict[str, Counter[tuple[Assignment, int]]] = {kind: Counter() for kind in KINDS}
        self._matched_stamps: defaultdict[Assignment, set[int]] = defaultdict(set)

    def add_replayed(self, kind: str, value: bytes) -> None:
        name, digest = _digest(from_json(value), value)
        self._replayed[kind][name] = digest

    def add_published(self, kind: str, record: ConsumerRecord) -> None:
        message = from_json(record.value)
        name, digest = _digest(message, record.value)
        if "device_id" in message:
            assignment = tuple(partition_for(record.key, count) for count in self._counts)
        else:
            assignment = EQUIPMENT_SEAT if message.keys() & {"unit_id", "lot", "site"} else SUPPLY_SEAT
        if name not in self._replayed[kind]:
            self._unmatched[kind][assignment, record.timestamp] += 1
        elif self._matched[kind].get(name) != self._replayed[kind][name]:
            self._matched[kind][name] = digest
            self._matched_stamps[assignment].add(record.timestamp)

    def summary(self, *, cut_start: bool, cut_end: bool) -> list[dict[str, object]]:
        """A row for each kind. Where the stretch cuts through a transaction, its other messages are not missed."""
        spans = {
            assignment: (min(stamps) + cut_start, max(stamps) - cut_end)
            for assignment, stamps in self._matched_stamps.items()
        }
        rows: list[dict[str, object]] = []
        for kind in KINDS:
            replayed, matched = self._replayed[kind], self._matched[kind]
            different = [name for name, digest in matched.items() if digest != replayed[name]]
            pairs = [(matched[name].next_output, replayed[name].next_output) for name in different]
            changes = [abs(old - new) for old, new in pairs if old is not None and new is not None]
            missed = [
                count
                for (assignment, stamp), count in self._unmatched[kind].items()
                if assignment in spans and spans[assignment][0] <= stamp <= spans[assignment][1]
            ]
            rows.append(
                {
                    "topic": kind,
                    "replayed": len(replayed),
                    "same": len(matched) - len(different),
                    "different": len(different),
                    "only_replayed": len(replayed) - len(matched),
                    "only_published": sum(missed),
                    "mean_output_change": round(sum(changes) / len(changes), 6) if changes else None,
                    "max_output_change": round(max(changes), 6) if changes else None,
                    "first_different": min(different, default=None),
                }
            )
        return rows
