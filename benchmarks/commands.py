"""Every feature through each of its interfaces, on simulated input of a usual size and ten times it.

    python -m benchmarks.commands [NAME...]

Prints a Markdown table. A name, such as `light` or `ltb evaluate`, keeps the rows that start with it. Memory is the
peak of all a command's processes together. The Python functions are timed in this process, with their modules loaded.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import timeit
from collections import defaultdict
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command does

import fadecast
from benchmarks import rig, stopwatch
from benchmarks.commands_inputs import provide
from benchmarks.commands_kafka import FORECASTS, KAFKA_ROWS, SEND, KafkaRow, Session
from tools.broker import ROOT
from tools.deployment import FADECAST

TODAY, VISIT = "2027-01-01", "2027-07-01"
LONGEST_REPEATED_SECONDS = 6  # at ten times, a slower command is not run again from Python, unless --all asks for that
Cells = defaultdict[str, dict[tuple[int, str], str]]  # by row, and then by size and interface


class FileRow(NamedTuple):
    name: str
    usual: str
    command: str
    function: Callable[[], object] | None = None


def _row(name: str, usual: str, arguments: str, function: str, **keywords: object) -> FileRow:
    """The function takes the files with which the arguments start."""
    files = arguments.partition(" --")[0].split()
    return FileRow(name, usual, f"{name} {arguments}", lambda: getattr(fadecast, function)(*files, **keywords))


def _plan(name: str, usual: str, size: str, more: str = "") -> FileRow:
    kinds = ["catalog", "products", "supply", *["readings"] * name.endswith("readings")]
    files = {kind: f"{size}/{kind}.csv" for kind in kinds}
    arguments = " ".join([f"{size}/bom.csv --as-of {TODAY}", *(f"--{kind} {file}" for kind, file in files.items())])
    if more:
        return FileRow(name, usual, f"plan {arguments} {more}")
    return _row("plan", usual, f"{arguments} --format jsonl", "plan_products", as_of=TODAY, **files)._replace(name=name)


_LAB, _UNITS, _AS_OF = "2,250 readings", "25 units, 10,000 readings", f"--as-of {TODAY}"
FILE_ROWS = [
    _row("light forecast", "100,000 readings", "fleet.csv", "forecast_light"),
    FileRow("light forecast --report", "10,000 readings", "light forecast units.csv --report page.html"),
    _row("light train", _LAB, "lab.csv --out model.json", "train_light"),
    _row("light evaluate", _LAB, "lab.csv", "evaluate_light"),
    _row("light tm21", _LAB, "lab.csv", "project_tm21"),
    _row(
        "light qualify",
        "The tests of one part",
        "tests.csv --temperature 45 --current 200",
        "qualify_light",
        temperature_c=45,
        current_ma=200,
    ),
    _row("light units", _UNITS, "units.csv", "forecast_units"),
    _row("light lots", _UNITS, "units.csv", "compare_lots"),
    _row("light visit", _UNITS, f"units.csv --by {VISIT}", "plan_visit", by=VISIT),
    _row("ltb forecast", "10,000 parts", f"parts.csv {_AS_OF}", "forecast_ltb", as_of=TODAY),
    _row("ltb evaluate", "500 parts", f"few.csv {_AS_OF}", "evaluate_ltb", as_of=TODAY),
    _row("ltb changes", "10,000 parts", f"parts.csv next.csv {_AS_OF}", "ltb_changes", as_of=TODAY),
    _row(
        "resolution recommend",
        "100 open, 300 decided",
        "open.csv --history decided.csv",
        "recommend_resolutions",
        history="decided.csv",
    ),
    _row("resolution evaluate", "300 cases", "decided.csv", "evaluate_resolutions"),
    _plan("plan", "5,000 lines in 20 products", "large"),
    _plan("plan --readings", "The same, and 20,000 devices of 20 parts", "large"),
    _plan("plan --format xlsx", "500 lines", "small", "--format xlsx --out plan.xlsx"),
    _plan("plan --report", "500 lines", "small", "--report page.html"),
    FileRow("demo --once", _LAB, "demo lab.csv --once --format jsonl"),
]
# Between them these load every kernel, so that no row has to compile.
_WARM_UPS = [
    "light visit readings.csv --by 2027-07-01",
    "plan bom.csv --catalog catalog.csv --supply supply.csv --products products.csv --readings readings.csv",
    "demo readings.csv --once",
]


def _note(cells: Cells, name: str, column: tuple[int, str], measure: Callable[[], str]) -> None:
    """One row's failure does not cost the rest."""
    try:
        cells[name][column] = measure()
    except (subprocess.SubprocessError, OSError, fadecast.InputError) as error:
        cells[name][column] = "failed"
        print(error, file=sys.stderr)
    print(name, *column, cells[name][column], file=sys.stderr, flush=True)


