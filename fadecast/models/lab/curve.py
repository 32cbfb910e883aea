"""One wear curve for all tests, of which each shows a stretch.

Stress sets the speed of a clock: Arrhenius in temperature, a power law in current. The curve gives damage against the
logarithm of that clock, as a sum of small smooth steps of free height. So it only rises, and follows no named law.
The log heights have a slope, the local exponent: 1 for exponential decay, ½ for a root, 0 for a logarithm, and more
than 1 in a collapse. The prior is that this exponent changes slowly.

Besides the curve there is settling: an early drop or rise that soon ends, and answers to stress in its own way.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from fadecast.models.constants import BOLTZMANN_EV, ZERO_CELSIUS_K
from fadecast.models.lab.paths import Paths
from fadecast.models.light.layout import Floats

KNOT_STEP = 0.35  # in log clock
_STEP_WIDTH = 0.7 * KNOT_STEP
_STEP_AREA = _STEP_WIDTH * np.sqrt(2 * np.pi)
_KNOTS_BEFORE, _KNOTS_AFTER = 3.0, 7.5  # how far they reach past the readings, in log clock
USUAL_HEAT = 3.0  # about 30 °C, in the unit of `Stresses.heat`
_BENDS_UP_TO = 1.3  # times that heat, or in log current

# The places of the parameters. The log heights of the steps follow, and then each test's own log speed.
ENERGY, EXPONENT, HEAT_BEND, DRIVE_BEND, HEAT_DRIVE = range(5)
SPEED = slice(0, 5)
DEPTH = slice(5, 7)  # how far heat and drive scale the damage itself, as opposed to its clock
SETTLING = slice(7, 10)  # its size, and how heat and drive change that
SETTLING_RATE = slice(10, 13)  # the same for its log speed, per hour
FIRST_HEIGHT = 13

USUAL_ENERGY_EV, ENERGY_SD = 0.45, 0.3
USUAL_EXPONENT, EXPONENT_SD = 1.2, 0.8


class Stresses(NamedTuple):
    """Conditions relative to the middle of the tests. A stress that is not known is 0."""

    heat: Floats  # −1/kT, per eV
    drive: Floats  # log current

    @property
    def speed_terms(self) -> Floats:
        heat, drive = self
        bends = USUAL_HEAT * _bend(heat / USUAL_HEAT), _bend(drive)
        return np.stack([heat, drive, *bends, heat * drive / USUAL_HEAT], axis=-1)

    @property
    def size_terms(self) -> Floats:
        return np.stack([np.ones_like(self.heat), self.heat / USUAL_HEAT, self.drive], axis=-1)


def _bend(stress: Floats) -> Floats:
    """A parabola that goes on as straight lines, since far from the tests it would turn any trend around."""
    near = np.clip(stress, -_BENDS_UP_TO, _BENDS_UP_TO)
    return near * (2 * stress - near)


def heat_of(temperature_c: Floats) -> Floats:
    return -1 / (BOLTZMANN_EV * (temperature_c + ZERO_CELSIUS_K))


class Curve:
    """The typical paths of some tests, laid end to end, and what given parameters predict for them."""

    def __init__(self, tests: list[Paths]) -> None:
        self.tests = tests
        self.test_of = np.repeat(np.arange(len(tests)), [len(test.hours) for test in tests])
        self.hours = np.concatenate([test.hours for test in tests])
        self.observed = np.concatenate([test.typical for test in tests])
        temperature_c = np.concatenate([test.temperature_c for test in tests])
        current_ma = np.concatenate([test.current_ma for test in tests])
        self._middle = heat_of(temperature_c).mean(), np.log(current_ma).mean()
        self.stresses = self.relative(temperature_c, current_ma)

        same_test = self.test_of[:, None] == self.test_of
        spans = np.concatenate([np.diff(test.hours, prepend=0) for test in tests])
        self._exposure = np.tril(same_test) * spans  # times each span's speed, this gives the clock
        self._speed_terms, self._size_terms = self.stresses.speed_terms, self.stresses.size_terms
        usual_speed = np.exp(USUAL_ENERGY_EV * self.stresses.heat + USUAL_EXPONENT * self.stresses.drive)
        self.usual_clock = np.log(self._exposure @ usual_speed)
        first, last = self.usual_clock.min() - _KNOTS_BEFORE, self.usual_clock.max() + _KNOTS_AFTER
        self.knots = np.arange(first, last, KNOT_STEP)
        self.heights = slice(FIRST_HEIGHT, FIRST_HEIGHT + len(self.knots))
        self.own_speeds = slice(self.heights.stop, self.heights.stop + len(tests))
        self.size = self.own_speeds.stop

    def relative(self, temperature_c: Floats, current_ma: Floats) -> Stresses:
        heat, drive = heat_of(temperature_c) - self._middle[0], np.log(current_ma) - self._middle[1]
        return Stresses(np.nan_to_num(heat), np.nan_to_num(drive))

    def steps(self, log_clock: Floats) -> Floats:
        """How much of each step has been climbed, along a new last axis."""
        return ndtr((log_clock[..., None] - self.knots) / _STEP_WIDTH)

    def log_clock(self, parameters: Floats) -> Floats:
        speed = np.exp(self._speed_terms @ parameters[SPEED])
        return np.log(self._exposure @ speed) + parameters[self.own_speeds][self.test_of]

    def depth(self, parameters: Floats) -> Floats:
        return np.exp(self._size_terms[:, 1:] @ parameters[DEPTH])

    def predict(self, parameters: Floats) -> tuple[Floats, Floats]:
        """The damage at each point, and its derivatives by the parameters."""
        speed = np.exp(self._speed_terms @ parameters[SPEED])
        clock = self._exposure @ speed
        log_clock = np.log(clock) + parameters[self.own_speeds][self.test_of]
        heights = np.exp(parameters[self.heights]) * self.depth(parameters)[:, None]
        climbed = heights * self.steps(log_clock)
        wear = climbed.sum(axis=1)
        steepness = np.exp(-(((log_clock[:, None] - self.knots) / _STEP_WIDTH) ** 2) / 2) / _STEP_AREA
        slope = (heights * steepness).sum(axis=1)
        elapsed = self.hours * np.exp(self._size_terms @ parameters[SETTLING_RATE])
        settled, settling_size = -np.expm1(-elapsed), self._size_terms @ parameters[SETTLING]

        derivatives = np.zeros((len(wear), self.size))
        derivatives[:, SPEED] = (slope / clock)[:, None] * (self._exposure @ (speed[:, None] * self._speed_terms))
        derivatives[:, DEPTH] = wear[:, None] * self._size_terms[:, 1:]
        derivatives[:, SETTLING] = settled[:, None] * self._size_terms
        derivatives[:, SETTLING_RATE] = (settling_size * elapsed * (1 - settled))[:, None] * self._size_terms
        derivatives[:, self.heights] = climbed
        derivatives[np.arange(len(wear)), self.own_speeds.start + self.test_of] = slope
        return wear + settling_size * settled, derivatives
