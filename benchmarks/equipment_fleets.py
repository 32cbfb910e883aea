"""Simulated fleets of reactors, with lots and sites, under laws of wear that the forecasting models do not contain."""

from dataclasses import dataclass

import numpy as np
import polars as pl

WEEK_HOURS = 168.0
START = np.datetime64("2026-01-05", "ms")
LAWS = ("stretched", "knee", "logarithmic", "linear")
FOLLOWED_LIVES = 5
WEAR_BURST = 0.002  # the mean size of one random gain of wear, as a share of a life


def output_of(law: str, wear: np.ndarray, hours: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each law is near 0.7 at a wear of 1. The fleet has its own shape, and so has each LED."""
    each = (len(wear), 1)
    if law == "stretched":
        power = rng.uniform(0.55, 0.9) * rng.lognormal(0, 0.1, each)
        return (1 - rng.uniform(0, 0.015, each) * np.expm1(-hours / 300)) * 0.7 ** (wear**power)
    if law == "knee":
        knee = rng.uniform(1.2, 1.6) * rng.lognormal(0, 0.1, each)
        settled = 1 + rng.uniform(0.02, 0.06, each) * np.expm1(-wear / 0.05)
        collapse = (1 + np.exp(-knee / 0.2)) / (1 + np.exp(np.minimum((wear - knee) / 0.2, 50)))
        return settled * np.exp(-0.17 * wear) * collapse
    if law == "logarithmic":
        bend = rng.uniform(3, 10) * rng.lognormal(0, 0.4, each)
        return np.maximum(1 - 0.3 * np.log1p(bend * wear) / np.log1p(bend), 0)
    return np.maximum(1 - 0.3 * wear, 0)


@dataclass
class Fleet:
    """One row for each LED, and one column for each week of its life, long past the readings."""

    labels: pl.DataFrame
    hours: np.ndarray
    truth: np.ndarray
    measured: np.ndarray
    temperature: np.ndarray
    life_weeks: float  # of an ordinary LED

    def readings(self, weeks: int | np.ndarray, one_sensor: bool = False) -> pl.DataFrame:
        """The first weeks of each LED, which all end on the same day. `one_sensor` gives a unit's mean alone."""
        weeks = np.broadcast_to(weeks, len(self.hours))
        led, week = np.nonzero(np.arange(self.hours.shape[1]) <= weeks[:, None])
        elapsed = (week + weeks.max() - weeks[led]) * WEEK_HOURS
        frame = self.labels[led].with_columns(
            hours=self.hours[led, week],
            relative_output=(self.truth if one_sensor else self.measured)[led, week],
            temperature_c=self.temperature[led, week],
            time=START + (elapsed * 3600).astype("timedelta64[s]"),
        )
        if one_sensor:
            frame = frame.group_by("unit_id", "part_number", "site", "time", maintain_order=True).agg(
                pl.col("hours", "relative_output", "temperature_c").mean()
            )
            noise = np.random.default_rng(len(frame)).normal(1, 0.004, len(frame))
            frame = frame.with_columns(pl.col("relative_output") * noise, device_id="unit_id")
        return frame.with_columns(pl.col("relative_output").round(4)).sort("time", "device_id")

    def unit_lives(self, limit: float = 0.7) -> dict[str, float]:
        """The hours at which each unit truly falls under its limit."""
        lives = {}
        for unit_id in self.labels["unit_id"].unique():
            leds = (self.labels["unit_id"] == unit_id).to_numpy()
            output = np.minimum.accumulate(self.truth[leds].mean(axis=0))
            lives[unit_id] = float(np.interp(-limit, -output, self.hours[leds][0], right=np.inf))
        return lives


def simulate(
    seed: int,
    law: str = "stretched",
    units: int = 8,
    leds: int = 40,
    lots: int = 5,
    sites: int = 4,
    fast: dict[str, float] | None = None,
    hot: dict[str, float] | None = None,
    lot_at_own_site: float = 0.0,
) -> Fleet:
    """`fast` gives lots and sites a factor of wear, and `hot` further degrees.

    `lot_at_own_site` is the share of LEDs whose lot has its site's number. The others' lots are drawn at random.
    """
    rng = np.random.default_rng(seed)
    unit = np.repeat(np.arange(units), leds)
    site = unit % sites
    lot = np.where(rng.random(len(unit)) < lot_at_own_site, site % lots, rng.integers(lots, size=len(unit)))
    labels = pl.DataFrame(
        {
            "device_id": [f"u{number}-{place % leds:02}" for place, number in enumerate(unit)],
            "unit_id": [f"u{number}" for number in unit],
            "site": [f"site{number}" for number in site],
            "lot": [f"lot{number}" for number in lot],
            "part_number": "UV275",
        }
    )

    def given(effects: dict[str, float] | None, default: float) -> np.ndarray:
        rows = labels.select("site", "lot").iter_rows()
        return np.array([max((effects or {}).get(name, default) for name in names) for names in rows])

    life_hours, duty = rng.uniform(7_000, 14_000), rng.uniform(0.7, 1.0)
    life_weeks = life_hours / duty / WEEK_HOURS
    hours = np.tile(np.round(np.arange(int(FOLLOWED_LIVES * life_weeks)) * WEEK_HOURS * duty, 1), (len(unit), 1))
    usual_c = 45 + rng.uniform(-5, 5, sites)[site] + rng.normal(0, 1, units)[unit] + rng.normal(0, 2, len(unit))
    temperature = np.round((usual_c + given(hot, 0.0))[:, None] + rng.normal(0, 0.7, hours.shape), 1)
    speed = np.exp(rng.uniform(0.25, 0.55) / 8.617e-5 * (1 / 318.15 - 1 / (temperature + 273.15)))
    ordinary = sum(rng.normal(0, 0.05, numbers.max() + 1)[numbers] for numbers in (unit, site, lot))
    pace = given(fast, 1.0) * np.exp(ordinary + rng.normal(0, 0.25, len(unit))) / life_hours
    gains = np.diff(hours, axis=1, prepend=0) * speed * pace[:, None]
    truth = output_of(law, rng.gamma(gains / WEAR_BURST, WEAR_BURST).cumsum(axis=1), hours, rng)
    measured = truth * rng.normal(1, 0.004, truth.shape)
    return Fleet(labels, hours, truth, measured / measured[:, :1], temperature, life_weeks)
