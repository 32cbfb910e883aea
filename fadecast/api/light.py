"""Light-output forecasts from a file or a data frame of readings."""

import logging
from datetime import date
from typing import NamedTuple

import polars as pl

from fadecast.api.light_models import ModelSource, models_for
from fadecast.api.light_readings import FileReadings
from fadecast.api.light_survey import Survey
from fadecast.domain.devices.demand import WearLedger
from fadecast.domain.devices.policy import LightPolicy
from fadecast.errors import InputError
from fadecast.messages.reading_checks import KELVIN
from fadecast.messages.readings import ReadingFormat
from fadecast.progress import Progress
from fadecast.spelling.dates import parse_date
from fadecast.tables import ReadOptions, Source, Table, read_table
from fadecast.tables.readings import fault_in, within_limits

log = logging.getLogger(__name__)


class Findings(NamedTuple):
    result: pl.DataFrame
    latest: pl.DataFrame  # of the devices asked about


def forecast_light(
    readings: Source,
    *,
    model: ModelSource = None,
    at: Source | None = None,
    due_by: date | str | None = None,
    site: str | None = None,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """The latest forecast of each device, with the shortest remaining life first.

    `model` is a trained model, its file, or "generic". Without one, a model is learned from the readings themselves,
    where that forecasts better than the generic one.
    `at` has rows of `device_id`, `hours` and optionally `temperature_c` and `current_ma`. The result then has a row for
    each: the output at those hours, were the device run at that stress from its last reading on.
    `due_by` keeps the devices that may be under their threshold by that date, and `site` those at one site.
    """
    survey = Survey(readings, model=model, policy=policy, options=options, progress=progress)
    return examine(survey, at, due_by, site, options).result


def examine(
    survey: Survey, at: Source | None, due_by: date | str | None, site: str | None, options: ReadOptions | None
) -> Findings:
    """`forecast_light`, with what a report needs besides."""
    valid, policy = survey.readings, survey.readings.policy
    day = parse_date(due_by) if isinstance(due_by, str) else due_by
    if due_by is not None and day is None:
        raise InputError(f"{due_by!r} is not a date")
    if day and policy.method == "asm":
        raise InputError("the published method gives no remaining life, so it cannot say which devices are due")
    if day and not valid.has_times:
        raise InputError(f"{valid.name} has no times, and dates need them. Go by remaining_hours_p10, or add a time")
    points = None if at is None else _checked(read_table(at, "points", options), policy)

    latest = survey.run.latest().sort("remaining_hours_p50", "device_id", nulls_last=True)
    if site is not None:
        latest = _at_site(latest, site)
    if day:
        latest = _due(latest, day)
    if points is None:
        return Findings(latest, latest)
    if site is not None or day:
        points = points.join(latest, on="device_id", how="semi", maintain_order="left")
    answers = survey.run.at(points)
    for reason, count in answers["withheld"].drop_nulls().value_counts(sort=True).iter_rows():
        log.warning("%s of the rows asked about have no forecast: %s", f"{count:,}", reason)
    return Findings(answers, latest)


def demand(
    readings: Source,
    *,
    as_of: date,
    model: ModelSource = None,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> list[bytes]:
    """The `Demand` messages that the daemon would publish on that day, one for each part number."""
    valid = FileReadings(readings, policy, options)
    engine = valid.placed(models_for(valid, model, progress, lives_only=True), progress)
    return [value for _, _, value in WearLedger(engine).summaries(as_of)]


def _checked(points: Table, policy: LightPolicy) -> pl.DataFrame:
    """People type these rows, so they may be in Celsius even where the readings come in kelvin."""
    frame, temperature = points.frame, pl.col("temperature_c")
    if policy.temperature_unit == KELVIN.other:
        in_kelvin = temperature > KELVIN.seems_other[0]
        frame = frame.with_columns(pl.when(in_kelvin).then(KELVIN.convert(temperature)).otherwise(temperature))
    for row in frame.filter(~within_limits(frame)).iter_rows(named=True):
        fault = fault_in(row | {"event": "off"}, ReadingFormat())  # the event stands in for a reading's output
        raise InputError(f"{points.name}, row {row['_row']}: {fault}")
    return frame


def _at_site(latest: pl.DataFrame, site: str) -> pl.DataFrame:
    sites = latest["site"].drop_nulls().unique().sort().to_list()
    chosen = [site] if site in sites else [name for name in sites if name.casefold() == site.strip().casefold()]
    if not chosen:
        known = f"The sites are {', '.join(sites[:20])}" if sites else "The readings name no site"
        raise InputError(f"no device is at the site {site!r}. {known}{', ...' if len(sites) > 20 else ''}")
    return latest.filter(pl.col("site").is_in(chosen))


def _due(latest: pl.DataFrame, day: date) -> pl.DataFrame:
    """The devices that are under their threshold, or have at least a 10% chance to be by that day."""
    due = (
        pl.when(pl.col("health") == "below_threshold")
        .then(pl.lit("now"))
        .when(pl.col("threshold_date_p50") <= day)
        .then(pl.lit("likely"))
        .when(pl.col("threshold_date_p10") <= day)
        .then(pl.lit("possible"))
    )
    latest = latest.with_columns(due=due)
    undated = latest.filter(pl.col("due").is_null() & pl.col("threshold_date_p10").is_null())
    reasons = undated["withheld"].fill_null("their times show no duty cycle")
    for reason, count in reasons.value_counts(sort=True).iter_rows():
        log.warning("%s of the devices have no date, and are not listed: %s", f"{count:,}", reason)
    return latest.filter(pl.col("due").is_not_null()).sort("site", "threshold_date_p10", "device_id")
