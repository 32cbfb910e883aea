"""Simulated LEDs: a working fleet, the published stress protocol, and the mixed products behind the generic ASM.

Stress sets the speed of a wear clock, by Arrhenius in temperature and a power law in current. Wear accrues in
random gamma-distributed amounts, and a decay law turns it into output. None of it uses the forecasting models.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from fadecast.models.constants import BOLTZMANN_EV, ZERO_CELSIUS_K
from fadecast.models.light.layout import Floats

Law = Literal["physics", "knee", "logarithmic"]
Readings = dict[str, NDArray[Any]]

SITES = {"harbour": (38.0, 1.0), "hillside": (42.0, 0.7), "riverside": (47.0, 0.9), "works": (53.0, 0.6)}  # °C, duty
PARTS = {"UV365-A": (11_000.0, 0.7), "UV275-B": (7_000.0, 0.6)}  # hours to 70% at 45 °C and 350 mA, stretch
_LOSS_AT_70 = -np.log(0.7)
_WEAR_BURST = 0.002  # the mean size of one random gain of wear, as a share of a life
_LIVES_FOLLOWED = 4


@dataclass(frozen=True)
class Fleet:
    readings: Readings
    """Columns of equal length, in time order."""
    device_ids: NDArray[np.str_]
    drop_hours: Floats
    """When each device's sudden drop first shows, or NaN."""
    hours: Floats
    truth: Floats
    """Noiseless output at `hours`, both (devices, steps). They run on past the readings, in longer steps."""

    def life_hours(self, threshold: float = 0.7) -> Floats:
        """When each device truly falls below `threshold`; inf if it was not followed that far."""
        below = self.truth < threshold
        rows, after = np.arange(len(below)), np.maximum(below.argmax(axis=1), 1)
        high, low = self.truth[rows, after - 1], self.truth[rows, after]
        share = (high - threshold) / np.maximum(high - low, 1e-12)
        hours = self.hours[rows, after - 1] * (1 - share) + self.hours[rows, after] * share
        return np.where(below.any(axis=1), hours, np.inf)


