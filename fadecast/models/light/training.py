"""Train a light model on a history: the fleet's law, the ASM's roots, and the calibration that joins them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fadecast.errors import InputError
from fadecast.models.constants import NORMAL_90
from fadecast.models.light import asm, backtest, roots
from fadecast.models.light import layout as at
from fadecast.models.light.beyond import bank_for, extrapolation_for
from fadecast.models.light.history import History
from fadecast.models.light.kernel import Floats32
from fadecast.models.light.layout import Floats, Ints
from fadecast.models.light.model import LightModel, Range, Wear
from fadecast.models.light.wear import NORMAL_95
from fadecast.models.light.wear_fit import WearFit, fit_wear

STAGES = at.ROOTS + 2
PAPER_LIMIT = 0.02
_MOST_ROWS = 12_000  # more would slow training and change little
_MOST_PERIODS = 200
_LEADS = np.arange(1, 7)
_WIDTHS, _LIFE_SIGMAS = (0.7, 3.0), (0.8, 4.0)  # the least and the most that calibration may choose
_ASM_SHARES = np.linspace(0.1, 0.6, 11)
_ASSUMED_UNITS = 20  # a wide normal counts as this many units in the range of life


@dataclass(frozen=True)
class Draft:
    """A model without the ASM's roots. It can be backtested, and takes half the time to make."""

    history: History
    sample: History
    period_hours: float
    merge_hours: float
    fit: WearFit

    @property
    def packed(self) -> Floats:
        return self._completed(self.fit.packed)

    @property
    def held_out(self) -> list[tuple[Floats, History]]:
        """For each fold of units: the draft as it would be without them, and the units."""
        return [(self._completed(p), units) for p, units in self.fit.held_out]

    @cached_property
    def width(self) -> float:
        return _width(self.fit)

    def _completed(self, fitted: Floats) -> Floats:
        p = fitted.copy()
        p[at.WIDTH], p[at.CLOCK_REACH] = self.width, self.fit.packed[at.CLOCK_REACH]
        p[at.EXTRAPOLATION : at.BANK] = extrapolation_for(p).packed()
        p[at.BANK : at.HOURS_RANGE] = bank_for(p).packed()
        return p


def train_model(
    history: History,
    period_hours: float | None = None,
    seed: int = 0,
    generic: bool = False,
    advance: Callable[[], None] = lambda: None,
) -> LightModel:
    """Train a model. The same history and seed give the same model. `advance` is called STAGES times."""
    if period_hours is not None and not 0 < period_hours < 1e6:
        raise InputError(f"the period must be above 0 and under a million hours, not {period_hours}")
    period_hours, merge_hours = spacing(history, period_hours)
    history = _usable(history.averaged(period_hours, merge_hours))
    drafted = draft(history, period_hours, merge_hours, _MOST_ROWS, generic)
    advance()
    return finish(drafted, seed, advance)


def draft(history: History, period_hours: float, merge_hours: float, most_rows: int, generic: bool = False) -> Draft:
    """Fit the fleet's law to averaged measurements, or to a sample of them if there are more than `most_rows`."""
    p = np.zeros(at.SIZE)
    p[[at.PERIOD, at.GENERIC]] = period_hours, generic
    p[at.HOURS_RANGE : at.KNOTS] = np.ravel([Range.packed(span) for span in _ranges(history).values()])
    sample = history.sample(most_rows)
    return Draft(history, sample, period_hours, merge_hours, fit_wear(p, sample))


def finish(
    drafted: Draft, seed: int = 0, advance: Callable[[], None] = lambda: None, nets: Floats32 | None = None
) -> LightModel:
    """Add the ASM's roots, trained unless `nets` gives them, and the calibration that joins them to the filters."""
    p, sample = drafted.packed, drafted.sample
    groups = [sample.only(units[sample.units]) for units in roots.group_units(sample, _departures(p, sample))]
    if nets is None:
        nets = roots.train_roots(p, groups, seed, advance)
    p[at.ROOT_WEIGHTS :] = nets.ravel()
    p[at.ASM_SHARE] = _asm_share(drafted.fit, p)
    p[at.SOON_SIGMAS], p[at.LATE_SIGMAS] = _life_sigmas(drafted.fit, drafted.width)
    errors = [_root_error(p, root, group) for root, group in enumerate(groups)]
    pc_limit, asm_spread = _asm_limits(p, sample)
    advance()

    tables = p[at.KNOTS : at.ROOT_WEIGHTS].reshape(3, -1).T[: int(p[at.KNOT_COUNT])]
    return LightModel(
        generic=bool(p[at.GENERIC]),
        devices=drafted.history.size,
        measurements=len(drafted.history.rows),
        period_hours=drafted.period_hours,
        merge_hours=drafted.merge_hours,
        roots=tuple(rounded(net) for net in nets),
        root_errors=rounded(np.array(errors)),
        pc_limit=pc_limit,
        asm_spread=asm_spread,
        wear=Wear.model_validate(dict(zip(Wear.model_fields, rounded(p[: at.PERIOD]), strict=True))),
        shape=tuple((float(row[0]), *rounded(row[1:])) for row in tables),
        extrapolation=extrapolation_for(p),
        bank=bank_for(p),
        learned=False,
        **_ranges(drafted.history),
    )


def spacing(history: History, period_hours: float | None = None) -> tuple[float, float]:
    """The period, which is the history's usual gap unless it is dense, and the gap under which readings merge."""
    gaps = history.gaps[history.gaps > 0]
    if not len(gaps):
        raise InputError("the history has no device with readings at two different hours, so it shows no wear")
    usual = float(np.median(gaps))
    spans = history.hours[history.starts[1:] - 1] - history.hours[history.starts[:-1]]
    period = period_hours or max(usual, float(spans.max()) / _MOST_PERIODS)
    closest = period if period > 2 * usual else min(float(np.quantile(gaps, 0.02)), period)
    return float(f"{period:.4g}"), float(f"{(0.5 if period > 2 * usual else 0.25) * closest:.4g}")


