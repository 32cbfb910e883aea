"""The words of the device alerts."""

from datetime import UTC, datetime
from math import isnan
from typing import Any, Literal

from fadecast.domain.devices.records import ALERTS, COLLAPSE, CROSSED, DROP, NEAR, OVERTAKEN, RAISED, RENEWED, SILENT
from fadecast.messages.alerts import Alert

SEVERITY: dict[int, Literal["info", "warning", "critical"]] = {
    COLLAPSE: "info",
    NEAR: "warning",
    CROSSED: "critical",
    DROP: "critical",
    SILENT: "warning",
}
RAISED_TEXT = {
    COLLAPSE: "The ASM fits only the last {alert_pc_p:,.0f} h: the device has left its trend",
    NEAR: "Output is {measured:.1%}, and is forecast to reach {percent:g}% in {remaining[1]:,.0f} operating hours",
    CROSSED: "Output is {measured:.2%}, under the threshold of {percent:g}%",
    DROP: "Output fell to {measured:.1%}, where {expected_low:.1%} to {expected_high:.1%} was expected",
    SILENT: "No reading for {silence:,.0f} h",
}
RECOVERED_TEXT = {
    COLLAPSE: "The ASM fits the last {alert_pc_p:,.0f} h again",
    NEAR: "The threshold of {percent:g}% is no longer near",
    CROSSED: "Output is {measured:.1%}, above the threshold of {percent:g}% again",
    DROP: "Output is back at {measured:.1%}",
    SILENT: "The device is reporting again",
}
OVERTAKEN_TEXT = {NEAR: "The threshold has now been crossed", DROP: "Output has settled at {measured:.1%}"}


def device_alert(device_id: str, kind: int, cause: int, episode: int, facts: dict[str, Any]) -> Alert:
    """`facts` has `part_number`, `site`, `hours`, `stamp`, and the figures that this alert's text names."""
    texts = RAISED_TEXT if cause == RAISED else OVERTAKEN_TEXT if cause == OVERTAKEN else RECOVERED_TEXT
    text = texts[kind].format(percent=round(100 * facts.get("threshold", 0), 4), **facts)
    return Alert(
        id=f"{ALERTS[kind]}:{device_id}:{episode}",
        kind=ALERTS[kind],
        state="raised" if cause == RAISED else "cleared",
        severity=SEVERITY[kind],
        message="A new life has begun" if cause == RENEWED and kind != SILENT else text,
        device_id=device_id,
        part_number=facts["part_number"],
        site=facts["site"],
        hours=facts["hours"],
        time=None if isnan(facts["stamp"]) else datetime.fromtimestamp(facts["stamp"] / 1000, UTC),
    )
