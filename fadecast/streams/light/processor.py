"""The processor of one partition of the readings topic."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import groupby
from zlib import crc32

import numpy as np
from pydantic_core import from_json, to_json

from fadecast.domain.devices import sweeps
from fadecast.domain.devices.alerts import recall
from fadecast.domain.devices.demand import WearLedger
from fadecast.domain.devices.engine import CHUNK, Engine
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import UNSAVED, UNSUMMED, Array
from fadecast.domain.equipment.summaries import Summariser
from fadecast.messages.alerts import DEVICE_ALERTS, HEALTHS, Alert
from fadecast.messages.outputs import Outputs, Record, Series
from fadecast.streams.kafka.partitioning import is_addressed, partition_for
from fadecast.streams.light.charts import Charter, Progress
from fadecast.streams.light.decoding import AS_DECLARED, Decoder
from fadecast.streams.light.encoding import ForecastEncoder
from fadecast.streams.light.handover import Growth, Handover
from fadecast.streams.light.joiner import Joiner
from fadecast.streams.light.models import ModelChanges
from fadecast.streams.metrics import PC_P_BOUNDS_HOURS, REMAINING_BOUNDS_HOURS, bound_label
from fadecast.streams.processor import TICK_KEY, Processor, Spread
from fadecast.streams.state.devices import DevicePieces

DIGESTS_PER_PIECE = 8192
HEARD_AT_NO_TIME = 1.0  # the `last_heard` of a device whose records had no arrival time


class LightProcessor(Processor):
    """Takes `readings` and `routed`.

    Emits `forecasts`, `alerts`, `charts`, `demand`, `paths`, `summaries` and `routed`.
    """

    def __init__(self, partition: int = 0, partitions: int = 1) -> None:
        self._partition = partition
        self._engine = Engine()
        self._joiner = Joiner()
        self._handover = Handover(self._engine, self._joiner, partition, partitions)
        self._model_changes = ModelChanges()
        self._decoders: dict[str, Decoder] = {}
        self._make_decoders()
        self._encoder = ForecastEncoder(self._engine)
        self._pieces = DevicePieces(self._engine.table, self._engine.paths)
        self._wear = WearLedger(self._engine, partition)
        self._summariser = Summariser(self._engine)
        self._charter = Charter(self._engine, partition)
        self._demand_digests: dict[int, int] = {}  # of the last demand published, by the part's label
        self._unsaved_digests: set[int] = set()
        self._gauges: dict[Series, float] | None = None

    def process(self, kind: str, records: Sequence[Record]) -> Outputs:
        outputs, self._gauges = Outputs(), None
        self.configured()
        if kind != "routed":
            self._read(kind, records, outputs)
            return outputs
        for addressed, group in groupby(records, lambda record: is_addressed(record.key)):
            if addressed:
                for record in group:
                    self._handover.take(record, outputs)
                self._follow_handover()
            else:
                self._read(kind, list(group), outputs)
        return outputs

    def _read(self, kind: str, records: Sequence[Record], outputs: Outputs) -> None:
        for first in range(0, len(records), CHUNK):
            readings = self._decoders[kind].decode(records[first : first + CHUNK], outputs)
            self._forecast(readings, outputs)

    def _forecast(self, readings: Array, outputs: Outputs) -> None:
        for forecasts in self._engine.forecast(readings, outputs):
            outputs.messages["forecasts"] += self._encoder.messages(forecasts.rows)
            self._charter.count_forecasts(len(forecasts.rows))

    def configure(self, name: str, value: bytes) -> Outputs:
        if name == "policy":
            self._engine.set_policy(LightPolicy.model_validate_json(value))
            self._make_decoders()
            return Outputs()
        if self._model_changes.overlap(name):  # a device is carried over to each model in turn, whatever the batching
            self.configured()
        self._model_changes.add(name, value)
        return Outputs()

    def configured(self) -> None:
        if self._model_changes:
            self._engine.set_models(self._model_changes.apply_to(self._engine.models))

    def _make_decoders(self) -> None:
        table, policy, partitions = self._engine.table, self._engine.policy, self._handover.growth.partitions
        self._decoders["readings"] = Decoder(table, policy, self._partition, partitions, joiner=self._joiner)
        # Routed readings are already mapped, and on their own partition.
        self._decoders["routed"] = Decoder(table, AS_DECLARED, joiner=self._joiner)

    def spread(self) -> Spread:
        return Spread(self._handover.growth.partitions, self._handover.awaits())

    def grow(self, partitions: int) -> Outputs:
        outputs = Outputs()
        self._handover.begin(partitions, outputs)
        return outputs

    def input_replaced(self, kind: str) -> Outputs:
        outputs = Outputs()
        if kind == "routed":
            self._handover.repeat_notices(outputs)
        return outputs

    def _follow_handover(self) -> None:
        """Devices may have come or gone, so the next tick sums up every part's demand anew."""
        self._charter.start_over()
        self._wear = WearLedger(self._engine, self._partition)
        self._wear.expect(self._demand_digests)
        self._make_decoders()

    def tick(self, now: datetime) -> Outputs:
        outputs, turn = Outputs(), int(now.timestamp() // 60)
        self.configured()
        self._forecast(self._decoders["routed"].release(now), outputs)
        self._date_first_arrivals(now)
        self._engine.judge_silence(now, outputs)
        if outputs.messages:
            self._gauges = None
        for label, key, value in self._wear.summaries(now.date(), turn):
            if self._demand_digests.get(label) != (digest := crc32(value)):
                self._demand_digests[label] = digest
                self._unsaved_digests.add(label)
                outputs.messages["demand"].append((key, value))
        for path in self._engine.paths.take_unsent(self._engine.table):
            outputs.messages["paths"].append((path.key.encode(), path.to_json()))
        if (summaries := self._summariser.changes(turn)) or self._summariser.has_sent():
            outputs.messages["summaries"] += [*summaries, (TICK_KEY, now.isoformat().encode())]
        outputs.messages["charts"] += self._charter.tick(now, self._handover.growth.partitions)
        self._engine.remove_retired()  # last, since the summaries and the charts must first see that they have gone
        return outputs

    def _date_first_arrivals(self, now: datetime) -> None:
        """Readings that came before any time was known count as heard at the first tick."""
        table = self._engine.table
        undated = np.flatnonzero(table.devices["last_heard"] == HEARD_AT_NO_TIME)
        table.devices["last_heard"][undated] = now.timestamp() * 1000
        table.changed[undated] |= UNSAVED | UNSUMMED

    def checkpoint(self, whole: bool = False) -> Iterator[tuple[str, bytes | None]]:
        self.configured()
        yield "growth", self._handover.growth.model_dump_json().encode()
        yield "charts", self._charter.progress.model_dump_json().encode()
        yield from self._pieces.changed(whole)
        yield from self._joiner.changed(whole)
        labels, self._unsaved_digests = self._demand_digests if whole else self._unsaved_digests, set()
        for piece in sorted({label // DIGESTS_PER_PIECE for label in labels}):
            digests = sorted(item for item in self._demand_digests.items() if item[0] // DIGESTS_PER_PIECE == piece)
            yield f"demand/{piece}", to_json(digests)

    def restore(self, name: str, value: bytes) -> None:
        self.configured()  # before any device, which is stored as it stood under them
        if name == "growth":
            self._handover.growth = Growth.model_validate_json(value)
        elif name == "charts":
            self._charter.progress = Progress.model_validate_json(value)
        elif name.startswith("waiting/"):
            self._joiner.load(name.removeprefix("waiting/"), value)
        elif name.startswith("demand/"):
            self._demand_digests.update(from_json(value))
        else:
            self._pieces.load(name, value)

    def restored(self) -> None:
        self.configured()
        self._make_decoders()
        self._pieces.loaded()
        self._charter.restored()
        self._wear.expect(self._demand_digests)
        self._gauges = None

    def recall_alerts(self, published: Iterable[Alert]) -> None:
        recall(self._engine.table, published)
        self._gauges = None

    def recall_forecasts(self, last_numbers: Mapping[str, int]) -> None:
        table, partitions = self._engine.table, self._handover.growth.partitions
        for device_id, number in last_numbers.items():
            if device_id in table.ids or partition_for(device_id.encode(), partitions) == self._partition:
                slot = table.slot(device_id)
                table.records["forecast_count"][slot] = max(table.records["forecast_count"][slot], number)
                table.changed[slot] |= UNSAVED

    def gauges(self) -> dict[Series, float]:
        if self._gauges is None:
            bounds = np.array(PC_P_BOUNDS_HOURS), np.array(REMAINING_BOUNDS_HOURS)
            labels = {
                "devices": HEALTHS,
                "alerts_open": tuple(kind.name for kind in DEVICE_ALERTS),
                "devices_by_pc_p": tuple(map(bound_label, PC_P_BOUNDS_HOURS)),
                "devices_by_remaining_life": tuple(map(bound_label, REMAINING_BOUNDS_HOURS)),
            }
            self._gauges = {
                (name, label): count
                for name, counts in zip(labels, sweeps.census(self._engine.table.devices, *bounds), strict=True)
                for label, count in zip(labels[name], counts.tolist(), strict=True)
            }
        return self._gauges
