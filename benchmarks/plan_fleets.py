"""Simulated fleets whose whole future is known, to judge plans by. The planner sees only their readings so far.

Each fleet has its own product (life, decay law, scatter, sensor noise), sites, duty cycles, age and horizon. None of
it shares code or parameters with the light model or its simulator.
"""

from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.optimize import brentq

TODAY = date(2030, 1, 1)
PART = "LED"
VISIT_DAYS = 14  # devices are read, and replaced if worn out, this often
YEAR_DAYS = 365.25
LOSS = -np.log(0.7)
LAWS = ("stretched", "linear", "two-stage", "burn-in", "logarithmic", "knee", "collapse")
QUARTER_DAYS, QUARTER_SOCKETS, QUARTER_NEED = 91, 400, 86
HISTORIES = ("first wave", "staggered", "renewed")


@dataclass(frozen=True)
class Design:
    law: str
    shape: float  # from 0 to 1
    sockets: int
    rated_life: float  # the median at 45 °C, in hours
    scatter: float  # of log life
    noise: float
    oldest_days: float
    staggered: float  # the share of that time over which the devices were installed
    horizon_days: int
    sites_differ: bool = True
    sudden_rate: float = 0.0  # failures a year per socket, besides wear


class Fleet(NamedTuple):
    readings: pl.DataFrame
    design: Design
    needed: int  # spares until the horizon
    failures: int  # so far
    socket_years: float  # so far
    rated_failures_a_year: float  # from the true duty cycles and the true median life at 45 °C, as on a data sheet


def output(law: str, shape: np.ndarray, wear: np.ndarray) -> np.ndarray:
    """Light output at a share `wear` of life. Every law reaches 0.7 at 1."""
    early = 0.03 + 0.09 * shape
    match law:
        case "stretched":
            return np.exp(-LOSS * wear ** (0.5 + 0.6 * shape))
        case "linear":
            return 1 - 0.3 * wear
        case "two-stage":
            return np.exp(early * np.expm1(-wear / 0.08) - (LOSS - early) * wear)
        case "burn-in":  # as in UV-C LEDs, which lose half of their margin in the first few hundred hours
            return np.exp((early + 0.1) * np.expm1(-wear / 0.02) - (LOSS - early - 0.1) * wear**0.7)
        case "logarithmic":
            return 1 - 0.3 * np.log1p((4 + 26 * shape) * wear) / np.log1p(4 + 26 * shape)
        case "knee":
            return np.exp(-LOSS * (0.6 * wear + 0.4 * wear ** (2 + 2 * shape)))
    # An early drop, a slow fade, and a collapse that takes over half of the loss in the last third of life.
    return np.exp(0.04 * np.expm1(-wear / 0.03) - 0.12 * wear - (LOSS - 0.16) * wear ** (4 + 3 * shape))


def any_fleet(seed: int) -> Fleet:
    """60 to 600 sockets, planned from a quarter to ten years ahead. A third of the fleets also fail suddenly."""
    rng = np.random.default_rng(seed)
    design = Design(
        law=LAWS[seed % len(LAWS)],
        shape=rng.random(),
        sockets=int(np.exp(rng.uniform(np.log(60), np.log(600)))),
        rated_life=rng.lognormal(np.log(12_000), 0.5),
        scatter=rng.uniform(0.1, 0.35),
        noise=rng.uniform(0.002, 0.008),
        oldest_days=rng.uniform(0.75, 3) * YEAR_DAYS,
        staggered=rng.choice([0, 0.5, 0.5, 0.95]),
        horizon_days=int(YEAR_DAYS * (rng.uniform(0.25, 2) if rng.random() < 0.25 else rng.uniform(2, 10))),
        sudden_rate=rng.uniform(0.02, 0.15) * (rng.random() < 1 / 3),
    )
    return simulate(design, seed)


