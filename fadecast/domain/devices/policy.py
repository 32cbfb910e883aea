"""The `light` section of the settings."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Share = Annotated[float, Field(gt=0, lt=1)]
ReadingField = Literal[
    "device_id",
    "hours",
    "relative_output",
    "radiant_power_mw",
    "temperature_c",
    "current_ma",
    "time",
    "part_number",
    "site",
    "event",
]


class LightPolicy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    method: Literal["default", "asm"] = Field("default", description="`asm` runs the published method alone")
    mode: Literal["back-to-original", "progressing"] = Field(
        "back-to-original", description="Whether each ASM update starts from the roots or from the last update"
    )
    threshold: Share = Field(0.7, description="The relative output at which a life ends")
    thresholds: dict[str, Share] = Field({}, description="The same, by part number")
    tolerance: Share = Field(0.02, description="The error that `trusted_hours` and `pc_p_hours` allow")
    near_hours: float = Field(720, gt=0, description="The median remaining life that raises `threshold_near`")
    sudden_drop: Share = Field(0.05, description="The smallest fall that raises `sudden_drop`")
    silent_hours: float = Field(24, gt=0, description="The shortest silence that raises `device_silent`")
    pc_p_low_periods: float = Field(2, gt=0, description="PC_p under this raises `pc_p_collapse`")
    pc_p_good_periods: float = Field(3, gt=0, description="PC_p at this arms the alert, and twice running clears it")
    output_unit: Literal["ratio", "percent"] = Field("ratio", description="The unit of `relative_output` as it is sent")
    temperature_unit: Literal["celsius", "kelvin"] = Field(
        "celsius", description="The unit of `temperature_c` as it is sent"
    )
    fields: dict[ReadingField, str] = Field({}, description="Where a message has each field, such as `lamp.hours`")
