"""The time that `fadecast plan` takes on simulated files: python -m benchmarks.plan_speed [--lines N] [--devices N]

The lines are dealt to 20 products, each with a build rate and a redesign cost, and a fifth of them repeat a part. Every
part has stock and costs. Nine in ten are on sale, so most have a forecast LTB date.
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import stopwatch
from fadecast.models.light.simulator import simulate_fleet
from fadecast.models.ltb.simulate import simulate_catalog
from tools.deployment import FADECAST

PRODUCTS = 20


def write_files(folder: Path, lines: int, devices: int, periods: int, worn_parts: int, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)
    catalog = pl.DataFrame(simulate_catalog(3 * lines, seed).rows, infer_schema_length=None)
    on_sale = pl.col("status") == "Active"
    parts = pl.concat([catalog.filter(on_sale).head(lines * 9 // 10), catalog.filter(~on_sale)]).head(lines)
    catalog.write_csv(folder / "catalog.csv")
    numbers = parts["part_number"].gather(
        np.r_[: lines * 4 // 5, rng.integers(lines // 20, size=lines - lines * 4 // 5)]
    )
    products = pl.DataFrame(
        {
            "product": [f"product {number}" for number in range(PRODUCTS)],
            "builds_per_year": rng.integers(20, 500, PRODUCTS),
            "production_until": [f"{year}-12-31" for year in rng.integers(2029, 2035, PRODUCTS)],
            "redesign_cost": 150_000,
        }
    )
    used_in = products["product"].gather(rng.integers(PRODUCTS, size=lines))
    pl.DataFrame([numbers, used_in.alias("used_in")]).with_columns(quantity=rng.integers(1, 9, lines)).write_csv(
        folder / "bom.csv"
    )
    products.write_csv(folder / "products.csv")
    parts.select(
        "part_number",
        stock=rng.integers(500, size=lines),
        yearly_use=rng.lognormal(4, 1.5, lines).round(),
        support_until=pl.lit("2036-12-31"),
        unit_cost=rng.lognormal(1, 1, lines).round(2),
        holding_rate=pl.lit(0.15),
        substitution_cost=pl.lit(20_000),
    ).write_csv(folder / "supply.csv")
    if not devices:
        return
    readings = pl.DataFrame(simulate_fleet(devices, periods, seed, start="2026-08-01").readings)
    part_of = parts["part_number"].gather(readings["device_id"].rank("dense") % worn_parts)
    readings.with_columns(part_number=part_of).write_csv(folder / "readings.csv")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lines", type=int, default=5000)
    parser.add_argument("--devices", type=int, default=20_000, help="0 for no readings")
    parser.add_argument("--periods", type=int, default=20, help="readings per device")
    parser.add_argument("--worn-parts", type=int, default=20, help="part numbers among the devices")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    kinds = ["catalog", "products", "supply", *["readings"] * bool(arguments.devices)]
    command = [*FADECAST, "plan", "bom.csv", "--as-of=2027-01-01", "--format=jsonl"]
    command += [f"--{kind}={kind}.csv" for kind in kinds]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, 100, 50, arguments.periods, 1)
        stopwatch.run(command, folder)  # which may have to compile
        write_files(folder, **vars(arguments))
        cost = stopwatch.run(command, folder)
        plans = (folder / "out").read_bytes().count(b"\n")
    print(json.dumps(vars(arguments) | {"plans": plans} | cost._asdict()))


if __name__ == "__main__":
    main()
