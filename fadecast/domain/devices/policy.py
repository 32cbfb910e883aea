"""The `light` section of the settings."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from fadecast.messages.readings import ReadingFormat

Share = Annotated[float, Field(gt=0, lt=1)]


class LightPolicy(ReadingFormat):
    method: Literal["default", "asm"] = Field("default", description="`asm` runs the published method alone")
    mode: Literal["back-to-original", "progressing"] = Field(
        "back-to-original", description="Whether each ASM update starts from the roots or from the last update"
    )
    refresh_hours: float = Field(
        1, ge=0, description="A reading that is no news gets a forecast if the last is this old. 0 gives each one"
    )
    threshold: Share = Field(0.7, description="The relative output at which a life ends")
    thresholds: dict[str, Share] = Field({}, description="The same, by part number")
    tolerance: Share = Field(0.02, description="The error that `trusted_hours` and `pc_p_hours` allow")
    near_hours: float = Field(720, gt=0, description="The median remaining life that raises `threshold_near`")
    sudden_drop: Share = Field(0.05, description="The smallest fall that raises `sudden_drop`")
    silent_hours: float = Field(24, gt=0, description="The shortest silence that raises `device_silent`")
    pc_p_low_periods: float = Field(2, gt=0, description="PC_p under this raises `pc_p_collapse`")
    pc_p_good_periods: float = Field(3, gt=0, description="PC_p at this arms the alert, and twice running clears it")

    def threshold_for(self, part_number: str | None) -> float:
        return self.thresholds.get(part_number or "", self.threshold)


def is_generic(path: str | Path | None) -> bool:
    """Whether the user asked, in place of a file, for the built-in model alone, with nothing learned."""
    return str(path).lower() == "generic"
