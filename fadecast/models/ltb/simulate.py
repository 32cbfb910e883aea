"""Simulated catalogs, whose lives follow none of the survival model's assumptions.

Lives are Weibull, scaled by the family and by features. Most parts leave in a wave that ends their generation on one
date, whenever each was introduced. A few flop early, and a few survive for decades.
"""

from datetime import date, timedelta
from typing import NamedTuple

import numpy as np

from fadecast.models.periods import YEAR_DAYS

GRADES = {"commercial": 1.0, "industrial": 1.3, "automotive": 1.8}
PACKAGES = {"SOT-23": 1.1, "QFN-16": 1.0, "SOIC-8": 1.1, "BGA-64": 0.75, "DIP-8": 0.9}
GENERATION_PARTS = 8
FAMILY_GENERATIONS = 3


class SimulatedCatalog(NamedTuple):
    rows: list[dict[str, str]]  # the catalog as it stands on the day asked for, as messages of the `parts` topic
    true_ltb: dict[str, date]


def simulate_catalog(
    parts: int = 400, seed: int = 0, as_of: date = date(2027, 1, 1), *, shape: float = 2.5, years: float = 25
) -> SimulatedCatalog:
    """Parts introduced over the `years` before `as_of`. A Weibull `shape` near 1 makes lives vary much more."""
    random = np.random.default_rng(seed)
    generations = max(parts // GENERATION_PARTS, 1)
    family_of = random.integers(max(generations // FAMILY_GENERATIONS, 1), size=generations)
    family_scale = 6 * random.gamma(8, 1 / 8, size=generations)[family_of]
    launch = random.uniform(-years, 0, size=generations)
    wave = family_scale * random.weibull(shape, size=generations)

    generation = random.integers(generations, size=parts)
    grade = random.choice(len(GRADES), size=parts, p=[0.6, 0.28, 0.12])
    package = random.integers(len(PACKAGES), size=generations)[generation]
    volts = random.choice([1.8, 3.3, 5, 12, 24, 48], size=parts)
    scale = np.array([*GRADES.values()])[grade] * np.array([*PACKAGES.values()])[package]
    lag = np.minimum(random.choice([0, 0.5, 1], size=parts, p=[0.6, 0.25, 0.15]), -launch[generation] / 2)
    fate = random.choice(4, size=parts, p=[0.55, 0.3, 0.05, 0.1])
    lives = [
        wave[generation] * scale - lag,
        family_scale[generation] * scale * (volts / 7) ** 0.15 * random.weibull(shape, size=parts),
        random.exponential(1, size=parts),
        wave[generation] + scale * (6 + 12 * random.exponential(size=parts)),
    ]
    life = np.maximum(np.choose(fate, lives), 0.25)
    milliamps = random.choice([20, 100, 350, 700, 1500], size=parts)

    catalog = SimulatedCatalog([], {})
    for index, start in enumerate(launch[generation] + lag):
        number, family = f"SIM-{index:06d}", family_of[generation[index]]
        end = catalog.true_ltb[number] = as_of + timedelta(int((start + life[index]) * YEAR_DAYS))
        row = {
            "part_number": number,
            "manufacturer": f"Maker {'ABCDE'[family % 5]}",
            "family": f"Series {family + 1}",
            "status": "Obsolete" if end < as_of else "Active",
            "introduced": (as_of + timedelta(int(start * YEAR_DAYS) - 1)).isoformat(),
            "grade": [*GRADES][grade[index]],
            "package": [*PACKAGES][package[index]],
            "voltage": f"{volts[index]:g} V",
            "current": f"{milliamps[index]} mA",
        }
        catalog.rows.append(row | {"ltb_date": end.isoformat()} if end < as_of else row)
    return catalog
