"""Learn a model from a fleet's own readings, and tell when a fleet has left the model that it was given.

Both are pure: the same history and model give the same answer. Neither needs even spacing.
"""

from typing import NamedTuple

import numpy as np

from fadecast.models.light import backtest, training
from fadecast.models.light.history import Flags, History
from fadecast.models.light.layout import AT_OUTPUT, Floats, Ints
from fadecast.models.light.model import LightModel
from fadecast.models.light.state import CLOCK
from fadecast.models.light.wear_fit import clock_reach

FEWEST_DEVICES = 5
FEWEST_MEASUREMENTS = 3  # of each of those devices
_MOST_ROWS, _MOST_TRIAL_ROWS = 2_000, 800  # the fit takes about a second, and gains little from more
_MOST_JUDGED_ROWS = 12_000
_EARLIER_SHARE = 0.7  # of each path
_FEWEST_TO_CUT = 4  # measurements in the earlier part of a path, for a trial to show anything of the law
_AGED = 1.1  # how much older a fleet must be than a model has seen, for those hours to judge it
_CLEARLY_BETTER = 0.95  # a model that has seen the same ages gives way only to this share of its error
_LEADS = np.arange(1, 7)
_INTERVAL_WEIGHT = 0.1  # as in the weighted interval score, for one 90% interval

_FEWEST_JUDGED = 30  # measurements
_LEAST_COVERAGE = 0.6
_LEAST_MISS = 0.005  # a smaller mean error changes no decision, however narrow the interval was


class Departure(NamedTuple):
    """How a fleet's newest measurements compare with a model's forecasts. True if the fleet has clearly left it."""

    left: bool
    devices: int
    coverage: float
    """The share of those measurements that the 90% interval held."""
    mean_miss: float
    """Measured minus forecast output. It is negative where the fleet is darker than forecast."""

    def __bool__(self) -> bool:
        return self.left


def learn(history: History, incumbent: LightModel, period_hours: float | None = None) -> LightModel | None:
    """A model trained on the history, if there is enough of it and it forecasts later hours better than `incumbent`.

    A trial model is fitted to the earlier part of each path, and both forecast the later part. That cannot be done
    where paths are too short to cut, and is not fair where the incumbent has seen the later ages. There, both forecast
    the later part of devices that were left out of the fit.
    """
    history = _long_enough(history)
    if history.size < FEWEST_DEVICES or not (history.gaps > 0).any():
        return None
    period_hours, merge_hours = training.spacing(history, period_hours)
    history = _long_enough(history.averaged(period_hours, merge_hours))
    if history.size < FEWEST_DEVICES or len(history.pairs(np.array([2]))[0]) < FEWEST_DEVICES:
        return None

    judged = history.sample(_MOST_JUDGED_ROWS)
    later = _unseen_later_rows(judged, incumbent)
    if _can_cut(judged, later):
        trial = training.draft(_long_enough(judged.only(~later)), period_hours, merge_hours, _MOST_TRIAL_ROWS)
        if not _error(trial.packed, judged, later) < _error(incumbent.packed, judged, later):
            return None
        drafted = training.draft(history, period_hours, merge_hours, _MOST_ROWS)
    else:
        drafted = training.draft(history, period_hours, merge_hours, _MOST_ROWS)
        if not _better_on_other_devices(drafted, incumbent):
            return None
    return training.finish(drafted).changed(learned=True)


def has_left(history: History, model: LightModel) -> Departure:
    """Whether the fleet has clearly left the model: its interval misses far too many of the later measurements."""
    if history.size:
        history = _long_enough(history.averaged(model.period_hours, model.merge_hours))
    if history.size < FEWEST_DEVICES:
        return Departure(False, history.size, 1.0, 0.0)
    history = history.sample(_MOST_JUDGED_ROWS)
    origins, targets = _pairs(history, later_rows(history))
    if len(np.unique(targets)) < _FEWEST_JUDGED:
        return Departure(False, history.size, 1.0, 0.0)
    truth = history.rows[targets, AT_OUTPUT]
    mid, low, high = _forecasts(model.packed, history, origins, targets)
    coverage = float(np.mean((low <= truth) & (truth <= high)))
    left = coverage < _LEAST_COVERAGE and float(np.abs(truth - mid).mean()) > _LEAST_MISS
    return Departure(left, history.size, coverage, float(np.mean(truth - mid)))


def later_rows(history: History) -> Flags:
    """The later part of each path."""
    lengths = np.diff(history.starts)
    return history.ranks >= np.round(_EARLIER_SHARE * lengths)[history.units]


def _long_enough(history: History) -> History:
    return history.only(np.diff(history.starts)[history.units] >= FEWEST_MEASUREMENTS)


def _unseen_later_rows(history: History, incumbent: LightModel) -> Flags:
    """The later rows that lie beyond the ages that the incumbent has seen. Half of that way is left to the trial."""
    later = later_rows(history)
    if incumbent.generic:
        return later
    reach = incumbent.wear.clock_reach
    if clock_reach(incumbent.packed, history) < _AGED * reach:
        return np.zeros_like(later)
    clock = backtest.states(incumbent.packed, history)[:, CLOCK]
    newest = clock[history.starts[1:] - 1][history.units]
    return later & (clock > (reach + newest) / 2)


def _can_cut(history: History, later: Flags) -> bool:
    """Whether enough paths have both an earlier part to fit and a later part to forecast."""
    earlier = _long_enough(history.only(~later))
    if len(earlier.pairs(np.array([2]))[0]) < FEWEST_DEVICES:
        return False
    origins, _ = _pairs(history, later)
    return len(np.unique(history.units[origins[history.ranks[origins] >= _FEWEST_TO_CUT - 1]])) >= FEWEST_DEVICES


def _better_on_other_devices(drafted: training.Draft, incumbent: LightModel) -> bool:
    error = incumbent_error = 0.0
    for p, units in drafted.held_out:
        error += _error(p, units, later_rows(units))
        incumbent_error += _error(incumbent.packed, units, later_rows(units))
    return error < _CLEARLY_BETTER * incumbent_error


def _error(p: Floats, history: History, later: Flags) -> float:
    """The sum of the errors of forecasts of the later rows, and of their intervals."""
    origins, targets = _pairs(history, later)
    truth = history.rows[targets, AT_OUTPUT]
    bands = _forecasts(p, history, origins, targets)
    return float(np.sum(np.abs(truth - bands[0]) + _INTERVAL_WEIGHT * backtest.interval_scores(bands, truth)))


def _pairs(history: History, later: Flags) -> tuple[Ints, Ints]:
    """The forecasts of the later rows, from the last earlier row on."""
    origins, targets = history.pairs(_LEADS)
    kept = later[origins + 1]
    return origins[kept], targets[kept]


def _forecasts(p: Floats, history: History, origins: Ints, targets: Ints) -> Floats:
    return backtest.filter_forecasts(p, history, backtest.states(p, history), origins, targets)
