"""`fadecast resolution`."""

from pathlib import Path
from typing import Annotated

import typer

from fadecast.cli.common import Config, Format, Ignore, Model, ReadOptions, Report, print_table, progress, reads_files
from fadecast.cli.plan import AsOf, Catalogs, ReadingsFile, SupplyFile

app = typer.Typer(help="Recommend what to do about obsolescence cases.", no_args_is_help=True)

_SHOWN = ["case_id", "part_number", "resolution", "source", "probability", "flag", "like", "why"]
_HEADINGS = (
    "Five folds by part number",
    "Features",
    "Agreement with your ranking",
    "Alike cases that were decided differently",
)


@app.command()
@reads_files
def recommend(
    cases: Annotated[Path, typer.Argument(help="The open cases")],
    options: ReadOptions,
    history: Annotated[Path | None, typer.Option(metavar="DECIDED", help="Decided cases to learn from")] = None,
    catalog: Catalogs = None,
    supply: SupplyFile = None,
    readings: ReadingsFile = None,
    model: Model = None,
    method: Annotated[
        str | None, typer.Option(metavar="forest|pca-tree", help="The default model, or the published method")
    ] = None,
    ignore_column: Ignore = None,
    as_of: AsOf = None,
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """Recommend a resolution for each case, with its reasons and the most similar decided cases."""
    import polars as pl

    from fadecast.api.resolution import recommend_resolutions
    from fadecast.settings import load_settings

    settings = load_settings(config, plan={"method": method, "ignore_columns": ignore_column or None})
    with progress("Recommending") as advance:
        frame = recommend_resolutions(
            cases,
            history,
            catalog=catalog,
            supply=supply,
            readings=readings,
            as_of=as_of,
            model=model or settings.model,
            policy=settings.plan,
            ltb_policy=settings.ltb,
            light_policy=settings.light,
            options=options,
            progress=advance,
            with_precedents=bool(report),
        )
    if report:
        from fadecast.view.report import write_report

        about = {"Cases": cases, "History": history, "Catalogs": catalog, "Supply": supply, "Method": method}
        write_report(report, resolutions=frame, as_of=as_of, about=about)
        frame = frame.filter(~pl.col("precedent")).drop("precedent")
    if format == "table":
        missing = pl.when(pl.col("missing").list.len() > 0).then("Missing: " + pl.col("missing").list.join(", "))
        frame = frame.with_columns(
            flag=pl.when("unfamiliar").then(pl.lit("unfamiliar")).when("uncertain").then(pl.lit("uncertain")),
            like=pl.col("similar").list.eval(pl.element().struct.field("case_id")),
            why=pl.concat_str(pl.col("reasons").list.join(" "), missing, separator=" ", ignore_nulls=True),
        )
    print_table(frame, format, columns=_SHOWN)


@app.command()
@reads_files
def evaluate(
    history: Annotated[Path, typer.Argument(help="Decided cases")],
    options: ReadOptions,
    shuffles: Annotated[int, typer.Option(min=1, help="How often to deal the parts into folds")] = 5,
    ranking: Annotated[
        str, typer.Option(metavar="A,B,...", help="The features that you think matter, the most important first")
    ] = "",
    seed: Annotated[int, typer.Option(min=0, help="Chooses the shuffles")] = 0,
    ignore_column: Ignore = None,
    format: Format = "table",
    config: Config = None,
) -> None:
    """Cross-validate the recommenders, rank the features, and list alike cases that were decided differently."""
    import polars as pl

    from fadecast.api.resolution import evaluate_resolutions
    from fadecast.settings import load_settings

    policy = load_settings(config, plan={"ignore_columns": ignore_column or None}).plan
    names = [name.strip() for name in ranking.split(",") if name.strip()]
    with progress("Cross-validating") as advance:
        tables = evaluate_resolutions(
            history, shuffles=shuffles, ranking=names, seed=seed, policy=policy, options=options, progress=advance
        )
    if format != "table":
        named = [frame.select(pl.lit(name).alias("table"), pl.all()) for name, frame in tables._asdict().items()]
        print_table(pl.concat(named, how="diagonal_relaxed"), format)
        return
    for heading, frame in zip(_HEADINGS, tables, strict=True):
        if frame.height or frame is tables.conflicts:
            print(f"{heading}\n" if frame.height else f"{heading}: none\n", end="")
            if frame.height:
                print_table(frame)
                print()
