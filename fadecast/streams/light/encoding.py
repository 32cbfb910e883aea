"""The template that turns rows into `Forecast` messages."""

import re
from collections.abc import Iterable, Sequence
from mmap import ACCESS_COPY, mmap

import numpy as np
from pydantic_core import to_json

from fadecast.domain.devices.engine import Engine
from fadecast.domain.devices.outlook import WITHHELD
from fadecast.domain.devices.records import FLAGS, POINTS, QUANTILES, ROW, Array, as_matrix
from fadecast.messages.alerts import HEALTHS
from fadecast.messages.forecasts import Forecast, Point
from fadecast.messages.json_template import (
    DATE,
    ID,
    LABEL,
    LITERAL,
    NUMBER,
    PREFIX_BYTES,
    STEP,
    TIME,
    WORD,
    fill,
    overlapping,
)
from fadecast.messages.readings import LABELS
from fadecast.messages.texts import Texts
from fadecast.models.light.layout import ROOTS

OUTPUT_DECIMALS, HOURS_DECIMALS = 5, 4
_NEEDS_ESCAPE = re.compile(rb'[\x00-\x1f"\\]')
_COLUMNS = {name: place[1] // 8 for name, place in (ROW.fields or {}).items()}
_VALUE_BYTES = 28  # the longest number or time


class ForecastEncoder:
    """Writes an engine's rows, and keeps up with its labels and models."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._labels = Texts([b""])
        self._models = engine.models
        self._template = _Template([model.version for model in engine.models.models])

    def messages(self, rows: Array) -> Iterable[tuple[bytes, bytes | None]]:
        """Each row's key and message, which is a tombstone for a device that was retired."""
        keys, forecasts = self.encode(rows)
        values: list[bytes | None] = list(forecasts)
        for index in rows["retired"].nonzero()[0].tolist():
            values[index] = None
        return zip(keys, values, strict=True)

    def encode(self, rows: Array) -> tuple[list[bytes], list[bytes]]:
        """The rows' keys, and their forecasts."""
        engine = self._engine
        if self._models is not engine.models:
            self._models = engine.models
            self._template = _Template([model.version for model in engine.models.models])
        if new_labels := engine.table.labels[len(self._labels) :]:
            self._labels.extend(map(to_json, new_labels))
        keys = engine.table.ids.encoded(rows["slot"].astype(np.int64))
        return keys, self._template.fill(rows, keys, self._labels)


class _Template:
    def __init__(self, model_versions: Sequence[str]) -> None:
        self._words = Texts()
        self._listed: list[tuple[object, ...]] = []
        self._row_bytes = PREFIX_BYTES
        self._reserve(1 << 16)
        step = self._step
        step('{"id":"', ID)
        step(":", NUMBER, "number")
        step('","device_id":"', ID)
        step('"', LITERAL)
        for index, label in enumerate(LABELS):
            if label in Forecast.__annotations__:
                step(f',"{label}":', LABEL, "labels", element=index)
        step(',"time":', TIME, "stamp")
        step(',"hours":', NUMBER, "hours", HOURS_DECIMALS)
        step(',"life":', NUMBER, "life")
        step(',"measured_output":', NUMBER, "measured", 6)
        step(',"delivered_output":', NUMBER, "delivered", 6)
        step(',"fouling_share":', NUMBER, "fouling", 4)
        self._choice(',"health":', "health", HEALTHS)
        step(',"pc_p_hours":', NUMBER, "pc_p", 2)
        step(',"trusted_hours":', NUMBER, "trusted", 2)
        for root in range(ROOTS):
            step("," if root else ',"root_weights":[', NUMBER, "root_weights", 3, root)
        step('],"weight_change_ratio":', NUMBER, "change_ratio", 5)
        step(',"threshold":', NUMBER, "threshold", 6)
        for index, quantile in enumerate(QUANTILES):
            step(f',"remaining_hours_{quantile}":', NUMBER, "remaining", 0, index)
        self._choice(',"withheld":', "withheld", WITHHELD)
        for index, quantile in enumerate(QUANTILES):
            step(f',"threshold_date_{quantile}":', DATE, "dates", 0, index)
        masks = range(1 << len(FLAGS))
        self._choice(',"flags":', "flags", ([flag for bit, flag in enumerate(FLAGS) if m >> bit & 1] for m in masks))
        self._choice(',"model_version":', "model", model_versions)
        for point in range(POINTS):
            for index, name in enumerate(Point.__annotations__):
                opening = "," if index else "},{" if point else ',"forecast":[{'
                decimals = HOURS_DECIMALS if name == "hours" else OUTPUT_DECIMALS
                step(f'{opening}"{name}":', NUMBER, "points", decimals, len(Point.__annotations__) * point + index)
        step("}]}", LITERAL)
        self._steps = np.array(self._listed, STEP)

    def _reserve(self, size: int) -> None:
        """What is read from a mapping is bytes, and its unused pages cost nothing."""
        self._buffer = mmap(-1, size, access=ACCESS_COPY)
        self._out = overlapping(self._buffer)

    def _step(self, prefix: str, kind: int, field: str = "slot", detail: int = 0, element: int = 0) -> None:
        """Write `prefix`, and then one element of a ROW's field. `detail` is a number's decimals."""
        padded = np.frombuffer(prefix.encode().ljust(PREFIX_BYTES), "<i8")
        self._listed.append((padded, len(prefix), kind, _COLUMNS[field] + element, detail))
        self._row_bytes += len(prefix) + _VALUE_BYTES

    def _choice(self, prefix: str, field: str, values: Iterable[object]) -> None:
        texts = [to_json(value) if value else b"" for value in values]
        self._step(prefix, WORD, field, len(self._words))
        self._words.extend(texts)
        self._row_bytes += max(map(len, texts))

    def fill(self, rows: Array, keys: Sequence[bytes], labels: Texts) -> list[bytes]:
        """A message for each row. `keys` has each row's device id."""
        if _NEEDS_ESCAPE.search(b"".join(keys)):
            keys = [to_json(key.decode())[1:-1] for key in keys]
        ids = np.frombuffer(b"\n".join(keys) + b"\n", np.uint8)
        if (room := len(rows) * (self._row_bytes + 2 * labels.longest) + 2 * len(ids)) > len(self._buffer):
            self._reserve(2 * room)
        words, lengths = self._words, np.empty(len(rows), np.int64)
        fill(
            self._steps,
            as_matrix(rows),
            ids,
            labels.bytes,
            labels.bounds,
            words.bytes,
            words.bounds,
            self._out,
            lengths,
        )
        self._buffer.seek(0)
        return list(map(self._buffer.read, lengths.tolist()))