def simulate_fleet(
    devices: int = 200,
    periods: int = 40,
    seed: int = 0,
    period_hours: float = 168.0,
    drop_share: float = 0.03,
    law: Law = "physics",
    start: str = "2026-01-05",
    noise: float = 0.004,
) -> Fleet:
    """A fleet read `periods` times, `period_hours` of calendar time apart, starting new.

    `drop_share` of the devices suddenly lose 10 to 20% of their output. The law "physics" is a stretched
    exponential after a small early rise. Under "knee" a device settles, fades slowly, and then collapses.
    Under "logarithmic" it loses the same amount each time its wear doubles.
    """
    rng = np.random.default_rng(seed)
    site, part = rng.integers(len(SITES), size=devices), rng.integers(len(PARTS), size=devices)
    site_c, duty = np.array(list(SITES.values()))[site].T[:, :, None]
    life, stretch = np.array(list(PARTS.values()))[part].T[:, :, None]
    duty = np.minimum(duty * rng.uniform(0.9, 1.1, (devices, 1)), 1)
    life = life * rng.lognormal(0, 0.25, (devices, 1))
    current = rng.choice([300.0, 350.0, 350.0, 400.0], (devices, 1))
    usual_c = site_c + rng.normal(0, 2, (devices, 1))

    read = np.round(duty * period_hours * np.arange(periods), 3)
    later = life / _speed(usual_c, current) * np.linspace(0, _LIVES_FOLLOWED, 81)[1:]
    hours = np.hstack([read, read[:, -1:] + later])
    temperature = np.round(usual_c + rng.normal(0, 0.7, hours.shape), 1)
    wear = _wear(rng, hours, _speed(temperature, current) / life)
    if law == "knee":
        truth = _knee(rng, wear)
    elif law == "logarithmic":
        truth = _logarithmic(rng, wear)
    else:
        truth = _stretched(hours, wear, stretch * rng.lognormal(0, 0.1, life.shape), rng.uniform(0, 0.015, life.shape))

    drops = (rng.random(devices) < drop_share) & (periods > 4)
    step = np.minimum(rng.integers(max(4, periods // 4), max(periods, 5), size=devices), periods - 1)
    dropped = drops[:, None] & (np.arange(hours.shape[1]) >= step[:, None])
    truth = truth * np.where(dropped, rng.uniform(0.8, 0.9, life.shape), 1)

    ids = _ids("led", devices)
    elapsed_hours = period_hours * (np.arange(periods) + np.sort(rng.uniform(0, 0.02, (devices, 1)), axis=0))
    readings = _columns(ids, read, _measured(rng, truth[:, :periods], noise), temperature[:, :periods], current)
    readings["time"] = np.datetime64(start, "ms") + (elapsed_hours * 3600).T.ravel().astype("timedelta64[s]")
    readings["part_number"] = np.tile(np.array(list(PARTS))[part], periods)
    readings["site"] = np.tile(np.array(list(SITES))[site], periods)
    return Fleet(readings, ids, np.where(drops, read[np.arange(devices), step], np.nan), hours, truth)


def simulate_protocol(name: str, seed: int = 0) -> Readings:
    """Fourteen LEDs of one of the paper's three sets, read every 168 h. A few readings jump.

    A holds 35 °C and 350 mA. B, at 55 °C, steps from 350 to 450 mA. C, at 350 mA, steps from 55 to 85 °C.
    """
    rng = np.random.default_rng([seed, ord(name)])
    reading = np.arange({"A": 30, "B": 9, "C": 21}[name] + 1)
    step = np.maximum(reading - 1, 0) // 3
    temperature = {"A": 35.0 + 0 * step, "B": 55.0 + 0 * step, "C": 55.0 + 5 * step}[name]
    current = 350.0 + 50 * step * (name == "B")
    hours = np.tile(168.0 * reading, (14, 1))
    life = 9_000 * rng.lognormal(0, 0.15, (14, 1))
    truth = _stretched(hours, _wear(rng, hours, _speed(temperature, current) / life), np.full((14, 1), 0.6), 0 * life)
    jumps = (rng.random(hours.shape) < 0.03) * rng.normal(0, 0.025, hours.shape)
    return _columns(_ids(name, 14), hours, _measured(rng, truth + jumps, 0.005), temperature, current)


def simulate_products(devices: int = 300, periods: int = 40, seed: int = 0) -> Readings:
    """Devices that each come from a different product, with its own life, law, sensor and reading schedule."""
    rng = np.random.default_rng(seed)
    each = (devices, 1)
    hours = np.round(168 * rng.uniform(0.5, 2.5, each) * np.arange(periods))
    temperature, current = rng.uniform(15, 90, each).round(), rng.uniform(20, 1000, each).round(-1)
    # Each product is built for its own stress, so stress says little about life across products.
    wear = _wear(rng, hours, _speed(temperature, current) ** 0.15 / rng.lognormal(np.log(25_000), 1.3, each))
    rise = rng.exponential(0.02, each) * (rng.random(each) < 0.4)
    smooth = _stretched(hours, wear, rng.uniform(0.35, 1.3, each), rise)
    truth = np.where(rng.random(each) < 0.25, np.maximum(_knee(rng, wear), 0.1), smooth)
    noise = rng.lognormal(np.log(0.004), 0.8, each)
    return _columns(_ids("unit", devices), hours, _measured(rng, truth, noise), temperature, current)


def _speed(temperature_c: Floats, current_ma: Floats) -> Floats:
    """The wear clock's speed, which is 1 at 45 °C and 350 mA."""
    return np.exp(0.35 / BOLTZMANN_EV * (1 / 318.15 - 1 / (temperature_c + ZERO_CELSIUS_K))) * (current_ma / 350) ** 1.5


def _wear(rng: np.random.Generator, hours: Floats, lives_per_hour: Floats) -> Floats:
    expected = np.diff(hours, axis=1, prepend=0) * lives_per_hour
    return rng.gamma(expected / _WEAR_BURST, _WEAR_BURST).cumsum(axis=1)


def _stretched(hours: Floats, wear: Floats, stretch: Floats, rise: Floats) -> Floats:
    return (1 - rise * np.expm1(-hours / 300)) * np.exp(-_LOSS_AT_70 * wear**stretch)


def _logarithmic(rng: np.random.Generator, wear: Floats) -> Floats:
    bend = rng.lognormal(np.log(6), 0.5, (len(wear), 1))
    return np.maximum(1 - 0.3 * np.log1p(bend * wear) / np.log1p(bend), 0)


def _knee(rng: np.random.Generator, wear: Floats) -> Floats:
    settling, knee = rng.uniform(0.02, 0.06, (len(wear), 1)), rng.lognormal(np.log(1.4), 0.1, (len(wear), 1))
    collapse = 1 + np.exp(np.minimum((wear - knee) / 0.2, 50))
    return (1 + settling * np.expm1(-wear / 0.05)) * np.exp(-0.17 * wear) * (1 + np.exp(-knee / 0.2)) / collapse


def _measured(rng: np.random.Generator, truth: Floats, noise: float | Floats) -> Floats:
    """Noisy readings, each relative to the device's first."""
    measured = truth * (1 + noise * rng.standard_normal(truth.shape))
    return np.round(measured / measured[:, :1], 4)


def _ids(prefix: str, count: int) -> NDArray[np.str_]:
    return np.array([f"{prefix}-{number:0{max(len(str(count)), 4)}}" for number in range(1, count + 1)])


def _columns(ids: NDArray[np.str_], hours: Floats, output: Floats, temperature: Floats, current: Floats) -> Readings:
    grids = {"hours": hours, "relative_output": output, "temperature_c": temperature, "current_ma": current}
    flat = {name: np.broadcast_to(grid, hours.shape).T.ravel() for name, grid in grids.items()}
    return {"device_id": np.tile(ids, hours.shape[1])} | flat
