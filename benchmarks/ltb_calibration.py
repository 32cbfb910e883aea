"""How well the LTB chances are calibrated on simulated catalogs, beside Kaplan–Meier. One JSON line per setting."""

import json
from collections.abc import Callable
from datetime import date

import numpy as np

from fadecast.messages.parts import PartUpdate
from fadecast.models.ltb.baselines import KaplanMeier
from fadecast.models.ltb.lives import in_years, observe
from fadecast.models.ltb.outlook import HORIZONS_YEARS
from fadecast.models.ltb.parts import Part
from fadecast.models.ltb.simulate import simulate_catalog
from fadecast.models.ltb.survival import SurvivalModel
from fadecast.models.periods import YEAR_DAYS

TODAY = date(2027, 1, 1)
FIRST_SEED = 1000
BINS = 5
# Which ends keep their date, by the years that the part lived and the years since it ended.
KEEPS_DATE: dict[str, Callable[[float, float], bool]] = {
    "all": lambda life, since: True,
    "a fifth": lambda life, since: round(life * YEAR_DAYS) % 5 == 0,
    "short lives": lambda life, since: life < 3.5,
    "recent ends": lambda life, since: since < 4,
}


def as_recorded(rows: list[dict[str, str]], seed: int, dated: str | None) -> list[Part]:
    """The parts. With a rule for which ends are `dated`, they also get two features that only track their launch."""
    random = np.random.default_rng([seed, 1])
    parts = []
    for part in (PartUpdate(**row).applied_to(None) for row in rows):
        if dated:
            age = in_years(TODAY) - in_years(part.introduced)
            node, revision = 90 * 2 ** (age / 5 + random.normal(0, 0.3)), int(age / 4 + random.random())
            part = part._replace(features={**part.features, "node": f"{node:.0f} nm", "bus": f"rev {revision}"})
            since = in_years(TODAY) - in_years(part.ltb_date)
            if part.ltb_date and not KEEPS_DATE[dated](age - since, since):
                part = part._replace(ltb_date=None)
        parts.append(part)
    return parts


def measure(
    parts: int,
    catalogs: int,
    shape: float = 2.5,
    dropped_before: date | None = None,
    since: date | None = None,
    dated: str | None = None,
) -> dict:
    """Pool the active parts of several catalogs. `worst_gap` is over five equal bins of the forecast chance."""
    model, baseline, truth = [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + catalogs):
        rows, true_ltb = simulate_catalog(parts, seed, TODAY, shape=shape)
        kept = [row for row in rows if true_ltb[row["part_number"]] >= (dropped_before or date.min)]
        catalog = as_recorded(kept, seed, dated)
        active = [part for part in catalog if not part.is_ending()]
        ages = observe(active, TODAY).age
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
        *(
            {"parts": 2000, "catalogs": 20, "dropped_before": date(2022, 1, 1), "since": since}
            for since in (date(2022, 1, 1), None, date.min)  # told, found, and not allowed for
        ),
        *({"parts": 2000, "catalogs": 20, "dated": rule} for rule in KEEPS_DATE),
    ]:
        print(json.dumps(setting | measure(**setting), default=str), flush=True)
