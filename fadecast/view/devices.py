"""Each device's newest forecast and its chart, from the charts and forecasts topics together."""

from collections.abc import Iterable
from typing import Any

import msgspec

from fadecast.messages.charts import PROGRESS_KEY, Chart, StoredTrace
from fadecast.messages.unreadable import UNREADABLE
from fadecast.view.rows import key_text
from fadecast.view.trace import Trace, chart_of

INHERITED = "inherited"  # the kind of a forecast from before the daemon kept traces, which only adds to a chart

Entry = tuple[str, bytes | None, bytes | None]  # a record's kind of topic, key and value


class _Forecast(msgspec.Struct, gc=False):
    """The little that is read of every forecast. Only a device's newest is read in full."""

    device_id: str
    hours: float
    id: str | None = None
    life: int | None = None
    measured_output: float | None = None
    flags: tuple[str, ...] | None = None

    @property
    def number(self) -> int:
        digits = (self.id or "").rpartition(":")[2]
        return int(digits) if digits.isdecimal() and len(digits) < 20 else 0


_read_forecast = msgspec.json.Decoder(_Forecast, strict=False).decode
_read_chart = msgspec.json.Decoder(Chart).decode


class Devices:
    def __init__(self) -> None:
        self.taken = 0
        self.scores: dict[str, tuple[int, int]] = {}
        """How many of a device's forecasts were scored, and how many of those held."""
        self._news: dict[str, bytes | None] = {}
        self._numbers: dict[str, int] = {}  # of the forecasts that are shown
        self._restated: set[str] = set()  # the devices whose forecast is from their chart
        self._stored: dict[str, StoredTrace] = {}
        self._traces: dict[str, Trace] = {}
        self._inherited: dict[str, Trace] = {}

    def take(self, entries: Iterable[Entry]) -> list[Entry]:
        """Keep what is about devices, and give back the rest, with any forecast that cannot be read."""
        rest = []
        for entry in entries:
            kind, key, value = entry
            try:
                if kind == "forecasts":
                    self._take_forecast(key, value)
                elif kind == "charts":
                    self._take_chart(key or b"", value)
                elif kind == INHERITED:
                    self._take_inherited(key, value)
                else:
                    rest.append(entry)
            except UNREADABLE:
                if kind == "forecasts":
                    rest.append(entry)
        return rest

    def news(self) -> list[Entry]:
        """The newest forecast of each device that has changed since the last call, or its tombstone."""
        news, self._news = self._news, {}
        return [("forecasts", device_id.encode(), forecast) for device_id, forecast in news.items()]

    def chart(self, device_id: str) -> dict[str, Any]:
        stored, trace, older = self._stored.get(device_id), self._traces.get(device_id), self._inherited.get(device_id)
        if trace is None or (stored and device_id in self._restated and trace.life != stored.life):
            trace = Trace(stored.life if stored else None)
        if older is None or older.life != trace.life:
            return trace.chart(stored)
        return chart_of(older.hours + trace.hours, older.outputs + trace.outputs, trace.life, stored)

    def _take_forecast(self, key: bytes | None, value: bytes | None) -> None:
        self.taken += 1
        if value is None:
            return self._forget(key_text(key))
        forecast = _read_forecast(value)
        device_id, number = forecast.device_id, forecast.number
        _add(forecast, self._traces)
        if device_id not in self._restated or number >= self._numbers[device_id]:
            self._news[device_id], self._numbers[device_id] = value, number
            self._restated.discard(device_id)
        return None

    def _take_chart(self, key: bytes, value: bytes | None) -> None:
        if key.startswith(PROGRESS_KEY):
            return
        self.taken += 1
        device_id = key_text(key)
        if value is None:
            if device_id in self._restated:  # otherwise the forecasts topic tells, and it may have come back since
                self._forget(device_id)
            return
        chart = _read_chart(value)
        self._stored[device_id] = chart.trace
        self.scores[device_id] = chart.trace.scored, chart.trace.covered
        if device_id in self._restated or chart.number > self._numbers.get(device_id, -1):
            self._news[device_id], self._numbers[device_id] = bytes(chart.forecast), chart.number
            self._restated.add(device_id)

    def _take_inherited(self, key: bytes | None, value: bytes | None) -> None:
        self.taken += 1
        if value is None:
            self._inherited.pop(key_text(key), None)
        elif (forecast := _read_forecast(value)).device_id in self._numbers:
            _add(forecast, self._inherited)

    def _forget(self, device_id: str) -> None:
        self._news[device_id] = None
        self._restated.discard(device_id)
        for by_device in (self.scores, self._numbers, self._stored, self._traces, self._inherited):
            by_device.pop(device_id, None)


def _add(forecast: _Forecast, traces: dict[str, Trace]) -> None:
    trace = traces.get(forecast.device_id)
    if trace is None:
        trace = traces[forecast.device_id] = Trace(forecast.life)
    elif forecast.life not in (None, trace.life):
        meter_ran_on = not trace.hours or forecast.hours >= trace.hours[-1]
        trace = traces[forecast.device_id] = Trace(forecast.life, forecast.hours if meter_ran_on else 0.0)
    if forecast.measured_output is not None and "awaiting_reading" not in (forecast.flags or ()):
        trace.add(forecast.hours, forecast.measured_output)
