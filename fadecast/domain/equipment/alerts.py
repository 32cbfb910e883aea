"""The alerts about units, lots and sites. What they remember is stored, so a renamed field needs a migration."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel

from fadecast.domain.equipment.groups import Finding, Group
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.domain.equipment.units import hours_to_limit
from fadecast.messages.alerts import RUNS_HOT, UNIT_BELOW_LIMIT, UNIT_NEAR_LIMIT, WEARS_FAST, AlertKind
from fadecast.messages.equipment import GroupReport, UnitOutlook
from fadecast.messages.outputs import Outputs

# An open alert clears only well past where it was raised, so that noise does not make episodes.
RECOVERED_OUTPUT = 1.02  # times the limit
RECOVERED_HOURS = 2.0  # times `near_hours`
MOST_NAMED = 5
GROUP_ALERTS: dict[Finding, AlertKind] = {"wears_fast": WEARS_FAST, "runs_hot": RUNS_HOT}


class Episodes(BaseModel):
    """Of one subject."""

    counts: dict[str, int] = {}
    open: list[str] = []

    def follow(self, kind: AlertKind, raised: bool, outputs: Outputs, message: str, **subject: Any) -> None:
        """Publish the alert if this is a change."""
        if raised == (kind.name in self.open):
            return
        self.open = sorted({*self.open} ^ {kind.name})
        self.counts[kind.name] = self.counts.get(kind.name, 0) + raised
        kind.publish(outputs, self.counts[kind.name], raised=raised, message=message, **subject)


def review_unit(outlook: UnitOutlook, episodes: Episodes, policy: EquipmentPolicy, outputs: Outputs) -> None:
    subject = {"key": outlook.unit_id, "unit_id": outlook.unit_id, "site": outlook.site, "time": outlook.time}
    if outlook.limit is None:
        return clear_unit(outlook.unit_id, episodes, outputs, "The unit has no limit that applies", outlook.time)
    margin = RECOVERED_OUTPUT if UNIT_BELOW_LIMIT.name in episodes.open else 1.0
    below = outlook.output < outlook.limit * margin
    margin = RECOVERED_HOURS if UNIT_NEAR_LIMIT.name in episodes.open else 1.0
    near = not below and hours_to_limit(outlook) <= policy.near_hours * margin

    delivers, limit = f"The unit delivers {outlook.output:.1%} of new", f"its limit of {outlook.limit:.1%}"
    if near:
        hours = hours_to_limit(outlook)
        text = f"{delivers}, and is forecast to reach {limit} in {hours:,.0f} operating hours. {_advice(outlook)}"
    else:
        text = "The limit has now been crossed" if below else f"{delivers}, and {limit} is no longer near"
    episodes.follow(UNIT_NEAR_LIMIT, near, outputs, text.strip(), **subject)
    text = f"{delivers}, under {limit}. {_advice(outlook)}" if below else f"{delivers}, above {limit} again"
    return episodes.follow(UNIT_BELOW_LIMIT, below, outputs, text.strip(), **subject)


def clear_unit(unit_id: str, episodes: Episodes, outputs: Outputs, reason: str, time: datetime | None) -> None:
    for kind in (UNIT_NEAR_LIMIT, UNIT_BELOW_LIMIT):
        episodes.follow(kind, False, outputs, reason, key=unit_id, unit_id=unit_id, time=time)


def _advice(outlook: UnitOutlook) -> str:
    steps = []
    if outlook.clean_within_hours is not None:
        steps.append(f"Cleaning brings it to {outlook.output_if_cleaned:.1%}.")
    until = f"until {outlook.until}" if outlook.until else "for the service interval"
    if outlook.replacing_suffices is False:
        steps.append(f"Even new LEDs would not last {until}.")
    elif outlook.replace_count:
        more = outlook.replace_count - MOST_NAMED
        names = ", ".join(outlook.replace[:MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
        steps.append(f"To last {until}, replace {names}.")
    return " ".join(steps)


def review_group(group: Group, report: GroupReport | None, episodes: Episodes, outputs: Outputs, now: datetime) -> None:
    """`report` is None for a group that has no devices left."""
    subject: dict[str, Any] = {group.kind: group.name, "part_number": group.part_number or None, "time": now}
    key = "/".join(filter(None, (group.kind, group.part_number, group.name)))
    name = f"{group.kind.title()} {group.name}" + (f" of {group.part_number}" if group.part_number else "")
    if report and report.or_site:
        subject["site"] = report.or_site
        name += f", or else site {report.or_site}, which the readings cannot tell from it,"
    for finding, kind in GROUP_ALERTS.items():
        raised = report is not None and finding in report.findings
        if report is None:
            text = "has no devices left"
        else:
            text = _finding(report, finding) if raised else "no longer stands out from its peers"
        episodes.follow(kind, raised, outputs, f"{name} {text}", key=key, **subject, **_factor(report, finding))


def _factor(report: GroupReport | None, finding: Finding) -> dict[str, float | None]:
    prefix = "wear" if finding == "wears_fast" else "heat"
    return {name: getattr(report, f"{prefix}_{name}", None) for name in ("factor", "factor_low", "factor_high")}


def _finding(report: GroupReport, finding: Finding) -> str:
    factor = "{factor:.1f} times as fast (90% interval {factor_low:.1f} to {factor_high:.1f})"
    factor = factor.format(**_factor(report, finding))
    if finding == "wears_fast":
        return f"wears {factor} as its peers do at the same stress, over {report.devices:,} devices"
    return f"runs {report.hotter_c:.0f} °C hotter than its peers, which wears its LEDs {factor}"
