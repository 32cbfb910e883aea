"""The processor of one partition of the readings topic."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from zlib import crc32

import numpy as np
from pydantic_core import from_json, to_json

from fadecast.domain.devices import sweeps as fleet
from fadecast.domain.devices.alert_texts import device_alert
from fadecast.domain.devices.demand import WearLedger
from fadecast.domain.devices.engine import CHUNK, Engine
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import ALERTS, HEALTHS, HOUR_MS, RAISED, RECOVERED, SILENT, UNSUMMED
from fadecast.messages.outputs import Outputs, Record, Series
from fadecast.models.light.model import LightModel
from fadecast.streams.light.decoding import Decoder
from fadecast.streams.metrics import PC_P_BOUNDS_HOURS, REMAINING_BOUNDS_HOURS, bound_label
from fadecast.streams.processor import Processor

SILENT_PER_TICK = 10_000  # so that an outage of a whole fleet does not make one huge transaction
DIGESTS_PER_PIECE = 8192


class LightProcessor(Processor):
    """Takes `readings` and `routed`. Emits `forecasts`, `alerts`, `demand`, and `routed` for other partitions."""

    def __init__(self, partition: int = 0, partitions: int = 1) -> None:
        self._partition, self._partitions = partition, partitions
        self._engine = Engine()
        self._decoder = Decoder(self._engine.table, LightPolicy(), partition, partitions)
        self._routed = Decoder(self._engine.table, LightPolicy())  # those are plain, and at home
        self._ledger = WearLedger(self._engine, partition)
        self._digests: dict[int, int] = {}  # of the last demand published, by the part's label
        self._digests_changed: set[int] = set()
        self._gauges: dict[Series, float] | None = None

    def process(self, kind: str, records: Sequence[Record]) -> Outputs:
        outputs, engine = Outputs(), self._engine
        decoder = self._routed if kind == "routed" else self._decoder
        for first in range(0, len(records), CHUNK):
            readings = decoder.decode(records[first : first + CHUNK], outputs)
            for start in range(0, len(readings), CHUNK):  # a batched message holds many readings
                batch = engine.place(readings[start : start + CHUNK], outputs)
                if len(batch.rows):
                    engine.forecast(batch, outputs)
                    outputs.messages["forecasts"] += zip(*engine.encode(batch.rows), strict=True)
                    self._gauges = None
        return outputs

    def configure(self, name: str, value: bytes) -> Outputs:
        engine = self._engine
        if name == "policy":
            policy = LightPolicy.model_validate_json(value)
            self._decoder = Decoder(engine.table, policy, self._partition, self._partitions)
            engine.set_policy(policy)
            engine.table.changed[: len(engine.table)] |= UNSUMMED
        else:
            engine.set_model(name.removeprefix("model/"), LightModel.from_json(value) if value else None)
        return Outputs()

    def tick(self, now: datetime) -> Outputs:
        outputs = Outputs()
        if len(self._engine.table):
            self._judge_silence(now, outputs)
        for label, key, value in self._ledger.summaries(now.date()):
            if self._digests.get(label) != (digest := crc32(value)):
                self._digests[label] = digest
                self._digests_changed.add(label // DIGESTS_PER_PIECE)
                outputs.messages["demand"].append((key, value))
        return outputs

    def _judge_silence(self, now: datetime, outputs: Outputs) -> None:
        engine, table, stamp = self._engine, self._engine.table, now.timestamp() * 1000
        slots = np.empty(SILENT_PER_TICK, np.int64)
        shared = table.devices, table.changed, engine.parts(), engine.figures
        found = fleet.judge_silence(*shared, stamp, float(engine.policy.silent_hours), slots)
        for slot in slots[:found].tolist():
            device = table.records[slot]
            facts = {"part_number": table.labels[device["part"]], "site": table.labels[device["site"]], "stamp": stamp}
            facts |= {"hours": device["hours"], "silence": (stamp - device["heard"]) / HOUR_MS}
            cause = RAISED if device["alerts"] >> SILENT & 1 else RECOVERED
            device_alert(table.ids[slot], SILENT, cause, device["episodes"][SILENT], facts).publish(outputs)
            self._gauges = None

    def checkpoint(self) -> Iterator[tuple[str, bytes | None]]:
        yield from self._engine.table.pieces()
        while self._digests_changed:
            piece = self._digests_changed.pop()
            digests = sorted(item for item in self._digests.items() if item[0] // DIGESTS_PER_PIECE == piece)
            yield f"demand/{piece}", to_json(digests)

    def restore(self, name: str, value: bytes | None) -> None:
        if value is not None and name.startswith("demand/"):
            self._digests.update(from_json(value))
        elif value is not None:
            self._engine.table.load(name, value)

    def restored(self) -> None:
        self._engine.table.loaded()
        self._ledger.expect(self._digests)
        self._gauges = None

    def size(self) -> int:
        return max(len(self._engine.table), 1)

    def gauges(self) -> dict[Series, float]:
        if self._gauges is None:
            bounds = np.array(PC_P_BOUNDS_HOURS), np.array(REMAINING_BOUNDS_HOURS)
            labels = {
                "devices": HEALTHS,
                "alerts_open": ALERTS,
                "devices_by_pc_p": tuple(map(bound_label, PC_P_BOUNDS_HOURS)),
                "devices_by_remaining_life": tuple(map(bound_label, REMAINING_BOUNDS_HOURS)),
            }
            self._gauges = {
                (name, label): count
                for name, counts in zip(labels, fleet.census(self._engine.table.devices, *bounds), strict=True)
                for label, count in zip(labels[name], counts.tolist(), strict=True)
            }
        return self._gauges
