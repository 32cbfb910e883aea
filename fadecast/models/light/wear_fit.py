"""Fit the wear filter to a history: the most probable numbers, given its forecasts' errors and broad priors.

The priors scale with the history's own loss and noise. They keep a small history from being overfitted, and supply
the physics of a stress that it never varied.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from fadecast.models.light import backtest
from fadecast.models.light import layout as at
from fadecast.models.light.history import History
from fadecast.models.light.layout import Floats, Ints
from fadecast.models.light.wear import CLOCK, NORMAL_95

LEADS = {1: 1.0}
_ROUNDS = 30
_FOLDS = 5
_NUDGE = 1e-4
_TAIL_FREEDOM = 12.0
TUNE = {}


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
        at.LATE_POWER: Prior(1.1, 1.0, (0.7, 3.5)),
        at.ACTIVATION: Prior(0.35, 0.5, (-1, 2.5)),
        at.CURRENT_POWER: Prior(1.3, 0.5, (-3, 7)),
        at.OFFSET_SD: Prior(noise, 1.2),
        at.EARLY_SD: Prior(0.3, 1.0, (0, 3)),
        at.LATE_SD: Prior(0.12 * loss, 1.2),
        at.CORRELATION: Prior(0.2, 1.0, (-0.98, 0.98)),
        at.SHAPE_SD: Prior(0.3, 1.0, (0, 2)),
        at.EARLY_DRIFT: Prior(0.1, 1.0, (0, 2)),
        at.LATE_DRIFT: Prior(0.08 * loss, 1.2),
        at.TIME_WALK: Prior(noise, 1.5),
        at.WEAR_WALK: Prior(0.03 * loss**0.5, 1.5),
        at.WEAR_JITTER: Prior(0.08, 1.2, (0, 2)),
        at.TRANSIENT_SD: Prior(0.5 * noise, 1.2),
        at.TRANSIENT_HOURS: Prior(2 * period_hours, 1.0),
        at.NOISE_SD: Prior(0.7 * noise, 1.5),
        at.NOISE_SHARE: Prior(0.01, 1.2, (0, 1)),
        at.FREEDOM: Prior(8, 1.2, (2.5, 100)),
    } | TUNE.get("priors", lambda *a: {})(loss, noise, period_hours)


@dataclass(frozen=True)
class WearFit:
    packed: Floats
    held_out: list[tuple[Floats, History]]
    """For each fold of units: the filter as it would be without them, and the units."""


def fit_wear(base: Floats, history: History, with_shape: bool = True) -> WearFit:
    """Fill in the filter's part of `base`, a packed model that has its period and ranges."""
    problem = _Problem(base, history, with_shape)
    point = np.zeros(problem.size)
    damping = 1.0
    for round_ in range(_ROUNDS):
        pulls, slopes = problem.linearised(point)
        gradient, curvature = slopes.T @ pulls, slopes.T @ slopes
        if round_ in (2, 4, 7, 10):
            problem.choose_shape_prior(point, gradient, curvature)
        before = problem.cost(point)
        for _ in range(8):
            step = problem.step(point, gradient, curvature, damping)
            if (gain := before - problem.cost(point + step)) > 0:
                point, damping = point + step, damping / 3
                break
            damping = 4 * damping + 1
        if round_ > 10 and not gain > 0.02:
            break

    pulls, slopes = problem.linearised(point)
    folds = history.units % min(_FOLDS, history.size)
    held_out = []
    for fold in np.unique(folds):
        rest = np.tile(folds[problem.origins] != fold, 2)
        without = problem.step(point, slopes[rest].T @ pulls[rest], slopes[rest].T @ slopes[rest], 0.5)
        held_out.append((problem.packed(point + without), history.only(folds == fold)))
    packed = problem.packed(point)
    packed[at.CLOCK_REACH] = np.quantile(backtest.states(packed, history)[history.starts[1:] - 1, CLOCK], 0.9)
    return WearFit(packed, held_out)


