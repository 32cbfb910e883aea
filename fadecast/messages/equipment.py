"""The messages of the internal summaries topic and of the units topic, and the rows of the reports on equipment."""

from datetime import date, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from fadecast import limits
from fadecast.messages.paths import MOST_POINTS
from fadecast.messages.readings import Name
from fadecast.models.equipment.unit import CENTURY_HOURS, LOSSES

SUMMARY_KEY = b"device/"  # before the device's id
MOST_LISTED = 100

_Amount = Annotated[float, Field(ge=0, le=1e12)]
_Hours = Annotated[float, Field(ge=0, le=CENTURY_HOURS)]
_Fade = Annotated[list[tuple[_Hours, _Hours, _Hours, _Amount]], Field(min_length=len(LOSSES), max_length=len(LOSSES))]


class DeviceSummary(BaseModel):
    """What the work across devices needs of one. It is stored, so a renamed field needs a migration."""

    model_config = ConfigDict(allow_inf_nan=False)

    device_id: str = Field(max_length=limits.ID_LENGTH)
    part_number: Name | None = None
    site: Name | None = None
    unit_id: Name | None = None
    lot: Name | None = None
    time_ms: float | None = Field(None, ge=0, le=2.5e14, description="Of the newest reading, since 1970")
    duty_cycle: float | None = Field(None, ge=0, le=1)
    age: _Amount = Field(description="Operating hours of this life, at the newest reading")
    measurements: int = Field(ge=0, le=2**53)
    lag: _Amount = Field(description="Hours from where `level` and `fade` stand to the newest reading")
    level: _Amount = Field(description="The output that wear leaves")
    delivery: _Amount = Field(description="The factor from that to what it gives through a clean window")
    fouling: float = Field(ge=0, le=1, description="The share of that which is lost now")
    fouling_rate: _Amount = Field(description="The share lost in each further operating hour")
    baseline: _Amount | None = Field(None, description="The output when new, in the sensor's unit")
    baseline_estimated: bool = Field(False, description="It was first seen in mid-life, so its level is a guess")
    temperature_c: float | None = Field(None, gt=-273, le=1e3)
    current_ma: _Amount | None = None
    worn_hours: _Amount = Field(description="The hours at this temperature and current that equal its past")
    fade: _Fade | None = Field(None, description="For each of LOSSES: P10, P50, P90 in hours, and the shared error")
    path: list[tuple[_Amount, _Amount]] = Field([], max_length=MOST_POINTS, description="Ages and outputs, from new")


UnitHealth = Literal["healthy", "near_limit", "needs_cleaning", "below_limit", "unknown"]
UnitFlag = Literal["far_extrapolation", "young_devices", "baselines_missing", "baseline_estimated", "devices_behind"]


class UnitOutlook(BaseModel):
    """The outlook of a reactor or lamp head: the sum of its devices. The record's key is the unit."""

    id: str = Field("", description="`<unit>:<digest of the other fields>`")
    unit_id: str
    site: str | None = Field(None, description="That of most of its devices")
    devices: int
    time: datetime | None = Field(None, description="The newest reading's, from which hours and dates count")
    health: UnitHealth
    output: float = Field(description="What it delivers now, as a share of new")
    output_if_cleaned: float
    irradiance: float | None = Field(None, description="What it delivers now, in its sensors' own unit")
    limit: float | None = Field(None, description="As a share of new")
    irradiance_limit: float | None = Field(None, description="The limit as it was set, if that is absolute")
    remaining_hours_p10: float | None = Field(None, description="Operating hours to the limit, if it is kept clean")
    remaining_hours_p50: float | None = None
    remaining_hours_p90: float | None = None
    withheld: str | None = Field(None, description="Why a remaining life is null")
    limit_date_p10: date | None = Field(None, description="The same, at the unit's own duty cycle")
    limit_date_p50: date | None = None
    limit_date_p90: date | None = None
    clean_within_hours: float | None = Field(None, description="When fouling takes it under the limit, if before wear")
    clean_by: date | None = None
    until: date | None = Field(None, description="The date to which the replacements make it last, with 90% chance")
    replace_count: int | None = None
    replace: list[str] = Field([], description=f"The devices to replace now, the most useful first, to {MOST_LISTED}")
    replacing_suffices: bool | None = Field(None, description="False if it would not last even with all of them new")
    flags: list[UnitFlag] = []


class GroupReport(BaseModel):
    """How one lot or site compares with its peers. Each interval holds 90%."""

    kind: Literal["lot", "site"]
    name: str
    part_number: str | None = Field(None, description="Of a lot")
    devices: int = Field(description="Those that were looked at")
    findings: list[Literal["wears_fast", "runs_hot"]] = []
    or_site: str | None = Field(None, description="A site that would explain a lot's finding as well")
    wear_factor: float | None = Field(None, description="How many times as fast it wears, at like stress")
    wear_factor_low: float | None = None
    wear_factor_high: float | None = None
    hotter_c: float | None = Field(None, description="How much hotter it runs")
    heat_factor: float | None = Field(None, description="How many times as fast that heat makes it wear")
    heat_factor_low: float | None = None
    heat_factor_high: float | None = None
    withheld: str | None = Field(None, description="Why the wear factor is null")


class VisitLine(BaseModel):
    """One line of a technician's list."""

    site: str | None = None
    unit_id: str | None = None
    action: Literal["clean", "replace", "check", "bring"]
    part_number: str | None = None
    quantity: int
    devices: list[str] = []
    reason: str
