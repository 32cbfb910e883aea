"""Backtests on a history of readings."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fadecast.api.light_train import counter, read_history
from fadecast.api.model_files import load_model
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import RING_SIZE
from fadecast.errors import InputError
from fadecast.models.light.evaluation import FORWARD_SHARES, SEEN, Evaluation, seen_by
from fadecast.models.light.model import LightModel, builtin_model
from fadecast.progress import Progress
from fadecast.tables import ReadOptions, Source

FOLDS = 3
_SCORES: dict[str, Any] = {
    **dict.fromkeys(["measure", "method", "at"], pl.String),
    "value": pl.Float64,
    "cases": pl.Int64,
}


def evaluate_light(
    history: Source,
    *,
    model: LightModel | str | Path | None = None,
    part_number: str | None = None,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Backtest the default forecast beside the published ASM, a TM-21-style fit and the last value.

    Each third of the devices is scored by a model trained on the rest. The `forward_` measures cut every path short,
    and score what those readings teach on all that followed. If `model` is given, it is scored in both.
    The result has a row for each `measure`, `method` and `at` (measurements ahead, or the share of the life or of the
    hours used), with its `value` and `cases`.
    """
    from fadecast.models.light.learning import learn
    from fadecast.models.light.training import STAGES, train_model

    policy = policy or LightPolicy()
    past, units = read_history(history, part_number, policy, options)
    thresholds = np.array([policy.thresholds.get(part, policy.threshold) for part in units["part_number"]])
    evaluation = Evaluation(policy.tolerance, RING_SIZE)
    if model is not None:
        given = model if isinstance(model, LightModel) else load_model(model)
        evaluation.add(given, past, thresholds)
        for share in FORWARD_SHARES:
            evaluation.add_forward(given, past, share, thresholds)
    else:
        folds = units["device_id"].rle_id().to_numpy() % FOLDS
        if folds.max() < FOLDS - 1:
            raise InputError(
                f"a backtest that trains needs {FOLDS} devices or more. `--generic` scores the built-in model"
            )
        advance = counter(progress, FOLDS * STAGES + len(FORWARD_SHARES))
        for fold in range(FOLDS):
            tested = folds[past.units] == fold
            trained = train_model(past.only(~tested), advance=advance)
            evaluation.add(trained, past.only(tested), thresholds[folds == fold])
        measured = past.averaged(trained.period_hours, trained.merge_hours)
        for share in FORWARD_SHARES:
            taught = learn(measured.only(seen_by(measured, share)), builtin_model())
            evaluation.add_forward(taught or builtin_model(), measured, share, thresholds)
            advance()
    scores = pl.DataFrame(evaluation.scores(), schema=_SCORES, orient="row")
    if not scores["cases"].sum():
        raise InputError(f"there is nothing to score: no device has more than {SEEN} measurements")
    return scores.with_columns(pl.col("value").round(6), pl.col("at").replace("", None))
