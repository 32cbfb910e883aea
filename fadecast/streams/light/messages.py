"""The messages of the readings and forecasts topics."""

from datetime import date, datetime
from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict

from fadecast import limits

Event = Literal["replaced", "recalibrated", "cleaned", "off"]
Health = Literal["healthy", "untrusted", "near_threshold", "below_threshold"]
Flag = Literal["baseline_estimated", "per_ampere", "hours_suspect", "time_suspect", "outside_trained_range"]

Name = Annotated[str, Field(min_length=1, max_length=limits.ID_LENGTH)]
# A dark sensor reads a little under zero.
Ratio = Annotated[float, Field(ge=-0.05, le=2)]
Milliwatts = Annotated[float, Field(ge=-0.5, le=1e9)]
Hours = Annotated[float, Field(ge=0, le=1e6)]
Celsius = Annotated[float, Field(ge=-80, le=200)]
Milliamperes = Annotated[float, Field(ge=0, le=1e6)]


@with_config(ConfigDict(allow_inf_nan=False, str_strip_whitespace=True, strict=True))
class Reading(TypedDict):
    """One reading of one device. It needs `relative_output`, `radiant_power_mw` or an `event`."""

    device_id: Annotated[Name, Field(description="The device. It is the best key for the record, but any will do")]
    hours: Annotated[Hours, Field(description="Operating hours, by the device's meter")]
    relative_output: NotRequired[Annotated[Ratio | None, Field(description="Output as a ratio: 1.0 when new")]]
    radiant_power_mw: NotRequired[Annotated[Milliwatts | None, Field(description="Output, where no ratio is known")]]
    temperature_c: NotRequired[Annotated[Celsius | None, Field(description="Absent means as before")]]
    current_ma: NotRequired[Annotated[Milliamperes | None, Field(description="Drive current. Absent means as before")]]
    time: NotRequired[
        Annotated[str | float | None, Field(description="ISO 8601, UTC by default; or s, ms, µs or ns since 1970")]
    ]
    part_number: NotRequired[Annotated[Name | None, Field(description="The LED's. It picks the model and threshold")]]
    site: NotRequired[Annotated[Name | None, Field(description="Where the device is")]]
    event: NotRequired[Annotated[Event | None, Field(description="What happened just before this reading")]]


def reading_limits() -> dict[str, dict[str, Any]]:
    """The JSON Schema of each field's value, for checks that are faster than validating readings one by one."""
    fields = TypeAdapter(Reading).json_schema()["properties"]
    return {name: field.get("anyOf", [field])[0] for name, field in fields.items()}


class Point(TypedDict):
    """The output expected at an hour count."""

    hours: float
    relative_output: float
    low: Annotated[float, Field(description="With `high`, the 90% interval of a reading")]
    high: float
    asm_output: Annotated[float, Field(description="The published method's value")]


class Forecast(TypedDict):
    """A device's outlook after a reading. The record's key is the device."""

    id: Annotated[str, Field(description="`<device>:<number of the forecast>`")]
    device_id: str
    part_number: NotRequired[str]
    site: NotRequired[str]
    time: NotRequired[Annotated[datetime, Field(description="The newest reading's")]]
    hours: Annotated[float, Field(description="The newest reading's, also after a late one")]
    life: Annotated[int, Field(description="1, and one more for each replacement")]
    measured_output: Annotated[float, Field(description="The newest reading, as a ratio")]
    health: Health
    pc_p_hours: Annotated[float, Field(description="How far back the updated ASM fits within the tolerance")]
    trusted_hours: Annotated[
        float, Field(description="How far ahead every reading stays within the tolerance, with 90% probability")
    ]
    root_weights: Annotated[list[float], Field(description="The share of each of the ASM's four roots")]
    weight_change_ratio: Annotated[float, Field(description="How far this update moved the ASM's weights")]
    threshold: float
    remaining_hours_p10: Annotated[float | None, Field(description="Operating hours to the threshold")]
    remaining_hours_p50: float | None
    remaining_hours_p90: float | None
    withheld: NotRequired[Annotated[str, Field(description="Why a remaining life is null")]]
    threshold_date_p10: NotRequired[Annotated[date, Field(description="The same, at the device's own duty cycle")]]
    threshold_date_p50: NotRequired[date]
    threshold_date_p90: NotRequired[date]
    flags: NotRequired[list[Flag]]
    model_version: Annotated[str, Field(description="It starts with `generic-` for the built-in model")]
    forecast: Annotated[list[Point], Field(description="The next six periods")]
