"""The processor of the summaries topic. One worker runs it for the whole deployment."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from fadecast.domain.equipment.alerts import Episodes
from fadecast.domain.equipment.groups import Group
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.domain.equipment.watch import Progress, UnitState, Watch
from fadecast.errors import explain
from fadecast.messages.alerts import EQUIPMENT_ALERTS
from fadecast.messages.equipment import SUMMARY_KEY, DeviceSummary
from fadecast.messages.outputs import Outputs, Record, Rejection, Series
from fadecast.streams.gauges import of_equipment
from fadecast.streams.processor import TICK_KEY, Processor

_GROUP = TypeAdapter(Group)


class EquipmentProcessor(Processor):
    """Emits `units` and `alerts`. Its pieces are `device/<id>`, `unit/<id>`, `group/<JSON>` and `progress`."""

    def __init__(self) -> None:
        self._watch = Watch()

    def process(self, kind: str, records: Sequence[Record]) -> Outputs:
        outputs = Outputs()
        for record in records:
            if record.key == TICK_KEY:  # a partition's, which counts only where ticks come from the topics
                continue
            if record.value is None:
                self._watch.take((record.key or b"").removeprefix(SUMMARY_KEY).decode(errors="replace"), None)
                continue
            try:
                summary = DeviceSummary.model_validate_json(record.value)
            except ValidationError as error:
                outputs.rejections.append(Rejection(record, "invalid", explain(error)))
            else:
                self._watch.take(summary.device_id, summary)
        return outputs

    def configure(self, name: str, value: bytes) -> Outputs:
        if name != "policy":
            raise ValueError("this release knows no such setting")
        self._watch.configure(EquipmentPolicy.model_validate_json(value))
        return Outputs()

    def follow_clock(self, is_own: bool) -> None:
        self._watch.partitions_tick_apart = is_own

    def tick(self, now: datetime) -> Outputs:
        return self._watch.tick(now)

    def checkpoint(self, whole: bool = False) -> Iterable[tuple[str, bytes | None]]:
        watch = self._watch
        devices, units, groups = watch.unsaved_devices, watch.unsaved_units, watch.unsaved_groups
        watch.unsaved_devices, watch.unsaved_units, watch.unsaved_groups = set(), set(), set()
        for device_id in sorted(watch.devices if whole else devices):
            yield f"device/{device_id}", to_json(watch.devices[device_id]) if device_id in watch.devices else None
        for unit_id in sorted(watch.units if whole else units):
            yield f"unit/{unit_id}", to_json(watch.units[unit_id]) if unit_id in watch.units else None
        for group in sorted(watch.groups if whole else groups):
            yield f"group/{to_json(group).decode()}", to_json(watch.groups[group])
        yield "progress", to_json(watch.progress)

    def restore(self, name: str, value: bytes) -> None:
        match name.split("/", 1):
            case "device", _:
                self._watch.hold(DeviceSummary.model_validate_json(value))
            case "unit", unit_id:
                self._watch.units[unit_id] = UnitState.model_validate_json(value)
            case "group", group:
                self._watch.groups[_GROUP.validate_json(group)] = Episodes.model_validate_json(value)
            case ["progress"]:
                self._watch.progress = Progress.model_validate_json(value)
            case _:
                raise ValueError("this release knows no such piece")

    def restored(self) -> None:
        self._watch.restored()

    def gauges(self) -> dict[Series, float]:
        counts = self._watch.open_alerts()
        return {("alerts_open", kind.name): counts[kind.name] for kind in EQUIPMENT_ALERTS} | of_equipment(self._watch)
