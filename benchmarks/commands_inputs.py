"""The simulated files that `commands` runs on. Each is written when a row first names it."""

from collections.abc import Callable
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import equipment_fleets, lab_tests, plan_speed
from fadecast.domain.supply.sample import simulate_cases
from fadecast.models.light.simulator import simulate_fleet
from fadecast.models.ltb.simulate import simulate_catalog

SEED = 9041  # no test or other benchmark uses it, so nothing has been tuned to these files
WEEKS, LEDS_A_UNIT = 20, 20


def _units(count: int) -> pl.DataFrame:
    """Their last readings are on 2027-01-01."""
    readings = equipment_fleets.simulate(SEED, units=count, leds=LEDS_A_UNIT).readings(WEEKS - 1)
    time = pl.col("time").cast(pl.Datetime("ms"))
    return readings.with_columns(time + (pl.lit(date(2027, 1, 1)).cast(pl.Datetime("ms")) - time.max()))


def _lab_tests(products: int) -> pl.DataFrame:
    rng = np.random.default_rng(SEED)
    tests = [lab_tests.readings(lab_tests.make_product("root", rng, (1, 3)), rng) for _ in range(products)]
    return pl.concat(
        one.with_columns(part_number=pl.lit(f"P{number}"), device_id=f"P{number}/" + pl.col("device_id"))
        for number, one in enumerate(tests)
    )


def _catalog(parts: int) -> pl.DataFrame:
    return pl.DataFrame(simulate_catalog(parts, SEED).rows, infer_schema_length=None)


def _next_export(parts: int) -> pl.DataFrame:
    is_ending = (pl.col("status") == "Active") & (pl.int_range(pl.len()) % 20 == 0)
    return _catalog(parts).with_columns(status=pl.when(is_ending).then(pl.lit("Last Time Buy")).otherwise("status"))


def _open_cases(count: int) -> pl.DataFrame:
    cases = pl.DataFrame(simulate_cases(count, SEED + 1)).drop("resolution")
    return cases.with_columns(case_id="open-" + pl.col("case_id"))


# Each file at some multiple of its usual size.
_TABLES: dict[str, Callable[[int], pl.DataFrame]] = {
    "fleet.csv": lambda times: pl.DataFrame(simulate_fleet(5000 * times, WEEKS, SEED).readings),
    "lab.csv": lambda times: pl.DataFrame(simulate_fleet(75 * times, 30, SEED, period_hours=336).readings),
    "tests.csv": _lab_tests,
    "units.csv": lambda times: _units(25 * times),
    "stream.csv": lambda times: _units(100 * times),
    "parts.csv": lambda times: _catalog(10_000 * times),
    "next.csv": lambda times: _next_export(10_000 * times),
    "few.csv": lambda times: _catalog(500 * times),
    "decided.csv": lambda times: pl.DataFrame(simulate_cases(300 * times, SEED)),
    "open.csv": lambda times: _open_cases(100 * times),
}
# The folders of a plan's files, with their usual lines and devices.
_PLANS = {"large": (5000, 20_000), "small": (500, 0)}


def provide(folder: Path, times: int, words: list[str]) -> None:
    """Write the files among these words that `folder` lacks."""
    for word in words:
        name = word.partition("/")[0]
        if name in _TABLES and not (folder / name).exists():
            _TABLES[name](times).write_csv(folder / name)
        elif name in _PLANS and not (folder / name).exists():
            lines, devices = _PLANS[name]
            (folder / name).mkdir()
            plan_speed.write_files(folder / name, lines * times, devices * times, WEEKS, 20, SEED)
