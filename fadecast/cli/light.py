"""`fadecast light`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from fadecast.cli import light_equipment, light_lab, light_model
from fadecast.cli.common import (
    Config,
    Format,
    Model,
    ReadOptions,
    Report,
    Threshold,
    date_option,
    print_table,
    progress,
    reads_files,
)

if TYPE_CHECKING:
    import polars as pl

app = typer.Typer(help="Forecast the light output and remaining life of LEDs.", no_args_is_help=True)

_LIFE = ["remaining_hours_p10", "remaining_hours_p50", "remaining_hours_p90"]
_OUTPUTS = ["measured_output", "delivered_output"]
_REMARKS = ["flags", "withheld"]
_SHOWN = ["device_id", "health", *_OUTPUTS, *_LIFE, "threshold_date_p50", "site", "hours", "fouling_share", *_REMARKS]
_DATES = ["threshold_date_p10", "threshold_date_p50"]
_SHOWN_DUE = ["site", "device_id", "due", *_DATES, "measured_output", "part_number", "flags"]


@app.command()
@reads_files
def forecast(
    readings: Annotated[Path, typer.Argument(help="A file with device_id, hours and relative_output")],
    options: ReadOptions,
    model: Model = None,
    at: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="What-if questions: rows of device_id, hours, and temperature_c or current_ma"
        ),
    ] = None,
    due_by: Annotated[date | None, date_option("Only the devices that may be under their threshold by then")] = None,
    site: Annotated[str | None, typer.Option("--site", metavar="SITE", help="Only the devices at this site")] = None,
    threshold: Threshold = None,
    method: Annotated[
        Literal["default", "asm"] | None, typer.Option(help="asm: the published adaptive surrogate model alone")
    ] = None,
    mode: Annotated[
        Literal["back-to-original", "progressing"] | None, typer.Option(help="Where each ASM update starts")
    ] = None,
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """The latest forecast of each device, with the shortest remaining life first."""
    from fadecast.api.light import examine
    from fadecast.api.light_survey import Survey
    from fadecast.settings import load_settings

    settings = load_settings(config, light={"threshold": threshold, "method": method, "mode": mode})
    with progress("Forecasting") as advance:
        survey = Survey(readings, model or settings.model, settings.equipment, settings.light, options, advance)
        result, latest = examine(survey, at, due_by, site, options)
        if report:
            from fadecast.view.light_report import write_light_report

            about = {"Readings": readings, "Site": site, "Due by": due_by, "Threshold": threshold, "Method": method}
            chosen = None if site is None and due_by is None else latest
            write_light_report(report, survey, "forecasts", about, until=due_by, chosen=chosen, site=site)
    shown = result.columns if at else _SHOWN_DUE if due_by else _SHOWN
    print_table(result, format, columns=[name for name in shown if result.is_empty() or _tells(result, name)])


def _tells(result: "pl.DataFrame", name: str) -> bool:
    """Whether a column says anything that the table does not say without it."""
    same_as = {"delivered_output": "measured_output", "wear_output": "relative_output"}
    if name in same_as:
        return bool((result[name] != result[same_as[name]]).any())
    return name != "fouling_share" or bool((result[name] > 0).any())


app.add_typer(light_equipment.app)
app.add_typer(light_model.app)
app.add_typer(light_lab.app)
