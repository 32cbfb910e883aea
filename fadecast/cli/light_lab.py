"""`fadecast light tm21` and `qualify`: the commands for lab tests."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fadecast.cli.common import Config, Format, ReadOptions, Report, Threshold, print_table, progress, reads_files
from fadecast.cli.output import print_text

app = typer.Typer()

TestsFile = Annotated[Path, typer.Argument(help="Readings of lab tests, with temperature_c and current_ma")]

_TM21_FIRST = ["part_number", "temperature_c", "current_ma", "reported", "calculated_hours", "units", "test_hours"]
_STRESSES = {"temperature_c": "°C", "current_ma": "mA"}
_FIGURES = {
    "b10_hours": ("B10", "{:,.0f} h"),
    "b50_hours": ("B50", "{:,.0f} h"),
    "activation_energy_ev": ("activation energy", "{:.2f} eV"),
    "current_exponent": ("current exponent", "{:.2f}"),
}
_ENDS = ("", "_low", "_high")


@app.command()
@reads_files
def tm21(
    history: TestsFile,
    options: ReadOptions,
    threshold: Threshold = None,
    temperature: Annotated[
        float | None, typer.Option(metavar="CELSIUS", help="Also interpolate to this temperature")
    ] = None,
    format: Format = "table",
    config: Config = None,
) -> None:
    """A TM-21-style life projection for each part number, temperature and current."""
    from fadecast.api.light_tm21 import project_tm21
    from fadecast.settings import load_settings

    policy = load_settings(config, light={"threshold": threshold}).light
    with progress("Projecting"):
        report = project_tm21(history, temperature_c=temperature, policy=policy, options=options)
    print_table(report, format, columns=[*_TM21_FIRST, *(name for name in report.columns if name not in _TM21_FIRST)])


@app.command()
@reads_files
def qualify(
    tests: TestsFile,
    options: ReadOptions,
    temperature: Annotated[
        float | None, typer.Option(metavar="C", help="The temperature in use, at the same point as in the tests")
    ] = None,
    current: Annotated[float | None, typer.Option(metavar="MA", help="The drive current in use")] = None,
    threshold: Threshold = None,
    confidence: Annotated[float, typer.Option(help="The chance that a figure lies between its bounds")] = 0.9,
    part_number: Annotated[str | None, typer.Option(metavar="PART", help="Only the tests of this part number")] = None,
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """From accelerated tests, the hours until a tenth (B10) and half (B50) of the LEDs are worn out in use."""
    from fadecast.api.light_qualify import as_frame, study
    from fadecast.settings import load_settings

    policy = load_settings(config).light
    with progress("Fitting") as advance:
        studies = study(tests, temperature, current, threshold, confidence, part_number, policy, options, advance)
    if report:
        from fadecast.view.lab_report import write_lab_report

        write_lab_report(report, studies)
    if format != "table":
        print_table(as_frame(studies), format)
        return
    for result in as_frame(studies).iter_rows(named=True):
        _print_qualification(result)


def _print_qualification(result: dict[str, Any]) -> None:
    import polars as pl

    title = f"{result['part_number']}: " if result["part_number"] else ""
    if result["withheld"]:
        print_text(f"{title}{result['withheld']}")
        print()
        return
    conditions = [f"{result[name]:g} {unit}" for name, unit in _STRESSES.items() if result[name] is not None]
    title += f"L{100 * result['threshold']:g} at {' and '.join(conditions) or 'the conditions of the tests'}"
    print_text(f"{title}, with {result['confidence']:.0%} bounds")
    rows = [
        [label, *(None if result[name + end] is None else shape.format(result[name + end]) for end in _ENDS)]
        for name, (label, shape) in _FIGURES.items()
    ]
    print_table(pl.DataFrame(rows, dict.fromkeys(["figure", "estimate", "low", "high"], pl.String), orient="row"))
    for sentence in (f"Tests: {result['tests']}. Units: {result['units']:,}.", *result["notes"]):
        print_text(sentence)
    print()
