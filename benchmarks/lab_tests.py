"""Simulated accelerated tests whose true lives are known, to judge `light qualify` by.

Every product has an early drop, its own decay law, acceleration, scatter and noise. The last four laws break the
method's assumption of one curve on one clock. None of this shares code with the method.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
import polars as pl

LOSS = -np.log(0.7)
PER_EV = 1 / 8.617e-5
LAWS = (
    "exponential",
    "root",
    "logarithmic",
    "linear",
    "knee",
    "plateau",
    "deeper",
    "two-causes",
    "own-shapes",
    "drops",
)
DESIGNS = (
    ((55, 85, 105), (350, 700)),
    ((45, 65, 85), (100, 200)),
    ((55, 70, 85), (350,)),
    ((55, 85), (350, 500, 700)),
)
POPULATION = 4_000  # units whose lives give the true B10 and B50


@dataclass(frozen=True)
class Product:
    law: str
    temperatures: tuple[float, ...]
    currents: tuple[float, ...]
    life_hours: float  # about the median at the mildest test
    energy_ev: float
    exponent: float
    shape: float  # from 0 to 1
    scatter: float
    early_drop: float
    early_hours: float
    early_on_clock: bool  # whether stress hastens the early drop too


def make_product(law: str, rng: np.random.Generator, life_in_tests: tuple[float, float]) -> Product:
    """The mildest test's life is between these multiples of 6,000 h."""
    temperatures, currents = DESIGNS[rng.integers(len(DESIGNS))]
    life_hours = 6_000 * np.exp(rng.uniform(*np.log(life_in_tests)))
    acceleration = rng.uniform(0.2, 0.7), rng.uniform(0.5, 2)
    early = rng.uniform(0.02, 0.1), rng.uniform(50, 400), bool(rng.integers(2))
    return Product(law, temperatures, currents, life_hours, *acceleration, rng.random(), rng.uniform(0.1, 0.35), *early)


def outputs(made: Product, celsius: float, current: float, hours: np.ndarray, units: int, rng) -> np.ndarray:
    """True outputs, of shape (units, hours)."""
    heat = PER_EV * (1 / (made.temperatures[0] + 273.15) - 1 / (celsius + 273.15))
    drive = (current / made.currents[0]) ** made.exponent
    speed = np.exp(made.energy_ev * heat) * drive
    age = hours / made.life_hours / rng.lognormal(0, made.scatter, (units, 1))
    wear, shape = age * speed, made.shape
    match made.law:
        case "exponential":
            damage = LOSS * wear
        case "root":
            damage = LOSS * wear ** (0.35 + 0.3 * shape)
        case "logarithmic":
            bend = 5 + 45 * shape
            damage = -np.log(np.maximum(1 - 0.3 * np.log1p(bend * wear) / np.log1p(bend), 0.01))
        case "linear":
            damage = -np.log(np.maximum(1 - 0.3 * wear, 0.01))
        case "knee":
            damage = LOSS * (0.4 * wear**0.7 + 0.6 * wear ** (3 + 3 * shape))
        case "plateau":
            floor = 0.4 + 0.15 * shape
            damage = -np.log(floor + (1 - floor) * ((0.7 - floor) / (1 - floor)) ** wear)
        case "deeper":  # stress scales the loss, and leaves its timing alone
            damage = LOSS * speed**0.4 * np.log1p(10 * age) / np.log1p(10)
        case "two-causes":  # one hardly minds heat, and the other takes over when it is hot
            mild = np.sqrt(age * np.exp(0.15 * heat) * drive)
            damage = LOSS * (0.7 * mild + 0.3 * age * np.exp((made.energy_ev + 0.2) * heat))
        case "own-shapes":
            damage = LOSS * wear ** ((0.5 + 0.5 * shape) * rng.lognormal(0, 0.25, (units, 1)))
        case _:  # a quarter of the units lose a tenth at once, at some time in their lives
            damage = LOSS * wear**0.7 + 0.1 * (wear > rng.uniform(0, 4, (units, 1)))
    early = made.early_drop * rng.lognormal(0, 0.2, (units, 1))
    return (1 + early * np.expm1(-hours * speed**made.early_on_clock / made.early_hours)) * np.exp(-damage)


def readings(made: Product, rng: np.random.Generator) -> pl.DataFrame:
    """Tests of 6,000 h, with 10 to 25 units each. Each chamber is a little off, and so is each day's meter."""
    units, noise = int(rng.integers(10, 26)), rng.uniform(0.002, 0.008)
    hours = np.arange(0.0, 6_001, rng.choice([500, 1_000]))
    if rng.random() < 0.5:
        hours = np.union1d(hours, [24, 48, 100, 200])
    tests = []
    for celsius, current in product(made.temperatures, made.currents):
        true = outputs(made, celsius + rng.normal(0, 0.5), current, hours, units, rng)
        measured = true * (1 + noise * rng.standard_normal(true.shape) + rng.normal(0, noise / 3, len(hours)))
        test = {
            "device_id": np.repeat([f"{celsius}-{current}-{unit}" for unit in range(units)], len(hours)),
            "hours": np.tile(hours, units),
            "relative_output": np.maximum(measured / measured[:, :1], 0.001).round(4).ravel(),
            "temperature_c": np.repeat(rng.normal(celsius, 0.3, units).round(1), len(hours)),
            "current_ma": float(current),
        }
        tests.append(pl.DataFrame(test))
    return pl.concat(tests)


def true_lives(made: Product, celsius: float, current: float) -> tuple[float, float]:
    """B10 and B50 of L70."""
    hours = np.geomspace(100, 3e6, 150)
    output = outputs(made, celsius, current, hours, POPULATION, np.random.default_rng(0))
    paths = np.quantile(output, [0.1, 0.5], axis=0)
    b10, b50 = (float(np.exp(np.interp(-0.7, -path, np.log(hours)))) for path in paths)
    return b10, b50
