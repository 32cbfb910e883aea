"""`fadecast light tm21`: the commands for lab tests."""

from pathlib import Path
from typing import Annotated

import typer

from fadecast.cli.common import Config, Format, ReadOptions, print_table, progress, reads_files

app = typer.Typer()

TestsFile = Annotated[Path, typer.Argument(help="Readings of lab tests, with temperature_c and current_ma")]
Threshold = Annotated[float | None, typer.Option(help="The output that ends a life  [default: 0.7]")]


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
    print_table(report, format, columns=[column.name for column in report if column.count()])
