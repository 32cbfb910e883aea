"""Simulated products of every kind, to which the bank of laws is fitted.

They differ in all that a first-day user cannot tell us: the scale of time, of wear and of noise, the law, the early
drop or rise, and the schedule of readings. Time runs from 0 to 1 over each product's test.
"""

import numpy as np

from fadecast.models.light.history import History
from fadecast.models.light.layout import Floats, Ints

_LAW_SHARES = {
    "root": 0.2,
    "exponential": 0.25,
    "logarithm": 0.1,
    "levelling off": 0.06,
    "knee": 0.17,
    "late start": 0.1,
    "no wear": 0.12,
}
_DROP_SHARE, _RISE_SHARE = 0.3, 0.25  # of products
_STEP_SHARE = 0.003  # of readings
_UNEVEN_SHARE = 0.35  # of schedules, which read new devices more often


def simulate_tests(products: int = 500, devices: int = 3, seed: int = 0) -> tuple[History, Ints]:
    """A few devices of each product, and each unit's product."""
    rng = np.random.default_rng(seed)
    paths = [path for _ in range(products) for path in _test(rng, devices)]
    units = np.repeat(np.arange(len(paths)), [len(path) for path in paths])
    return History(np.concatenate(paths), units, np.zeros(len(units), bool)), np.arange(len(paths)) // devices


def _test(rng: np.random.Generator, devices: int) -> Floats:
    """One product's measurements, (devices, readings, 4)."""
    readings = round(np.exp(rng.uniform(np.log(5), np.log(70))))
    time = np.linspace(0, 1, readings) ** (rng.uniform(1.3, 2.5) if rng.random() < _UNEVEN_SHARE else 1)
    loss = min(_around(rng, 0.13, 1.2), 1.2)
    law = rng.choice(list(_LAW_SHARES), p=list(_LAW_SHARES.values()))

    burst = _around(rng, 0.003, 1.5)
    wear = rng.gamma(np.diff(time, prepend=0) / burst, burst, (devices, readings)).cumsum(axis=1)
    damage = _damage(rng, law, wear) * loss * rng.lognormal(0, rng.uniform(0.1, 0.6), (devices, 1))
    settled = -np.expm1(-time / _around(rng, 0.06, 0.9))
    damage += _early_change(rng, law, loss) * rng.normal(1, 0.5, (devices, 1)) * settled
    steps = (rng.random(damage.shape) < _STEP_SHARE) * rng.uniform(0, 0.6 * loss, damage.shape)

    noise = np.clip(_around(rng, 0.008 * np.sqrt(loss), 0.9), 1e-4, 0.03)
    output = np.exp(-damage - steps.cumsum(axis=1)) * (1 + noise * _errors(rng, damage.shape))
    hours = time * _around(rng, 4000, 1.1)
    return np.stack(np.broadcast_arrays(hours, np.nan, np.nan, output / output[:, :1]), axis=2)


def _damage(rng: np.random.Generator, law: str, wear: Floats) -> Floats:
    """Minus the logarithm of the output, on a scale of about 1 at a wear of 1. Each device has its own variant."""

    def varied(value: float, sd: float) -> Floats:
        return value * rng.lognormal(0, sd, (len(wear), 1))

    match law:
        case "root":
            return wear ** varied(rng.uniform(0.3, 0.9), 0.12)
        case "exponential":
            return wear ** varied(1, 0.08)
        case "logarithm":
            bend = varied(_around(rng, 15, 1), 0.3)
            return np.log1p(bend * wear) / np.log1p(bend)
        case "levelling off":
            return -np.expm1(-wear * rng.uniform(1, 4))
        case "knee":
            slow = rng.uniform(0.2, 0.7)
            return slow * wear ** rng.uniform(0.5, 1) + varied(1 - slow, 0.5) * wear ** rng.uniform(2, 6)
        case "late start":
            start = varied(rng.uniform(0.05, 0.4), 0.2)
            return (np.logaddexp(0, 20 * (wear - start)) - np.logaddexp(0, -20 * start)) / 20
    return np.zeros_like(wear)


def _early_change(rng: np.random.Generator, law: str, loss: float) -> float:
    """The damage of an early drop, or minus that of an early rise."""
    draw = rng.random()
    if law == "no wear" or draw < _RISE_SHARE:
        return -_around(rng, 0.015, 0.7)
    return _around(rng, 0.25 * loss, 0.7) if draw < _RISE_SHARE + _DROP_SHARE else 0.0


def _errors(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Heavy-tailed errors of measurement. In half of the products, each lingers into the next."""
    errors = rng.standard_t(6, shape)
    lingering = rng.uniform(0, 0.7) * (rng.random() < 0.5)
    for reading in range(1, shape[1]):
        errors[:, reading] = lingering * errors[:, reading - 1] + np.sqrt(1 - lingering**2) * errors[:, reading]
    return errors


def _around(rng: np.random.Generator, median: float, log_sd: float) -> float:
    return rng.lognormal(np.log(median), log_sd)
