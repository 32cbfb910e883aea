"""Run a file of readings through the daemon's engine, and keep what the commands ask about afterwards."""

from datetime import datetime

import numpy as np
import polars as pl

from fadecast.api.light_readings import FileReadings
from fadecast.domain.devices import what_if
from fadecast.domain.devices.engine import Forecasts
from fadecast.domain.devices.model_set import ModelSet
from fadecast.domain.devices.records import AGE, ROW, Array, as_matrix
from fadecast.messages.alerts import Alert
from fadecast.messages.forecasts import Forecast
from fadecast.messages.frames import message_frame
from fadecast.messages.outputs import Outputs
from fadecast.models.light import asm, wear
from fadecast.progress import Progress
from fadecast.streams.light.encoding import OUTPUT_DECIMALS, ForecastEncoder

ROWS_AT_ONCE = 16_384
NO_READINGS = "the device has no readings"
BEFORE_THIS_LIFE = "these hours are before the device's present life"


class FileRun:
    """Every device after its last reading."""

    def __init__(self, readings: FileReadings, models: ModelSet, progress: Progress | None = None):
        engine = self.engine = readings.new_engine(models)
        self._outputs = Outputs()
        count = len(engine.table)
        adapted = asm.Adapted.blank(count)
        self._latest = Forecasts(np.zeros(count, ROW), np.zeros((count, wear.STATE_SIZE)), adapted)  # by slot
        for chunk in readings.chunks(self._outputs, progress):
            for forecasts in engine.forecast(chunk, self._outputs):
                self._keep_latest(forecasts)
        last_was_no_news = engine.table.devices["forecast_count"] > self._latest.rows["number"]
        for forecasts in engine.restate(np.flatnonzero(last_was_no_news)):
            self._keep_latest(forecasts)

    def latest(self) -> pl.DataFrame:
        """The last `Forecast` of each device, in the order of their first readings."""
        encoder, rows = ForecastEncoder(self.engine), self._latest.rows
        slots = np.flatnonzero((rows["life"] > 0) & (rows["retired"] == 0))
        groups = (rows.take(slots[first : first + ROWS_AT_ONCE]) for first in range(0, len(slots) or 1, ROWS_AT_ONCE))
        return pl.concat(message_frame(Forecast, encoder.encode(group)[1]) for group in groups)

    def judge_silence(self, now: datetime) -> None:
        """Raise the alerts of overdue devices. Each counts as heard at the time of its last reading, or else now."""
        devices, alerts = self.engine.table.devices, self._outputs.messages["alerts"]
        devices["last_heard"] = np.nan_to_num(devices["time"], nan=now.timestamp() * 1000)
        judged = None
        while judged != len(alerts):  # a call takes a bounded number of devices
            judged = len(alerts)
            self.engine.judge_silence(now, self._outputs)

    def alerts(self) -> pl.DataFrame:
        return message_frame(Alert, (value or b"" for _, value in self._outputs.messages["alerts"]))

    def at(self, points: pl.DataFrame) -> pl.DataFrame:
        """A forecast for each point, with the point's stress from the device's last reading on."""
        rows, known = self._latest.rows, self.engine.table.ids
        slots = np.array(list(map(known.find, points["device_id"].to_list())), np.int64)
        asked = points.select("hours", "temperature_c", "current_ma").to_numpy(order="c", writable=True)
        asked[:, AGE] -= (rows["hours"] - rows["age"])[slots]
        found = (slots >= 0) & (rows["life"][slots] > 0) & (rows["retired"][slots] == 0)
        answered = found & (asked[:, AGE] >= 0)
        names = what_if.COLUMNS
        answers = np.full((len(points), len(names)), np.nan)
        answers[answered] = what_if.outputs_at(self.engine, self._latest, slots[answered], asked[answered])
        unknown, too_early = pl.Series(~found), pl.Series(~answered)
        return points.select("device_id", "hours", "temperature_c", "current_ma").with_columns(
            *pl.DataFrame(answers, schema=names, orient="row").select(pl.all().round(OUTPUT_DECIMALS).fill_nan(None)),
            withheld=pl.when(unknown).then(pl.lit(NO_READINGS)).when(too_early).then(pl.lit(BEFORE_THIS_LIFE)),
        )

    def _keep_latest(self, forecasts: Forecasts) -> None:
        slots, from_end = np.unique(forecasts.rows["slot"][::-1].astype(np.int64), return_index=True)
        for kept, made in zip(_arrays(self._latest), _arrays(forecasts), strict=True):
            kept[slots] = made[-1 - from_end]


def _arrays(forecasts: Forecasts) -> tuple[Array, ...]:
    return as_matrix(forecasts.rows), forecasts.states, *forecasts.asm
