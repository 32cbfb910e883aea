"""What a part's demand is drawn from: measured wear and a stated failure rate, or else a stated yearly use."""

import calendar
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

import numpy as np

from fadecast.domain.supply.policy import PlanPolicy
from fadecast.messages.supply import DemandSource, Supply
from fadecast.models.planner import population, renewal, wear
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.forecasts import read_forecasts
from fadecast.models.planner.purchase import YEAR_DAYS, Need, WearDemand
from fadecast.models.planner.wear import FleetWear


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


def weigh_demand(supply: Supply, fleet: FleetWear | None, days: Floats, policy: PlanPolicy) -> Evidence:
    evidence = Evidence(devices=0 if fleet is None else int(fleet.cohorts[:, wear.DEVICES].sum()))
    in_service = supply.in_service if supply.in_service is not None else evidence.devices or None
    worn, yearly = None, 0.0
    if fleet is not None and wear.has_forecast(fleet.cohorts).any():
        worn = _wear(supply, fleet, days, policy, evidence)
        evidence.sources.append("wear")
    elif evidence.devices:
        evidence.notes.append("No monitored device has enough readings for a life forecast yet.")
    if fleet is not None and fleet.silent:
        evidence.notes.append(f"{fleet.silent:,} devices have been silent for 90 days or more, and are not counted.")
    measured = worn and f"Wear ({worn.weights @ worn.mean[:, -1] / days[-1] * YEAR_DAYS:,.0f} a year)"

    if supply.failure_rate is not None and in_service is not None:
        yearly = supply.failure_rate * max(in_service, evidence.devices)
        evidence.sources.append("failure_rate")
        if worn:
            evidence.notes.append(f"{measured} is joined by sudden failures, from failure_rate ({yearly:,.0f} a year).")
    elif supply.yearly_use is not None and worn:
        evidence.notes.append(f"{measured} stands in place of yearly_use ({supply.yearly_use:,.0f} a year).")
    elif supply.yearly_use is not None:
        yearly = supply.yearly_use
        evidence.sources.append("yearly_use")
    if supply.production_use is not None:
        yearly += supply.production_use
        evidence.sources.append("production_use")
    if evidence.sources:
        evidence.need = Need(days, yearly / YEAR_DAYS, policy.rate_error, worn)
    return evidence


def _wear(supply: Supply, fleet: FleetWear, days: Floats, policy: PlanPolicy, evidence: Evidence) -> WearDemand:
    cohorts, forecasts = fleet.cohorts, read_forecasts(fleet, supply.hours_per_day or 24.0, policy.shared_error)
    scenarios = population.imagine(forecasts, fleet)
    mean, variance = renewal.replacements(forecasts, scenarios, days, policy.life_error)
    if unknown := int(cohorts[~wear.has_forecast(cohorts), wear.DEVICES].sum()):
        evidence.notes.append(f"{unknown:,} devices have no life forecast yet, and are taken to wear like the rest.")
    if supply.hours_per_day is None and (untimed := int(cohorts[~wear.has_duty_cycle(cohorts), wear.DEVICES].sum())):
        evidence.notes.append(f"{untimed:,} devices give no duty cycle, and are taken to run all day (hours_per_day).")
    scale = max((supply.in_service or 0) / evidence.devices, 1)
    if scale > 1:
        evidence.notes.append(f"The {evidence.devices:,} monitored devices stand for {supply.in_service:,.0f}.")
        # A sample's error grows with the square of what it stands for.
        sampling = (mean * scenarios.spread[:, None]) ** 2 / evidence.devices
        variance = variance * scale**2 + sampling * scale * (scale - 1)
    return WearDemand(mean * scale, variance, population.WEIGHTS)
