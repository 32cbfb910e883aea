"""Whether the range of remaining life is honest when the law of wear is not known. All data here is simulated.

python -m benchmarks.light_laws [SEEDS]

A young fleet is forecast as `light forecast` would: by what it teaches, or else by the generic model. A field fleet
is forecast by a model trained on an accelerated test. Every device also drops by a few percent early in its life.
"""

import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from fadecast.models.constants import BOLTZMANN_EV, ZERO_CELSIUS_K
from fadecast.models.light import backtest, life
from fadecast.models.light.history import History
from fadecast.models.light.layout import Floats
from fadecast.models.light.learning import learn
from fadecast.models.light.model import LightModel, builtin_model
from fadecast.models.light.training import train_model

Law = Callable[[Floats], Floats]

# Output against wear, on any scale of time. The defaults were chosen with these laws in view.
LAWS: dict[str, Law] = {
    "exponential": lambda wear: np.exp(-0.3 * wear),
    "root": lambda wear: 1 - 0.25 * np.sqrt(wear),
    "logarithmic": lambda wear: 1 - 0.07 * np.log1p(30 * wear),
    "straight": lambda wear: 1 - 0.25 * wear,
    "knee": lambda wear: np.exp(-0.17 * wear) / (1 + np.exp(np.minimum((wear - 1.4) / 0.2, 50)) - np.exp(-7)),
    "hyperbolic": lambda wear: 1 / (1 + 0.4 * wear),
    "two exponentials": lambda wear: 0.12 * np.exp(-6 * wear) + 0.88 * np.exp(-0.18 * wear),
    "cube root": lambda wear: np.exp(-0.3 * np.cbrt(wear)),
    "quickening": lambda wear: np.exp(-0.3 * wear**1.6),
    "late collapse": lambda wear: (1 - 0.12 * np.sqrt(wear)) * np.exp(-0.17 * wear**4),
}
# These were kept out of that choice.
HELD_OUT_LAWS: dict[str, Law] = {
    "second order": lambda wear: 1 / np.sqrt(1 + 1.2 * wear**0.8),
    "S-shaped": lambda wear: 1 - 0.05 * wear - 0.45 * wear**2 / (1 + wear**2),
    "logarithm, then a line": lambda wear: 1 - 0.025 * np.log1p(60 * wear) - 0.14 * wear,
}

THRESHOLD = 0.7
SHARES_SEEN = (0.2, 0.4)
PERIOD_HOURS = 168.0
DEVICES = 60
LAB_TESTS = [(celsius, milliamps) for celsius in (55.0, 70.0, 85.0) for milliamps in (100.0, 200.0)]
LAB_HOURS = np.array([0, 24, 48, 100, 200, 500, 1000, 1500, 2000, 2500, 3000, 4000, 5000, 6000.0])
LAB_DEVICES = 12  # in each test
COOLEST_C, FIELD_MA = LAB_TESTS[0]
FIELDS = {"field at the coolest test": COOLEST_C, "field 10 °C cooler": COOLEST_C - 10}