def _measure_file_row(row: FileRow, folder: Path, times: int, everything: bool, cells: Cells) -> None:
    words, costs = row.command.split(), []
    provide(folder, times, words)

    def by_command() -> str:
        costs.append(stopwatch.run([*FADECAST, *words], folder))
        return str(costs[0])

    _note(cells, row.name, (times, "command"), by_command)
    if row.function and costs and (everything or times == 1 or costs[0].wall_s <= LONGEST_REPEATED_SECONDS):
        seconds = partial(timeit.timeit, row.function, "gc.enable()", number=1)
        with chdir(folder):
            _note(cells, row.name, (times, "python"), lambda: f"{seconds():.2f} s")


def _measure_kafka_rows(rows: list[KafkaRow], folders: dict[int, Path], cells: Cells) -> None:
    if any(row.needs_readings for row in rows):
        rows = [row for row in KAFKA_ROWS if row in (SEND, FORECASTS, *rows)]
    with rig.open_broker() as broker:
        for times, folder in folders.items():
            with rig.prepared(broker) as deployment:
                session = Session(deployment, folder, times)
                for row in rows:
                    _note(cells, row.name, (times, "command"), partial(row.measure, session))


def _print_table(rows: list[FileRow | KafkaRow], cells: Cells) -> None:
    print("| Feature | Usual input | Usual | Ten times | Python, usual | Python, ten times |\n" + "|---" * 6 + "|")
    for row in rows:
        figures = [cells[row.name].get((times, way), "") for way in ("command", "python") for times in (1, 10)]
        print("|", " | ".join([f"`{row.name}`", row.usual, *figures]), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME")
    parser.add_argument("--usual", action="store_true", help="leave out ten times")
    parser.add_argument("--all", action="store_true", help="also run the slow rows from Python at ten times")
    arguments = parser.parse_args()
    rows = [row for row in (*FILE_ROWS, *KAFKA_ROWS) if row.name.startswith(tuple(arguments.names) or "")]
    if not rows:
        parser.error(f"the rows are {', '.join(row.name for row in (*FILE_ROWS, *KAFKA_ROWS))}")
    logging.disable(logging.WARNING)
    for name in fadecast.__all__:
        getattr(fadecast, name)
    for line in _WARM_UPS:
        subprocess.run([*FADECAST, *line.split()], cwd=ROOT / "examples", capture_output=True, check=True)

    cells: Cells = defaultdict(dict)
    with tempfile.TemporaryDirectory() as usual, tempfile.TemporaryDirectory() as tenfold:
        folders = {1: Path(usual)} if arguments.usual else {1: Path(usual), 10: Path(tenfold)}
        print(f"{rig.machine()}\n`--help`: {stopwatch.run([*FADECAST, '--help'], folders[1]).wall_s} s\n")
        for times, folder in folders.items():
            for row in rows:
                if isinstance(row, FileRow):
                    _measure_file_row(row, folder, times, arguments.all, cells)
        if on_kafka := [row for row in rows if isinstance(row, KafkaRow)]:
            _measure_kafka_rows(on_kafka, folders, cells)
    _print_table(rows, cells)
    sys.exit(any("failed" in figures.values() for figures in cells.values()))


if __name__ == "__main__":
    main()
