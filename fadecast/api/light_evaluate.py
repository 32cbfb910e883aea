"""Backtests and TM-21-style reports on a history of readings."""

import logging
from bisect import bisect
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fadecast.api.light_train import Progress, counter, read_history
from fadecast.api.model_files import load_model
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import RING_SIZE
from fadecast.errors import InputError
from fadecast.models.light import tm21
from fadecast.models.light.evaluation import SEEN, Evaluation
from fadecast.models.light.history import History
from fadecast.models.light.layout import AT_CURRENT, AT_TEMPERATURE
from fadecast.models.light.model import LightModel
from fadecast.tables import ReadOptions, Source

log = logging.getLogger(__name__)

FOLDS = 3
_MOST_CONDITIONS = 8  # more distinct values than this are field readings, which are rounded into tests
_SCORES: dict[str, Any] = {
    **dict.fromkeys(["measure", "method", "at"], pl.String),
    "value": pl.Float64,
    "cases": pl.Int64,
}
_PROJECTIONS: dict[str, Any] = {
    "part_number": pl.String,
    **dict.fromkeys(["temperature_c", "current_ma"], pl.Float64),
    **{"interpolated": pl.Boolean, "units": pl.Int64},
    **dict.fromkeys(["test_hours", "alpha_per_hour", "b", "threshold", "calculated_hours"], pl.Float64),
    **dict.fromkeys(["reported", "withheld"], pl.String),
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

    Each third of the devices is scored by a model trained on the rest, unless `model` is given. The result has a row
    for each `measure`, `method` and `at` (measurements ahead, or share of life used), with its `value` and `cases`.
    """
    from fadecast.models.light.training import STAGES, train_model

    policy = policy or LightPolicy()
    past, units = read_history(history, part_number, policy, options)
    thresholds = np.array([policy.thresholds.get(part, policy.threshold) for part in units["part_number"]])
    evaluation = Evaluation(policy.tolerance, RING_SIZE)
    if model is not None:
        evaluation.add(model if isinstance(model, LightModel) else load_model(model), past, thresholds)
    else:
        folds = units["device_id"].rle_id().to_numpy() % FOLDS
        if folds.max() < FOLDS - 1:
            raise InputError(
                f"a backtest that trains needs {FOLDS} devices or more. `--generic` scores the built-in model"
            )
        advance = counter(progress, FOLDS * STAGES)
        for fold in range(FOLDS):
            tested = folds[past.units] == fold
            trained = train_model(past.only(~tested), advance=advance)
            evaluation.add(trained, past.only(tested), thresholds[folds == fold])
    scores = pl.DataFrame(evaluation.scores(), schema=_SCORES, orient="row")
    if not scores["cases"].sum():
        raise InputError(f"there is nothing to score: no device has more than {SEEN} measurements")
    return scores.with_columns(pl.col("value").round(6), pl.col("at").replace("", None))


def project_tm21(
    history: Source,
    *,
    temperature_c: float | None = None,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
) -> pl.DataFrame:
    """A TM-21-style life for each test, which is the devices of one part number, temperature and current.

    `temperature_c` adds a row for a temperature that lies between two tested ones.
    """
    policy = policy or LightPolicy()
    past, units = read_history(history, None, policy, options)
    units = units.with_row_index().with_columns(
        temperature_c=_condition(past, AT_TEMPERATURE, 5), current_ma=_condition(past, AT_CURRENT, 50)
    )
    rows = []
    units = units.sort("part_number", "current_ma", "temperature_c")
    for (part, current), family in units.group_by("part_number", "current_ma", maintain_order=True):
        tests = [
            (temperature, False, tm21.project_units(past.only(np.isin(past.units, members["index"]))))
            for (temperature,), members in family.group_by("temperature_c", maintain_order=True)
        ]
        usable = [test for test in tests if test[0] is not None and not test[2].withheld]
        if temperature_c is not None and 0 < (above := bisect([test[0] for test in usable], temperature_c)) < len(
            usable
        ):
            (cool_c, _, cool), (hot_c, _, hot) = usable[above - 1 : above + 1]
            if cool_c < temperature_c:
                tests.append((temperature_c, True, tm21.interpolate(cool, cool_c, hot, hot_c, temperature_c)))
        threshold = policy.thresholds.get(part, policy.threshold)
        rows += [(part, test[0], current, test[1], *_figures(test[2], threshold)) for test in tests]
    report = pl.DataFrame(rows, schema=_PROJECTIONS, orient="row").fill_nan(None)
    if temperature_c is not None and temperature_c not in report["temperature_c"].to_list():
        log.warning("%g °C does not lie between two tests that allow a claim, so it has no row", temperature_c)
    return report


def _condition(history: History, column: int, step: float) -> pl.Series:
    """Each unit's usual stress."""
    values = pl.DataFrame({"unit": history.units, "value": history.rows[:, column]}, nan_to_null=True)
    usual = values.group_by("unit", maintain_order=True).median()["value"]
    return usual if usual.n_unique() <= _MOST_CONDITIONS else (usual / step).round() * step


def _figures(projection: tm21.Projection, threshold: float) -> tuple[Any, ...]:
    life = np.nan if projection.withheld else projection.life_hours(threshold)
    fit = float(f"{projection.decay_per_hour:.5g}"), round(projection.initial, 5)
    claim = round(life, 0) if np.isfinite(life) else None, projection.reported(threshold), projection.withheld
    return projection.units, projection.test_hours, *fit, threshold, *claim
