"""The next visit: what to clean and what to replace for everything to last until a date, and the spares to bring."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import date
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import HOUR_MS
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.domain.equipment.units import NO_IRRADIANCE, TOO_FEW, Unit, column, end_of, fades_of, units_of
from fadecast.messages.equipment import DeviceSummary, VisitLine
from fadecast.models.equipment import spares

LIKELY, POSSIBLE = 0.5, 0.1  # chances that a device on its own is under its threshold by the date
NO_TIME = "its readings have no time"


class Spares(NamedTuple):
    """By part number."""

    listed: Counter[str | None]
    needed: Counter[str | None]  # at the service level


def plan_visit(
    summaries: Iterable[DeviceSummary], day: date, policy: EquipmentPolicy, light: LightPolicy
) -> list[VisitLine]:
    """Lines by site: its units, then its devices that are in no unit, then its spares. Every summary needs its fade."""
    summaries = sorted(summaries, key=lambda summary: summary.device_id)
    units_at: defaultdict[str | None, list[Unit]] = defaultdict(list)
    for unit in units_of(summaries, policy):
        units_at[unit.site].append(unit)
    alone_at: defaultdict[str | None, list[DeviceSummary]] = defaultdict(list)
    for summary in summaries:
        if not summary.unit_id:
            alone_at[summary.site].append(summary)

    lines: list[VisitLine] = []
    for site in sorted(units_at.keys() | alone_at.keys(), key=lambda site: (site is None, site)):
        to_bring = Spares(Counter(), Counter())
        for unit in units_at[site]:
            lines += _for_unit(unit, day, policy, to_bring)
        for devices in _by_part(alone_at[site]).values():
            lines += _for_devices(devices, day, policy, light.threshold_for(devices[0].part_number), to_bring)
        for part in sorted(+to_bring.needed, key=lambda part: part or ""):
            reason = f"For {to_bring.listed[part]:,} listed. Enough with {100 * policy.service_level:g}% chance"
            lines.append(
                VisitLine(site=site, action="bring", part_number=part, quantity=to_bring.needed[part], reason=reason)
            )
    return lines


def _by_part(devices: Iterable[DeviceSummary]) -> dict[str, list[DeviceSummary]]:
    of_part = defaultdict(list)
    for device in devices:
        of_part[device.part_number or ""].append(device)
    return dict(sorted(of_part.items()))


def _for_unit(unit: Unit, day: date, policy: EquipmentPolicy, to_bring: Spares) -> Iterator[VisitLine]:
    check = VisitLine(site=unit.site, unit_id=unit.unit_id, action="check", quantity=1, reason="")
    hours = unit.hours_until(day)
    clean, fouled = unit.outputs_after(hours or 0.0)
    if fouled < clean * (1 - policy.clean_share) or fouled < (unit.limit or 0) <= clean:
        reason = f"Fouling will take {1 - fouled / clean:.1%} of its output by then"
        yield check.model_copy(update={"action": "clean", "reason": reason})
    if hours is None or unit.limit is None or not unit.has_forecast:
        cause = NO_TIME if hours is None else NO_IRRADIANCE if unit.limit is None else TOO_FEW
        yield check.model_copy(update={"reason": f"It delivers {fouled:.1%} of new, and has no forecast: {cause}"})
        return

    listed, suffices = unit.to_replace(hours)
    reason = f"Even if clean, the unit would deliver about {clean:.1%} of new by then. Its limit is {unit.limit:.1%}"
    for part, devices in _by_part(listed).items():
        names = [device.device_id for device in devices]
        fields = {"part_number": part or None, "quantity": len(names), "devices": names, "reason": reason}
        yield check.model_copy(update={"action": "replace", **fields})
    if not suffices:
        yield check.model_copy(update={"reason": "Even with new LEDs it may not last until then: visit sooner"})

    # A unit's error is mostly the one that all units share, so their needs at the service level add up.
    needed = unit.to_replace(hours, NormalDist().inv_cdf(policy.service_level))[0]
    listed_parts, needed_parts = (Counter(device.part_number for device in devices) for devices in (listed, needed))
    to_bring.listed.update(listed_parts)
    to_bring.needed.update(listed_parts | needed_parts)


def _for_devices(
    devices: list[DeviceSummary], day: date, policy: EquipmentPolicy, threshold: float, to_bring: Spares
) -> Iterator[VisitLine]:
    """For the devices of one part at one site that are in no unit. Each is held to its own threshold."""
    clock_hours = np.maximum(end_of(day) - column(devices, "time_ms"), 0) / HOUR_MS
    hours = clock_hours * np.nan_to_num(column(devices, "duty_cycle"), nan=1.0)
    risks = spares.risks(fades_of(devices), column(devices, "level"), threshold, hours + column(devices, "lag"))
    fouling = column(devices, "fouling") + column(devices, "fouling_rate") * np.nan_to_num(hours)
    likely, limit = risks.chances >= LIKELY, f"under the threshold of {100 * threshold:g}% by then"
    lists = (
        ("clean", fouling >= policy.clean_share, f"Fouling will take over {100 * policy.clean_share:g}% by then"),
        ("replace", likely, f"Likely to be {limit}"),
        ("check", (risks.chances >= POSSIBLE) & ~likely, f"May be {limit}"),
        ("check", np.isnan(risks.chances), f"No forecast: {TOO_FEW}, or no times"),
    )
    site, part = devices[0].site, devices[0].part_number
    for action, chosen, reason in lists:
        if names := [devices[place].device_id for place in np.flatnonzero(chosen)]:
            fields = {"action": action, "quantity": len(names), "devices": names, "reason": reason}
            yield VisitLine.model_validate({"site": site, "part_number": part, **fields})
    to_bring.listed[part] += int(likely.sum())
    to_bring.needed[part] += spares.quantity(risks, likely, policy.service_level)
