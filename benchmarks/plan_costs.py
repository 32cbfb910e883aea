"""Plans against a simulation, and redesigns against a search of every choice: python -m benchmarks.plan_costs

The simulation shares no arithmetic with the planner. It draws each week's demand, places orders as a buyer would from
the stock that is really there, and adds up the bills. All parts and products are made up.
"""

import argparse
import itertools
import json
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from functools import cached_property
from types import SimpleNamespace

import numpy as np

from fadecast.api.supply import take
from fadecast.domain.catalog.matching import CatalogMatch
from fadecast.domain.supply.ledger import Ledger
from fadecast.domain.supply.planner import Planner
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.messages.parts import LtbForecast
from fadecast.messages.plans import Plan

TODAY, YEAR, MONTH, WEEK = date(2027, 1, 1), 365.25, 365.25 / 12, 7
PATHS, DRAWS, LEVEL, RATE_ERROR, NOTICE_DAYS = 400, 40_000, 0.95, 0.1, 183


@dataclass(frozen=True)
class Part:
    """A part of a product that is built until `production_days`, and needs spares until `support_days`."""

    name: str
    ltb_days: tuple[int, ...]  # one that is announced or has passed, or several equally likely
    builds: float
    spares: float
    production_days: int
    support_days: int
    discount: float
    supply: dict = field(default_factory=dict)

    def expected(self, days):
        return (self.builds * np.minimum(days, self.production_days) + self.spares * np.asarray(days)) / YEAR

    def enough(self, first, last):
        rng = np.random.default_rng(1)
        rates = rng.gamma(RATE_ERROR**-2, RATE_ERROR**2, DRAWS)
        return np.quantile(rng.poisson(rates * max(self.expected(last) - self.expected(first), 0)), LEVEL)

    def price(self, units):
        prices = [self.supply["unit_cost"], *(price for _, price in self.supply.get("price_breaks", []))]
        return np.take(prices, np.searchsorted([at for at, _ in self.supply.get("price_breaks", [])], units, "right"))

    def order(self, wanted, years):
        """The cheapest order that can be placed for these units, storage of the surplus included."""
        supply, best, least = self.supply, 0, np.inf
        for at in [0, *(at for at, _ in supply.get("price_breaks", []))]:
            multiple = supply.get("order_multiple", 1)
            units = np.ceil(np.maximum(wanted, max(at, supply.get("minimum_order", 0))) / multiple) * multiple
            cost = self.price(units) * (units + (units - wanted) * supply["holding_rate"] * years)
            best, least = np.where(cost < least, units, best), np.minimum(cost, least)
        return np.where(wanted > 0, best, 0)

    @cached_property
    def demand(self):
        """The days that end each week, and the units that each path has asked for by then."""
        rng = np.random.default_rng(0)
        days = np.append(np.arange(0, self.support_days, WEEK), self.support_days)
        rates = np.quantile(rng.gamma(RATE_ERROR**-2, RATE_ERROR**2, DRAWS), (np.arange(PATHS) + 0.5) / PATHS)
        return days, rng.poisson(rates[:, None] * np.diff(self.expected(days), prepend=0)).cumsum(axis=1)


def simulate(part: Part, ltb: int, switch: float) -> tuple[float, float]:
    """The mean cost, and the last buy's size, with this LTB and a new part from the day `switch` on."""
    supply, (days, asked) = part.supply, part.demand
    held, shelf = supply["stock"], supply.get("shelf_life_months", 1200) * MONTH
    worth = (1 + part.discount) ** (-np.maximum(days - WEEK / 2, 0) / YEAR)
    delivery = min(ltb + 7 * supply.get("lead_time_weeks", 0), switch) if ltb >= 0 else 0
    reach, years = min(switch, delivery + shelf), min(part.support_days - delivery, shelf) / YEAR

    def by(day):
        return np.array([np.interp(day, days, path) for path in asked])

    before = by(delivery)
    lacking = np.maximum(np.minimum(asked, before[:, None]) - held, 0)
    price = part.price(max(part.expected(part.support_days) / part.support_days * YEAR, supply.get("minimum_order", 0)))
    if ltb < 0:
        routine, order, cost = 0 * lacking, 0 * before, 0 * before
    elif len(part.ltb_days) == 1 and ltb <= YEAR:  # one order today, called off as needed
        order = part.order(part.enough(0, reach) - held, years) + 0 * before
        routine = np.minimum(lacking, order[:, None])
        cost = part.price(order) * (
            np.diff(routine, prepend=0) @ worth - routine[:, -1] * np.interp(delivery, days, worth)
        )
    else:
        lot = part.order(1, 0) if "price_breaks" not in supply else supply.get("order_multiple", 1)
        routine = np.ceil(lacking / lot) * lot
        order = part.order(part.enough(delivery, reach) - (held + routine[:, -1] - before), years)
        cost = price * np.diff(routine, prepend=0) @ worth
        cost += price * supply["holding_rate"] * ((routine - lacking) * (days < delivery)) @ worth * WEEK / YEAR
    is_called_off = len(part.ltb_days) == 1 and 0 <= ltb <= YEAR
    supplied = held + order + (0 if is_called_off else routine[:, -1])
    paid = np.where(order > 0, part.price(order), price)
    cost += paid * order * (1 + part.discount) ** (-delivery / YEAR)
    in_store = np.maximum(supplied[:, None] - asked, 0) * (days >= delivery) * (days <= delivery + shelf)
    cost += paid * supply["holding_rate"] * np.trapezoid(in_store * worth, days) / YEAR

    if switch < part.support_days:
        served = np.minimum(supplied, by(delivery + shelf))
        new = np.maximum(asked - served[:, None], 0) * (days >= switch)
        cost += supply.get("substitute_unit_cost", price) * np.diff(new, prepend=0) @ worth
    if ltb < 0:
        without = (asked > held) & (days <= switch)
        cost += supply.get("gap_cost_per_month", 0) * np.trapezoid(without * worth, days) / MONTH
    return float(cost.mean()), float(order[0] if is_called_off else order_that_suffices(part, delivery, reach, years))


