"""How well the LTB chances are calibrated on simulated catalogs, beside Kaplan–Meier. One JSON line per setting."""

import json
from datetime import date

import numpy as np

from fadecast.messages.parts import PartUpdate
from fadecast.models.ltb.baselines import KaplanMeier
from fadecast.models.ltb.lives import in_years, observe
from fadecast.models.ltb.outlook import HORIZONS_YEARS
from fadecast.models.ltb.simulate import simulate_catalog
from fadecast.models.ltb.survival import SurvivalModel

TODAY = date(2027, 1, 1)
FIRST_SEED = 1000
BINS = 5


def measure(
    parts: int, catalogs: int, shape: float = 2.5, dropped_before: date | None = None, told: bool = True
) -> dict:
    """Pool the active parts of several catalogs. `worst_gap` is over five equal bins of the forecast chance."""
    since = dropped_before if told else None
    model, baseline, truth = [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + catalogs):
        rows, true_ltb = simulate_catalog(parts, seed, TODAY, shape=shape)
        catalog = [PartUpdate(**row).applied_to(None) for row in rows]
        catalog = [part for part in catalog if true_ltb[part.part_number] >= (dropped_before or date.min)]
        active = [part for part in catalog if not part.ltb_date]
        ages = observe(active, TODAY).low
        model.append(SurvivalModel(catalog, TODAY, since).predict(active, ages))
        baseline.append(KaplanMeier(observe(catalog, TODAY, since)).predict(active, ages))
        truth += [in_years(true_ltb[part.part_number]) - in_years(TODAY) for part in active]
    years_left = np.array(truth)
    ended = years_left[:, None] <= HORIZONS_YEARS
    chances, plain = (np.vstack([one.chances for one in outlooks]) for outlooks in (model, baseline))
    bounds = np.vstack([one.years_left for one in model])
    misses = np.take_along_axis(chances - ended, chances.argsort(axis=0), axis=0)
    figures = {
        "mean_gap": misses.mean(axis=0),
        "worst_gap": np.abs([part.mean(axis=0) for part in np.array_split(misses, BINS)]).max(axis=0),
        "brier": (misses**2).mean(axis=0),
        "brier_kaplan_meier": ((plain - ended) ** 2).mean(axis=0),
        "coverage_80": ((bounds[:, 1] <= years_left) & (years_left <= bounds[:, 2])).mean(),
    }
    return {name: np.round(value, 4).tolist() for name, value in figures.items()}


if __name__ == "__main__":
    for setting in [
        {"parts": 200, "catalogs": 100},
        {"parts": 2000, "catalogs": 20},
        {"parts": 2000, "catalogs": 20, "shape": 1.2},
        {"parts": 20_000, "catalogs": 2},
        {"parts": 2000, "catalogs": 20, "dropped_before": date(2022, 1, 1)},
        {"parts": 2000, "catalogs": 20, "dropped_before": date(2022, 1, 1), "told": False},
    ]:
        print(json.dumps(setting | measure(**setting), default=str), flush=True)
