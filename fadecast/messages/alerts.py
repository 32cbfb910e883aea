"""The one message that every alert uses. An episode is published twice under one id: raised, then cleared."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from fadecast.messages.outputs import Outputs

AlertKind = Literal[
    "pc_p_collapse",
    "threshold_near",
    "threshold_crossed",
    "sudden_drop",
    "device_silent",
    "ltb_announced",
    "ltb_within_lead_time",
    "ltb_moved_earlier",
    "shortfall",
]


class Alert(BaseModel):
    """The start or the end of an episode that needs attention. The record's key is the device or the part."""

    id: str = Field(description="`<kind>:<device or part>:<episode number>`, the same when raised and when cleared")
    kind: AlertKind
    state: Literal["raised", "cleared"]
    severity: Literal["info", "warning", "critical"]
    message: str
    device_id: str | None = None
    part_number: str | None = None
    site: str | None = None
    hours: float | None = Field(None, description="The device's operating hours")
    time: datetime | None = Field(None, description="The reading's time, or the clock's")

    def publish(self, outputs: Outputs) -> None:
        key = self.device_id or self.part_number or ""
        outputs.messages["alerts"].append((key.encode(), self.model_dump_json(exclude_none=True).encode()))
        outputs.counts[f"alerts_{self.state}", self.kind] += 1
