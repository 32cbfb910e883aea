"""Lives at the conditions of use, from accelerated tests."""

import logging
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fadecast.api.lab_tests import read_tests
from fadecast.domain.devices.policy import LightPolicy
from fadecast.errors import InputError
from fadecast.models.lab import curve
from fadecast.models.lab.conditions import LabTest
from fadecast.models.lab.paths import Paths, align
from fadecast.models.lab.qualification import FEWEST_POINTS, FEWEST_UNITS, Qualification
from fadecast.models.light.layout import Floats
from fadecast.progress import Progress
from fadecast.tables import ReadOptions, Source

log = logging.getLogger(__name__)

CENTURY_HOURS = 876_600.0  # no longer life is stated
MOST_TESTS = 60  # of one part
_TEMPERATURES_C = (-60, 250)
_CURRENTS_MA = (0.001, 100_000)
_CONFIDENCES = (0.5, 0.99)
_VARIED_C, _VARIED_CURRENT = 3.0, 1.05  # tests that span less tell nothing of that stress
_ENTANGLED = 0.95  # the correlation of the two stresses from which their effects cannot be told apart
_TM21_REACH = 6

_BOUNDED = ("b10_hours", "b50_hours", "activation_energy_ev", "current_exponent")
_SCHEMA: dict[str, Any] = {
    "part_number": pl.String,
    **dict.fromkeys(["temperature_c", "current_ma", "threshold", "confidence"], pl.Float64),
    **{name + end: pl.Float64 for name in _BOUNDED for end in ("", "_low", "_high")},
    **dict.fromkeys(["tests", "units"], pl.Int64),
    **dict.fromkeys(["test_hours", "lowest_output", "time_factor", "beyond_tests_c", "current_factor"], pl.Float64),
    "notes": pl.List(pl.String),
    "withheld": pl.String,
}


@dataclass(frozen=True)
class Study:
    """One part's result, with the tests and the fit behind it. There is no fit where the result is withheld."""

    result: dict[str, Any]
    tests: list[Paths]
    fit: Qualification | None = None


