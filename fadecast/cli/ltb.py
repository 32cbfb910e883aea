"""`fadecast ltb`."""

from collections import Counter
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fadecast.cli.common import (
    Config,
    Format,
    Ignore,
    ReadOptions,
    Report,
    date_option,
    note,
    print_table,
    progress,
    reads_files,
)
from fadecast.errors import InputError

if TYPE_CHECKING:
    import polars as pl

    from fadecast.domain.catalog.policy import LtbPolicy

app = typer.Typer(help="Forecast last-time-buy (LTB) dates, on which parts can last be ordered.", no_args_is_help=True)

_LEARNERS = "tree|forest|boosting|naive|dnn|rnn"
_SHOWN = "part_number status ltb_date earliest latest source chance_1y chance_2y chance_5y manufacturer grounds note"
_CHANGES_SHOWN = "part_number change new_ltb_date new_status old_ltb_date old_status manufacturer"
_SCORES_FIRST = ["split", "method", "learner", "mae_months", "coverage_80", "mre", "brier_2y", "parts"]
_STAGE_NAMES = {
    "last_buy": "in their last-time buy",
    "ended": "ended",
    "declining": "not for new designs",
    "active": "active",
    None: "of unknown status",
}
_MOST_MOVES = 6

Catalogs = Annotated[
    list[Path], typer.Argument(help="Parts, with their statuses and any dates. Each file is laid over those before it")
]
AsOf = Annotated[date | None, date_option("The day on which the catalog stood as it is  [default: today]")]
Since = Annotated[
    date | None, date_option("The catalog has dropped the parts that ended before this day  [default: from its dates]")
]
Keep = Annotated[list[str] | None, typer.Option(metavar="HEADER", help="Use it even if it seems to give the answer")]


@app.command()
@reads_files
def forecast(
    catalogs: Catalogs,
    options: ReadOptions,
    as_of: AsOf = None,
    observed_since: Since = None,
    method: Annotated[
        str | None, typer.Option(metavar="survival|plain|kmeans|ads", help="The default model, or a published method")
    ] = None,
    learner: Annotated[str | None, typer.Option(metavar=_LEARNERS, help="The published method's learner")] = None,
    ignore_column: Ignore = None,
    keep_column: Keep = None,
    format: Format = "table",
    config: Config = None,
    report: Report = None,
) -> None:
    """Learn from a catalog, and give each of its parts an LTB date or the reason why it has none."""
    from fadecast.api.ltb import forecast_ltb

    policy = _policy(config, observed_since, ignore_column, keep_column, method=method, learner=learner)
    if learner and policy.method == "survival":
        raise InputError("--learner belongs to a published method: add --method plain, kmeans or ads")
    with progress("Forecasting") as advance:
        frame = forecast_ltb(catalogs, as_of=as_of, policy=policy, options=options, progress=advance)
    if report:
        from fadecast.view.report import write_report

        about = {"Catalogs": catalogs, "Observed since": observed_since, "Method": method, "Ignored": ignore_column}
        write_report(report, ltb=frame, as_of=as_of, about=about)
    if format == "table":
        frame = _explained(frame)
    print_table(frame, format, columns=_SHOWN.split())
    stages = Counter(frame["stage"])
    counts = [f"{stages[stage]:,} {name}" for stage, name in _STAGE_NAMES.items() if stages[stage]]
    note(f"Parts: {frame.height:,}" + (f", of which {', '.join(counts)}." if counts else "."))


@app.command()
@reads_files
def changes(
    old: Annotated[Path, typer.Argument(help="The earlier export")],
    new: Annotated[Path, typer.Argument(help="The later export")],
    options: ReadOptions,
    as_of: Annotated[date | None, date_option("An LTB date before this day has passed  [default: today]")] = None,
    format: Format = "table",
) -> None:
    """List the parts whose status or LTB date differs between two exports, the most urgent first."""
    from fadecast.api.ltb_changes import ltb_changes

    frame = ltb_changes(old, new, as_of=as_of, options=options)
    print_table(frame, format, columns=_CHANGES_SHOWN.split())
    counts = Counter(frame["change"])
    note(f"Changes: {', '.join(f'{count:,} {change}' for change, count in counts.items()) or 'none'}.")
    moves = Counter(frame.select("old_status", "new_status").drop_nulls().iter_rows())
    for (was, now), count in moves.most_common(_MOST_MOVES):
        if was != now:
            note(f"  {count:,} from {was} to {now}")
    if counts["missing"]:
        note(f"A part that is missing from {new.name} has not thereby ended.")


@app.command()
@reads_files
def evaluate(
    catalogs: Catalogs,
    options: ReadOptions,
    split: Annotated[
        list[str] | None, typer.Option(metavar="random|family|as-of", help="How to hold parts out  [default: all]")
    ] = None,
    cut: Annotated[list[date] | None, date_option("A day for the as-of split  [default: when half had ended]")] = None,
    learner: Annotated[
        list[str] | None, typer.Option(metavar=_LEARNERS, help="A learner to try  [default: forest, tree, naive]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Chooses the parts held out")] = 0,
    as_of: AsOf = None,
    observed_since: Since = None,
    ignore_column: Ignore = None,
    keep_column: Keep = None,
    format: Format = "table",
    config: Config = None,
) -> None:
    """Backtest the default model on a catalog, beside the published methods, the training median and Kaplan-Meier."""
    import polars as pl

    from fadecast.api.ltb import evaluate_ltb

    policy = _policy(config, observed_since, ignore_column, keep_column)
    given: dict[str, Any] = {"splits": split, "cuts": cut, "learners": learner}
    chosen = {name: value for name, value in given.items() if value}
    with progress("Backtesting") as advance:
        scores, importance = evaluate_ltb(
            catalogs, as_of=as_of, seed=seed, policy=policy, options=options, progress=advance, **chosen
        )
    if format != "table":
        print_table(pl.concat([scores, importance], how="diagonal_relaxed"), format)
        return
    print_table(scores.select(*_SCORES_FIRST, pl.exclude(_SCORES_FIRST)))
    print("\nPermutation importance: the rise in MRE when a column is shuffled")
    leading = importance.group_by("split", "method", maintain_order=True).head(5)
    print_table(leading.sort("split", "method", maintain_order=True))


def _explained(frame: "pl.DataFrame") -> "pl.DataFrame":
    """Add what moves each forecast, and what its reason says that the other columns do not.

    The first sentence of a reason only says where the date comes from, unless the date is withheld.
    """
    import polars as pl

    similar = pl.col("similar_parts").list.join(", ")
    grounds = pl.concat_list("drivers", pl.when(similar != "").then("like " + similar)).list.join("; ")
    caveats = pl.col("reason").str.replace(r"^.*?\.( |$)", "")
    return frame.with_columns(grounds=grounds, note=pl.when(source="withheld").then("reason").otherwise(caveats))


def _policy(
    config: Path | None, since: date | None, ignore: list[str] | None, keep: list[str] | None, **more: str | None
) -> "LtbPolicy":
    from fadecast.settings import load_settings

    flags = {"observed_since": since, "ignore_columns": ignore or None, "keep_columns": keep or None, **more}
    return load_settings(config, ltb=flags).ltb