def quarter_fleet(law: str, history: str, seed: int) -> Fleet:
    """400 LEDs that run all day, with a life at which they need about 86 spares in the next quarter.

    In the first wave all were installed together, and the first are wearing out. Staggered ones were installed over
    most of a life. Renewed ones have run for three years, through more than one life.
    """
    days, staggered = {"first wave": (280, 0), "staggered": (420, 0.95), "renewed": (1_095, 0.5)}[history]
    design = Design(law, 0.5, QUARTER_SOCKETS, 0, 0.25, 0.004, days, staggered, QUARTER_DAYS, sites_differ=False)

    def excess(life: float) -> float:
        return simulate(replace(design, rated_life=life), seed, read=False).needed - QUARTER_NEED

    return simulate(replace(design, rated_life=brentq(excess, 7_500, 20_000, xtol=5)), seed)


def simulate(design: Design, seed: int, read: bool = True) -> Fleet:
    rng, meter = np.random.default_rng([seed, 1]), np.random.default_rng([seed, 2])
    sockets, site = design.sockets, rng.integers(4, size=design.sockets)
    temperature, duty = np.full(sockets, 45.0), np.ones(sockets)
    if design.sites_differ:
        temperature = rng.uniform(35, 55, 4)[site] + rng.normal(0, 2, sockets)
        duty = np.minimum(rng.uniform(0.4, 1, 4)[site] * rng.uniform(0.9, 1.1, sockets), 1)
    socket_life = design.rated_life * np.exp(0.35 / 8.617e-5 * (1 / (temperature + 273.15) - 1 / 318.15))
    installed = -np.ceil(design.oldest_days * (1 - design.staggered * rng.random(sockets)) / VISIT_DAYS) * VISIT_DAYS
    spare_lot, shapes = rng.lognormal(0, 0.07), np.clip(design.shape + rng.normal(0, 0.08, sockets), 0, 1)

    def new_devices(lot: float) -> tuple[np.ndarray, np.ndarray]:
        """Their lives in hours, and the days until each wears out or fails."""
        life = lot * socket_life * rng.lognormal(0, design.scatter, sockets)
        return life, np.minimum(life / 24 / duty, rng.exponential(YEAR_DAYS / max(design.sudden_rate, 1e-9), sockets))

    started, (life, lasts) = installed.copy(), new_devices(1)
    visits, failures = [], 0
    for day in np.arange(installed.min(), 1, VISIT_DAYS):
        ended = (day - started >= lasts) & (day < 0)  # those found worn out today are still to be replaced
        failures += int(ended.sum())
        started, (life, lasts) = np.where(ended, day, started), np.where(ended, new_devices(1), (life, lasts))
        hours = np.maximum(day - started, 0) * 24 * duty
        measured = output(design.law, shapes, hours / life) * (1 + meter.normal(0, design.noise, sockets) * (hours > 0))
        visit = {"device_id": np.arange(sockets), "hours": hours.round(1), "relative_output": measured.round(4)}
        visit |= {"temperature_c": temperature.round(1), "day": day, "replaced": ended}
        if read or not visits:
            visits.append(pl.DataFrame(visit).filter(installed <= day))

    needed, due = 0, started + lasts
    while (due <= design.horizon_days).any():
        needed += int((due <= design.horizon_days).sum())
        due = np.ceil(due / VISIT_DAYS) * VISIT_DAYS + new_devices(spare_lot)[1]
    readings = pl.concat(visits).select(
        pl.col("device_id").cast(pl.String),
        "hours",
        "relative_output",
        "temperature_c",
        time=pl.lit(TODAY).cast(pl.Datetime("ms", "UTC")) + pl.duration(days=pl.col("day").cast(pl.Int64)),
        part_number=pl.lit(PART),
        event=pl.when("replaced").then(pl.lit("replaced")),
    )
    rated = duty.sum() * 24 * YEAR_DAYS / design.rated_life + design.sudden_rate * sockets
    return Fleet(readings, design, needed, failures, -installed.sum() / YEAR_DAYS, rated)
