"""TM-21-style reports on lab tests."""

import logging
import math
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

from fadecast.api.lab_tests import read_tests
from fadecast.domain.devices.policy import LightPolicy
from fadecast.models.lab.conditions import LabTest
from fadecast.models.light import tm21
from fadecast.tables import ReadOptions, Source

log = logging.getLogger(__name__)

_PROJECTIONS: dict[str, Any] = {
    "part_number": pl.String,
    **dict.fromkeys(["temperature_c", "current_ma"], pl.Float64),
    **{"interpolated": pl.Boolean, "units": pl.Int64},
    **dict.fromkeys(["test_hours", "alpha_per_hour", "b", "threshold"], pl.Float64),
    **dict.fromkeys(["calculated_hours", "measured_hours"], pl.Float64),
    **dict.fromkeys(["reported", "withheld"], pl.String),
}


class _Line(NamedTuple):
    temperature_c: float
    current_ma: float
    projection: tm21.Projection
    withheld: str | None
    interpolated: bool = False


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
    rows = []
    for part, tests in read_tests(history, None, policy, options).items():
        threshold = policy.thresholds.get(part or "", policy.threshold)
        for _, at_one_current in groupby(tests, lambda test: test.current_group):
            lines = [_line(test, threshold) for test in at_one_current]
            if temperature_c is not None:
                lines += _between(lines, temperature_c, threshold)
            rows += [_row(part, line, threshold) for line in lines]
    report = pl.DataFrame(rows, schema=_PROJECTIONS).fill_nan(None)
    if temperature_c is not None and temperature_c not in report["temperature_c"].to_list():
        log.warning("%g °C does not lie between two tests that allow a claim, so it has no row", temperature_c)
    return report


def _line(test: LabTest, threshold: float) -> _Line:
    projection = tm21.project_units(test.history, threshold, test.units_each)
    withheld = "the stress changed during the test" if test.stepped else projection.withheld
    return _Line(test.temperature_c, test.current_ma, projection, withheld)


def _between(lines: list[_Line], temperature_c: float, threshold: float) -> list[_Line]:
    """The line for a temperature that was not tested, if there is a usable test on either side."""
    usable = [line for line in lines if not line.withheld]
    cooler = [line for line in usable if line.temperature_c <= temperature_c]
    hotter = [line for line in usable if line.temperature_c > temperature_c]
    if not cooler or not hotter or cooler[-1].temperature_c == temperature_c:
        return []
    cool, hot = cooler[-1], hotter[0]
    projection = tm21.interpolate(
        cool.projection, cool.temperature_c, hot.projection, hot.temperature_c, temperature_c, threshold
    )
    return [_Line(temperature_c, cool.current_ma, projection, projection.withheld, interpolated=True)]


def _row(part: str | None, line: _Line, threshold: float) -> dict[str, Any]:
    projection = line.projection
    calculated = round(projection.calculated_hours, 0) if math.isfinite(projection.calculated_hours) else None
    return {
        "part_number": part,
        "temperature_c": line.temperature_c,
        "current_ma": line.current_ma,
        "interpolated": line.interpolated,
        "units": projection.units,
        "test_hours": projection.test_hours,
        "alpha_per_hour": float(f"{projection.decay_per_hour:.5g}"),
        "b": round(projection.initial, 5),
        "threshold": threshold,
        "calculated_hours": None if line.withheld else calculated,
        "measured_hours": round(projection.measured_hours, 0),
        "reported": None if line.withheld else projection.reported,
        "withheld": line.withheld,
    }
