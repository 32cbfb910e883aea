"""Learn a model from a fleet's own readings, and tell when a fleet has left the model that it was given.

Both are pure: the same history and model give the same answer. Neither needs even spacing.
"""

import math
from typing import NamedTuple

import numpy as np

from fadecast.models.light import asm, backtest, training
from fadecast.models.light.history import Flags, History
from fadecast.models.light.layout import AT_OUTPUT, Floats, Ints
from fadecast.models.light.model import LightModel
from fadecast.models.light.state import CLOCK
from fadecast.models.light.wear_fit import clock_reach

FEWEST_DEVICES = 5
FEWEST_MEASUREMENTS = 3  # of each of those devices
_MOST_ROWS, _MOST_TRIAL_ROWS = 1_600, 700  # the fit takes about a second, and gains little from more
_MOST_JUDGED_ROWS = 12_000
_EARLIER_SHARE = 0.7  # of each path
_FEWEST_TO_CUT = 4  # measurements in the earlier part of a path, for a trial to show anything of the law
_AGED = 1.1  # how much older a fleet must be than a model has seen, for those hours to judge it
_CLEARLY_BETTER, _CLEARLY_WORSE = 0.95, 1.25  # what one trial must show to decide alone
_HEAD_START = 1.05  # of an incumbent that was fitted on the very devices that judge it. So a tie goes to the newer
_LEADS = np.arange(1, 7)
_INTERVAL_WEIGHT = 0.1  # as in the weighted interval score, for one 90% interval
_LEAST_ERROR = 1e-12

_FEWEST_JUDGED = 30  # measurements
_LEAST_COVERAGE, _STANDARD_ERRORS = 0.75, 2  # coverage must lie this surely under that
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


def learn(
    history: History, incumbent: LightModel, period_hours: float | None = None, lives_only: bool = False
) -> LightModel | None:
    """A model trained on the history, if there is enough of it and it forecasts later hours better than `incumbent`.

    Two trials score both on the later part of each path, as the new model's error over the incumbent's. In the forward
    trial, the new model is fitted to the earlier parts alone, and so knows less than it will. In the other, it is
    fitted to the whole paths of other devices, and so need not foresee the law. The truth lies between them.
    The forward trial is left out where paths are too short to cut, or the incumbent has seen their later ages.

    Remaining lives do not rest on the ASM. With `lives_only` the incumbent's roots stand in, which saves half the time.
    """
    history = _long_enough(history)
    if history.size < FEWEST_DEVICES or not (history.gaps > 0).any():
        return None
    period_hours, merge_hours = training.spacing(history, period_hours)
    history = _long_enough(history.averaged(period_hours, merge_hours))
    if history.size < FEWEST_DEVICES or len(history.pairs(np.array([2]))[0]) < FEWEST_DEVICES:
        return None

    forward = _forward_trial(history.sample(_MOST_JUDGED_ROWS), incumbent, period_hours, merge_hours)
    if forward is not None and not forward < _CLEARLY_WORSE:
        return None
    drafted = training.draft(history, period_hours, merge_hours, _MOST_ROWS)
    on_others = _other_devices_trial(drafted, incumbent)
    if forward is None:
        better = on_others < _CLEARLY_BETTER
    else:
        better = math.sqrt(forward * on_others) < (1 if incumbent.generic else _HEAD_START)
    nets = asm.root_start(incumbent.packed) if lives_only else None
    return training.finish(drafted, nets=nets).changed(learned=True) if better else None


def has_left(history: History, model: LightModel) -> Departure:
    """Whether the fleet has clearly left the model: its interval misses far too many of the later measurements.

    A device's own readings soon correct a wrong model for the near future. So those measurements are forecast both from
    just before them and from the device's first few, and the worse result counts.
    """
    if history.size:
        history = _long_enough(history.averaged(model.period_hours, model.merge_hours))
    if history.size < FEWEST_DEVICES:
        return Departure(False, history.size, 1.0, 0.0)
    history = history.sample(_MOST_JUDGED_ROWS)
    later = _later_rows(history)
    origins, targets = history.onward(history.starts[:-1] + FEWEST_MEASUREMENTS - 1)
    near = _departure(model, history, *_pairs(history, later))
    far = _departure(model, history, origins[later[targets]], targets[later[targets]])
    return min(near, far, key=lambda departure: (not departure.left, departure.coverage))


def _departure(model: LightModel, history: History, origins: Ints, targets: Ints) -> Departure:
    if len(np.unique(targets)) < _FEWEST_JUDGED:
        return Departure(False, history.size, 1.0, 0.0)
    truth = history.rows[targets, AT_OUTPUT]
    mid, low, high = _forecasts(model.packed, history, origins, targets)
    owners = np.unique(history.units[targets], return_inverse=True)[1]
    held = np.bincount(owners, (low <= truth) & (truth <= high)) / np.bincount(owners)
    surely_under = held.mean() + _STANDARD_ERRORS * held.std() / math.sqrt(len(held)) < _LEAST_COVERAGE
    left = len(held) >= FEWEST_DEVICES and surely_under and np.abs(truth - mid).mean() > _LEAST_MISS
    return Departure(bool(left), len(held), float(held.mean()), float(np.mean(truth - mid)))


def _later_rows(history: History) -> Flags:
    """The later part of each path."""
    lengths = np.diff(history.starts)
    return history.ranks >= np.round(_EARLIER_SHARE * lengths)[history.units]


def _long_enough(history: History) -> History:
    return history.only(np.diff(history.starts)[history.units] >= FEWEST_MEASUREMENTS)


def _unseen_later_rows(history: History, incumbent: LightModel) -> Flags:
    """The later rows that lie beyond the ages that the incumbent has seen. Half of that way is left to the trial."""
    later = _later_rows(history)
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


def _forward_trial(history: History, incumbent: LightModel, period_hours: float, merge_hours: float) -> float | None:
    later = _unseen_later_rows(history, incumbent)
    if not _can_cut(history, later):
        return None
    trial = training.draft(_long_enough(history.only(~later)), period_hours, merge_hours, _MOST_TRIAL_ROWS)
    return _error(trial.packed, history, later) / _error(incumbent.packed, history, later)


def _other_devices_trial(drafted: training.Draft, incumbent: LightModel) -> float:
    error = sum(_error(p, units, _later_rows(units)) for p, units in drafted.held_out)
    return error / _error(incumbent.packed, drafted.sample, _later_rows(drafted.sample))


def _error(p: Floats, history: History, later: Flags) -> float:
    """The sum of the errors of forecasts of the later rows, and of their intervals."""
    origins, targets = _pairs(history, later)
    truth = history.rows[targets, AT_OUTPUT]
    bands = _forecasts(p, history, origins, targets)
    errors = np.abs(truth - bands[0]) + _INTERVAL_WEIGHT * backtest.interval_scores(bands, truth)
    return max(float(errors.sum()), _LEAST_ERROR)


def _pairs(history: History, later: Flags) -> tuple[Ints, Ints]:
    """The forecasts of the later rows, from the last earlier row on."""
    origins, targets = history.pairs(_LEADS)
    kept = later[origins + 1]
    return origins[kept], targets[kept]


def _forecasts(p: Floats, history: History, origins: Ints, targets: Ints) -> Floats:
    return backtest.filter_forecasts(p, history, backtest.states(p, history), origins, targets)
