"""Fit the fleet's law to a history: the most probable numbers, given its forecasts' errors and broad priors.

The priors scale with the history's own loss and noise. They keep a small history from being overfitted, and supply
the physics of a stress that it never varied.
"""

import math
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from fadecast.models.light import backtest
from fadecast.models.light import layout as at
from fadecast.models.light.history import History
from fadecast.models.light.layout import Floats
from fadecast.models.light.model import scale_early_term
from fadecast.models.light.state import CLOCK

_LEADS = {1: 2, 3: 1, 8: 0.5, 20: 0.25}  # measurements ahead, and how much those forecasts count
_PLAIN_ROUNDS = 2  # before the shape and the pattern are fitted too
_MOST_ROUNDS = 28
_SHAPING_ROUNDS = (0, 2, 4)  # in which the tables' priors are chosen again
_SETTLED = 0.2  # a round that gains less log probability is the last
_STEP_SHARES = 0.4 ** np.arange(8)
_MOST_SIGMAS = 6
_SHAPE_KNOTS, _CLOCK_KNOTS, _PATTERN_KNOTS = 12, 16, 12
_SHARED_BY = 3  # units read at the same hours, for the shape to be fitted at just those hours
_ROUGHNESSES = (0.01, 0.1, 0.25, 0.5, 1, 2)  # of a table, in units of the noise
_FOLDS = 5
_NUDGE = 1e-4
_TAIL_FREEDOM = 25.0
_LEAST_NOISE = 1e-4
REACHED_BY = 0.1  # a model has seen the ages that this share of its units reached


@dataclass(frozen=True)
class Prior:
    """A normal prior on one number: on its logarithm, or on its logit between bounds."""

    median: float
    sd: float
    bounds: tuple[float, float] | None = None

    def value(self, sigmas: float) -> float:
        if self.bounds is None:
            return self.median * math.exp(self.sd * sigmas)
        low, high = self.bounds
        odds = (self.median - low) / (high - self.median) * math.exp(self.sd * sigmas)
        return low + (high - low) * odds / (1 + odds)


