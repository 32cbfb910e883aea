"""`fadecast plan`."""

from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from fadecast.cli.common import (
    Config,
    Format,
    ReadOptions,
    Report,
    date_option,
    note,
    print_table,
    progress,
    reads_files,
)

app = typer.Typer()

SupplyFile = Annotated[Path | None, typer.Option("--supply", metavar="FILE", help="Stock, orders, use and costs")]
ReadingsFile = Annotated[
    Path | None, typer.Option("--readings", metavar="FILE", help="Light readings, to plan by wear")
]
ModelFile = Annotated[
    Path | None,
    typer.Option("--model", metavar="FILE", help="A light model for the readings, or `generic`  [default: learn]"),
]
AsOf = Annotated[date | None, date_option("The day to plan from  [default: today]")]

_SHOWN = ["part_number", "match", "status", "act_by", "last_buy_quantity", "runs_out", "resolution", "used_in", "why"]


@app.command()
@reads_files
def plan(
    bom: Annotated[Path, typer.Argument(help="The bill of materials")],
    catalog: Annotated[Path, typer.Option(metavar="FILE", help="The parts catalog, as for `ltb forecast`")],
    options: ReadOptions,
    supply: SupplyFile = None,
    readings: ReadingsFile = None,
    model: ModelFile = None,
    service_level: Annotated[
        float | None, typer.Option(help="The chance that a quantity suffices  [default: 0.95]")
    ] = None,
    support_until: Annotated[date | None, date_option("The end of support, for parts that state none")] = None,
    products_in_service: Annotated[float | None, typer.Option(min=0, help="Products in the field")] = None,
    builds_per_year: Annotated[float | None, typer.Option(min=0, help="Products still to be built each year")] = None,
    failure_rate: Annotated[
        float | None, typer.Option(min=0, help="Failures a year per unit in service, for parts that state none")
    ] = None,
    as_of: AsOf = None,
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """Say for each part of a BOM what to buy or redesign, how many, and by when."""
    import polars as pl

    from fadecast.api.plan import plan_purchases
    from fadecast.settings import load_settings

    settings = load_settings(config, plan={"service_level": service_level})
    with progress("Planning") as advance:
        frame = plan_purchases(
            bom,
            catalog,
            supply=supply,
            readings=readings,
            products_in_service=products_in_service,
            builds_per_year=builds_per_year,
            failure_rate=failure_rate,
            support_until=support_until,
            as_of=as_of,
            model=model or settings.model,
            policy=settings.plan,
            ltb_policy=settings.ltb,
            light_policy=settings.light,
            options=options,
            progress=advance,
        )
    rows = dict(frame.group_by("match").agg(pl.col("bom_rows").list.len().sum()).iter_rows())
    note("BOM rows: " + ", ".join(f"{rows.get(match, 0):,} {match}" for match in ("matched", "ambiguous", "rejected")))
    if assumed := frame["missing"].list.contains("support_until").sum():
        note(f"Parts taken to need support for {settings.plan.support_years} years: {assumed:,}. See --support-until")
    if report:
        from fadecast.view.report import write_report

        write_report(report, plans=frame.filter(pl.col("id").is_not_null()))
    if format == "table":
        where = pl.format("Row {}: {}.", pl.col("bom_rows").list.first(), "match_reason")
        reason = pl.when(pl.col("id").is_not_null()).then(pl.concat_list("reason", "notes").list.join(" "))
        frame = frame.with_columns(why=pl.concat_str(where, reason, separator=" ", ignore_nulls=True))
    # A spreadsheet's cell is no place for forty quarters.
    print_table(frame.drop("quarters") if format == "csv" else frame, format, columns=_SHOWN)
