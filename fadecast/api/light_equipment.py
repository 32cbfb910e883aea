"""Units, lots and sites, and the next visit, from a file or a data frame of readings."""

import logging
from collections.abc import Iterable
from datetime import UTC, date, datetime

import polars as pl
from pydantic import BaseModel

from fadecast.api.light_models import ModelSource, models_for
from fadecast.api.light_readings import FileReadings, Progress
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.equipment import summaries, visit
from fadecast.domain.equipment.groups import compare_groups
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.domain.equipment.summaries import Summariser
from fadecast.domain.equipment.units import end_of, units_of
from fadecast.errors import InputError
from fadecast.messages.equipment import DeviceSummary, GroupReport, UnitOutlook, VisitLine
from fadecast.messages.frames import message_frame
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
    equipment, valid = equipment or EquipmentPolicy(), FileReadings(readings, policy, options)
    _need_label(valid, "unit_id", summaries.UNIT)
    if until is not None:
        equipment = equipment.model_copy(update={"until": _day(until, valid)})
    summariser = _run(valid, model, progress)
    outlooks = [unit.outlook() for unit in units_of(_read(summariser.messages(summariser.sample(0))), equipment)]
    known = {outlook.unit_id for outlook in outlooks}
    for unit_id in sorted((equipment.limits.keys() | equipment.irradiance_limits.keys()) - known):
        log.warning("The settings give a limit for the unit %r, which %s does not have", unit_id, valid.name)
    return _frame(UnitOutlook, outlooks).sort("remaining_hours_p50", "unit_id", nulls_last=True)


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
    valid = FileReadings(readings, policy, options)
    _need_label(valid, "lot or site", summaries.LOT, summaries.SITE)
    summariser = _run(valid, model, progress)
    reports = compare_groups(_read(summariser.messages(summariser.sample(SAMPLED))), equipment or EquipmentPolicy())
    worst_first = pl.col("findings").list.len(), "wear_factor"
    return _frame(GroupReport, reports).sort(worst_first, descending=True, nulls_last=True, maintain_order=True)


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
    valid = FileReadings(readings, policy, options)
    day = _day(by, valid)
    summariser = _run(valid, model, progress)
    devices = _read(summariser.messages(summariser.in_service(), all_fades=True))
    return _frame(VisitLine, visit.plan_visit(devices, day, equipment or EquipmentPolicy(), valid.policy))


def _need_label(readings: FileReadings, name: str, *labels: int) -> None:
    if not readings.records["labels"][:, labels].any():
        raise InputError(f"{readings.name} gives no device a {name}. Add that column, or name it with --column")


def _day(given: date | str, readings: FileReadings) -> date:
    day = parse_date(given) if isinstance(given, str) else given
    if day is None:
        raise InputError(f"{given!r} is not a date")
    if not readings.has_times:
        raise InputError(f"{readings.name} has no times, and dates need them")
    usual_ms = pl.Series(readings.records["time"], nan_to_null=True).median()
    if isinstance(usual_ms, float) and end_of(day) < usual_ms:
        middle = datetime.fromtimestamp(usual_ms / 1000, UTC).date()
        raise InputError(f"{day} is in the past: half of the readings in {readings.name} are from {middle} or later")
    return day.date() if isinstance(day, datetime) else day


def _run(readings: FileReadings, model: ModelSource, progress: Progress | None) -> Summariser:
    return Summariser(readings.placed(models_for(readings, model, progress), progress))


def _read(messages: Iterable[tuple[bytes, bytes]]) -> list[DeviceSummary]:
    return [DeviceSummary.model_validate_json(value) for _, value in messages]


def _frame(message_type: type[BaseModel], messages: Iterable[BaseModel]) -> pl.DataFrame:
    return message_frame(message_type, (message.model_dump_json().encode() for message in messages))
