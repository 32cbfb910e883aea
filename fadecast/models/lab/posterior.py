"""The parameters of a `Curve` that the tests allow, as random draws.

Stress may hasten one curve, or deepen the loss and leave its timing alone. The two can fit alike and part ways far
ahead, so each has its own prior, and gets a share of the draws by how well it explains the tests.

How far the tests stray from the model is itself unknown, so a few scales of that are drawn first, by Metropolis steps
on the linearised model. For each set of scales the parameters are fitted by Gauss–Newton, and drawn about that fit.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.special import expit, logit

from fadecast.models.lab import curve as at
from fadecast.models.lab.curve import Curve
from fadecast.models.light.layout import Floats


class Scales(NamedTuple):
    """Standard deviations."""

    noise: float  # of one reading of a test, in damage
    offset: float  # of all of a test's readings, as its first has an error too
    drift: float  # of a test's meter over the longest test, in damage
    wander: float  # of a test's shape about the curve, as a share of its wear
    own_speed: float  # of a test's log speed about the acceleration model, besides the luck of its units
    bend: float  # of the curve's local exponent
    settling: float  # in damage
    depth: float  # of the log damage that about 30 °C, or a factor e in current, adds at the same clock


_USUAL_SCALES = np.log(Scales(0.002, 0.004, 0.002, 0.02, 0.05, 0.35, 0.015, 0.1))
_SCALES_SD = np.array(Scales(1.5, 1.2, 1.2, 0.6, 1.0, 0.6, 1.2, 1.2))  # in logs
_LEAST_NOISE = 1e-4
_UNIT_SCATTER = 0.25  # of log life, for the luck of a test's units
_SPEED_BEND_SD = (0.06, 0.15, 0.08)  # how far acceleration may stray from Arrhenius and the power law
_USUAL_SETTLING_RATE, _SETTLING_RATE_SD = (-np.log(200), 0.6, 0.6), (1.0, 0.7, 0.7)
_HASTENED_EXPONENT, _DEEPENED_EXPONENT, _LOCAL_EXPONENT_SD = 0.6, 0.25, 0.3  # the usual local exponents
_BEND_LENGTH = 3.0  # in log clock, over which the local exponent stays alike
_DEPTH_PER_SPEED = 0.45 * np.array([at.USUAL_HEAT, 1])  # for one effect on life, at a local exponent of 0.45
_HEIGHT_SD = 2.0  # in logs, about the height that the furthest test suggests
_LEAST_WEAR = 0.005

_DEEPENING_CHANCE = 0.2
_TRUST_IN_EVIDENCE = 0.35  # neither account is exact, so their likelihoods count for less

_FIRST_ROUNDS, _FITS, _STEPS_BETWEEN_FITS, _DRAWS_PER_FIT = 14, 25, 16, 80
_PROPOSAL_SD = 0.8
_MOST_ITERATIONS, _HALVINGS, _CLOSE_ENOUGH = 30, 8, 0.05


class Draws(NamedTuple):
    parameters: Floats  # (draws, parameters)
    scales: Floats  # (draws, scales)
    ends: Floats  # (draws, tests): the log clock at which each test ended
    best: Floats  # (parameters,): the mean fit of the likelier account


def draw(curve: Curve, rng: np.random.Generator) -> Draws:
    hastening, deepening = _Chain(curve, deepening=False), _Chain(curve, deepening=True)
    evidence = [chain.settle(rng) for chain in (hastening, deepening)]
    deepening_chance = expit(logit(_DEEPENING_CHANCE) + _TRUST_IN_EVIDENCE * (evidence[1] - evidence[0]))
    deepening_fits = round(_FITS * deepening_chance)
    likelier = deepening if deepening_chance > 0.5 else hastening
    last_points = np.cumsum(np.bincount(curve.test_of)) - 1

    fits, parameters, scales, ends = [], [], [], []
    for chain in [deepening] * deepening_fits + [hastening] * (_FITS - deepening_fits):
        chain.advance(rng)
        deviations = rng.standard_normal((_DRAWS_PER_FIT // 2, curve.size)) @ chain.root.T
        parameters += [chain.fitted + deviations, chain.fitted - deviations]
        scales += [np.exp(chain.log_scales)] * _DRAWS_PER_FIT
        ends += [curve.log_clock(chain.fitted)[last_points]] * _DRAWS_PER_FIT
        if chain is likelier:
            fits.append(chain.fitted)
    return Draws(np.concatenate(parameters), np.array(scales), np.array(ends), np.mean(fits, axis=0))


class _Chain:
    """One account of stress: its present scales, the fit at those, and a square root of that fit's covariance."""

    def __init__(self, curve: Curve, deepening: bool) -> None:
        self._curve = curve
        # How the parameters move with each stress's effect on life, and when depth takes over some of that effect.
        by_speed, by_depth = np.zeros((2, curve.size, 2))
        by_speed[[at.ENERGY, at.EXPONENT]] = np.eye(2)
        by_depth[at.DEPTH] = np.diag(_DEPTH_PER_SPEED)
        self._effect = by_depth if deepening else by_speed
        self._exchange = (by_depth - by_speed) / _DEPTH_PER_SPEED

        self._mean = self._effect @ [at.USUAL_ENERGY_EV, at.USUAL_EXPONENT]
        self._mean[at.SETTLING_RATE] = _USUAL_SETTLING_RATE
        furthest = max(curve.observed.max(), _LEAST_WEAR)
        ahead = curve.knots - curve.usual_clock.max()
        exponent = _DEEPENED_EXPONENT if deepening else _HASTENED_EXPONENT
        self._mean[curve.heights] = np.log(furthest * exponent * at.KNOT_STEP / 2) + exponent * ahead

        self._level_and_slope = _HEIGHT_SD**2 + _LOCAL_EXPONENT_SD**2 * np.outer(ahead, ahead)
        between = (ahead[:, None] > ahead) * 1.0 - (ahead < 0)  # sums the exponent from the furthest reading
        alike = np.exp(-np.abs(ahead[:, None] - ahead) / _BEND_LENGTH)
        self._bending = at.KNOT_STEP**2 * between @ alike @ between.T
        self._luck = _UNIT_SCATTER**2 / np.array([test.units for test in curve.tests])

        self._same_test = curve.test_of[:, None] == curve.test_of
        self._drifting = self._same_test * np.minimum.outer(curve.hours, curve.hours) / curve.hours.max()
        # A path wanders as it wears. Its wear so far is taken as the widest swing, so that a rise counts too.
        swing = np.concatenate([_swing(test.typical) for test in curve.tests])
        self._wandering = self._same_test * np.minimum.outer(swing, swing) ** 2

        self.log_scales = _USUAL_SCALES.copy()
        loosely = np.log(Scales(5, 1, 1, 1, 1, 1, 1, 1))  # so that the first fit does not chase noise
        self.fitted, self.root = self._fit(self._mean, self.log_scales + loosely)

    def settle(self, rng: np.random.Generator) -> float:
        """Run until the start is forgotten. Returns the mean log probability of the scales since then."""
        chances = [self.advance(rng) for _ in range(_FIRST_ROUNDS)]
        return float(np.mean(chances[_FIRST_ROUNDS // 2 :]))

    def advance(self, rng: np.random.Generator) -> float:
        """Draw new scales, and fit again. Returns their log probability, given the tests."""
        self.log_scales, chance = self._move_scales(self.fitted, self.log_scales, rng)
        self.fitted, self.root = self._fit(self.fitted, self.log_scales)
        return chance

    def _prior_root(self, scales: Scales) -> Floats:
        curve = self._curve
        deviation = np.zeros(curve.size)
        deviation[[at.HEAT_BEND, at.DRIVE_BEND, at.HEAT_DRIVE]] = _SPEED_BEND_SD
        deviation[at.SETTLING] = scales.settling * np.array([1, 0.4, 0.4])
        deviation[at.SETTLING_RATE] = _SETTLING_RATE_SD
        deviation[curve.own_speeds] = np.sqrt(scales.own_speed**2 + self._luck)
        root = np.diag(deviation)
        root[:, [at.ENERGY, at.EXPONENT]] = self._effect * [at.ENERGY_SD, at.EXPONENT_SD]
        root[:, at.DEPTH] = self._exchange * scales.depth
        heights = self._level_and_slope + scales.bend**2 * self._bending + 1e-6 * np.eye(len(curve.knots))
        root[curve.heights, curve.heights] = np.linalg.cholesky(heights)
        return root

    def _errors(self, scales: Scales) -> Floats:
        """The covariance of the points about the model."""
        own = (scales.noise**2 + _LEAST_NOISE**2) * np.eye(len(self._same_test))
        meter = scales.offset**2 * self._same_test + scales.drift**2 * self._drifting
        return own + meter + scales.wander**2 * self._wandering

    def _move_scales(self, fitted: Floats, log_scales: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
        predicted, derivatives = self._curve.predict(fitted)
        surprise = self._curve.observed - predicted + derivatives @ (fitted - self._mean)

        def log_chance(log_scales: Floats) -> float:
            scales = Scales(*np.exp(log_scales))
            spread = derivatives @ self._prior_root(scales)
            root = cholesky(spread @ spread.T + self._errors(scales), lower=True, check_finite=False)
            misses = solve_triangular(root, surprise, lower=True, check_finite=False)
            unusual = (log_scales - _USUAL_SCALES) / _SCALES_SD
            return float(-np.log(np.diag(root)).sum() - (misses @ misses + unusual @ unusual) / 2)

        chance = log_chance(log_scales)
        for step in range(_STEPS_BETWEEN_FITS):
            proposal = log_scales.copy()
            proposal[step % len(proposal)] += _PROPOSAL_SD * rng.standard_normal()
            proposed_chance = log_chance(proposal)
            if np.log(rng.random()) < proposed_chance - chance:
                log_scales, chance = proposal, proposed_chance
        return log_scales, chance

    def _fit(self, start: Floats, log_scales: Floats) -> tuple[Floats, Floats]:
        """The likeliest parameters, and a square root of their covariance."""
        scales = Scales(*np.exp(log_scales))
        prior_root, error_root = self._prior_root(scales), np.linalg.cholesky(self._errors(scales))

        def assess(position: Floats) -> tuple[float, Floats, Floats]:
            """`position` is in prior deviations."""
            with np.errstate(all="ignore"):
                predicted, derivatives = self._curve.predict(self._mean + prior_root @ position)
                both = np.column_stack([self._curve.observed - predicted, derivatives @ prior_root])
                both = solve_triangular(error_root, both, lower=True, check_finite=False)
                return both[:, 0] @ both[:, 0] + position @ position, both[:, 0], both[:, 1:]

        position = np.asarray(np.linalg.solve(prior_root, start - self._mean), float)
        cost, misses, slopes = assess(position)
        for _ in range(_MOST_ITERATIONS):
            step = np.linalg.solve(slopes.T @ slopes + np.eye(len(position)), slopes.T @ misses - position)
            before = cost
            for halvings in range(_HALVINGS):
                trial = assess(position + step / 2**halvings)
                if trial[0] < cost:
                    position, (cost, misses, slopes) = position + step / 2**halvings, trial
                    break
            if before - cost < _CLOSE_ENOUGH:
                break
        precision_root = np.linalg.cholesky(slopes.T @ slopes + np.eye(len(position)))
        return self._mean + prior_root @ position, solve_triangular(precision_root, prior_root.T, lower=True).T


def _swing(damage: Floats) -> Floats:
    from_new = np.append(0, damage)
    return (np.maximum.accumulate(from_new) - np.minimum.accumulate(from_new))[1:]
