"""The charts of `light qualify` as one HTML file."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from fadecast.api.light_qualify import CENTURY_HOURS, Study, bounds
from fadecast.models.lab.paths import Paths
from fadecast.models.lab.qualification import Qualification
from fadecast.models.light.layout import Floats
from fadecast.view import assets
from fadecast.view.contents import page_json
from fadecast.view.one_file import packed, write_page

_STYLES = [*assets.STYLES, assets.STATIC / "lab.css"]
_SCRIPTS = [*assets.SHARED_SCRIPTS, assets.STATIC / "lab.js"]
_POINTS = 40  # along a curve
_MARGIN_C, _MARGIN_CURRENT = 5.0, 1.1  # by which a chart reaches past the tests and the conditions of use


def write_lab_report(path: str | Path, studies: list[Study]) -> None:
    parts = [study.result | (_charts(study.result, study.tests, study.fit) if study.fit else {}) for study in studies]
    overview = {"parts": parts, "written": datetime.now(UTC)}
    write_page(path, "lab", _STYLES, [packed("overview", page_json(overview))], _SCRIPTS)


def _charts(result: dict[str, Any], tests: list[Paths], fit: Qualification) -> dict[str, Any]:
    celsius, current, confidence = result["temperature_c"], result["current_ma"], result["confidence"]
    lives = fit.median_life(celsius, current)
    median, _, high = bounds(lives, confidence)
    hours = np.linspace(0, 1, 2 * _POINTS) ** 2 * min(1.1 * high, 3 * median, CENTURY_HOURS)
    charts = {
        "paths": [_path(test, fitted) for test, fitted in zip(tests, fit.fitted_output(), strict=True)],
        "in_use": _band(hours, fit.output(celsius, current, hours), confidence),
    }
    if not np.isnan(result["activation_energy_ev"]):
        span = np.concatenate([[celsius], *(test.temperature_c for test in tests)])
        along = np.linspace(span.min() - _MARGIN_C, span.max() + _MARGIN_C, _POINTS)
        draws = np.column_stack([fit.median_life(each, current) for each in along])
        charts["by_temperature"] = _band(along, draws, confidence)
    if not np.isnan(result["current_exponent"]):
        span = np.concatenate([[current], *(test.current_ma for test in tests)])
        along = np.geomspace(span.min() / _MARGIN_CURRENT, span.max() * _MARGIN_CURRENT, _POINTS)
        draws = np.column_stack([fit.median_life(celsius, each) for each in along])
        charts["by_current"] = _band(along, draws, confidence)
    return charts


def _path(test: Paths, fitted: Floats) -> dict[str, Any]:
    return {
        "temperatures": sorted({float(test.temperature_c[end].round(1)) for end in (0, -1)}),
        "currents": sorted({float(test.current_ma[end].round(1)) for end in (0, -1)}),
        "units": test.units,
        "hours": [0, *test.hours.tolist()],
        "measured": [1, *np.exp(-test.typical).tolist()],
        "fitted": [1, *fitted.tolist()],
    }


def _band(along: Floats, draws: Floats, confidence: float) -> dict[str, list[float]]:
    middle, low, high = np.minimum(bounds(draws, confidence), CENTURY_HOURS).tolist()
    return {"x": along.tolist(), "middle": middle, "low": low, "high": high}
