"""The message of the forecasts topic."""

from datetime import date, datetime
from typing import Annotated, Literal, NotRequired

from pydantic import Field
from typing_extensions import TypedDict

Health = Literal["healthy", "untrusted", "near_threshold", "needs_cleaning", "low_output", "below_threshold"]
# Devices store their flags by their place, so add a new one at the end.
Flag = Literal[
    "baseline_estimated",
    "per_ampere",
    "hours_suspect",
    "time_suspect",
    "outside_trained_range",
    "side_value_suspect",
    "baseline_suspect",
    "awaiting_reading",
]


class Point(TypedDict):
    """The output expected at an hour count, on the scale of `measured_output`."""

    hours: float
    relative_output: float
    low: Annotated[float, Field(description="With `high`, the 90% interval of a reading")]
    high: float
    asm_output: Annotated[float, Field(description="The published method's value")]


class Forecast(TypedDict):
    """A device's outlook after a reading. The record's key is the device. A tombstone follows its retirement."""

    id: Annotated[str, Field(description="`<device>:<number of the forecast>`")]
    device_id: str
    part_number: NotRequired[str]
    site: NotRequired[str]
    unit_id: NotRequired[str]
    lot: NotRequired[str]
    time: NotRequired[Annotated[datetime, Field(description="The newest reading's")]]
    hours: Annotated[float, Field(description="The newest reading's, also after a late one")]
    life: Annotated[int, Field(description="1, and one more for each replacement")]
    measured_output: Annotated[
        float,
        Field(description="The newest reading as a ratio, with fouling, heat and dimming taken out: how worn it is"),
    ]
    delivered_output: Annotated[float, Field(description="The newest reading as a ratio, as it was read")]
    fouling_share: Annotated[float, Field(description="The share of the output that a cleaning would bring back")]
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
    model_version: Annotated[str, Field(description="It starts with `generic-` or `learned-`, unless it is yours")]
    forecast: Annotated[list[Point], Field(description="The next six periods")]
