"""Units, lots and sites, and the next visit, from a file or a data frame of readings."""

import logging
from collections.abc import Iterable
from datetime import UTC, date, datetime

import polars as pl
from pydantic import BaseModel

from fadecast.api.light_models import ModelSource
from fadecast.api.light_readings import FileReadings
from fadecast.api.light_survey import Survey
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.equipment import summaries, visit
from fadecast.domain.equipment.alerts import Episodes, review_group, review_unit
from fadecast.domain.equipment.groups import compare_groups, group_of
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.domain.equipment.summaries import Summariser
from fadecast.domain.equipment.units import end_of, units_of
from fadecast.errors import InputError
from fadecast.messages.alerts import Alert
from fadecast.messages.equipment import DeviceSummary, GroupReport, UnitOutlook, VisitLine
from fadecast.messages.frames import message_frame
from fadecast.messages.outputs import Outputs
from fadecast.progress import Progress
from fadecast.spelling.dates import parse_date
from fadecast.tables import ReadOptions, Source

log = logging.getLogger(__name__)

SAMPLED = 6 * summaries.SAMPLED  # of each lot and site, as the daemon has with its default partitions


def forecast_units(
    readings: Source,
    *,
    until: date | str | None = None,
    model: ModelSource = None,
    equipment: EquipmentPolicy | None = None,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """The outlook of each `unit_id`, as the units topic has it, with the shortest remaining life first.

    `until` is the date to which the replacements must make a unit last. `model` is as in `forecast_light`.
    """
    survey = Survey(readings, model, equipment, policy, options, progress, with_forecasts=False)
    return units_in(survey, None if until is None else day_ahead(until, survey))


def compare_lots(
    readings: Source,
    *,
    model: ModelSource = None,
    equipment: EquipmentPolicy | None = None,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Each `lot` and `site` against its peers, with those that wear fast or run hot first."""
    return groups_in(Survey(readings, model, equipment, policy, options, progress, with_forecasts=False))


def plan_visit(
    readings: Source,
    *,
    by: date | str,
    model: ModelSource = None,
    equipment: EquipmentPolicy | None = None,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """By site and unit, what to clean and to replace for everything to last until `by`, and the spares to bring."""
    survey = Survey(readings, model, equipment, policy, options, progress, with_forecasts=False)
    return visit_in(survey, day_ahead(by, survey))


def units_in(survey: Survey, until: date | None) -> pl.DataFrame:
    _need_label(survey.readings, "unit_id", summaries.UNIT)
    equipment = survey.equipment.model_copy(update={"until": until} if until else {})
    summariser = Summariser(survey.engine)
    outlooks = [unit.outlook() for unit in units_of(_read(summariser.messages(summariser.sample(0))), equipment)]
    known = {outlook.unit_id for outlook in outlooks}
    for unit_id in sorted((equipment.limits.keys() | equipment.irradiance_limits.keys()) - known):
        log.warning("The settings give a limit for the unit %r, which %s does not have", unit_id, survey.readings.name)
    return _frame(UnitOutlook, outlooks).sort("remaining_hours_p50", "unit_id", nulls_last=True)


def groups_in(survey: Survey) -> pl.DataFrame:
    _need_label(survey.readings, "lot or site", summaries.LOT, summaries.SITE)
    summariser = Summariser(survey.engine)
    reports = compare_groups(_read(summariser.messages(summariser.sample(SAMPLED))), survey.equipment)
    worst_first = pl.col("findings").list.len(), "wear_factor"
    return _frame(GroupReport, reports).sort(worst_first, descending=True, nulls_last=True, maintain_order=True)


def visit_in(survey: Survey, until: date) -> pl.DataFrame:
    summariser = Summariser(survey.engine)
    devices = _read(summariser.messages(summariser.in_service(), all_fades=True))
    return _frame(VisitLine, visit.plan_visit(devices, until, survey.equipment, survey.readings.policy))


def equipment_alerts(
    units: pl.DataFrame | None, groups: pl.DataFrame | None, policy: EquipmentPolicy, now: datetime
) -> pl.DataFrame:
    """The alerts that the daemon would raise on first seeing these rows of `units_in` and `groups_in`."""
    outputs = Outputs()
    for row in () if units is None else units.iter_rows(named=True):
        review_unit(UnitOutlook(**row), Episodes(), policy, outputs)
    for row in () if groups is None else groups.iter_rows(named=True):
        report = GroupReport(**row)
        review_group(group_of(report), report, Episodes(), outputs, now)
    return message_frame(Alert, (value or b"" for _, value in outputs.messages["alerts"]))


def _need_label(readings: FileReadings, name: str, *labels: int) -> None:
    if not readings.columns["labels"][:, labels].any():
        raise InputError(f"{readings.name} gives no device a {name}. Add that column, or name it with --column")


def day_ahead(given: date | str, survey: Survey) -> date:
    """The date, if it is one that these readings can be planned for."""
    readings = survey.readings
    day = parse_date(given) if isinstance(given, str) else given
    if day is None:
        raise InputError(f"{given!r} is not a date")
    if not readings.has_times:
        raise InputError(f"{readings.name} has no times, and dates need them")
    usual_ms = pl.Series(readings.columns["time"], nan_to_null=True).median()
    if isinstance(usual_ms, float) and end_of(day) < usual_ms:
        middle = datetime.fromtimestamp(usual_ms / 1000, UTC).date()
        raise InputError(f"{day} is in the past: half of the readings in {readings.name} are from {middle} or later")
    return day.date() if isinstance(day, datetime) else day


def _read(messages: Iterable[tuple[bytes, bytes]]) -> list[DeviceSummary]:
    return [DeviceSummary.model_validate_json(value) for _, value in messages]


def _frame(message_type: type[BaseModel], messages: Iterable[BaseModel]) -> pl.DataFrame:
    return message_frame(message_type, (message.model_dump_json().encode() for message in messages))
