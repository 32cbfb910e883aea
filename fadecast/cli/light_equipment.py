"""`fadecast light units`, `lots` and `visit`."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any

import typer

from fadecast.cli.common import (
    Config,
    Format,
    Model,
    ReadOptions,
    Report,
    date_option,
    note,
    print_table,
    progress,
    reads_files,
)
from fadecast.errors import InputError

app = typer.Typer()

Readings = Annotated[Path, typer.Argument(help="A file of readings, as for `light forecast`")]
Limit = Annotated[float | None, typer.Option(help="The share of new that a unit must deliver  [default: 0.7]")]
Irradiance = Annotated[float | None, typer.Option(help="In place of --limit: the least sum of a unit's readings")]

_UNITS = """unit_id health output irradiance limit_date_p10 limit_date_p50 clean_by replace_count site limit
remaining_hours_p10 remaining_hours_p50 remaining_hours_p90 devices until note withheld flags replace"""
_LOTS = """kind name part_number wear_factor wear_factor_low wear_factor_high findings hotter_c devices heat_factor
or_site withheld"""
_VISIT = "site unit_id action quantity part_number why"


@app.command()
@reads_files
def units(
    readings: Readings,
    options: ReadOptions,
    limit: Limit = None,
    irradiance_limit: Irradiance = None,
    until: Annotated[
        date | None, date_option("Say which LEDs to replace to last until then  [default: 180 days]")
    ] = None,
    model: Model = None,
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """Each unit's output, when it falls under its limit, and which of its LEDs to replace."""
    import polars as pl

    from fadecast.api.light_equipment import day_ahead, units_in
    from fadecast.api.light_survey import Survey

    settings = _settings(config, model, limit=limit, irradiance_limit=irradiance_limit)
    with progress("Forecasting") as advance:
        survey = Survey(readings, options=options, progress=advance, with_forecasts=bool(report), **settings)
        result = units_in(survey, until and day_ahead(until, survey))
        if report:
            from fadecast.view.light_report import write_light_report

            about = {"Readings": readings, "To last until": until, "Limit": limit or irradiance_limit}
            write_light_report(report, survey, "units", about, until=until, answer=result)
    if format == "table":
        too_short = pl.format("Even new LEDs may not last until {}.", "until")
        result = result.with_columns(note=pl.when(~pl.col("replacing_suffices")).then(too_short))
    print_table(result, format, columns=_UNITS.split())


@app.command()
@reads_files
def lots(
    readings: Readings,
    options: ReadOptions,
    model: Model = None,
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """Which lots and sites wear faster than their stress explains, or run hot."""
    from fadecast.api.light_equipment import groups_in
    from fadecast.api.light_survey import Survey

    settings = _settings(config, model)
    with progress("Comparing") as advance:
        survey = Survey(readings, options=options, progress=advance, with_forecasts=bool(report), **settings)
        result = groups_in(survey)
        if report:
            from fadecast.view.light_report import write_light_report

            write_light_report(report, survey, "lots", {"Readings": readings}, answer=result)
    print_table(result, format, columns=_LOTS.split())


@app.command()
@reads_files
def visit(
    readings: Readings,
    options: ReadOptions,
    by: Annotated[date, date_option("The date until which everything must last")],
    service_level: Annotated[float | None, typer.Option(help="The chance that spares suffice  [default: 0.95]")] = None,
    limit: Limit = None,
    irradiance_limit: Irradiance = None,
    model: Model = None,
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """What to clean and what to replace, by site and unit, and the spares to bring."""
    import polars as pl

    from fadecast.api.light_equipment import day_ahead, visit_in
    from fadecast.api.light_survey import Survey

    settings = _settings(config, model, limit=limit, irradiance_limit=irradiance_limit, service_level=service_level)
    with progress("Planning") as advance:
        survey = Survey(readings, options=options, progress=advance, with_forecasts=bool(report), **settings)
        result = visit_in(survey, day_ahead(by, survey))
        if report:
            from fadecast.view.light_report import write_light_report

            about = {"Readings": readings, "To last until": by, "Limit": limit or irradiance_limit}
            write_light_report(report, survey, "visit", about, until=by, answer=result)
    if result.is_empty():
        note(f"Nothing needs cleaning or replacing by {by}.")
    if format == "table":
        devices = pl.when(pl.col("devices").list.len() > 0).then(pl.col("devices").list.join(", "))
        result = result.with_columns(why=pl.concat_str(devices, "reason", separator=". ", ignore_nulls=True))
    print_table(result, format, columns=_VISIT.split())


def _settings(config: Path | None, model: Path | None, **flags: float | None) -> dict[str, Any]:
    """The arguments that the three surveys share."""
    from fadecast.settings import load_settings

    if flags.get("limit") and flags.get("irradiance_limit"):
        raise InputError("give --limit or --irradiance-limit, not both")
    settings = load_settings(config, equipment=flags)
    equipment = settings.equipment
    if flags.get("limit"):  # a flag wins over the settings file
        equipment = equipment.model_copy(update={"irradiance_limit": None})
    return {"model": model or settings.model, "equipment": equipment, "policy": settings.light}