class Product:
    """A law, with a life, an early drop, a spread between devices, a sensor and a response to stress of its own."""

    def __init__(self, law: Law, seed: int) -> None:
        self._law, self._rng = law, np.random.default_rng(seed)
        self._drop, self._drop_wear = self._rng.uniform(0.03, 0.1), self._rng.uniform(0.005, 0.03)
        self._life_hours, self._spread = self._rng.uniform(8_000, 14_000), self._rng.uniform(0.1, 0.3)
        self._noise = self._rng.uniform(0.002, 0.006)
        self._activation_ev, self._current_power = self._rng.uniform(0.25, 0.55), self._rng.uniform(1, 1.8)

    def life_hours(self, celsius: float, milliamps: float) -> float:
        """The median life."""
        colder = 1 / (celsius + ZERO_CELSIUS_K) - 1 / (COOLEST_C + ZERO_CELSIUS_K)
        by_heat = np.exp(self._activation_ev / BOLTZMANN_EV * colder)
        return self._life_hours * by_heat * (FIELD_MA / milliamps) ** self._current_power

    def devices(self, count: int, hours: Floats, celsius: float, milliamps: float) -> tuple[Floats, Floats]:
        """Each device's measurements, (devices, hours, 4), and its true life."""
        drops = self._drop * self._rng.lognormal(0, 0.15, count)
        lives = self.life_hours(celsius, milliamps) * self._rng.lognormal(0, self._spread, count)
        ends = np.array([self._end(drop) for drop in drops])
        hours_per_wear = lives / self._end(self._drop)
        output = np.maximum(self._output(hours / hours_per_wear[:, None], drops[:, None]), 0.01)
        output[:, 1:] *= 1 + self._noise * self._rng.standard_normal(output[:, 1:].shape)
        return np.stack(np.broadcast_arrays(hours, celsius, milliamps, output), axis=2), ends * hours_per_wear

    def _output(self, wear: Floats, drop: Floats | float) -> Floats:
        return (1 + drop * np.expm1(-wear / self._drop_wear)) * self._law(wear)

    def _end(self, drop: float) -> float:
        return brentq(lambda wear: self._output(wear, drop) - THRESHOLD, 0, 10)

    def fleet(self, celsius: float, share_seen: float) -> tuple[History, Floats]:
        """A fleet that is read weekly for a share of its median life, and each device's true remaining hours."""
        hours = np.arange(0, share_seen * self.life_hours(celsius, FIELD_MA), PERIOD_HOURS)
        paths, lives = self.devices(DEVICES, hours, celsius, FIELD_MA)
        return as_history(paths), lives - hours[-1]

    def lab(self) -> History:
        return as_history(np.concatenate([self.devices(LAB_DEVICES, LAB_HOURS, *test)[0] for test in LAB_TESTS]))


class Outcome(NamedTuple):
    """Means over the devices that have not ended yet."""

    ended_before_p10: float
    outlived_p90: float
    p10_over_truth: float

    @property
    def honest(self) -> bool:
        return self.ended_before_p10 <= 0.2 and self.outlived_p90 <= 0.25 and self.p10_over_truth >= 1 / 3


def as_history(paths: Floats) -> History:
    units = np.repeat(np.arange(len(paths)), paths.shape[1])
    return History(paths.reshape(-1, 4), units, np.zeros(len(units), bool))


def outcome(packed: Floats, fleet: History, left: Floats) -> Outcome:
    """Judged on the quantiles however far they lie, so that withholding one gains nothing."""
    states = backtest.states(packed, fleet)[fleet.starts[1:] - 1][left > 0]
    p10, _, p90 = np.array([life.raw_life(packed, state, THRESHOLD) for state in states]).T
    left = left[left > 0]
    return Outcome(np.mean(left < p10), np.mean(left > p90), p10.sum() / left.sum())


def situations(law: Law, seed: int) -> Iterator[tuple[str, LightModel, History, Floats]]:
    """Each situation's name, the model in force, the fleet and its true remaining hours."""
    product = Product(law, seed)
    for share in SHARES_SEEN:
        fleet, left = product.fleet(COOLEST_C, share)
        yield f"young fleet, {share:.0%} of life", learn(fleet, builtin_model()) or builtin_model(), fleet, left
    from_lab = train_model(product.lab(), PERIOD_HOURS)
    for name, celsius in FIELDS.items():
        for share in SHARES_SEEN:
            yield f"{name}, {share:.0%} of life", from_lab, *product.fleet(celsius, share)


def pooled(law: Law, seeds: range) -> dict[str, Outcome]:
    found: dict[str, list[Outcome]] = {}
    for seed in seeds:
        for name, model, fleet, left in situations(law, seed):
            found.setdefault(name, []).append(outcome(model.packed, fleet, left))
    return {name: Outcome(*np.mean(outcomes, axis=0)) for name, outcomes in found.items()}


def main() -> None:
    seeds = range(100, 100 + (int(sys.argv[1]) if len(sys.argv) > 1 else 8))
    print("law, situation: ended before P10, outlived P90, P10 over the true remaining life")
    for name, law in (LAWS | HELD_OUT_LAWS).items():
        for situation, found in pooled(law, seeds).items():
            figures = f"{found.ended_before_p10:.0%}, {found.outlived_p90:.0%}, {found.p10_over_truth:.2f}"
            print(f"{name}, {situation}: {figures}{'' if found.honest else ' (missed)'}", flush=True)


if __name__ == "__main__":
    main()
