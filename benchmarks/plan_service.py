"""How often a plan suffices, and at what surplus, over simulated fleets: python -m benchmarks.plan_service

Each fleet's readings go through `plan_purchases`, with the built-in light model and the default settings. Those
settings were chosen on seeds 1000 to 1299, so other seeds are unseen.
"""

import argparse
import json
import logging
from datetime import timedelta

import numpy as np
import polars as pl
from scipy.stats import nbinom, poisson

from benchmarks.plan_fleets import LAWS, PART, TODAY, YEAR_DAYS, Fleet, simulate
from fadecast.api.plan import plan_purchases
from fadecast.domain.supply.policy import PlanPolicy

MATURE = 0.5  # failures per socket, from which an observed failure rate means something


def quantities(fleet: Fleet, level: float) -> dict[str, float]:
    part = pl.DataFrame({"part_number": [PART], "ltb_date": [TODAY + timedelta(30)]})
    plan = plan_purchases(
        part.select("part_number"),
        part,
        readings=fleet.readings,
        support_until=TODAY + timedelta(fleet.horizon_days),
        as_of=TODAY,
        policy=PlanPolicy(service_level=level),
    )
    years_ahead = fleet.sockets * fleet.horizon_days / YEAR_DAYS
    return {
        "wear": plan["last_buy_quantity"].item(),
        # The failure rate seen so far, with its uncertainty under Jeffreys' prior.
        "observed_rate": nbinom.ppf(
            level, fleet.failures + 0.5, fleet.socket_years / (fleet.socket_years + years_ahead)
        ),
        "rated_life": poisson.ppf(level, fleet.rated_failures_a_year * fleet.horizon_days / YEAR_DAYS),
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
    parser.add_argument("--fleets", type=int, default=200)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--service-level", type=float, default=0.95)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    rows = []
    for fleet in map(simulate, range(arguments.first_seed, arguments.first_seed + arguments.fleets)):
        facts = {"law": fleet.law, "needed": fleet.needed, "mature": fleet.failures >= MATURE * fleet.sockets}
        rows.append(facts | quantities(fleet, arguments.service_level))
    table = pl.DataFrame(rows)
    groups = {law: table.filter(law=law) for law in LAWS} | {"mature": table.filter("mature"), "all": table}
    for name, group in groups.items():
        if group.height:
            print(json.dumps({"group": name} | compare(group)))


if __name__ == "__main__":
    main()
