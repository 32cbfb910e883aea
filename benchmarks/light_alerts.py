"""How often the device alerts are raised, on simulated fleets and on the histories given.

python benchmarks/light_alerts.py [HISTORY.csv ...]

Each history is split into three folds by device, and each fold is watched with a model trained on the other two.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl

from fadecast.api.light_readings import FileReadings
from fadecast.api.light_run import FileRun
from fadecast.api.light_train import train_light
from fadecast.domain.devices.model_set import DEFAULT, ModelSet
from fadecast.models.light.model import LightModel
from fadecast.models.light.simulator import simulate_fleet
from fadecast.tables import read_table

WEEKS = 52


def raised(readings: pl.DataFrame, model: LightModel | None) -> pl.DataFrame:
    return (
        FileRun(FileReadings(readings, None, None), ModelSet().with_sent(DEFAULT, model))
        .alerts()
        .filter(state="raised")
    )


def by_kind(alerts: pl.DataFrame) -> dict[str, int]:
    return dict(sorted(alerts["kind"].value_counts().rows()))


def on_history(path: Path) -> dict[str, object]:
    data = read_table(path, "readings").frame
    ids = data["device_id"].unique().sort().to_list()
    folds = [pl.col("device_id").is_in(ids[fold::3]) for fold in range(3)]
    trained = by_kind(pl.concat(raised(data.filter(fold), train_light(data.filter(~fold))) for fold in folds))
    episodes = (trained.get("pc_p_collapse", 0) + trained.get("sudden_drop", 0)) / len(ids)
    figures = {
        "trained": trained,
        "pc_p_and_drops_a_device": round(episodes, 2),
        "generic": by_kind(raised(data, None)),
    }
    return {"data": path.stem, "devices": len(ids), **figures}


def on_simulation(law: str, noise: float, trained: bool) -> dict[str, object]:
    """A year of weekly readings of 3,000 sound devices, and again with a drop of 10% in each, from week 4 on."""

    def fleet(devices: int, seed: int) -> pl.DataFrame:
        return pl.DataFrame(simulate_fleet(devices, WEEKS + 1, seed, drop_share=0, law=law, noise=noise).readings)

    model, sound = train_light(fleet(60, 1)) if trained else None, fleet(3000, 2)
    false = by_kind(raised(sound, model))
    week = pl.col("hours").rank("ordinal").over("device_id") - 1
    dropping = sound.with_columns(since=week.cast(pl.Int64) - (pl.col("device_id").rank("dense") % (WEEKS - 4) + 4))
    dropping = dropping.with_columns(pl.col("relative_output") * np.where(dropping["since"] >= 0, 0.9, 1))
    shown = dropping.filter(pl.col("since") == 0, pl.col("relative_output") > 0.9 * 0.7)  # not worn out already
    caught = shown.join(
        raised(dropping.drop("since"), model).filter(kind="sudden_drop"), on=["device_id", "hours"], how="semi"
    )
    return {
        "data": f"simulated, {law}, noise {noise}, {'trained' if trained else 'generic'} model",
        "drops_caught_at_once": round(len(caught) / len(shown), 3),
        "false_drops_per_100_device_years": round(false.get("sudden_drop", 0) / 30, 2),
        "pc_p_alerts_per_100_device_years": round(false.get("pc_p_collapse", 0) / 30, 2),
    }


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(json.dumps(on_history(Path(name))), flush=True)
    for case in [("physics", 0.004), ("knee", 0.004), ("physics", 0.01)]:
        for is_trained in (True, False):
            print(json.dumps(on_simulation(*case, is_trained)), flush=True)
