"""How often a plan suffices, and at what surplus, over simulated fleets: python -m benchmarks.plan_service

Each fleet's readings go through `plan_purchases`, with its rate of sudden failures stated. The planner's constants
were chosen on seeds 1000 to 1139, so other seeds are unseen. `--quarter` plans for 400 LEDs that need about 86 spares.
"""

import argparse
import json
import logging
from datetime import timedelta
from itertools import product

import numpy as np
import polars as pl
from scipy.stats import nbinom, poisson

from benchmarks.plan_fleets import HISTORIES, LAWS, PART, TODAY, YEAR_DAYS, Fleet, any_fleet, quarter_fleet
from fadecast.api.plan import plan_purchases
from fadecast.domain.supply.policy import PlanPolicy

MATURE = 0.5  # failures per socket, from which an observed failure rate means something
SHORT_DAYS = 2 * YEAR_DAYS


def last_buy(fleet: Fleet, level: float, model: str | None) -> int:
    part = pl.DataFrame({"part_number": [PART], "ltb_date": [TODAY + timedelta(30)]})
    plan = plan_purchases(
        part.select("part_number"),
        part,
        readings=fleet.readings,
        failure_rate=fleet.design.sudden_rate or None,
        support_until=TODAY + timedelta(fleet.design.horizon_days),
        as_of=TODAY,
        model=model,
        policy=PlanPolicy(service_level=level),
    )
    return plan["last_buy_quantity"].item()


def quantities(fleet: Fleet, level: float, model: str | None) -> dict[str, float]:
    years_ahead = fleet.design.sockets * fleet.design.horizon_days / YEAR_DAYS
    return {
        "wear": last_buy(fleet, level, model),
        # The failure rate seen so far, with its uncertainty under Jeffreys' prior.
        "observed_rate": nbinom.ppf(
            level, fleet.failures + 0.5, fleet.socket_years / (fleet.socket_years + years_ahead)
        ),
        "rated_life": poisson.ppf(level, fleet.rated_failures_a_year * fleet.design.horizon_days / YEAR_DAYS),
    }


def outcome(bought: np.ndarray, needed: np.ndarray) -> dict[str, float]:
    return {
        "sufficed": round(float((bought >= needed).mean()), 3),
        "surplus": round(float(np.maximum(bought - needed, 0).sum() / needed.sum()), 3),
    }


def compare(table: pl.DataFrame) -> dict[str, object]:
    needed = table["needed"].to_numpy()
    result: dict[str, object] = {"fleets": table.height, "wear": outcome(table["wear"].to_numpy(), needed)}
    sufficed = int((table["wear"] >= table["needed"]).sum())
    for name in ("observed_rate", "rated_life"):
        # With hindsight, the smallest common margin at which this plan suffices in as many fleets as the wear plan.
        bought = np.maximum(table[name].to_numpy(), 1)
        margin = np.sort(needed / bought)[sufficed - 1]
        matched = outcome(np.ceil(bought * margin - 1e-9), needed) | {"margin": round(float(margin), 2)}
        result |= {name: outcome(bought, needed), f"{name}_matched": matched}
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", type=int, default=210)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--service-level", type=float, default=0.95)
    parser.add_argument("--model", choices=["generic"], help="by default, each fleet's readings teach the model")
    parser.add_argument("--quarter", action="store_true")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.quarter:
        for law, history in product(LAWS, HISTORIES):
            fleet = quarter_fleet(law, history, arguments.first_seed)
            bought = last_buy(fleet, arguments.service_level, arguments.model)
            print(json.dumps({"law": law, "history": history, "needed": fleet.needed, "bought": bought}))
        return
    rows = []
    for fleet in map(any_fleet, range(arguments.first_seed, arguments.first_seed + arguments.fleets)):
        design = fleet.design
        facts = {"law": design.law, "needed": fleet.needed, "mature": fleet.failures >= MATURE * design.sockets}
        facts |= {"sudden": design.sudden_rate > 0, "short": design.horizon_days < SHORT_DAYS}
        rows.append(facts | quantities(fleet, arguments.service_level, arguments.model))
    table = pl.DataFrame(rows)
    groups = {law: table.filter(law=law) for law in LAWS}
    groups |= {name: table.filter(name) for name in ("mature", "sudden", "short")} | {"all": table}
    for name, group in groups.items():
        if group.height:
            print(json.dumps({"group": name} | compare(group)))


if __name__ == "__main__":
    main()