def qualify_light(
    tests: Source,
    *,
    temperature_c: float | None = None,
    current_ma: float | None = None,
    threshold: float | None = None,
    confidence: float = 0.9,
    part_number: str | None = None,
    policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """B10 and B50 at a temperature and current, from tests at others: a row for each part number.

    Those are the hours by which a tenth and a half of the units are below `threshold`, which is otherwise the
    policy's. Each figure lies between its `_low` and `_high` with the chance `confidence`.
    A stress that all the tests share may be left out. The same readings give the same result.
    """
    return as_frame(
        study(tests, temperature_c, current_ma, threshold, confidence, part_number, policy, options, progress)
    )


def as_frame(studies: list[Study]) -> pl.DataFrame:
    return pl.DataFrame([each.result for each in studies], schema=_SCHEMA).fill_nan(None)


def study(
    tests: Source,
    temperature_c: float | None,
    current_ma: float | None,
    threshold: float | None,
    confidence: float,
    part_number: str | None,
    policy: LightPolicy | None,
    options: ReadOptions | None,
    progress: Progress | None,
) -> list[Study]:
    """`qualify_light`, with what a report needs besides."""
    _check("the temperature", temperature_c, _TEMPERATURES_C, " °C")
    _check("the current", current_ma, _CURRENTS_MA, " mA")
    _check("the threshold", threshold, (0.05, 0.999))
    _check("the confidence", confidence, _CONFIDENCES)
    policy = policy or LightPolicy()
    parts = {part: _usable(found) for part, found in read_tests(tests, part_number, policy, options).items()}
    if not any(parts.values()):
        raise InputError(f"no test has {FEWEST_POINTS} readings after 0 h, so there is no curve to fit")
    studies = []
    for part, paths in parts.items():
        level = threshold or policy.thresholds.get(part or "", policy.threshold)
        asked = {"part_number": part, "threshold": level, "confidence": confidence}
        studies.append(_study_part(asked, paths, temperature_c, current_ma))
        if progress:
            progress(len(studies), len(parts))
    return studies


def bounds(draws: Floats, confidence: float) -> Floats:
    """The median, the lower and the upper bound, along the first axis."""
    return np.quantile(draws, [0.5, (1 - confidence) / 2, (1 + confidence) / 2], axis=0, method="nearest")


def _check(name: str, value: float | None, limits: tuple[float, float], unit: str = "") -> None:
    if value is not None and not limits[0] <= value <= limits[1]:
        raise InputError(f"{name} must be from {limits[0]:g} to {limits[1]:,g}{unit}, not {value:g}")


def _usable(tests: list[LabTest]) -> list[Paths]:
    if len(tests) > MOST_TESTS:
        raise InputError(f"one part has {len(tests):,} tests, and the limit is {MOST_TESTS}. Name each part_number")
    aligned = [paths for paths in map(align, tests) if paths and len(paths.hours) >= FEWEST_POINTS]
    if short := len(tests) - len(aligned):
        log.warning("%d of the tests have fewer than %d readings after 0 h, and are left out", short, FEWEST_POINTS)
    for stress in ("temperature_c", "current_ma"):
        known = [paths for paths in aligned if np.isfinite(getattr(paths, stress)).all()]
        if 0 < len(known) < len(aligned):
            log.warning("%d of the tests have no %s, and are left out", len(aligned) - len(known), stress)
            aligned = known
    return aligned


def _study_part(asked: dict[str, Any], tests: list[Paths], celsius: float | None, current: float | None) -> Study:
    if not tests:
        return Study(asked | {"notes": [], "withheld": f"no test has {FEWEST_POINTS} readings after 0 h"}, tests)
    temperatures = np.concatenate([test.temperature_c for test in tests])
    currents = np.concatenate([test.current_ma for test in tests])
    heated = bool(np.ptp(temperatures) >= _VARIED_C)
    driven = bool(currents.max() / currents.min() >= _VARIED_CURRENT)
    celsius = _condition_of_use(celsius, temperatures, heated, "temperature")
    current = _condition_of_use(current, currents, driven, "current")

    fit, confidence = Qualification(tests, asked["threshold"]), asked["confidence"]
    b50 = bounds(fit.median_life(celsius, current), confidence)
    b10 = bounds(fit.life(celsius, current, 0.1), confidence)
    unknown = np.full(3, np.nan)
    longest = max(test.test_hours for test in tests)
    result = {
        **asked,
        "temperature_c": celsius,
        "current_ma": current,
        **_columns("b10_hours", _stated_hours(b10)),
        **_columns("b50_hours", _stated_hours(b50)),
        **_columns("activation_energy_ev", bounds(fit.activation_energy(), confidence).round(3) if heated else unknown),
        **_columns("current_exponent", bounds(fit.current_exponent(), confidence).round(2) if driven else unknown),
        "tests": len(tests),
        "units": sum(test.units for test in tests),
        "test_hours": round(longest, 0),
        "lowest_output": round(math.exp(-max(test.typical.max() for test in tests)), 3),
        "time_factor": round(b50[0] / longest, 2) if b50[0] <= CENTURY_HOURS else math.nan,
        "beyond_tests_c": round(celsius - np.clip(celsius, temperatures.min(), temperatures.max()), 1),
        "current_factor": round(current / np.clip(current, currents.min(), currents.max()), 3),
    }
    notes = [_time_note(result), _wear_note(result), _temperature_note(result, heated), _current_note(result, driven)]
    if heated and driven and abs(np.corrcoef(temperatures, np.log(currents))[0, 1]) > _ENTANGLED:
        notes.append("Temperature and current changed together, so their effects are told apart by assumption.")
    if np.isnan(fit.scatter).all():
        notes.append(f"There is no B10: it takes the readings of more than {FEWEST_UNITS} single units in a test.")
    return Study(result | {"notes": notes}, tests, fit)


def _condition_of_use(given: float | None, tested: Floats, varied: bool, name: str) -> float:
    """NaN where the tests do not state this stress, as nothing can then be said of another value."""
    if given is None and varied:
        raise InputError(f"the tests differ in {name}, so the life depends on it. Give the --{name} of use")
    return float(np.median(tested)) if given is None or np.isnan(tested).any() else float(given)


def _stated_hours(hours: Floats) -> list[float]:
    """To three digits. Past a century there is only a lower bound."""
    median, low, high = (float(f"{value:.3g}") if value <= CENTURY_HOURS else math.nan for value in hours)
    return [median, CENTURY_HOURS if hours[1] > CENTURY_HOURS else low, high]


def _columns(name: str, values: Floats | list[float]) -> dict[str, float]:
    return {name + end: float(value) for end, value in zip(("", "_low", "_high"), values, strict=True)}


def _time_note(result: dict[str, Any]) -> str:
    factor, longest = result["time_factor"], f"the longest test, of {result['test_hours']:,.0f} h"
    if math.isnan(factor):
        return f"B50 is over a century, far beyond {longest}."
    if factor <= 1:
        return f"B50 lies within {longest}."
    caution = f" TM-21 allows claims up to {_TM21_REACH} times." if factor > _TM21_REACH else ""
    return f"B50 is {factor:.1f} times {longest}.{caution}"


def _wear_note(result: dict[str, Any]) -> str:
    lowest, threshold = result["lowest_output"], result["threshold"]
    if lowest <= threshold:
        return f"The tests wore down to {lowest:.1%}, so they show the curve as far as the threshold."
    return f"No test wore below {lowest:.1%}, so the curve from there to the threshold is extrapolated."


def _temperature_note(result: dict[str, Any], varied: bool) -> str:
    beyond = result["beyond_tests_c"]
    if math.isnan(beyond):
        return "The tests state no temperature, so the lives are for the one that they ran at."
    place = f"{-beyond:g} °C below the coolest test" if beyond < 0 else f"{beyond:g} °C above the hottest test"
    place = f"{result['temperature_c']:g} °C is {place if beyond else 'within the tested temperatures'}."
    if varied:
        return place
    assumed = f"{curve.USUAL_ENERGY_EV:g} ± {curve.ENERGY_SD:g} eV"
    return "Temperature was not varied" + (f", so {assumed} is assumed. {place}" if beyond else ".")


def _current_note(result: dict[str, Any], varied: bool) -> str:
    factor = result["current_factor"]
    if math.isnan(factor):
        return "The tests state no current, so the lives are for the one that they ran at."
    place = f"{factor:.0%} of the {'lowest' if factor < 1 else 'highest'} tested current"
    place = f"{result['current_ma']:g} mA is {place if factor != 1 else 'within the tested currents'}."
    if varied:
        return place
    assumed = f"an exponent of {curve.USUAL_EXPONENT:g} ± {curve.EXPONENT_SD:g}"
    return "Current was not varied" + (f", so {assumed} is assumed. {place}" if factor != 1 else ".")
