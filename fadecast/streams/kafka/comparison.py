"""What differs between a replay's outputs and the published ones."""

from collections import Counter, defaultdict
from functools import cache

import msgspec

from fadecast.streams.kafka.partitioning import partition_for
from fadecast.streams.kafka.record import ConsumerRecord

KINDS = ("forecasts", "alerts", "ltb", "resolutions", "plans", "redesigns", "units")
Assignment = tuple[int, ...]  # of a device: its partition under each number that there have been
OF_SUPPLY: Assignment = (-1,)
OF_EQUIPMENT: Assignment = (-2,)


class Digest(msgspec.Struct, gc=False):
    content: int
    next_output: float | None  # of a forecast


class _Point(msgspec.Struct, gc=False):
    relative_output: float | None


class _FirstOfPoints(msgspec.Struct, array_like=True, gc=False):
    first: _Point


class _Message(msgspec.Struct, gc=False):
    """What a comparison reads of any output. The rest is skipped, which is several times faster than parsing it."""

    id: str
    state: str = ""
    device_id: str | None = None
    unit_id: str | None = None
    lot: str | None = None
    site: str | None = None
    forecast: _FirstOfPoints | None = None

    @property
    def name(self) -> str:
        return f"{self.id} {self.state}" if self.state else self.id

    def digest(self, value: bytes) -> Digest:
        return Digest(hash(value), self.forecast.first.relative_output if self.forecast else None)


_read = msgspec.json.Decoder(_Message).decode


class Comparison:
    """Messages are matched by id. It holds about 200 bytes for each replayed one."""

    def __init__(self, counts: list[int]) -> None:
        self._assignment_of = cache(lambda key: tuple(partition_for(key, count) for count in counts))
        self._replayed: dict[str, dict[str, Digest]] = {kind: {} for kind in KINDS}
        self._matched: dict[str, dict[str, Digest]] = {kind: {} for kind in KINDS}
        # A transaction's messages share a timestamp, so a partition and a timestamp name one transaction.
        self._unmatched: dict[str, Counter[tuple[Assignment, int]]] = {kind: Counter() for kind in KINDS}
        self._matched_stamps: defaultdict[Assignment, set[int]] = defaultdict(set)

    def add_replayed(self, kind: str, value: bytes) -> None:
        message = _read(value)
        self._replayed[kind][message.name] = message.digest(value)

    def add_published(self, kind: str, record: ConsumerRecord) -> None:
        message = _read(record.value)
        if message.device_id is not None:
            assignment = self._assignment_of(record.key)
        else:
            assignment = OF_EQUIPMENT if message.unit_id or message.lot or message.site else OF_SUPPLY
        name = message.name
        if (replayed := self._replayed[kind].get(name)) is None:
            self._unmatched[kind][assignment, record.timestamp] += 1
        elif self._matched[kind].get(name) != replayed:
            digest = message.digest(record.value)
            self._matched[kind][name] = replayed if digest == replayed else digest  # one object for both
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
