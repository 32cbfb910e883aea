"""Simulated fleets whose whole future is known, to judge plans by. The planner sees only their readings so far.

Each fleet has its own product (life, decay law, scatter, sensor noise), sites, duty cycles, age and horizon. None of
it shares code or parameters with the simulator that trains the built-in light model.
"""

from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

TODAY = date(2030, 1, 1)
PART = "LED"
VISIT_DAYS = 14  # devices are read, and replaced if worn out, this often
YEAR_DAYS = 365.25
LOSS = -np.log(0.7)
LAWS = ("stretched", "linear", "two-stage", "knee")


class Fleet(NamedTuple):
    readings: pl.DataFrame
    law: str
    sockets: int
    horizon_days: int
    needed: int  # spares until the horizon
    failures: int  # so far
    socket_years: float  # so far
    rated_failures_a_year: float  # from the true duty cycles and the true median life at 45 °C, as on a data sheet


def output(law: str, shape: float, wear: np.ndarray) -> np.ndarray:
    """Light output at a share `wear` of life. Every law reaches 0.7 at 1. `shape` is from 0 to 1."""
    if law == "stretched":
        return np.exp(-LOSS * wear ** (0.5 + 0.6 * shape))
    if law == "linear":
        return 1 - 0.3 * wear
    if law == "two-stage":
        early = 0.03 + 0.09 * shape
        return np.exp(early * np.expm1(-wear / 0.08) - (LOSS - early) * wear)
    return np.exp(-LOSS * (0.6 * wear + 0.4 * wear ** (2 + 2 * shape)))


def simulate(seed: int) -> Fleet:
    rng = np.random.default_rng(seed)
    law, shape = LAWS[rng.choice(len(LAWS), p=[0.45, 0.15, 0.25, 0.15])], rng.random()
    sockets = int(np.exp(rng.uniform(np.log(60), np.log(600))))
    site = rng.integers(4, size=sockets)
    temperature = rng.uniform(35, 55, 4)[site] + rng.normal(0, 2, sockets)
    duty = np.minimum(rng.uniform(0.4, 1, 4)[site] * rng.uniform(0.9, 1.1, sockets), 1)
    arrhenius = np.exp(0.35 / 8.617e-5 * (1 / (temperature + 273.15) - 1 / 318.15))
    rated_life = rng.lognormal(np.log(12_000), 0.5)
    socket_life = rated_life * arrhenius
    scatter, noise, spare_lot = rng.uniform(0.1, 0.35), rng.uniform(0.002, 0.008), rng.lognormal(0, 0.07)
    installed = -np.ceil(rng.uniform(0.75, 3) * YEAR_DAYS * rng.uniform(0.5, 1, sockets) / VISIT_DAYS) * VISIT_DAYS
    horizon_days = int(rng.uniform(2, 10) * YEAR_DAYS)

    def lives(lot: float) -> np.ndarray:
        return lot * socket_life * rng.lognormal(0, scatter, sockets)

    started, life, shapes = installed.copy(), lives(1), np.clip(shape + rng.normal(0, 0.08, sockets), 0, 1)
    visits, failures = [], 0
    for day in np.arange(installed.min(), 1, VISIT_DAYS):
        worn = (day - started) * 24 * duty >= life
        if day < 0:  # those found worn out today are still to be replaced
            failures += int(worn.sum())
            started, life = np.where(worn, day, started), np.where(worn, lives(1), life)
        hours = np.maximum(day - started, 0) * 24 * duty
        measured = output(law, shapes, hours / life) * (1 + noise * rng.standard_normal(sockets) * (hours > 0))
        visit = {"device_id": np.arange(sockets), "hours": hours.round(1), "relative_output": measured.round(4)}
        visit |= {"temperature_c": temperature.round(1), "day": day, "replaced": worn & (day < 0)}
        visits.append(pl.DataFrame(visit).filter(installed <= day))

    needed, due = 0, started + life / 24 / duty
    while (due <= horizon_days).any():
        needed += int((due <= horizon_days).sum())
        due = np.ceil(due / VISIT_DAYS) * VISIT_DAYS + lives(spare_lot) / 24 / duty
    readings = pl.concat(visits).select(
        pl.col("device_id").cast(pl.String),
        "hours",
        "relative_output",
        "temperature_c",
        time=pl.lit(TODAY).cast(pl.Datetime("ms", "UTC")) + pl.duration(days=pl.col("day").cast(pl.Int64)),
        part_number=pl.lit(PART),
        event=pl.when("replaced").then(pl.lit("replaced")),
    )
    rated = duty.sum() * 24 * YEAR_DAYS / rated_life
    return Fleet(readings, law, sockets, horizon_days, needed, failures, -installed.sum() / YEAR_DAYS, rated)
