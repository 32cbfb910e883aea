"""`fadecast plan`."""

from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, get_args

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
from fadecast.cli.output import print_workbook

if TYPE_CHECKING:
    import polars as pl

    from fadecast.api.plan import Plans

app = typer.Typer()

SupplyFile = Annotated[Path | None, typer.Option("--supply", metavar="FILE", help="Stock, orders, use and costs")]
ReadingsFile = Annotated[
    Path | None, typer.Option("--readings", metavar="FILE", help="Light readings, to plan by wear")
]
AsOf = Annotated[date | None, date_option("The day to plan from  [default: today]")]

Catalogs = Annotated[
    list[Path] | None,
    typer.Option("--catalog", metavar="FILE", help="A parts catalog or notice. Later ones are laid over earlier ones"),
]

_SHOWN = {
    "part": (
        "part_number urgency status act_by resolution last_buy_quantity order_by lifecycle match runs_out used_in why"
    ),
    "product": "product start_by redesign_date cost cost_part_by_part parts urgent redesign_parts reason",
}
_PURCHASING = (
    "part_number mpn manufacturer description last_buy_quantity unit_price order_value order_by lifecycle urgency "
    "resolution switch_date used_in reason"
)


@app.command()
@reads_files
def plan(
    bom: Annotated[list[Path], typer.Argument(help="The bills of materials")],
    options: ReadOptions,
    catalog: Catalogs = None,
    products: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Each product's build rate, end dates and redesign cost")
    ] = None,
    supply: SupplyFile = None,
    readings: ReadingsFile = None,
    cases: Annotated[Path | None, typer.Option(metavar="FILE", help="Cases, whose decisions the plans follow")] = None,
    model: Model = None,
    service_level: Annotated[
        float | None, typer.Option(help="The chance that a quantity suffices  [default: 0.95]")
    ] = None,
    discount_rate: Annotated[float | None, typer.Option(help="The yearly rate, such as 0.08  [default: 0]")] = None,
    builds_per_year: Annotated[
        float | None, typer.Option(min=0, help="The build rate, for products that state none")
    ] = None,
    production_until: Annotated[date | None, date_option("The end of production, for products that state none")] = None,
    support_until: Annotated[date | None, date_option("The end of support, for products that state none")] = None,
    products_in_service: Annotated[
        float | None, typer.Option(min=0, help="How many are in the field, for products that state none")
    ] = None,
    redesign_cost: Annotated[
        float | None, typer.Option(min=0, help="The cost of one redesign, for products that state none")
    ] = None,
    failure_rate: Annotated[
        float | None, typer.Option(min=0, help="Failures a year per unit in service, for parts that state none")
    ] = None,
    as_of: AsOf = None,
    by: Annotated[Literal["part", "product"], typer.Option(help="A row for each part, or for each product")] = "part",
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """Rank the parts of your BOMs by urgency, and say what to buy or redesign, how many, and by when."""
    import polars as pl

    from fadecast.api.plan import plan_products
    from fadecast.settings import load_settings

    settings = load_settings(config, plan={"service_level": service_level, "discount_rate": discount_rate})
    with progress("Planning") as advance:
        plans = plan_products(
            bom,
            catalog,
            products=products,
            supply=supply,
            readings=readings,
            cases=cases,
            products_in_service=products_in_service,
            builds_per_year=builds_per_year,
            failure_rate=failure_rate,
            production_until=production_until,
            support_until=support_until,
            redesign_cost=redesign_cost,
            as_of=as_of,
            model=model or settings.model,
            policy=settings.plan,
            ltb_policy=settings.ltb,
            light_policy=settings.light,
            options=options,
            progress=advance,
        )
    _count_rows(plans.parts, has_catalog=bool(catalog))
    _summarise(plans, settings.plan.support_years, with_redesigns=by == "part")
    if report:
        from fadecast.view.report import write_report

        files = {"BOMs": bom, "Catalogs": catalog, "Products": products, "Supply": supply, "Readings": readings}
        assumed = {
            "Service level": settings.plan.service_level,
            "Discount rate": settings.plan.discount_rate or None,
            "Builds a year": builds_per_year,
            "Production until": production_until,
            "Support until": support_until,
            "In service": products_in_service,
            "Redesign cost": redesign_cost,
            "Failure rate": failure_rate,
        }
        about, opens_at = files | {"Cases": cases} | assumed, "plans" if by == "part" else "redesigns"
        write_report(report, plans=plans.parts, products=plans.products, as_of=as_of, about=about, opens_at=opens_at)
    parts = plans.parts if format == "jsonl" else plans.parts.drop("quarters")  # a cell is no place for forty of them
    if format == "xlsx":
        to_buy = parts.filter(pl.col("last_buy_quantity") > 0, pl.col("status") == "short").select(_PURCHASING.split())
        sheets = {
            "Plans": parts,
            "Purchasing": to_buy.sort("order_by", maintain_order=True),
            "Products": plans.products,
        }
        print_workbook(sheets if by == "part" else {"Products": plans.products})
    elif by == "product":
        urgent = {"urgent": pl.col("urgencies").struct.field("urgent")} if format == "table" else {}
        print_table(plans.products.with_columns(**urgent), format, columns=_SHOWN[by].split())
    else:
        shown = [name for name in _SHOWN[by].split() if catalog or name != "match"]
        print_table(_explained(parts) if format == "table" else parts, format, columns=shown)


