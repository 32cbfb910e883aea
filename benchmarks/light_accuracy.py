"""The light model's figures on simulated devices, and its remaining life on any real files given.

python -m benchmarks.light_accuracy [HISTORY.csv:THRESHOLD ...]
"""

import sys
import time

import numpy as np
import polars as pl

from fadecast.api.light_evaluate import evaluate_light
from fadecast.domain.devices.policy import LightPolicy
from fadecast.models.light import backtest, life
from fadecast.models.light.evaluation import LIFE_MARGIN, LIFE_SHARES
from fadecast.models.light.history import History
from fadecast.models.light.layout import AT_OUTPUT
from fadecast.models.light.model import LightModel, builtin_model
from fadecast.models.light.simulator import Fleet, simulate_fleet, simulate_protocol
from fadecast.models.light.training import PAPER_LIMIT, train_model


def protocol(seed: int) -> tuple[float, float, float]:
    """Train on sets B and C. Returns the worst root's error, and set A's mean PC_o in periods: ASM, then default."""
    b, c = simulate_protocol("B", seed), simulate_protocol("C", seed)
    model = train_model(History.of({name: np.concatenate([b[name], c[name]]) for name in b}))
    p, a = model.packed, History.of(simulate_protocol("A", seed))
    origins, targets = a.pairs(np.arange(1, 31))
    origins, targets = origins[a.ranks[origins] == 10], targets[a.ranks[origins] == 10]
    published = backtest.asm_forecasts(p, a, origins, targets)
    default = backtest.blended(p, backtest.filter_forecasts(p, a, backtest.states(p, a), origins, targets), published)[
        0
    ]
    within = (np.abs([published, default] - a.rows[targets, AT_OUTPUT]) <= PAPER_LIMIT).reshape(2, a.size, -1)
    return max(model.root_errors), *within.cumprod(axis=2).sum(axis=2).mean(axis=1)


def life_scores(model: LightModel, fleet: Fleet) -> list[tuple[float, float, float]]:
    """At each share of life used: how often P10-P90 held the true life, P50 was within 20%, and P50 was withheld."""
    history, ends = History.of(fleet.readings), fleet.life_hours()
    after, scores = backtest.states(model.packed, history), []
    for share in LIFE_SHARES:
        rows = history.starts[:-1] + np.bincount(history.units, history.hours <= share * ends[history.units]) - 1
        rows = rows.astype(int)
        p10, p50, p90, _ = np.array([life.remaining_life(model.packed, after[row], 0.7) for row in rows]).T
        left, given = ends - history.hours[rows], ~np.isnan(p50)
        held = ((p10 <= left) & ~(left > p90)).sum(where=given) / max(given.sum(), 1)
        scores.append((held, np.mean(np.abs(p50 - left) <= LIFE_MARGIN * left), 1 - given.mean()))
    return scores


def main() -> None:
    results = np.array([protocol(seed) for seed in range(10)])
    print(f"protocol, 10 seeds: worst root error {results[:, 0].max():.4f}; mean PC_o {results[:, 1:].mean(axis=0)}")
    for law in ("physics", "logarithmic", "knee"):
        fleet = simulate_fleet(300, 200, seed=0, law=law, drop_share=0)
        started = time.process_time()
        models = [train_model(History.of(simulate_fleet(57, 40, seed, law=law).readings)) for seed in range(10, 16)]
        print(
            f"{law}: training on 2,280 readings takes {(time.process_time() - started) / len(models):.1f} CPU-seconds"
        )
        for name, scored in (("trained", models), ("built-in", [builtin_model()])):
            scores = np.array([life_scores(model, fleet) for model in scored])
            held = scores[:, :, 0].mean(axis=1)
            print(f"  {name}: held, within 20%, withheld: {scores.mean(axis=0).round(2).T.tolist()}", end="; ")
            print(f"held, by model: {held.min():.2f} to {held.max():.2f}")
    for argument in sys.argv[1:]:
        path, threshold = argument.rsplit(":", 1)
        scores = evaluate_light(path, policy=LightPolicy(threshold=float(threshold)))
        lives = scores.filter(pl.col("measure").str.starts_with("life"), pl.col("cases") > 0)
        mean = (pl.col("value") * pl.col("cases")).sum() / pl.col("cases").sum()
        print(
            argument,
            lives.group_by("measure", "method", maintain_order=True).agg(mean.round(2), pl.sum("cases")).rows(),
        )


if __name__ == "__main__":
    main()
