"""What the page shows: the latest message about each thing, the open alerts, and the models."""

from collections.abc import Collection, Iterable
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple

from fadecast.errors import InputError
from fadecast.messages.plans import rank_of
from fadecast.messages.unreadable import UNREADABLE
from fadecast.models.light.model import LightModel
from fadecast.view.part_models import ModelRow, Scores, model_rows
from fadecast.view.rows import ROWS, AlertRow, Row, key_text

MODEL_KINDS = ("models", "learned")
KINDS = (*ROWS, *MODEL_KINDS)
PART_KINDS = ("ltb", "plans")
MOST_MARKED = 12  # of a device's alerts, on its chart

_DECODERS = {kind: msgspec.json.Decoder(row, strict=False) for kind, row in ROWS.items()}


class Contents:
    """Memory follows the number of devices, parts and open alerts, never the number of messages."""

    def __init__(self) -> None:
        self.taken = 0
        self.unreadable = 0
        self._rows: dict[str, dict[str, Any]] = {kind: {} for kind in ROWS}
        self.models: dict[str, LightModel] = {}
        self._messages: dict[str, dict[str, bytes]] = {kind: {} for kind in ROWS}
        self._raised: dict[str, tuple[AlertRow, ...]] = {}  # by device, also when they have cleared
        self._advice: dict[str, bytes] = {}  # the last recommendation of each case that has since been decided

    def take(self, records: Iterable[tuple[str, bytes | None, bytes | None]]) -> None:
        """Apply records, each as its kind of topic, key and value. One that cannot be read is counted and skipped."""
        for kind, key, value in records:
            self.taken += 1
            try:
                if kind in MODEL_KINDS:
                    self._take_model(key_text(key), value)
                elif value is None:
                    self._forget(kind, key_text(key))
                else:
                    self._take_message(kind, key, value)
            except (*UNREADABLE, InputError):
                self.unreadable += 1

    def _take_message(self, kind: str, key: bytes | None, value: bytes) -> None:
        row: Any = _DECODERS[kind].decode(value)
        if kind in PART_KINDS:
            row.key = key_text(key) or row.part_number
        elif kind == "resolutions":
            self._keep_advice(row.case_id, row.state)
        elif kind == "alerts" and row.state == "cleared":
            return self._forget(kind, row.id)
        elif kind == "alerts" and row.device_id:
            earlier = (alert for alert in self._raised.get(row.device_id, ()) if alert.id != row.id)
            self._raised[row.device_id] = (*earlier, row)[-MOST_MARKED:]
        own_key = getattr(row, row.__struct_fields__[0])
        self._rows[kind][own_key], self._messages[kind][own_key] = row, value
        return None

    def _take_model(self, key: str, value: bytes | None) -> None:
        if value is None or key.endswith("/withdrawn"):
            self.models.pop(key, None)
        else:
            self.models[key] = LightModel.from_json(value)

    def _keep_advice(self, case_id: str, state: str | None) -> None:
        before = self._rows["resolutions"].get(case_id)
        if state != "decided":
            self._advice.pop(case_id, None)
        elif before and before.state == "open":
            self._advice[case_id] = self._messages["resolutions"][case_id]

    def _forget(self, kind: str, key: str) -> None:
        self._rows[kind].pop(key, None)
        self._messages[kind].pop(key, None)
        if kind == "forecasts":
            self._raised.pop(key, None)
        elif kind == "resolutions":
            self._advice.pop(key, None)

    def overview(self, scores: Scores) -> dict[str, Any]:
        """Every table, with plans in the order of their urgency. `scores` are by device."""
        rows: dict[str, Collection[Row]] = {kind: by_key.values() for kind, by_key in self._rows.items()}
        rows["plans"] = sorted(rows["plans"], key=lambda plan: rank_of(asdict(plan)))
        tables = {kind: table_of(ROWS[kind], rows[kind]) for kind in ROWS}
        tables["models"] = table_of(ModelRow, model_rows(self._rows["forecasts"].values(), self.models, scores))
        return {"tables": tables, "unreadable": self.unreadable}

    def detail(self, kind: str, key: str) -> dict[str, Any]:
        """The whole message behind a row, with what came before it. Raises KeyError where there is no such row."""
        message: dict[str, Any] = msgspec.json.decode(self._messages[kind][key])
        if kind == "forecasts":
            message["alerts"] = self._raised.get(key, ())
        elif kind == "resolutions" and key in self._advice:
            message["advice"] = msgspec.json.decode(self._advice[key])
        return message


def table_of(row_type: type[Row], rows: Iterable[Row]) -> dict[str, Any]:
    return {"columns": row_type.__struct_fields__, "rows": list(map(astuple, rows))}


def page_json(value: object) -> bytes:
    """JSON that a browser can parse: NaN becomes null."""
    return msgspec.json.encode(value, enc_hook=float)  # the hook is for NumPy's numbers
