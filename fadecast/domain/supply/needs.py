"""What a part's demand is drawn from, in each product: builds, and measured wear, a failure rate or a yearly use."""

import calendar
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np

from fadecast.domain.supply.facts import Placing
from fadecast.domain.supply.figures import BOM_LINES, USE, combined
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.messages.bom import Product
from fadecast.messages.plans import DemandSource
from fadecast.messages.supply import Supply
from fadecast.models.periods import YEAR_DAYS
from fadecast.models.planner import population, renewal, wear
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.forecasts import read_forecasts
from fadecast.models.planner.purchase import Draw, Need, WearDemand, steady_demand
from fadecast.models.planner.wear import FleetWear

NO_PRODUCT = ""  # takes the demand of a part that is on no BOM
FIT_HOURS = 1e9


@dataclass(slots=True)
class Use:
    """One product's use of a part."""

    product: str
    quantity: float
    support_until: date | None = None
    production_until: date | None = None
    yearly_use: float | None = None
    production_use: float | None = None
    in_service: float | None = None
    failure_rate: float | None = None


@dataclass(slots=True)
class Evidence:
    """The demand for a part: a draw for each product whose demand is known."""

    days: Floats
    rate_error: float
    devices: int = 0
    lacks_spares: bool = False
    draws: dict[str, Draw] = field(default_factory=dict)
    wear: WearDemand | None = None
    sources: list[DemandSource] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def need(self, products: Sequence[str] = (), stops: Mapping[str, float] | None = None) -> Need:
        """Of these products, or of all. One that is in `stops` takes no more after that day."""
        stops = stops or {}
        draws = [
            draw._replace(last_day=stop) if (stop := stops.get(product, np.inf)) < draw.last_day else draw
            for product, draw in self.draws.items()
            if product in products or not products
        ]
        return Need.of(self.days, draws, self.rate_error, self.wear)


@lru_cache(256)
def quarter_ends(today: date, end: date) -> tuple[tuple[date, ...], Floats]:
    """The ends of the calendar quarters until `end`, and then `end`; and their distances in days, after a leading 0."""
    months = [(year, month) for year in range(today.year, end.year + 1) for month in (3, 6, 9, 12)]
    ends = [date(year, month, calendar.monthrange(year, month)[1]) for year, month in months]
    dates = (*(day for day in ends if today < day < end), end)
    return dates, np.array([0.0, *((day - today).days for day in dates)])


@lru_cache(256)
def _days_with(today: date, end: date, turns: frozenset[date]) -> Floats:
    """The days of `quarter_ends`, with the `turns` that lie among them."""
    quarters = quarter_ends(today, end)[1]
    return np.union1d(quarters, np.clip([(day - today).days for day in turns], 0, quarters[-1]))


def uses_of(placings: Sequence[Placing], record: Mapping[str, Any], supply: Supply, today: date) -> list[Use]:
    """`record` has the fields of the part's supply record, which outrank the BOMs'. `supply` has both."""
    by_product: dict[str, list[Placing]] = {}
    for placing in placings:
        by_product.setdefault(placing.product.product, []).append(placing)
    uses = [_use_in(own[0].product, own) for _, own in sorted(by_product.items())] or [Use(NO_PRODUCT, 1)]
    for use in uses:
        use.support_until = record.get("support_until", use.support_until)
    supported = [use for use in uses if (use.support_until or date.max) > today]
    built = [use for use in supported if (use.production_until or date.max) > today]
    for name in USE:
        if name in record and (takers := built if name == "production_use" else supported):
            for use, share in zip(takers, _shares(takers, name), strict=True):
                setattr(use, name, record[name] * share)
    own_rate = _failure_rate(supply)
    for use in uses:
        if own_rate is not None or use.yearly_use is not None:  # a general rate must not displace the part's figure
            use.failure_rate = own_rate
    return uses


def _use_in(product: Product, placings: list[Placing]) -> Use:
    quantity = sum(line.quantity for _, line in placings)
    stated, _ = combined((line for _, line in placings), BOM_LINES)

    def of_all(products: float | None) -> float | None:
        return None if products is None else products * quantity

    return Use(
        product.product,
        quantity,
        support_until=stated.get("support_until", product.support_until),
        production_until=product.production_until,
        yearly_use=stated.get("yearly_use"),
        production_use=stated.get("production_use", of_all(product.builds_per_year)),
        in_service=stated.get("in_service", of_all(product.products_in_service)),
        failure_rate=product.failure_rate,
    )


def _shares(uses: Sequence[Use], name: str) -> list[float]:
    """How a part's total divides among its products: as their own figures do, or else as their BOM quantities."""
    weights = [getattr(use, name) for use in uses]
    if None in weights or not sum(weights):
        weights = [use.quantity or 1e-9 for use in uses]
    return [weight / sum(weights) for weight in weights]


def _failure_rate(supply: Supply) -> float | None:
    yearly_hours = (supply.hours_per_day or 24) * YEAR_DAYS
    if supply.failure_rate is not None:
        return supply.failure_rate
    if supply.failure_rate_fit is not None:
        return supply.failure_rate_fit / FIT_HOURS * yearly_hours
    return supply.mtbf_hours and yearly_hours / supply.mtbf_hours


