"""Fit the wear filter to a history: the most probable numbers, given its forecasts' errors and broad priors.

The priors scale with the history's own loss and noise. They keep a small history from being overfitted, and supply
the physics of a stress that it never varied.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from fadecast.models.light import backtest
from fadecast.models.light import layout as at
from fadecast.models.light.history import History
from fadecast.models.light.layout import Floats
from fadecast.models.light.state import CLOCK

_LEADS = {1: 2, 3: 1, 8: 0.5, 20: 0.25}  # measurements ahead, and how much those forecasts count
_SHAPING_ROUNDS = (2, 4, 7, 10)
_PATTERN_KNOTS = 12
_ROUNDS = 30
_FOLDS = 5
_NUDGE = 1e-4
_TAIL_FREEDOM = 25.0


@dataclass(frozen=True)
class Prior:
    """A normal prior on one number: on its logarithm, or on its logit between bounds."""

    median: float
    sd: float
    bounds: tuple[float, float] | None = None

    def value(self, sigmas: float) -> float:
        if self.bounds is None:
            return self.median * np.exp(self.sd * sigmas)
        low, high = self.bounds
        return low + (high - low) * expit(logit((self.median - low) / (high - low)) + self.sd * sigmas)


def _priors(loss: float, noise: float, period_hours: float) -> dict[int, Prior]:
    return {
        at.BEND: Prior(0.55, 1.5, (0, 1)),
        at.EARLY_LOSS: Prior(0.6 * loss, 1.5),
        at.EARLY_POWER: Prior(0.6, 1.0, (0.05, 1.4)),
        at.LATE_LOSS: Prior(0.15 * loss, 1.5),
        at.LATE_POWER: Prior(1.1, 1.0, (0.75, 4)),
        at.ACTIVATION: Prior(0.35, 0.5, (-1, 2.5)),
        at.CURRENT_POWER: Prior(1.3, 0.5, (-3, 7)),
        at.OFFSET_SD: Prior(noise, 1.2),
        at.EARLY_SD: Prior(0.3, 1.0, (0, 3)),
        at.LATE_SD: Prior(0.12 * loss, 1.2),
        at.CORRELATION: Prior(0.2, 1.0, (-0.98, 0.98)),
        at.SHAPE_POWER: Prior(0.3, 1.5, (0, 1)),
        at.EARLY_DRIFT: Prior(0.1, 1.0, (0, 2)),
        at.LATE_DRIFT: Prior(0.08 * loss, 1.2),
        at.TIME_WALK: Prior(noise, 1.5),
        at.WEAR_WALK: Prior(0.03 * loss**0.5, 1.5),
        at.WEAR_JITTER: Prior(0.08, 1.2, (0, 2)),
        at.TRANSIENT_SD: Prior(0.5 * noise, 1.2),
        at.TRANSIENT_HOURS: Prior(2.5 * period_hours, 1.2, (period_hours, 50 * period_hours)),
        at.NOISE_SD: Prior(0.7 * noise, 1.5),
        at.NOISE_FADE: Prior(0.5, 1.5, (0, 1)),
        at.NOISE_SHARE: Prior(0.01, 1.2, (0, 1)),
        at.RELEARNING: Prior(0.15, 1.5, (0, 20)),
        at.FREEDOM: Prior(8, 1.2, (2.5, 100)),
    }


@dataclass(frozen=True)
class WearFit:
    packed: Floats
    held_out: list[tuple[Floats, History]]
    """For each fold of units: the filter as it would be without them, and the units."""


def fit_wear(base: Floats, history: History) -> WearFit:
    """Fill in the filter's part of `base`, a packed model that has its period and ranges."""
    problem = _Problem(base, history)
    point = problem.origin.copy()
    for round_ in range(_ROUNDS):
        pulls, slopes = problem.linearised(point)
        gradient, curvature = slopes.T @ pulls, slopes.T @ slopes
        if round_ in _SHAPING_ROUNDS:
            problem.choose_table_priors(point, gradient, curvature)
        before = problem.cost(point)
        step = problem.step(point, gradient, curvature)
        for share in 0.4 ** np.arange(8):
            if (gain := before - problem.cost(point + share * step)) > 0:
                point = point + share * step
                break
        if round_ > _SHAPING_ROUNDS[-1] and not gain > 0.02:
            break

    pulls, slopes = problem.linearised(point)
    folds = history.units % min(_FOLDS, history.size)
    held_out = []
    for fold in np.unique(folds):
        rest = np.tile(folds[problem.origins] != fold, 3)
        without = problem.step(point, slopes[rest].T @ pulls[rest], slopes[rest].T @ slopes[rest])
        held_out.append((problem.packed(point + without), history.only(folds == fold)))
    packed = problem.packed(point)
    packed[at.CLOCK_REACH] = np.quantile(backtest.states(packed, history)[history.starts[1:] - 1, CLOCK], 0.9)
    return WearFit(packed, held_out)


