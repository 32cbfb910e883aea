"""Learn a model from a fleet's own readings, and tell when a fleet has left the model that it was given.

Both are pure: the same history and model give the same answer. Neither needs even spacing.
"""

from typing import NamedTuple

import numpy as np

from fadecast.models.light import backtest
from fadecast.models.light.history import History
from fadecast.models.light.layout import AT_OUTPUT, Floats, Ints
from fadecast.models.light.model import LightModel
from fadecast.models.light.training import spacing, train_model

FEWEST_DEVICES = 5
FEWEST_MEASUREMENTS = 4
_MOST_ROWS = 2_000
_EARLIER_SHARE = 0.7
_LEADS = np.arange(1, 7)
_LEAST_COVERAGE = 0.6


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
    """A model trained on the history, if there is enough of it and it forecasts later hours better than `incumbent`."""
    history = _long_enough(history)
    if history.size < FEWEST_DEVICES or not (history.gaps > 0).any():
        return None
    period_hours, merge_hours = spacing(history, period_hours)
    history = _long_enough(history.averaged(period_hours, merge_hours))
    if history.size < FEWEST_DEVICES:
        return None
    history = history.sample(_MOST_ROWS)
    origins, targets = _later(history)
    trial = train_model(history.only(history.ranks < _earlier(history)), period_hours)
    errors = [np.abs(_misses(model, history, origins, targets)[0]).sum() for model in (trial, incumbent)]
    if errors[0] >= errors[1]:
        return None
    return train_model(history, period_hours).model_copy(update={"learned": True})


def has_left(history: History, model: LightModel) -> Departure:
    """Whether the fleet has clearly left the model, with figures for an alert."""
    history = _long_enough(history.averaged(model.period_hours, model.merge_hours)) if history.size else history
    origins, targets = _later(history)
    if history.size < FEWEST_DEVICES or not len(origins):
        return Departure(False, history.size, 1.0, 0.0)
    miss, below, above = _misses(model, history, origins, targets)
    coverage = float(np.mean((below >= 0) & (above <= 0)))
    return Departure(coverage < _LEAST_COVERAGE, history.size, coverage, float(miss.mean()))


def _long_enough(history: History) -> History:
    return history.only(np.diff(history.starts)[history.units] >= FEWEST_MEASUREMENTS)


def _earlier(history: History) -> Ints:
    return np.round(_EARLIER_SHARE * np.diff(history.starts)).astype(int)[history.units]


def _later(history: History) -> tuple[Ints, Ints]:
    origins, targets = history.pairs(_LEADS)
    later = history.ranks[origins] >= _earlier(history)[origins] - 1
    return origins[later], targets[later]


def _misses(model: LightModel, history: History, origins: Ints, targets: Ints) -> Floats:
    after = backtest.states(model.packed, history)
    return history.rows[targets, AT_OUTPUT] - backtest.filter_forecasts(model.packed, history, after, origins, targets)