def _count_rows(parts: "pl.DataFrame", has_catalog: bool) -> None:
    import polars as pl

    match = pl.col("match") if has_catalog else pl.when(pl.col("id").is_null()).then("match").otherwise(pl.lit("read"))
    rows = dict(parts.group_by(match).agg(pl.col("bom_rows").list.len().sum()).iter_rows())
    matches = [*(("matched", "ambiguous") if has_catalog else ("read",)), "rejected", *rows.keys() & {"skipped"}]
    note("BOM rows: " + ", ".join(f"{rows.get(match, 0):,} {match}" for match in matches))
    if "ambiguous" in rows:
        note("Confirm a suggestion with a file of part_number,same_as, given as one more --catalog")
    if not has_catalog and (parts["lifecycle"] == "unknown").any():
        note("Some parts have no status. Give a maker's or a distributor's export with --catalog")


def _summarise(plans: "Plans", support_years: int, with_redesigns: bool) -> None:
    """The health report's counts."""
    import polars as pl

    from fadecast.messages.plans import Health, Urgency

    parts = plans.parts.filter(pl.col("id").is_not_null())
    for title, column, values in ("life cycle", "lifecycle", Health), ("urgency", "urgency", Urgency):
        note(f"Parts by {title}: " + ", ".join(f"{(parts[column] == one).sum():,} {one}" for one in get_args(values)))
    if assumed := (parts["missing"].list.contains("support_until") & parts["shortfall"].is_not_null()).sum():
        note(f"Parts taken to need support for {support_years} years: {assumed:,}. See --support-until")
    redesigned = plans.products.filter(pl.col("redesign_date").is_not_null() & with_redesigns)
    for product, reason in redesigned.select("product", "reason").iter_rows():
        note(f"{product}: {reason}")


def _explained(parts: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    is_plan = pl.col("id").is_not_null()
    is_news = is_plan & (pl.col("match_reason") != "not in the catalog")
    match = pl.when(is_news).then(pl.format("Row {}: {}.", pl.col("bom_rows").list.first(), "match_reason"))
    alternates = pl.when(pl.col("alternates").list.len() > 0).then(
        pl.format("Alternates: {}.", pl.col("alternates").list.join(", "))
    )
    why = pl.concat_str(match, "reason", alternates, pl.col("notes").list.join(" "), separator=" ", ignore_nulls=True)
    return parts.with_columns(why=why)