class _Table(NamedTuple):
    """The shape or the pattern. Its prior is a level, plus a random walk, plus roughness."""

    packed_at: int
    block: slice
    knots: Floats
    level_sd: float


class _Problem:
    """Fisher scoring. A point holds each number in sigmas of its prior, then the tables in units of the noise."""

    def __init__(self, base: Floats, history: History) -> None:
        self.history = history
        self.noise = _noise(history)
        final_loss = 1 - history.rows[history.starts[1:] - 1, at.AT_OUTPUT]
        self.loss = max(float(np.sqrt(np.mean(final_loss**2))), self.noise)
        self.priors = _priors(self.loss, self.noise, base[at.PERIOD])
        self.knots = _knots(history)
        fewer = np.linspace(0, 1, _PATTERN_KNOTS) ** 1.3 * (len(self.knots) - 1)
        pattern_knots = np.unique(self.knots[fewer.round().astype(int)])
        middle = len(self.priors) + len(self.knots)
        self.size = middle + len(pattern_knots)
        self.tables = (
            _Table(at.SHAPE, slice(len(self.priors), middle), self.knots, 2.0),
            _Table(at.PATTERN, slice(middle, self.size), pattern_knots, 0.15 * self.loss / self.noise),
        )
        self.origin = np.where(np.arange(self.size) < middle, 0.0, 1.0)  # a pattern of zeros would have no slope
        self.shaping = False
        self.precision = np.eye(self.size)
        self.base = base.copy()
        self.base[[at.WIDTH, at.CLOCK_REACH, at.CLOCK_HOURS]] = 1.0, 1e9, base[at.HOURS_RANGE + at.HIGHEST]
        self.base[at.KNOT_COUNT] = len(self.knots) + 1
        self.base[at.KNOTS + 1 :][: len(self.knots)] = self.knots
        self.origins, self.targets = history.pairs(np.array(list(_LEADS)))
        shares = np.zeros(max(_LEADS) + 1)
        shares[list(_LEADS)] = list(_LEADS.values())
        weights = shares[self.targets - self.origins]
        self.weights = weights / np.bincount(self.targets, weights)[self.targets]

    def packed(self, point: Floats) -> Floats:
        p = self.base.copy()
        for (index, prior), sigmas in zip(self.priors.items(), np.clip(point, -6, 6), strict=False):
            p[index] = prior.value(sigmas)
        for packed_at, block, knots, _ in self.tables:
            p[packed_at + 1 :][: len(self.knots)] = np.interp(self.knots, knots, point[block]) * self.noise
        return p

    def _errors(self, point: Floats) -> tuple[Floats, Floats, Floats]:
        """Each forecast's miss and scale, in output, and its degrees of freedom."""
        p = self.packed(point)
        after = backtest.states(p, self.history)
        expected, found, scale, freedom, _ = backtest.damage_forecasts(
            p, self.history, after, self.origins, self.targets
        )
        steepness = (1 + p[at.BEND] * found) ** 2
        return (found - expected) / steepness, scale / steepness, 1 / freedom + 1 / _TAIL_FREEDOM

    @staticmethod
    def _surprisal(miss: Floats, scale: Floats, heaviness: Floats) -> Floats:
        """Minus the log density of Student's t with 1 / `heaviness` degrees of freedom, up to a constant."""
        return np.log(scale) + heaviness / 4 + (1 / heaviness + 1) / 2 * np.log1p(heaviness * (miss / scale) ** 2)

    def cost(self, point: Floats) -> float:
        return float(self.weights @ self._surprisal(*self._errors(point)) + point @ self.precision @ point / 2)

    def linearised(self, point: Floats) -> tuple[Floats, Floats]:
        """Residuals and their slopes, for which least squares gives the cost's gradient and expected curvature."""
        miss, scale, heaviness = self._errors(point)
        sigmas = miss / scale
        trust = (1 + heaviness) / (1 + heaviness * sigmas**2)
        by_tail = (self._surprisal(miss, scale, heaviness + _NUDGE) - self._surprisal(miss, scale, heaviness)) / _NUDGE
        gradients = np.array([trust * sigmas / scale, (1 - trust * sigmas**2) / scale, by_tail])
        information = np.array([trust / scale**2, 2 / (1 + 3 * heaviness) / scale**2, np.full_like(trust, 2)])
        roots = np.sqrt(self.weights * information)
        here = np.array([miss, scale, heaviness])
        slopes = [roots * (self._errors(point + nudge) - here) for nudge in _NUDGE * np.eye(self.size)]
        return (self.weights * gradients / roots).ravel(), np.reshape(slopes, (self.size, -1)).T / _NUDGE

    def step(self, point: Floats, gradient: Floats, curvature: Floats) -> Floats:
        """A damped Newton step, in which no number moves by more than one sigma of its prior."""
        count = len(self.priors)
        free = self.size if self.shaping else count
        stiffness = curvature + self.precision
        stiffness[range(count), range(count)] += 1
        step = np.zeros(self.size)
        step[:free] = -np.linalg.solve(stiffness[:free, :free], (gradient + self.precision @ point)[:free])
        return step / max(np.abs(step[:count]).max(), 1.0)

    def choose_table_priors(self, point: Floats, gradient: Floats, curvature: Floats) -> None:
        """Take the smoothness and roughness of each table under which the history is most probable."""
        self.shaping = True
        reach = max(self.loss / self.noise, 1)
        for _, block, knots, level_sd in self.tables:
            age, best, chosen = np.sqrt(knots / knots[-1]), np.inf, self.precision
            for walk, rough in product(np.geomspace(0.03, reach, 7), (0.01, 0.1, 0.25, 0.5, 1, 2)):
                precision = self.precision.copy()
                prior = level_sd**2 + walk**2 * np.minimum.outer(age, age) + rough**2 * np.eye(len(age))
                precision[block, block] = np.linalg.inv(prior)
                pull, stiffness = gradient + precision @ point, curvature + precision
                cost = float(point @ precision @ point - pull @ np.linalg.solve(stiffness, pull))
                cost += np.linalg.slogdet(stiffness)[1] - np.linalg.slogdet(precision)[1]
                if cost < best:
                    best, chosen = cost, precision
            self.precision = chosen


def _noise(history: History) -> float:
    """A rough noise level: how far measurements lie from the line through their neighbours."""
    hours, output = history.hours, history.rows[:, at.AT_OUTPUT]
    middle = np.flatnonzero(history.ranks >= 2) - 1
    share = (hours[middle] - hours[middle - 1]) / (hours[middle + 1] - hours[middle - 1])
    off = output[middle] - output[middle - 1] * (1 - share) - output[middle + 1] * share
    return max(1.2 * float(np.median(np.abs(off))), 1e-4)


def _knots(history: History) -> Floats:
    """The hours at which the shape is fitted: the readings' own where units share them, or else a few quantiles."""
    hours, counts = np.unique(history.hours[history.hours > 0], return_counts=True)
    if len(hours) < at.MOST_KNOTS and np.median(counts) >= 3:
        return hours
    return np.unique(np.quantile(history.hours[history.hours > 0], np.linspace(0, 1, 13)[1:] ** 1.5, method="higher"))
