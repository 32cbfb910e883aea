"""Every command and Python function on simulated input of a usual size and ten times it, as a Markdown table."""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import polars as pl

import fadecast
from benchmarks import plan_speed, rig
from fadecast.domain.supply.sample import simulate_cases
from fadecast.models.light.simulator import simulate_fleet
from fadecast.models.ltb.simulate import simulate_catalog
from tools.broker import ROOT, Broker
from tools.deployment import FADECAST, wait_for

# Each command, its usual input, and the function that does the same.
JOBS: dict[str, tuple[str, Callable[[], object] | None]] = {
    "light forecast fleet.csv": ("100,000 readings", lambda: fadecast.forecast_light("fleet.csv")),
    "light train lab.csv --out model.json": ("2,250 readings", lambda: fadecast.train_light("lab.csv")),
    "light evaluate lab.csv": ("2,250 readings", lambda: fadecast.evaluate_light("lab.csv")),
    "light tm21 lab.csv": ("2,250 readings", lambda: fadecast.project_tm21("lab.csv")),
    "ltb forecast parts.csv": ("10,000 parts", lambda: fadecast.forecast_ltb("parts.csv")),
    "ltb evaluate few.csv": ("500 parts", lambda: fadecast.evaluate_ltb("few.csv")),
    "resolution recommend open.csv --history decided.csv": (
        "100 open, 300 decided",
        lambda: fadecast.recommend_resolutions("open.csv", "decided.csv"),
    ),
    "resolution evaluate decided.csv": ("300 cases", lambda: fadecast.evaluate_resolutions("decided.csv")),
    "plan bom.csv --catalog catalog.csv --supply supply.csv --readings readings.csv": (
        "5,000 lines, 20,000 devices",
        lambda: fadecast.plan_purchases("bom.csv", "catalog.csv", supply="supply.csv", readings="readings.csv"),
    ),
    "demo lab.csv --once --format jsonl": ("2,250 readings", None),
    "send readings fleet.csv": ("100,000 readings", None),
    "tail forecasts --once --format jsonl": ("100,000 forecasts", None),
    "replay --into {prefix}again.": ("100,000 readings", None),
}


def write_files(folder: Path, times: int) -> None:
    plan_speed.write_files(folder, 5000 * times, 20_000 * times, 20, 20)
    for name, frame in {
        "fleet": simulate_fleet(5000 * times, 20).readings,
        "lab": simulate_fleet(75 * times, 30, period_hours=336).readings,
        "parts": simulate_catalog(10_000 * times).rows,
        "few": simulate_catalog(500 * times).rows,
        "decided": simulate_cases(300 * times),
    }.items():
        pl.DataFrame(frame, infer_schema_length=None).write_csv(folder / f"{name}.csv")
    cases = pl.DataFrame(simulate_cases(100 * times, seed=1)).drop("resolution")
    cases.with_columns(case_id="open-" + pl.col("case_id")).write_csv(folder / "open.csv")


def run(command: str, environment: dict[str, str] | None = None) -> str:
    """Wall time and peak memory. The command starts from a small process, since a child inherits its parent's peak."""
    watch = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True)"
    watch += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    began = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-c", watch, *FADECAST, *command.split()], env=environment, capture_output=True
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr.decode()}")
    return f"{time.perf_counter() - began:.2f} s, {int(done.stdout) // 1000:,} MB"


def measure(broker: Broker, times: int, chosen: list[str]) -> dict[str, tuple[str, str]]:
    cells = {}
    with tempfile.TemporaryDirectory() as folder, rig.prepared(broker) as deployment:
        os.chdir(folder)
        write_files(Path(folder), times)
        for command in chosen:
            by_command, function = (
                run(command.format(prefix=deployment.prefix), deployment.environment()),
                JOBS[command][1],
            )
            cells[command] = by_command, f"{timeit.timeit(function, number=1):.2f} s" if function else ""
            print(times, command, *cells[command], file=sys.stderr, flush=True)
            if command.startswith("send"):
                worker, published = deployment.start(), rig.counter(deployment, "forecasts")
                wait_for(lambda: published() >= 100_000 * times, "the forecasts", 600)  # noqa: B023
                worker.end()
        os.chdir(ROOT)
    return cells


def main() -> None:
    chosen = [command for command in JOBS if command.startswith(tuple(sys.argv[1:]) or "")]
    small = f"light forecast {ROOT / 'examples' / 'readings.csv'}"
    run(small)  # compiles
    print(f"{rig.machine()}\n--help: {run('--help')}\nA small `light forecast`: {run(small)}\n")
    with rig.open_broker() as broker:
        usual, tenfold = measure(broker, 1, chosen), measure(broker, 10, chosen)
    print("| Command | Usual input | Usual | Ten times | Python, usual | Python, ten times |\n" + "|---" * 6 + "|")
    for command in chosen:
        name = " ".join(command.split()[: 2 if command.startswith(("light", "ltb", "resolution")) else 1])
        cells = [cell for pair in zip(usual[command], tenfold[command], strict=True) for cell in pair]
        print("|", " | ".join([f"`{name}`", JOBS[command][0], *cells]), "|")


if __name__ == "__main__":
    main()
