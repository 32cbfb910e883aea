"""The report of `light forecast`, `units`, `lots` and `visit`: every view that a file of readings can fill."""

from collections.abc import Callable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fadecast.api.light_equipment import equipment_alerts, groups_in, units_in, visit_in
from fadecast.api.light_survey import Survey
from fadecast.api.light_trial import trial_scores
from fadecast.domain.devices import traces
from fadecast.messages.charts import StoredTrace
from fadecast.view.part_models import Scores
from fadecast.view.report import Report
from fadecast.view.trace import chart_of


def write_light_report(
    path: Path,
    survey: Survey,
    opens_at: str,
    about: Mapping[str, object],
    *,
    until: date | None = None,
    chosen: pl.DataFrame | None = None,
    site: str | None = None,
    answer: pl.DataFrame | None = None,
) -> None:
    """`answer` has the rows of the view that it `opens_at`, where the command has worked them out.

    `until` is the date to which everything must last. Without one, the reader can choose it on the page.
    `chosen` has the forecasts that a filter has left, at `site` if it was by site. The report then holds no other
    device, and so has no view that is about the whole fleet.
    """
    fleet = survey.run.latest()
    newest = fleet["time"].max()
    as_of = newest if isinstance(newest, datetime) else datetime.now(UTC)
    report = Report(as_of.date(), about, opens_at)
    report.header["visit_until"] = until
    forecasts = fleet if chosen is None else chosen

    def rows_of(view: str, work_out: Callable[[], pl.DataFrame]) -> pl.DataFrame:
        return answer if view == opens_at and answer is not None else work_out()

    at_site = pl.lit(True) if site is None else pl.col("site").str.to_lowercase() == site.strip().lower()
    units = groups = None
    if fleet["unit_id"].count():
        units = rows_of("units", lambda: units_in(survey, until)).filter(at_site)
    if until:
        report.add(planned_visit=rows_of("visit", lambda: visit_in(survey, until)).filter(at_site))
    if chosen is None and fleet["lot"].count() + fleet["site"].count():
        groups = rows_of("lots", lambda: groups_in(survey))
    survey.run.judge_silence(as_of)
    device_alerts = survey.run.alerts().join(forecasts, on="device_id", how="semi", maintain_order="left")
    alerts = pl.concat([device_alerts, equipment_alerts(units, groups, survey.equipment, as_of)])
    report.add(forecasts=forecasts, units=units, compared_groups=groups, alerts=alerts)

    table = survey.engine.table
    stored = dict(zip(table.ids, traces.stored(table.devices, np.arange(len(table))), strict=True))

    def chart(forecast: dict[str, Any]) -> dict[str, Any]:
        is_read = "awaiting_reading" not in (forecast["flags"] or ())
        hours, outputs = ([forecast["hours"]], [forecast["measured_output"]]) if is_read else ([], [])
        return chart_of(hours, outputs, forecast["life"], stored[forecast["device_id"]])

    report.contents.models |= {f"{part}/learned": model for part, model in survey.models.learned.items()}
    report.contents.models |= {f"{part}/sent": model for part, model in survey.models.sent.items()}
    report.write(path, chart, _scores(survey, fleet, stored) if chosen is None else None)


def _scores(survey: Survey, fleet: pl.DataFrame, stored: dict[str, StoredTrace]) -> Scores:
    """By device. The trial of a part's learned model stands in for all its devices' own, under the first of them."""
    trials, scores = trial_scores(survey.engine), {}
    for (part,), devices in fleet.group_by(pl.col("part_number").fill_null("")):
        if part in trials:
            scores[devices["device_id"][0]] = trials[str(part)]
        else:
            scores |= {device: (stored[device].scored, stored[device].covered) for device in devices["device_id"]}
    return scores