def order_that_suffices(part: Part, delivery: float, reach: float, years: float) -> float:
    """A final order that is sized today, after routine ones that leave nothing over."""
    rng = np.random.default_rng(2)
    rates = rng.gamma(RATE_ERROR**-2, RATE_ERROR**2, DRAWS)
    left = np.maximum(part.supply["stock"] - rng.poisson(rates * part.expected(delivery)), 0)
    after = rng.poisson(rates * (part.expected(reach) - part.expected(delivery)))
    return part.order(np.quantile(after - left, LEVEL), years)


def planned(parts: list[Part], **product) -> Planner:
    def find(name, _):
        days = next(part.ltb_days for part in parts if part.name == name)
        dates = tuple(TODAY + timedelta(day) for day in days)
        source = "forecast" if len(days) > 1 else "announced" if days[0] >= 0 else "ended"
        stage = {"forecast": "active", "announced": "last_buy", "ended": "ended"}[source]
        ends = {"earliest": dates[0], "ltb_date": dates[len(dates) // 2], "latest": dates[-1], "quantiles": dates}
        return CatalogMatch(
            "matched", None, name, LtbForecast(part_number=name, source=source, stage=stage, reason="", **ends)
        )

    first, ledger = parts[0], Ledger()
    ends = {"production_until": first.production_days, "support_until": first.support_days}
    lines = [
        {"part_number": part.name, "quantity": part.builds, "yearly_use": part.spares, **part.supply} for part in parts
    ]
    product |= {name: str(TODAY + timedelta(days)) for name, days in ends.items()}
    take(ledger, "bom", [(b"board", json.dumps({"builds_per_year": 1, "lines": lines, **product}).encode())])
    planner = Planner(ledger, SimpleNamespace(find=find, today=TODAY, lead_time=lambda _: 12))
    planner.gather(catalog_changed=True)
    planner.plan(PlanPolicy(discount_rate=first.discount))
    return planner


def plan_of(part: Part) -> Plan:
    return Plan.model_validate_json(planned([part]).message_of("P"))


def any_part(rng, name="P", like: Part | None = None, kinds=("near", "far", "ended", "forecast")) -> Part:
    support = like.support_days if like else int(rng.integers(5, 12) * YEAR)
    ltb_days = {
        "near": [rng.integers(30, 360)],
        "far": [rng.integers(400, support - 400)],
        "ended": [-30],
        "forecast": np.sort(rng.integers(200, support + 500, 5)),
    }[rng.choice(kinds)]
    builds, spares, price = (round(rng.lognormal(mean, 0.8), 2) for mean in (6, 5, 2))
    supply = {"stock": int(rng.choice([0, 0.3, 1.5]) * (builds + spares)), "unit_cost": price}
    supply |= {"holding_rate": rng.choice([0.05, 0.2]), "qualification_months": int(rng.choice([6, 12, 18]))}
    extras = {
        "order_multiple": 50,
        "minimum_order": int(rng.choice([100, 500, 2000])),
        "price_breaks": [(2000, 0.9 * price), (5000, 0.8 * price)],
        "lead_time_weeks": 12,
        "substitute_unit_cost": price * rng.choice([0.8, 1.3]),
        "gap_cost_per_month": 2000,
    }
    supply |= {field: value for field, value in extras.items() if rng.random() < 0.3}
    if (
        "lead_time_weeks" in supply or "price_breaks" in supply
    ):  # the simulation has no opening gap, nor lots at a break
        supply["stock"] += int(builds + spares) // 2
        supply.pop("minimum_order", None)
    production, discount = (
        (like.production_days, like.discount) if like else (int(support * 0.6), rng.choice([0, 0.08]))
    )
    return Part(name, tuple(map(int, ltb_days)), builds, spares, production, support, discount, supply)


def error_of(planned: float, simulated: float, part: Part) -> float:
    """Of a quantity. Two orders that were rounded up may be one multiple apart, however near they were."""
    return max(abs(planned - simulated) - part.supply.get("order_multiple", 1), 0) / max(simulated, 1)


def errors_of_part(seed: int) -> dict[str, float]:
    """The plan's relative errors: of a last buy for life and, where the LTB is known, of a substitution."""
    rng = np.random.default_rng(seed)
    part = any_part(rng)
    part = replace(part, supply=part.supply | {"substitution_cost": 20_000})
    plan, found = plan_of(part), {}
    if "last_buy" in plan.costs:
        costs, orders = np.transpose([simulate(part, ltb, part.support_days) for ltb in part.ltb_days])
        found["last buy, cost"] = plan.costs["last_buy"] / costs.mean() - 1
        if len(part.ltb_days) == 1 and plan.lifetime_quantity:
            found["last buy, quantity"] = error_of(plan.lifetime_quantity, orders[0], part)

    if len(part.ltb_days) == 1 and plan.shortfall:
        if rng.random() < 0.3:
            part = replace(part, supply=part.supply | {"shelf_life_months": 36})
        plan = plan_of(replace(part, supply=part.supply | {"substitution_cost": 0}))
        if plan.resolution == "substitution" and plan.switch_date:
            cost, order = simulate(part, part.ltb_days[0], (plan.switch_date - TODAY).days)
            found["substitution, cost"] = plan.costs["substitution"] / cost - 1
            if plan.last_buy_quantity:
                found["bridge, quantity"] = error_of(plan.last_buy_quantity, order, part)
    return found


def redesign_of_product(seed: int, count: int = 3) -> dict[str, float]:
    """The planner's redesign, beside the cheapest of all contents at every quarter's end, both costed by simulation."""
    rng = np.random.default_rng(seed)
    kinds = ("near", "far", "forecast")
    parts = [any_part(rng, "P0", kinds=kinds)]
    parts += [any_part(rng, f"P{number}", parts[0], kinds) for number in range(1, count)]
    one_off, months = float(rng.choice([5_000, 15_000, 40_000])), 12
    parts = [replace(part, supply=part.supply | {"qualification_months": months}) for part in parts]
    advice = planned(parts, redesign_cost=one_off).products["board"].plan
    ready, end = round(months * MONTH), parts[0].support_days
    chosen = advice.redesign_date and (advice.redesign_date - TODAY).days
    days = sorted({*np.arange(ready, end, YEAR / 4).round().astype(int).tolist(), chosen or ready})

    def mean_cost(part, day):
        return np.mean([simulate(part, ltb, day)[0] for ltb in part.ltb_days])

    costs = {(part.name, day): mean_cost(part, day) for part in parts for day in (*days, end)}

    def total(names, day):
        redesign = one_off * (1 + parts[0].discount) ** (-(day - ready) / YEAR) if names else 0
        return redesign + sum(costs[part.name, day if part.name in names else end] for part in parts)

    contents = [
        names for size in range(count + 1) for names in itertools.combinations([part.name for part in parts], size)
    ]
    known = {part.name: np.median(part.ltb_days) - NOTICE_DAYS if len(part.ltb_days) > 1 else 0 for part in parts}
    choices = [(names, day) for names in contents for day in days if all(known[name] <= day for name in names)]
    least, names, day = min((total(names, day), names, day) for names, day in choices)
    ours = total(advice.redesign_parts, chosen or end)
    return {
        "regret": ours / least - 1,
        "same content": float(list(names) == advice.redesign_parts),
        "days apart": abs(day - chosen) if names and chosen else np.nan,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", type=int, default=400)
    parser.add_argument("--products", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=1000)
    arguments = parser.parse_args()
    errors = [errors_of_part(arguments.first_seed + seed) for seed in range(arguments.parts)]
    for name in sorted({name for one in errors for name in one}):
        sizes = np.abs([one[name] for one in errors if name in one])
        print(
            f"{name}: {len(sizes)} cases, median {np.median(sizes):.2%}, "
            f"within 2% {np.mean(sizes <= 0.02):.1%}, worst {sizes.max():.1%}"
        )
    found = [redesign_of_product(arguments.first_seed + seed) for seed in range(arguments.products)]
    regret, same, apart = np.transpose([list(one.values()) for one in found])
    apart = apart[~np.isnan(apart)]
    print(f"{len(found)} products: same content {same.sum():.0f}, worst extra cost {regret.max():.2%}")
    print(f"{len(apart)} redesigns: within a quarter of the cheapest date {(apart <= 92).sum()}")


if __name__ == "__main__":
    main()