def _usable(history: History) -> History:
    history = history.only(np.diff(history.starts)[history.units] >= 2)
    if history.size < 2 or len(history.pairs(np.array([2]))[0]) < 2:
        raise InputError(
            "the history is too short to train on: it needs 2 devices with 3 measurements each, and does better "
            "with 10 or more. Until then, leave out --model"
        )
    return history


def _ranges(history: History) -> dict[str, Any]:
    hours, temperature, current, output = history.rows.T
    stresses = {"temperature_c": _range(temperature), "current_ma": _range(current)}
    return {"hours": _range(hours), **stresses, "loss": _range(1 - output, least_span=0.01)}


def _range(values: Floats, least_span: float = 0.0) -> Range | None:
    known = values[~np.isnan(values)]
    if not len(known):
        return None
    return Range(lowest=known.min(), typical=np.median(known), highest=max(known.max(), known.min() + least_span))


def _departures(p: Floats, history: History) -> Floats:
    """Each unit's mean damage beyond the fleet's, in sigmas of a forecast made when it was new."""
    after = backtest.states(p, history)
    targets = np.flatnonzero(history.ranks > 0)
    expected, found, scale, _, _ = backtest.damage_forecasts(
        p, history, after, targets - history.ranks[targets], targets
    )
    return np.bincount(history.units[targets], (found - expected) / scale) / np.bincount(history.units[targets])


def _near_pairs(units: History) -> tuple[Ints, Ints]:
    """Forecasts of the next few measurements, from the third on, or from the second where paths are that short."""
    return units.pairs(_LEADS, seen=min(3, int(np.median(np.diff(units.starts))) - 1))


def _width(fit: WearFit) -> float:
    """The interval's width, from forecasts of units that the filter was not fitted on."""
    sigmas = []
    for p, units in fit.held_out:
        expected, found, _, _, sigma = backtest.damage_forecasts(
            p, units, backtest.states(p, units), *_near_pairs(units)
        )
        sigmas.append(np.abs(found - expected) / sigma)
    return float(np.clip(np.quantile(np.concatenate(sigmas), 0.9) / NORMAL_95, *_WIDTHS))


def _asm_share(fit: WearFit, with_roots: Floats) -> float:
    """The ASM's share in the forecast, from the same forecasts."""
    misses, shifts = [], []
    for p, units in fit.held_out:
        origins, targets = _near_pairs(units)
        mid, low, high = backtest.filter_forecasts(p, units, backtest.states(p, units), origins, targets)
        misses.append(units.rows[targets, at.AT_OUTPUT] - mid)
        shifts.append(np.clip(backtest.asm_forecasts(with_roots, units, origins, targets), low, high) - mid)
    miss, shift = np.concatenate(misses), np.concatenate(shifts)
    best = _ASM_SHARES[np.argmin([np.abs(miss - share * shift).sum() for share in _ASM_SHARES])]
    # The roots have seen these units, which flatters the ASM, so it gets half of the share that scored best.
    return float(best / 2)


def _life_sigmas(fit: WearFit, width: float) -> tuple[float, float]:
    """The 90th and 10th percentiles of far forecasts' misses. The fewer the units, the more a wide normal counts."""
    sigmas, count = [], 0
    for p, units in fit.held_out:
        origins, targets = units.pairs(np.unique(np.geomspace(1, _MOST_PERIODS, 24).astype(int)), seen=2)
        far = np.abs(np.log(units.hours[targets] / units.hours[origins] / 2.5)) < np.log(2)
        after = backtest.states(p, units)
        expected, found, _, _, sigma = backtest.damage_forecasts(p, units, after, origins[far], targets[far])
        sigmas.append((found - expected) / sigma / width)
        count += len(np.unique(units.units[origins[far]]))
    seen = np.quantile(np.concatenate(sigmas), [0.9, 0.1]) * [1, -1] if count else np.zeros(2)
    assumed = NORMAL_90 * (1 + 1.5 / max(count, 2))
    soon, late = np.clip((count * seen + _ASSUMED_UNITS * assumed) / (count + _ASSUMED_UNITS), *_LIFE_SIGMAS)
    return soon, late


def _root_error(p: Floats, root: int, group: History) -> float:
    alone = asm.Adapted(asm.root_start(p)[None], np.eye(at.ROOTS)[root : root + 1], np.zeros(1))
    return float(np.abs(asm.outputs(p, alone, group.rows[None])[0] - group.rows[:, at.AT_OUTPUT]).mean())


def _asm_limits(p: Floats, history: History) -> tuple[float, float]:
    """An l_c that the updated roots meet on all but 1% of windows, and the half-width that holds 90% of forecasts."""
    windows, counts = history.rings(np.arange(len(history.rows)), at.WINDOW)
    residuals = np.abs(asm.outputs(p, asm.adapt(p, windows, counts), windows) - windows[:, :, at.AT_OUTPUT])
    origins, targets = history.pairs(_LEADS, seen=2)
    misses = np.abs(backtest.asm_forecasts(p, history, origins, targets) - history.rows[targets, at.AT_OUTPUT])
    limit, spread = rounded(np.array([np.quantile(residuals.max(axis=1), 0.99), np.quantile(misses, 0.9)]))
    return max(limit, PAPER_LIMIT), spread


def rounded(values: Floats) -> tuple[float, ...]:
    """To six digits, which keeps a model file short."""
    return tuple(float(f"{value:.6g}") for value in values)