class _Problem:
    """Fisher scoring. A point holds each number in sigmas of its prior, then the shape in units of the noise."""

    def __init__(self, base: Floats, history: History, with_shape: bool) -> None:
        self.history = history
        self.noise = _noise(history)
        self.loss = max(
            float(np.sqrt(np.mean((1 - history.rows[history.starts[1:] - 1, at.AT_OUTPUT]) ** 2))), self.noise
        )
        self.priors = _priors(self.loss, self.noise, base[at.PERIOD])
        self.knots = _knots(history) if with_shape else np.empty(0)
        self.size = len(self.priors) + len(self.knots)
        self.shaping = False
        self.precision = np.eye(self.size)
        self.base = base.copy()
        self.base[[at.WIDTH, at.CLOCK_HOURS]] = 1.0, base[at.HOURS_RANGE + at.HIGHEST]
        self.base[at.KNOT_COUNT] = len(self.knots) + 1
        self.base[at.KNOTS + 1 :][: len(self.knots)] = self.knots
        self.origins, self.targets = history.pairs(np.array(list(LEADS)))
        shares = np.zeros(max(LEADS) + 1)
        shares[list(LEADS)] = list(LEADS.values())
        weights = shares[self.targets - self.origins]
        self.weights = weights / np.bincount(self.targets, weights)[self.targets]

    def packed(self, point: Floats) -> Floats:
        p = self.base.copy()
        for (index, prior), sigmas in zip(self.priors.items(), np.clip(point, -6, 6), strict=False):
            p[index] = prior.value(sigmas)
        p[at.SHAPE + 1 :][: len(self.knots)] = point[len(self.priors) :] * self.noise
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
        of_miss, of_scale = np.sqrt(self.weights * trust), np.sqrt(2 * self.weights / (1 + 3 * heaviness))
        pulls = np.concatenate([of_miss * sigmas, self.weights * (1 - trust * sigmas**2) / of_scale])
        slopes = np.zeros((self.size, len(pulls)))
        for k in range(self.size):
            moved_miss, moved_scale, _ = self._errors(point + _NUDGE * np.eye(self.size)[k])
            slopes[k] = np.concatenate([of_miss * (moved_miss - miss) / scale, of_scale * np.log(moved_scale / scale)])
        return pulls, slopes.T / _NUDGE

    def step(self, point: Floats, gradient: Floats, curvature: Floats, damping: float) -> Floats:
        count = len(self.priors)
        free = self.size if self.shaping else count
        stiffness = curvature + self.precision
        stiffness[range(count), range(count)] += damping
        step = np.zeros(self.size)
        step[:free] = -np.linalg.solve(stiffness[:free, :free], (gradient + self.precision @ point)[:free])
        return step / max(np.abs(step[:count]).max(), 1.0)

    def choose_shape_prior(self, point: Floats, gradient: Floats, curvature: Floats) -> None:
        """Take the smoothness and roughness of the shape under which the history is most probable."""
        if not len(self.knots):
            return
        count, best = len(self.priors), np.inf
        age = np.sqrt(self.knots / self.knots[-1])
        for walk in np.geomspace(0.03, max(self.loss / self.noise, 1), 8):
            for rough in (0.01, 0.1, 0.25, 0.5, 1, 2):
                precision = np.eye(self.size)
                precision[count:, count:] = np.linalg.inv(
                    walk**2 * np.minimum.outer(age, age) + rough**2 * np.eye(len(age))
                )
                pull, stiffness = gradient + precision @ point, curvature + precision
                cost = point @ precision @ point - pull @ np.linalg.solve(stiffness, pull)
                cost += np.linalg.slogdet(stiffness)[1] - np.linalg.slogdet(precision)[1]
                if cost < best:
                    best, self.precision = cost, precision
        self.shaping = True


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
    return np.unique(np.quantile(history.hours[history.hours > 0], np.linspace(0, 1, 13)[1:] ** 1.5))
