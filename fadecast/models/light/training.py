"""Train a light model on a history: the wear filter, the ASM's roots, and the calibration that joins them."""

from collections.abc import Callable

import numpy as np

from fadecast.errors import InputError
from fadecast.models.light import asm, backtest, roots
from fadecast.models.light import layout as at
from fadecast.models.light.history import History
from fadecast.models.light.layout import Floats
from fadecast.models.light.model import LightModel, Range, Wear
from fadecast.models.light.wear import NORMAL_95
from fadecast.models.light.wear_fit import WearFit, fit_wear

STAGES = at.ROOTS + 2
PAPER_LIMIT = 0.02
_MOST_ROWS = 12_000  # more would slow training and change little
_MOST_PERIODS = 200
_NORMAL_90 = 1.2815516
_LEADS = np.arange(1, 7)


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
    hours, temperature, current, output = history.rows.T
    ranges = {"hours": _range(hours), "temperature_c": _range(temperature), "current_ma": _range(current)}
    ranges["loss"] = _range(1 - output, least_span=0.01)
    p = np.zeros(at.SIZE)
    p[[at.PERIOD, at.GENERIC]] = period_hours, generic
    p[at.HOURS_RANGE : at.KNOTS] = np.ravel([Range.packed(span) for span in ranges.values()])

    sample = history.sample(_MOST_ROWS)
    fit = fit_wear(p, sample)
    p = fit.packed
    advance()
    groups = [sample.only(units[sample.units]) for units in roots.group_units(sample, _departures(p, sample))]
    nets = roots.train_roots(p, groups, seed, advance)
    p[at.ROOT_WEIGHTS :] = nets.ravel()
    p[at.WIDTH], p[at.ASM_SHARE] = _calibration(fit)
    p[at.SOON_SIGMAS], p[at.LATE_SIGMAS] = _life_sigmas(fit, p[at.WIDTH])
    errors = [_root_error(p, root, group) for root, group in enumerate(groups)]
    pc_limit, asm_spread = _asm_limits(p, sample)
    advance()

    tables = p[at.KNOTS : at.ROOT_WEIGHTS].reshape(3, -1).T[: int(p[at.KNOT_COUNT])]
    return LightModel(
        generic=generic,
        learned=False,
        devices=history.size,
        measurements=len(history.rows),
        period_hours=period_hours,
        merge_hours=merge_hours,
        roots=tuple(_rounded(net) for net in nets),
        root_errors=_rounded(np.array(errors)),
        pc_limit=pc_limit,
        asm_spread=asm_spread,
        wear=Wear(**dict(zip(Wear.model_fields, _rounded(p[: at.PERIOD]), strict=True))),
        shape=tuple((float(row[0]), *_rounded(row[1:])) for row in tables),
        **ranges,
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
            "with 10 or more. Until then, leave out --model to use the built-in one"
        )
    return history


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


def _calibration(fit: WearFit) -> tuple[float, float]:
    """The interval's width and the ASM's share, from forecasts of units that the filter was not fitted on."""
    sigmas, misses, shifts = [], [], []
    for p, units in fit.held_out:
        origins, targets = units.pairs(_LEADS, seen=min(3, int(np.median(np.diff(units.starts))) - 1))
        after = backtest.states(p, units)
        expected, found, _, _, sigma = backtest.damage_forecasts(p, units, after, origins, targets)
        mid, low, high = backtest.filter_forecasts(p, units, after, origins, targets)
        sigmas.append(np.abs(found - expected) / sigma)
        misses.append(units.rows[targets, at.AT_OUTPUT] - mid)
        shifts.append(np.clip(backtest.asm_forecasts(fit.packed, units, origins, targets), low, high) - mid)
    sigma, miss, shift = map(np.concatenate, (sigmas, misses, shifts))
    shares = np.linspace(0.1, 0.6, 11)
    share = shares[np.argmin([np.abs(miss - share * shift).sum() for share in shares])]
    # The roots have seen these units, which flatters the ASM, so it gets half of the share that scored best.
    return float(np.clip(np.quantile(sigma, 0.9) / NORMAL_95, 0.7, 3)), float(share / 2)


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
    assumed = _NORMAL_90 * (1 + 1.5 / max(count, 2))
    soon, late = np.clip((count * seen + 20 * assumed) / (count + 20), 0.8, 4)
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
    limit, spread = _rounded(np.array([np.quantile(residuals.max(axis=1), 0.99), np.quantile(misses, 0.9)]))
    return max(limit, PAPER_LIMIT), spread


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(float(f"{value:.6g}") for value in values)
