"""Lives at any conditions, from accelerated tests. Each figure is a set of random draws, whose quantiles bound it."""

from functools import cached_property

import numpy as np
from scipy.special import ndtri

from fadecast.models.lab import curve as at
from fadecast.models.lab.curve import Curve, Stresses
from fadecast.models.lab.paths import Paths, damage_of
from fadecast.models.lab.posterior import Scales, draw
from fadecast.models.light.layout import Floats

FEWEST_POINTS = 3  # of a test, after 0 h
FEWEST_UNITS = 5  # to tell their scatter, beyond one for each test
_USED_UP_TO = 2.0  # times the threshold's damage. Wear far beyond it may have other causes
_ALWAYS_USED = 0.2  # in damage
_GRID_STEP = 0.1  # in log clock

# A collapse that no test lasted long enough to show: its chance, how steeply it rises, and how many times the
# furthest test's clock may pass before it matches the wear so far.
_COLLAPSE_CHANCE, _COLLAPSE_EXPONENT, _COLLAPSE_SOONEST, _COLLAPSE_LATEST = 0.3, 4.0, 1.2, 8.0
_SCATTER_DOUBT = 0.15  # in the log of the units' scatter, for each factor e by which wear falls short of the threshold


class Qualification:
    """The same tests and seed give the same draws."""

    def __init__(self, tests: list[Paths], threshold: float, seed: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self._limit = float(damage_of(threshold))
        self.curve = curve = Curve([_relevant(test, self._limit) for test in tests])
        self._parameters, scales, self._ends, self._best = draw(curve, rng)
        self._scales = Scales(*scales.T)
        self._grid = np.arange(curve.knots[0], curve.knots[-1], _GRID_STEP)
        self._wear = self._with_collapses(np.exp(self._parameters[:, curve.heights]) @ curve.steps(self._grid).T, rng)
        # The conditions of use are one more test, which strays from the model as the others did.
        self._own_speed, self._offset, self._wander, self._doubt = rng.standard_normal((4, len(scales)))
        self._mix = rng.random(len(scales))

    def median_life(self, temperature_c: float, current_ma: float) -> Floats:
        """B50 in hours. It is infinite where the threshold is not reached."""
        return self._life(self._stresses(temperature_c, current_ma), self._limit)

    def life(self, temperature_c: float, current_ma: float, share: float) -> Floats:
        """The hours by which this share of the units is below the threshold. NaN if their scatter is not known."""
        return self.median_life(temperature_c, current_ma) * np.exp(ndtri(share) * self.scatter)

    def output(self, temperature_c: float, current_ma: float, hours: Floats) -> Floats:
        """The median unit's output, of shape (draws, hours)."""
        grid_hours, damage = self._path(self._stresses(temperature_c, current_ma))
        return np.exp(-np.array([np.interp(hours, *path) for path in zip(grid_hours, damage, strict=True)]))

    def fitted_output(self) -> list[Floats]:
        """At each point of each test that was used."""
        output = np.exp(-self.curve.predict(self._best)[0])
        return np.split(output, np.flatnonzero(np.diff(self.curve.test_of)) + 1)

    def activation_energy(self) -> Floats:
        """In eV."""
        return self._sensitivity(at.ENERGY)

    def current_exponent(self) -> Floats:
        return self._sensitivity(at.EXPONENT)

    @cached_property
    def scatter(self) -> Floats:
        """The deviation of log life from unit to unit, on the short side."""
        curve = self.curve
        wear = np.exp(self._best[curve.heights]) @ curve.steps(self._grid).T
        log_clock, depth = curve.log_clock(self._best), curve.depth(self._best)
        squares, weights, shortfalls, freedom = [], [], [], []
        for number, test in enumerate(curve.tests):
            if len(test.damage) < 2:
                continue
            points = curve.test_of == number
            reached = min(max(test.typical.max(), 1e-3) / self._limit, 1.0)
            lives = _unit_lives(test, self._limit, log_clock[points], self._grid, wear * depth[points][-1])
            early = np.minimum(lives - np.median(lives, axis=1, keepdims=True), 0)
            squares.append(2 * (early**2).sum(axis=1) / (len(test.damage) - 1))
            freedom.append(len(test.damage) - 1)
            weights.append(freedom[-1] * reached**2)
            shortfalls.append(-np.log(reached))
        if sum(freedom) < FEWEST_UNITS:
            return np.full(len(self._mix), np.nan)
        by_speed, by_depth = np.sqrt(np.average(squares, axis=0, weights=weights))
        shares = np.array(weights) / sum(weights)
        sampling = (shares**2 / freedom).sum()  # of half of the units, each with a variance of a half
        doubt = np.sqrt(sampling + (_SCATTER_DOUBT * (shares @ shortfalls)) ** 2)
        return (self._mix * by_speed + (1 - self._mix) * by_depth) * np.exp(doubt * self._doubt)

    def _stresses(self, temperature_c: float, current_ma: float) -> Stresses:
        return self.curve.relative(np.array(temperature_c), np.array(current_ma))

    def _at(self, wear: Floats, log_clock: Floats) -> Floats:
        """Each draw's wear at its own clock."""
        return wear[np.arange(len(wear)), np.searchsorted(self._grid[:-1], log_clock)]

    def _with_collapses(self, wear: Floats, rng: np.random.Generator) -> Floats:
        furthest = self._ends.max(axis=1)
        so_far = self._at(wear, furthest)[:, None]
        after = rng.uniform(np.log(_COLLAPSE_SOONEST), np.log(_COLLAPSE_LATEST), so_far.shape)
        beyond = np.maximum(self._grid - furthest[:, None], 0)
        growth = np.expm1(_COLLAPSE_EXPONENT * beyond) / np.exp(_COLLAPSE_EXPONENT * after)
        return wear + (rng.random(so_far.shape) < _COLLAPSE_CHANCE) * so_far * growth

    def _path(self, stresses: Stresses) -> tuple[Floats, Floats]:
        """The hours and the damage along the grid, both of shape (draws, grid)."""
        parameters, scales = self._parameters, self._scales
        log_speed = parameters[:, at.SPEED] @ stresses.speed_terms + scales.own_speed * self._own_speed
        hours = np.exp(self._grid - log_speed[:, None])
        depth = np.exp(parameters[:, at.DEPTH] @ stresses.size_terms[1:] + scales.wander * self._wander)
        settling = parameters[:, at.SETTLING] @ stresses.size_terms
        settling += np.hypot(scales.offset, scales.drift) * self._offset
        settled = -np.expm1(-hours * np.exp(parameters[:, at.SETTLING_RATE] @ stresses.size_terms)[:, None])
        return hours, depth[:, None] * self._wear + settling[:, None] * settled

    def _life(self, stresses: Stresses, limit: float) -> Floats:
        hours, damage = self._path(stresses)
        draws, after = np.arange(len(hours)), np.maximum((damage >= limit).argmax(axis=1), 1)
        low, high = damage[draws, after - 1], damage[draws, after]
        share = np.clip((limit - low) / np.maximum(high - low, 1e-12), 0, 1)
        return np.where(high >= limit, hours[draws, after - 1] * np.exp(share * _GRID_STEP), np.inf)

    def _sensitivity(self, stress: int) -> Floats:
        """How fast log life falls with a stress, amid the tests and at the wear that they reached.

        Stress may deepen the damage as well as speed it. The curve's slope turns the one into the other.
        """
        late = np.median(self._ends, axis=1)
        local_exponent = np.log(self._at(self._wear, late) / self._at(self._wear, late - 1))
        unit = Stresses(*np.eye(2)[stress]).size_terms[1:]
        return self._parameters[:, stress] + self._parameters[:, at.DEPTH] @ unit / np.maximum(local_exponent, 0.1)


def _relevant(test: Paths, limit: float) -> Paths:
    beyond = np.flatnonzero(test.typical > max(_USED_UP_TO * limit, _ALWAYS_USED))
    return test.until(max(int(beyond[0]) + 1, FEWEST_POINTS)) if len(beyond) else test


def _unit_lives(test: Paths, limit: float, log_clock: Floats, grid: Floats, wear: Floats) -> Floats:
    """Each unit's log life, up to a constant: (2, units). It is read where the unit crosses the limit, or else last.

    A unit that is ahead of the typical one may run faster (the first row) or lose more (the second). The two differ
    as far as the limit is still ahead.
    """
    crossed = test.damage >= limit
    last = np.maximum((~np.isnan(test.damage)).sum(axis=1) - 1, 0)
    point = np.where(crossed.any(axis=1), crossed.argmax(axis=1), last)
    lead = np.nan_to_num(test.damage[np.arange(len(point)), point] - test.typical[point])
    usual = np.interp(log_clock[point], grid, wear)
    own = np.maximum(usual + lead, usual / 10)
    by_speed = log_clock[point] - np.interp(own, wear, grid)
    at_limit = np.maximum(limit - test.typical[point] + usual, usual / 10)
    by_depth = np.interp(at_limit * usual / own, wear, grid) - np.interp(at_limit, wear, grid)
    return np.array([by_speed, np.where(crossed.any(axis=1), by_speed, by_depth)])