def _priors(loss: float, noise: float, period_hours: float) -> dict[int, Prior]:
    return {
        at.BEND: Prior(0.55, 1.5, (0, 1)),
        at.EARLY_LOSS: Prior(0.6 * loss, 1.5),
        at.EARLY_POWER: Prior(0.5, 0.8, (-1.5, 1.4)),
        at.EARLY_ONSET: Prior(0.005, 1.5, (1e-6, 1)),
        at.LATE_LOSS: Prior(0.15 * loss, 1.5),
        at.LATE_POWER: Prior(1.0, 0.6, (0.2, 4)),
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
    surprisal: float
    """Minus the log probability of the history, over all the numbers that the priors allow."""


def fit_wear(base: Floats, history: History) -> WearFit:
    """Fill in the filter's part of `base`, a packed model that has its period and ranges.

    What the fleet has in common follows the wear clock, as an early drop does. But where units under several
    stresses were read together, it may follow the hours, as a lab's sensor does. Then the more probable fit is taken.
    """
    plain = _Problem(base, history, _knots_by_hours(history), by_clock=False)
    point = plain.origin
    for _ in range(_PLAIN_ROUNDS):
        point = plain.improved(point, *plain.newton_terms(point))[0]

    p = plain.packed(point)
    worn_hours = backtest.states(p, history)[:, CLOCK] * p[at.CLOCK_HOURS]
    by_clock = _Problem(base, history, _spread_knots(worn_hours, _CLOCK_KNOTS), by_clock=True)
    if np.allclose(worn_hours, history.hours):
        problems = [_Problem(base, history, plain.knots, by_clock=True)]
    else:
        problems = [by_clock, plain] if _read_together(history) else [by_clock]
    fits = [_fit_tables(problem, point[: len(problem.priors)]) for problem in problems]
    return min(fits, key=lambda fit: fit.surprisal)


def clock_reach(p: Floats, history: History) -> float:
    """How far the wear clock has run in the older units."""
    return float(np.quantile(backtest.states(p, history)[history.starts[1:] - 1, CLOCK], 1 - REACHED_BY))


def _fit_tables(problem: "_Problem", numbers: Floats) -> WearFit:
    """Go on from these numbers, now with the shape and the pattern."""
    point = np.concatenate([numbers, problem.origin[len(numbers) :]])
    problem.free = problem.size
    for round_ in range(_MOST_ROUNDS):
        gradient, curvature = problem.newton_terms(point)
        if round_ in _SHAPING_ROUNDS:
            problem.choose_table_priors(point, gradient, curvature)
        point, gain = problem.improved(point, gradient, curvature)
        if round_ > _SHAPING_ROUNDS[-1] and not gain > _SETTLED:
            break

    history = problem.history
    pulls, slopes = problem.linearised(point)
    folds = history.units % min(_FOLDS, history.size)
    held_out = []
    for fold in np.unique(folds):
        rest = np.tile(folds[problem.origins] != fold, 3)
        without = problem.step(point, slopes[rest].T @ pulls[rest], slopes[rest].T @ slopes[rest])
        held_out.append((problem.packed(point + without), history.only(folds == fold)))
    packed = problem.packed(point)
    packed[at.CLOCK_REACH] = max(clock_reach(packed, history), 1e-9)
    narrowing = np.linalg.slogdet(slopes.T @ slopes + problem.precision)[1] - np.linalg.slogdet(problem.precision)[1]
    return WearFit(packed, held_out, problem.cost(point) + narrowing / 2)


class _Table(NamedTuple):
    """The shape or the pattern. Its prior is a level, plus a random walk, plus roughness."""

    packed_at: int
    block: slice
    knots: Floats
    level_sd: float


class _Problem:
    """Fisher scoring. A point holds each number in sigmas of its prior, then the tables in units of the noise."""

    def __init__(self, base: Floats, history: History, knots: Floats, by_clock: bool) -> None:
        self.history, self.knots = history, knots
        self.noise = _noise(history)
        final_loss = 1 - history.rows[history.starts[1:] - 1, at.AT_OUTPUT]
        self.loss = max(float(np.sqrt(np.mean(final_loss**2))), self.noise)
        self.priors = _priors(self.loss, self.noise, base[at.PERIOD])

        fewer = np.linspace(0, 1, _PATTERN_KNOTS) ** 1.3 * (len(knots) - 1)
        pattern_knots = np.unique(knots[fewer.round().astype(int)])
        middle = len(self.priors) + len(knots)
        self.size = middle + len(pattern_knots)
        self.tables = (
            _Table(at.SHAPE, slice(len(self.priors), middle), knots, 2.0),
            _Table(at.PATTERN, slice(middle, self.size), pattern_knots, 0.15 * self.loss / self.noise),
        )
        self.origin = np.where(np.arange(self.size) < middle, 0.0, 1.0)  # a pattern of zeros would have no slope
        self.precision = np.eye(self.size)
        self.free = len(self.priors)  # how much of a point is being fitted

        self.base = base.copy()
        self.base[[at.WIDTH, at.CLOCK_REACH, at.CLOCK_HOURS]] = 1.0, 1e9, base[at.HOURS_RANGE + at.HIGHEST]
        self.base[[at.KNOT_COUNT, at.SHAPE_BY_CLOCK]] = len(knots) + 1, by_clock
        self.base[at.KNOTS + 1 :][: len(knots)] = knots

        self.origins, self.targets = history.pairs(np.array(list(_LEADS)))
        shares = np.zeros(max(_LEADS) + 1)
        shares[list(_LEADS)] = list(_LEADS.values())
        weights = shares[self.targets - self.origins]
        self.weights = weights / np.bincount(self.targets, weights)[self.targets]

    def packed(self, point: Floats) -> Floats:
        p = self.base.copy()
        sigmas = np.clip(point[: len(self.priors)], -_MOST_SIGMAS, _MOST_SIGMAS).tolist()
        p[list(self.priors)] = [prior.value(each) for prior, each in zip(self.priors.values(), sigmas, strict=True)]
        for packed_at, block, knots, _ in self.tables:
            p[packed_at + 1 :][: len(self.knots)] = np.interp(self.knots, knots, point[block]) * self.noise
        scale_early_term(p)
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
        slopes = np.zeros((self.size, here.size))
        for index, nudge in enumerate(_NUDGE * np.eye(self.size)[: self.free]):
            slopes[index] = (roots * (self._errors(point + nudge) - here)).ravel() / _NUDGE
        return (self.weights * gradients / roots).ravel(), slopes.T

    def newton_terms(self, point: Floats) -> tuple[Floats, Floats]:
        """The gradient and the expected curvature of the forecasts' part of the cost."""
        pulls, slopes = self.linearised(point)
        return slopes.T @ pulls, slopes.T @ slopes

    def improved(self, point: Floats, gradient: Floats, curvature: Floats) -> tuple[Floats, float]:
        """The point after as much of a step as lowers the cost, and by how much it does."""
        before = self.cost(point)
        step = self.step(point, gradient, curvature)
        for share in _STEP_SHARES:
            if (gain := before - self.cost(point + share * step)) > 0:
                return point + share * step, gain
        return point, 0.0

    def step(self, point: Floats, gradient: Floats, curvature: Floats) -> Floats:
        """A damped Newton step, in which no number moves by more than one sigma of its prior."""
        count, free = len(self.priors), self.free
        stiffness = curvature + self.precision
        stiffness[range(count), range(count)] += 1
        step = np.zeros(self.size)
        step[:free] = -np.linalg.solve(stiffness[:free, :free], (gradient + self.precision @ point)[:free])
        return step / max(np.abs(step[:count]).max(), 1.0)

    def choose_table_priors(self, point: Floats, gradient: Floats, curvature: Floats) -> None:
        """Take the smoothness and roughness of each table under which the history is most probable."""
        reach = max(self.loss / self.noise, 1)
        for _, block, knots, level_sd in self.tables:
            age, best, chosen = np.sqrt(knots / knots[-1]), np.inf, self.precision
            for walk, rough in product(np.geomspace(0.03, reach, 7), _ROUGHNESSES):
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
    return max(1.2 * float(np.median(np.abs(off))), _LEAST_NOISE)


def _read_together(history: History) -> bool:
    """Whether the units were read at a few hours that they share."""
    hours, counts = np.unique(history.hours[history.hours > 0], return_counts=True)
    return len(hours) < at.MOST_KNOTS and bool(np.median(counts) >= _SHARED_BY)


def _knots_by_hours(history: History) -> Floats:
    """The hours at which the shape is fitted: the readings' own where units share them, or else a few quantiles."""
    if _read_together(history):
        return np.unique(history.hours[history.hours > 0])
    return _spread_knots(history.hours, _SHAPE_KNOTS)


def _spread_knots(hours: Floats, count: int) -> Floats:
    """Quantiles of the hours, which lie closer together early in life."""
    return np.unique(np.quantile(hours[hours > 0], np.linspace(0, 1, count + 1)[1:] ** 1.5, method="higher"))
