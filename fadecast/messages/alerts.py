"""Every kind of alert, and the one message that they use. An episode is published twice under one id: raised, then
cleared.

A kind is declared here alone. Its rule is in the domain: `devices/alerts.py`, `catalog/alerts.py` and so on.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from fadecast.messages.outputs import Outputs

Severity = Literal["info", "warning", "critical"]

HEALTHS = ("healthy", "untrusted", "near_threshold", "needs_cleaning", "low_output", "below_threshold", "silent")
"""A device has the last of these that any of its open alerts gives it."""


@dataclass(frozen=True)
class AlertKind:
    name: str
    severity: Severity

    def publish(self, outputs: Outputs, episode: int, *, raised: bool, message: str, **subject: Any) -> None:
        """`subject` has the message's other fields, with the `device_id` or `part_number` that it is about.

        For anything else it has a `key`.
        """
        key = subject.pop("key", None) or subject.get("device_id") or subject.get("part_number") or ""
        alert = Alert(
            id=f"{self.name}:{key}:{episode}",
            kind=self.name,
            state="raised" if raised else "cleared",
            severity=self.severity,
            message=message,
            **subject,
        )
        outputs.messages["alerts"].append((key.encode(), alert.model_dump_json(exclude_none=True).encode()))
        outputs.counts[f"alerts_{alert.state}", self.name] += 1


@dataclass(frozen=True)
class DeviceAlertKind(AlertKind):
    """Its texts are filled in from the forecast's ROW, with the threshold as `percent`."""

    health: str
    raised_text: str
    recovered_text: str
    overtaken_text: str = ""  # it is cleared, though the device has not recovered
    new_life_text: str = "A new life has begun"


# A device stores its alerts by their place here, so add a new one at the end.
DEVICE_ALERTS = (
    PC_P_COLLAPSE := DeviceAlertKind(
        "pc_p_collapse",
        "info",
        health="untrusted",
        raised_text="The ASM fits only the last {alert_pc_p:,.0f} h: the device has left its trend",
        recovered_text="The ASM fits the last {alert_pc_p:,.0f} h again",
    ),
    THRESHOLD_NEAR := DeviceAlertKind(
        "threshold_near",
        "warning",
        health="near_threshold",
        raised_text="Output is {measured:.1%}, and is forecast to reach {percent:g}% "
        "in {remaining[1]:,.0f} operating hours",
        recovered_text="The threshold of {percent:g}% is no longer near",
        overtaken_text="The threshold has now been crossed",
    ),
    THRESHOLD_CROSSED := DeviceAlertKind(
        "threshold_crossed",
        "critical",
        health="below_threshold",
        raised_text="Output is {measured:.2%}, under the threshold of {percent:g}%",
        recovered_text="Output is {measured:.1%}, above the threshold of {percent:g}% again",
    ),
    SUDDEN_DROP := DeviceAlertKind(
        "sudden_drop",
        "critical",
        health="untrusted",
        raised_text="Output fell to {measured:.1%}, where {expected_low:.1%} to {expected_high:.1%} was expected",
        recovered_text="Output is back at {measured:.1%}",
        overtaken_text="Output has settled at {measured:.1%}",
    ),
    DEVICE_SILENT := DeviceAlertKind(
        "device_silent",
        "warning",
        health="silent",
        raised_text="No reading for {silent_hours:,.0f} h",
        recovered_text="The device is reporting again",
        new_life_text="The device is reporting again",
    ),
    CLEANING_NEEDED := DeviceAlertKind(
        "cleaning_needed",
        "warning",
        health="needs_cleaning",
        raised_text="It delivers {delivered:.1%}, under the threshold of {percent:g}%, because fouling takes "
        "{fouling:.1%}. Clean it: the LED need not be replaced yet",
        recovered_text="It delivers {delivered:.1%} again",
        overtaken_text="A cleaning would no longer be enough",
    ),
    OUTPUT_LOW := DeviceAlertKind(
        "output_low",
        "warning",
        health="low_output",
        raised_text="It delivers {delivered:.1%}, under the threshold of {percent:g}%, because it is dimmed or hot. "
        "At its first current and temperature it would give {measured:.1%}",
        recovered_text="It delivers {delivered:.1%} again",
        overtaken_text="The threshold has now been crossed by wear",
    ),
)
CATALOG_ALERTS = (
    LTB_ANNOUNCED := AlertKind("ltb_announced", "warning"),
    LTB_WITHIN_LEAD_TIME := AlertKind("ltb_within_lead_time", "critical"),
    LTB_MOVED_EARLIER := AlertKind("ltb_moved_earlier", "warning"),
)
SHORTFALL = AlertKind("shortfall", "critical")
MODEL_OUTGROWN = AlertKind("model_outgrown", "warning")
EQUIPMENT_ALERTS = (
    UNIT_NEAR_LIMIT := AlertKind("unit_near_limit", "warning"),
    UNIT_BELOW_LIMIT := AlertKind("unit_below_limit", "critical"),
    WEARS_FAST := AlertKind("wears_fast", "warning"),
    RUNS_HOT := AlertKind("runs_hot", "warning"),
)

_KINDS = (*DEVICE_ALERTS, *CATALOG_ALERTS, SHORTFALL, MODEL_OUTGROWN, *EQUIPMENT_ALERTS)
KindName: Any = Literal[tuple(kind.name for kind in _KINDS)]


class Alert(BaseModel):
    """The start or the end of an episode that needs attention. The record's key is what it is about."""

    id: str = Field(description="`<kind>:<key>:<episode number>`, the same when raised and when cleared")
    kind: KindName
    state: Literal["raised", "cleared"]
    severity: Severity
    message: str
    device_id: str | None = None
    part_number: str | None = None
    site: str | None = None
    unit_id: str | None = None
    lot: str | None = None
    factor: float | None = Field(None, description="How many times as fast as its peers a lot or a site wears")
    factor_low: float | None = Field(None, description="With `factor_high`, its 90% interval")
    factor_high: float | None = None
    hours: float | None = Field(None, description="The device's operating hours")
    life: int | None = Field(None, description="The device's life, as in its forecasts")
    time: datetime | None = Field(None, description="The reading's time, or the clock's")

    @property
    def episode(self) -> int:
        return int(self.id.rpartition(":")[2])

    def undone(self) -> "Alert":
        """The message that came before this one, as far as its id and state go."""
        if self.state == "cleared":
            return self.model_copy(update={"state": "raised"})
        return self.model_copy(update={"state": "cleared", "id": f"{self.id.rpartition(':')[0]}:{self.episode - 1}"})
