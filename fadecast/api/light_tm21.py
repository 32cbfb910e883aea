"""TM-21-style reports on lab tests."""

import logging
from bisect import bisect
from typing import Any

import numpy as np
import polars as pl

from fadecast.api.light_train import read_history
from fadecast.domain.devices.policy import LightPolicy
from fadecast.models.light import tm21
from fadecast.models.light.history import History
from fadecast.models.light.layout import AT_CURRENT, AT_TEMPERATURE
from fadecast.tables import ReadOptions, Source

log = logging.getLogger(__name__)

_MOST_CONDITIONS = 8  # more distinct values than this are field readings, which are rounded into tests
_PROJECTIONS: dict[str, Any] = {
    "part_number": pl.String,
    **dict.fromkeys(["temperature_c", "current_ma"], pl.Float64),
    **{"interpolated": pl.Boolean, "units": pl.Int64},
    **dict.fromkeys(["test_hours", "alpha_per_hour", "b", "threshold", "calculated_hours"], pl.Float64),
    **dict.fromkeys(["reported", "withheld"], pl.String),
}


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
