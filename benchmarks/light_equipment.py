"""Whether the range of remaining life stays honest under fouling, seasons and dimming. All data here is simulated.

python -m benchmarks.light_equipment [SEEDS]

The fleets are those of `light_laws`, read weekly, and go through `forecast_light` with its default settings.
"""

import sys
from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.light_laws import COOLEST_C, FIELD_MA, LAWS, PERIOD_HOURS, SHARES_SEEN, Outcome, Product
from fadecast import forecast_light
from fadecast.models.light.layout import Floats

DEVICES = 40
TRIED_LAWS = ("exponential", "root", "logarithmic", "knee", "quickening")
YEAR_HOURS = 8766
LIVES_SIMULATED = 6  # times the median
Columns = dict[str, Floats]
Trouble = Callable[[np.random.Generator, Floats], tuple[Columns, Floats]]
"""From the hours, a device's other columns and the factor on its output."""


def fouling(announced: bool) -> Trouble:
    """3% to 10% between cleanings, which come every 4 to 12 weeks. It builds up ever more slowly, and varies."""

    def trouble(rng: np.random.Generator, hours: Floats) -> tuple[Columns, Floats]:
        depth, cycle = rng.uniform(0.03, 0.1), rng.uniform(4, 12) * PERIOD_HOURS
        cleanings = np.cumsum([0, *(cycle * rng.uniform(0.8, 1.2, round(hours[-1] / cycle * 1.3) + 1))])
        last = np.searchsorted(cleanings, hours, side="right") - 1
        progress = (hours - cleanings[last]) / cycle
        lost = depth * rng.lognormal(0, 0.2, len(cleanings))[last] * np.expm1(-progress) / np.expm1(-1)
        cleaned = np.diff(last, prepend=0) > 0
        return {"event": np.where(cleaned, "cleaned", "")} if announced else {}, 1 - lost

    return trouble


def seasons_and_dimming(rng: np.random.Generator, hours: Floats) -> tuple[Columns, Floats]:
    """±8 K over the year and ±2 K from week to week, which cost 0.3% to 0.7% a kelvin; a third of the weeks dimmed."""
    season = 8 * np.sin(2 * np.pi * (hours / YEAR_HOURS + rng.random()))
    celsius = COOLEST_C + season + rng.normal(0, 2, len(hours))
    dimmed = (rng.random(len(hours)) < 1 / 3) & (hours > 0)
    milliamps = FIELD_MA * np.where(dimmed, rng.uniform(0.5, 0.85, len(hours)), 1.0)
    factor = (1 - rng.uniform(0.003, 0.007) * (celsius - celsius[0])) * (milliamps / FIELD_MA) ** 0.93
    return {"temperature_c": celsius, "current_ma": milliamps}, factor


def everything(rng: np.random.Generator, hours: Floats) -> tuple[Columns, Floats]:
    columns, factor = seasons_and_dimming(rng, hours)
    return columns, factor * fouling(announced=False)(rng, hours)[1]


TROUBLES: dict[str, Trouble] = {
    "fouling, announced": fouling(announced=True),
    "fouling, unannounced": fouling(announced=False),
    "seasons and dimming": seasons_and_dimming,
    "all, unannounced": everything,
}


def fleet(product: Product, trouble: Trouble, share_seen: float, seed: int) -> tuple[pl.DataFrame, Floats]:
    """The readings, and each device's true hours until wear alone takes it under the threshold."""
    rng, median_life = np.random.default_rng(seed), product.life_hours(COOLEST_C, FIELD_MA)
    hours = np.arange(0, LIVES_SIMULATED * median_life, PERIOD_HOURS)
    seen = int(share_seen * median_life // PERIOD_HOURS) + 1
    frames, left = [], []
    for device in range(DEVICES):
        columns, factor = trouble(rng, hours)
        pace = median_life / product.life_hours(
            columns.get("temperature_c", COOLEST_C), columns.get("current_ma", FIELD_MA)
        )
        worn_hours = np.cumsum(np.diff(hours, prepend=0) * pace)
        [path], [life] = product.devices(1, worn_hours[:seen], COOLEST_C, FIELD_MA)
        left.append(np.interp(life, worn_hours, hours) - hours[seen - 1])
        readings = {"hours": hours[:seen], "relative_output": path[:, -1] * factor[:seen]}
        frame = pl.DataFrame(readings | {name: column[:seen] for name, column in columns.items()})
        frames.append(frame.with_columns(device_id=pl.lit(f"{device:03}")))
    return pl.concat(frames), np.array(left)


def outcome(readings: pl.DataFrame, left: Floats, model: str | None = None) -> Outcome:
    """A P10 that is withheld counts as 0, and a P90 as never."""
    latest = forecast_light(readings, model=model).sort("device_id").filter(left > 0)
    p10, p90 = latest["remaining_hours_p10"].fill_null(0), latest["remaining_hours_p90"].fill_null(np.inf)
    left = left[left > 0]
    return Outcome(np.mean(left < p10.to_numpy()), np.mean(left > p90.to_numpy()), p10.sum() / left.sum())


def main() -> None:
    seeds = range(200, 200 + (int(sys.argv[1]) if len(sys.argv) > 1 else 4))
    print("trouble, share of life seen, law: ended before P10, outlived P90, P10 over the true remaining life")
    for name, trouble in TROUBLES.items():
        for share in SHARES_SEEN:
            for law_name in TRIED_LAWS:
                law = LAWS[law_name]
                found = Outcome(*np.mean([outcome(*fleet(Product(law, n), trouble, share, n)) for n in seeds], axis=0))
                figures = f"{found.ended_before_p10:.0%}, {found.outlived_p90:.0%}, {found.p10_over_truth:.2f}"
                print(f"{name}, {share:.0%}, {law_name}: {figures}{'' if found.honest else ' (missed)'}", flush=True)


if __name__ == "__main__":
    main()
