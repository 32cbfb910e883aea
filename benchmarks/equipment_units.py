"""How often a simulated reactor's P10 to P90 holds its true life, and how often the listed replacements suffice."""

import argparse
import logging

import numpy as np
import polars as pl

from benchmarks.equipment_fleets import LAWS, Fleet, simulate
from fadecast import EquipmentPolicy, forecast_units

SHARES_OF_LIFE = (0.25, 0.5, 0.75)
SERVICE_WEEKS = 26


def lasted(fleet: Fleet, weeks: int, outlook: dict) -> bool | None:
    """Whether the unit holds its limit with the listed LEDs new, each living its own life again. None with no list."""
    if not (outlook["replace"] and outlook["replacing_suffices"]):
        return None
    new = fleet.labels["device_id"].is_in(outlook["replace"]).to_numpy()
    outputs = np.where(new, fleet.truth[:, SERVICE_WEEKS], fleet.truth[:, weeks + SERVICE_WEEKS])
    return bool(outputs[(fleet.labels["unit_id"] == outlook["unit_id"]).to_numpy()].mean() >= outlook["limit"])


def outcomes(seed: int, law: str, units: int) -> list[dict]:
    fleet, rows = simulate(seed, law, units), []
    lives, policy = fleet.unit_lives(), EquipmentPolicy(service_days=7 * SERVICE_WEEKS)
    for share in SHARES_OF_LIFE:
        weeks = round(share * fleet.life_weeks)
        for sensors in ("each", "one"):
            readings = fleet.readings(weeks, one_sensor=sensors == "one")
            for model in ("generic", None):
                for outlook in forecast_units(readings, model=model, equipment=policy).iter_rows(named=True):
                    if (left := lives[outlook["unit_id"]] - fleet.hours[0, weeks]) <= 0:
                        continue
                    soon, median, late = (outlook[f"remaining_hours_p{p}"] for p in (10, 50, 90))
                    soon, median, late = (np.inf if hours is None else hours for hours in (soon, median, late))
                    case = {"law": law, "share": share, "sensors": sensors, "model": model or "default"}
                    score = {"early": left < soon, "late": left > late, "error": abs(median / left - 1)}
                    rows.append(case | score | {"lasted": lasted(fleet, weeks, outlook) if sensors == "each" else None})
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", type=int, default=10, help="of each law")
    parser.add_argument("--units", type=int, default=8)
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    cases = [law for _ in range(arguments.fleets) for law in LAWS]
    rows = [row for seed, law in enumerate(cases, arguments.seed) for row in outcomes(seed, law, arguments.units)]
    scores = [
        pl.len().alias("outlooks"),
        (~pl.col("early") & ~pl.col("late")).mean().alias("held"),
        pl.col("early", "late").mean(),
        pl.col("error").median(),
        pl.col("lasted").mean(),
        pl.col("lasted").count().alias("lists"),
    ]
    with pl.Config(tbl_rows=-1, tbl_cols=-1, float_precision=2, tbl_formatting="NOTHING"):
        for keys in (["model", "sensors"], ["model", "sensors", "law"], ["model", "sensors", "share"]):
            print(pl.DataFrame(rows, infer_schema_length=None).group_by(keys).agg(scores).sort(keys))


if __name__ == "__main__":
    main()