def weigh_demand(
    uses: Sequence[Use], supply: Supply, fleet: FleetWear | None, today: date, policy: PlanPolicy
) -> Evidence:
    """Each use must have an end of support that is still ahead."""
    ends = [use.support_until or today for use in uses]
    days = _days_with(today, max(ends), frozenset([*ends, *(use.production_until or today for use in uses)]))
    evidence = Evidence(
        days, float(policy.rate_error), 0 if fleet is None else int(fleet.cohorts[:, wear.DEVICES].sum())
    )
    in_service = max(sum(use.in_service or 0 for use in uses), evidence.devices)
    if fleet is not None and wear.has_forecast(fleet.cohorts).any():
        evidence.wear = _wear(supply, fleet, in_service, policy, evidence)
    elif evidence.devices:
        evidence.notes.append("No monitored device has enough readings for a life forecast yet.")
    if fleet is not None and fleet.silent:
        evidence.notes.append(f"{fleet.silent:,} devices have been silent for 90 days or more, and are not counted.")

    yearly: dict[DemandSource, float] = {}
    for use, share, end in zip(uses, _shares(uses, "in_service"), ends, strict=True):
        units_in_service = share * in_service if evidence.devices else use.in_service
        rates = _yearly_rates(use, units_in_service, evidence.wear is not None)
        production_days = max(((use.production_until or end) - today).days, 0)
        if evidence.wear is None and rates.keys() <= {"production_use"}:
            evidence.lacks_spares |= bool(use.in_service or use.production_until)
            if not (production_days and use.production_use) and (not rates or evidence.lacks_spares):
                continue
        steady = _steady(use, rates, production_days, _life_days(evidence, in_service), days)
        evidence.draws[use.product] = Draw(steady, share, (end - today).days)
        yearly |= {source: yearly.get(source, 0) + rate for source, rate in rates.items()}
    evidence.sources = [source for source in ("failure_rate", "yearly_use", "production_use") if source in yearly]
    if evidence.draws and (unknown := [use.product for use in uses if use.product not in evidence.draws]):
        evidence.notes.append(f"No demand is counted for {', '.join(unknown)}: give builds_per_year or spares.")
    if evidence.draws and evidence.lacks_spares:
        evidence.notes.append("Only new builds are counted: give failure_rate or yearly_use for the spares.")
    if worn := evidence.wear:
        evidence.sources.insert(0, "wear")
        measured = f"Wear ({worn.weights @ worn.mean[:, -1] / days[-1] * YEAR_DAYS:,.0f} a year)"
        if "failure_rate" in yearly:
            sudden = yearly["failure_rate"]
            evidence.notes.append(f"{measured} is joined by sudden failures, from failure_rate ({sudden:,.0f} a year).")
        elif stated := sum(use.yearly_use or 0 for use in uses):
            evidence.notes.append(f"{measured} stands in place of yearly_use ({stated:,.0f} a year).")
    return evidence


def _yearly_rates(use: Use, in_service: float | None, is_measured: bool) -> dict[DemandSource, float]:
    """The units a year that are known to be needed today, by source."""
    rates: dict[DemandSource, float] = {}
    stated = None if is_measured else use.yearly_use
    # Real use has other causes too, so a rate that explains less of it does not take its place.
    if use.failure_rate is not None and in_service is not None and use.failure_rate * in_service >= (stated or 0):
        rates["failure_rate"] = use.failure_rate * in_service
    elif stated is not None:
        rates["yearly_use"] = stated
    elif use.failure_rate is not None and use.production_use:
        rates["failure_rate"] = 0.0
    if use.production_use is not None:
        rates["production_use"] = use.production_use
    return rates


def _steady(
    use: Use, rates: Mapping[DemandSource, float], production_days: float, life_days: float, days: Floats
) -> Floats:
    built_daily = rates.get("production_use", 0) / YEAR_DAYS
    spares_daily = (rates.get("failure_rate", 0) + rates.get("yearly_use", 0)) / YEAR_DAYS
    failures_daily = (use.failure_rate or 0) / YEAR_DAYS if "failure_rate" in rates else 0.0
    return steady_demand(days, spares_daily, built_daily, float(production_days), failures_daily, life_days)


def _life_days(evidence: Evidence, in_service: float) -> float:
    """The time from one replacement in a socket to the next, as the measured wear implies it."""
    worn = evidence.wear and float(evidence.wear.weights @ evidence.wear.mean[:, -1])
    return evidence.days[-1] * in_service / worn if worn else np.inf


def _wear(supply: Supply, fleet: FleetWear, in_service: float, policy: PlanPolicy, evidence: Evidence) -> WearDemand:
    cohorts, forecasts = fleet.cohorts, read_forecasts(fleet, supply.hours_per_day or 24.0, policy.shared_error)
    scenarios = population.imagine(forecasts, fleet)
    mean, variance = renewal.replacements(forecasts, scenarios, evidence.days, policy.life_error)
    if unknown := int(cohorts[~wear.has_forecast(cohorts), wear.DEVICES].sum()):
        evidence.notes.append(f"{unknown:,} devices have no life forecast yet, and are taken to wear like the rest.")
    if supply.hours_per_day is None and (untimed := int(cohorts[~wear.has_duty_cycle(cohorts), wear.DEVICES].sum())):
        evidence.notes.append(f"{untimed:,} devices give no duty cycle, and are taken to run all day (hours_per_day).")
    scale = in_service / evidence.devices
    if scale > 1:
        evidence.notes.append(f"The {evidence.devices:,} monitored devices stand for {in_service:,.0f}.")
        # A sample's error grows with the square of what it stands for.
        sampling = (mean * scenarios.spread[:, None]) ** 2 / evidence.devices
        variance = variance * scale**2 + sampling * scale * (scale - 1)
    return WearDemand(mean * scale, variance, population.WEIGHTS)
