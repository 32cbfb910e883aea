"""What a part's demand is drawn from: measured wear, or else a stated failure rate, or else a stated yearly use."""

import calendar
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

import numpy as np

from fadecast.domain.supply.policy import PlanPolicy
from fadecast.messages.supply import DemandSource, Supply
from fadecast.models.planner import renewal, wear
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.purchase import YEAR_DAYS, Need, WearDemand
from fadecast.models.planner.wear import Cohorts


@dataclass
class Evidence:
    need: Need | None = None
    sources: list[DemandSource] = field(default_factory=list)
    devices: int = 0
    notes: list[str] = field(default_factory=list)


@lru_cache(256)
def quarter_ends(today: date, end: date) -> tuple[tuple[date, ...], Floats]:
    """The ends of the calendar quarters until `end`, and then `end`; and their distances in days, after a leading 0."""
    months = [(year, month) for year in range(today.year, end.year + 1) for month in (3, 6, 9, 12)]
    ends = [date(year, month, calendar.monthrange(year, month)[1]) for year, month in months]
    dates = (*(day for day in ends if today < day < end), end)
    return dates, np.array([0.0, *((day - today).days for day in dates)])


def weigh_demand(supply: Supply, cohorts: Cohorts | None, days: Floats, policy: PlanPolicy) -> Evidence:
    evidence = Evidence(devices=0 if cohorts is None else int(cohorts[:, wear.DEVICES].sum()))
    in_service = supply.in_service if supply.in_service is not None else evidence.devices or None
    source: DemandSource = "yearly_use"
    stated = supply.yearly_use
    if supply.failure_rate is not None and in_service is not None:
        source, stated = "failure_rate", supply.failure_rate * max(in_service, evidence.devices)

    worn, yearly = None, 0.0
    if cohorts is not None and wear.has_forecast(cohorts).any():
        worn = _wear(supply, cohorts, days, policy, evidence)
        evidence.sources.append("wear")
        measured = worn.weights @ worn.mean[:, -1] / days[-1] * YEAR_DAYS
        if stated is not None:
            evidence.notes.append(f"Wear ({measured:,.0f} a year) stands in place of {source} ({stated:,.0f} a year).")
    else:
        if evidence.devices:
            evidence.notes.append("No monitored device has enough readings for a life forecast yet.")
        if stated is not None:
            yearly = stated
            evidence.sources.append(source)
    if supply.production_use is not None:
        yearly += supply.production_use
        evidence.sources.append("production_use")
    if evidence.sources:
        evidence.need = Need(days, yearly / YEAR_DAYS, policy.rate_error, worn)
    return evidence


def _wear(supply: Supply, cohorts: Cohorts, days: Floats, policy: PlanPolicy, evidence: Evidence) -> WearDemand:
    lives = renewal.read_lives(cohorts, supply.hours_per_day or 24.0)
    mean, variance = renewal.replacements(lives, days, policy.shared_error, policy.life_error)
    if unknown := int(cohorts[~wear.has_forecast(cohorts), wear.DEVICES].sum()):
        evidence.notes.append(f"{unknown:,} devices have no life forecast yet, and are taken to wear like the rest.")
    if supply.hours_per_day is None and (untimed := int(cohorts[~wear.has_duty_cycle(cohorts), wear.DEVICES].sum())):
        evidence.notes.append(f"{untimed:,} devices give no duty cycle, and are taken to run all day (hours_per_day).")
    scale = max((supply.in_service or 0) / evidence.devices, 1)
    if scale > 1:
        evidence.notes.append(f"The {evidence.devices:,} monitored devices stand for {supply.in_service:,.0f}.")
        # A sample's error grows with the square of what it stands for.
        variance = variance * scale**2 + mean**2 * renewal.life_variance(lives) * scale * (scale - 1) / evidence.devices
    return WearDemand(mean * scale, variance, renewal.SCENARIO_WEIGHTS)
