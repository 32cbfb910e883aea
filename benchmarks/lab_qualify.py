"""How often the bounds of `light qualify` hold, and how wide they are: python -m benchmarks.lab_qualify

The method's priors were chosen on seeds 1000 to 1023, so other seeds are unseen. With files of real tests as
arguments, each part's mildest test is held out, and forecast from the others.
"""

import argparse
import logging

import numpy as np
import polars as pl

from benchmarks.lab_tests import LAWS, make_product, readings, true_lives
from fadecast import LightPolicy
from fadecast.api.lab_tests import read_tests
from fadecast.api.light_qualify import bounds, study
from fadecast.cli.output import print_table
from fadecast.models.lab.paths import align
from fadecast.models.lab.qualification import Qualification

REACHES = {"near": (1, 5), "far": (8, 30)}  # the mildest test's life, in lengths of the test
COOLER_C = (0, 10)
CONFIDENCE = 0.9
ONE_CLOCK = LAWS[:6]  # the laws that have one true activation energy and exponent


def judge(draws: np.ndarray, truth: float) -> dict[str, float]:
    middle, low, high = bounds(draws, CONFIDENCE)
    return {"estimate": middle, "low": low, "high": high, "truth": truth, "held": low <= truth <= high}


def simulated(law: str, reach: str, seed: int) -> list[dict[str, object]]:
    rng = np.random.default_rng([seed, LAWS.index(law)])
    made = make_product(law, rng, REACHES[reach])
    coolest, current = made.temperatures[0], made.currents[0]
    fit = study(readings(made, rng), coolest, current, None, CONFIDENCE, None, None, None, None)[0].fit
    rows = []
    for cooler in COOLER_C:
        for share, truth in zip((0.1, 0.5), true_lives(made, coolest - cooler, current), strict=True):
            figure = f"B{share * 100:.0f} at -{cooler}"
            rows.append({"figure": figure} | judge(fit.life(coolest - cooler, current, share), truth))
    if law in ONE_CLOCK:
        rows.append({"figure": "energy"} | judge(fit.activation_energy(), made.energy_ev))
        if len(made.currents) > 1:
            rows.append({"figure": "exponent"} | judge(fit.current_exponent(), made.exponent))
    return [{"reach": reach, "law": law} | row for row in rows]


def held_out(path: str) -> list[dict[str, object]]:
    """The mildest test's last output, and its B50 to the level of four fifths of its loss where that is clear."""
    rows = []
    for part, tests in read_tests(path, None, LightPolicy(), None).items():
        mildest = min(tests, key=lambda test: (round(test.temperature_c / 5), np.nan_to_num(test.current_ma)))
        conditions, truth = (mildest.temperature_c, mildest.current_ma), align(mildest)
        damage = max(0.8 * truth.typical[-1], 0.01)
        fit = Qualification([align(test) for test in tests if test is not mildest], np.exp(-damage))
        name = {"data": part or path.rpartition("/")[2]}
        last = fit.output(*conditions, truth.hours[-1:])[:, 0]
        rows.append(name | {"figure": "last output"} | judge(last, np.exp(-truth.typical[-1])))
        if damage > 0.02:
            crossing = np.interp(damage, np.maximum.accumulate(truth.typical), truth.hours)
            rows.append(
                name | {"figure": f"L{100 * np.exp(-damage):.0f}"} | judge(fit.median_life(*conditions), crossing)
            )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    if arguments.files:
        print_table(pl.DataFrame([row for path in arguments.files for row in held_out(path)]))
        return
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    cases = [(law, reach, seed) for reach in REACHES for law in LAWS for seed in seeds]
    table = pl.DataFrame([row for case in cases for row in simulated(*case)])
    is_life = pl.col("figure").str.starts_with("B")
    lives = table.filter(is_life).with_columns(width=pl.col("high") / pl.col("low"))
    for values, summary in (("held", "mean"), ("width", "median")):
        print_table(lives.pivot("figure", index=["reach", "law"], values=values, aggregate_function=summary))
    error = (pl.col("estimate") / pl.col("truth")).log().abs().median().exp() - 1
    overall = pl.col("held").mean(), pl.col("width").median(), error.alias("error")
    print_table(lives.group_by("reach", "figure", maintain_order=True).agg(overall))
    stresses = table.filter(~is_life).group_by("reach", "figure", maintain_order=True)
    print_table(stresses.agg(pl.col("held").mean(), width=(pl.col("high") - pl.col("low")).median()))


if __name__ == "__main__":
    main()
