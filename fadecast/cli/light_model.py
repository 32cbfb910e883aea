"""`fadecast light train`, `evaluate` and `simulate`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from fadecast.cli.common import Config, Format, ReadOptions, Threshold, note, print_table, progress, reads_files
from fadecast.cli.output import print_text
from fadecast.errors import InputError

app = typer.Typer()

HistoryFile = Annotated[Path, typer.Argument(help="Past readings, with device_id, hours and relative_output")]
PartNumber = Annotated[str | None, typer.Option(metavar="PART", help="Only the devices with this part number")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result")]

_MOST_SIMULATED = 20_000_000
_SECTIONS = {
    "Mean error in relative output, and the share of readings inside the 90% interval, by measurements ahead": (
        "mean_error",
        "coverage_90",
    ),
    "Hours promised (trusted_hours; for asm, PC_p) against hours that the forecast held (for asm, PC_o)": (
        "promised_hours",
        "held_hours",
        "promises_kept",
        "horizon_claimed",
    ),
    "Remaining life of the devices that crossed their threshold, by the share of life used": (
        "life_within_20_percent",
        "life_in_p10_p90",
        "life_withheld",
    ),
    "Forward in time: all later readings, forecast when each device had run this share of its hours": (
        "forward_mean_error",
        "forward_coverage_90",
        "forward_ended_before_p10",
        "forward_outlived_p90",
    ),
}


@app.command()
@reads_files
def train(
    history: HistoryFile,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write")],
    options: ReadOptions,
    part_number: PartNumber = None,
    period: Annotated[
        float | None, typer.Option(metavar="HOURS", help="Hours between measurements  [default: as in the history]")
    ] = None,
    seed: Seed = 0,
    config: Config = None,
) -> None:
    """Train a model on your own devices' past readings."""
    from fadecast.api.light_train import train_light
    from fadecast.settings import load_settings

    policy = load_settings(config).light
    with progress("Training") as advance:
        model = train_light(
            history,
            out=out,
            part_number=part_number,
            period_hours=period,
            seed=seed,
            policy=policy,
            options=options,
            progress=advance,
        )
    note(
        f"Wrote model {model.version} to {out}: {model.measurements:,} measurements of {model.devices:,} devices, "
        f"a period of {model.period_hours:g} h, and root errors of up to {max(model.root_errors):.4f}"
    )


@app.command()
@reads_files
def evaluate(
    history: HistoryFile,
    options: ReadOptions,
    model: Annotated[
        Path | None, typer.Option("--model", metavar="MODEL", help="Score this model, trained on other devices")
    ] = None,
    generic: Annotated[bool, typer.Option("--generic", help="Score the built-in model")] = False,
    part_number: PartNumber = None,
    threshold: Threshold = None,
    format: Format = "table",
    config: Config = None,
) -> None:
    """Backtest on past readings, beside the baselines: on other devices, and forward in time."""
    import polars as pl

    from fadecast.api.light_evaluate import evaluate_light
    from fadecast.api.model_files import load_model
    from fadecast.settings import load_settings

    if model and generic:
        raise InputError("give --model or --generic, not both")
    policy = load_settings(config, light={"threshold": threshold}).light
    given = load_model(model) if model or generic else None
    with progress("Backtesting") as advance:
        scores = evaluate_light(
            history, model=given, part_number=part_number, policy=policy, options=options, progress=advance
        )
    if format != "table":
        print_table(scores, format)
        return
    for title, measures in _SECTIONS.items():
        section = scores.filter(pl.col("measure").is_in(measures), pl.col("cases") > 0)
        print_text(f"{title}{'' if len(section) else ': no cases'}")
        if len(section):
            shown = [_shown(measure, value) for measure, value in section.select("measure", "value").rows()]
            section = section.with_columns(pl.col("at").fill_null("value"), value=pl.Series(shown))
            cases = section.group_by("measure", "method").agg(pl.col("cases").max())
            table = section.pivot("at", index=["measure", "method"], values="value")
            print_table(table.join(cases, on=["measure", "method"], maintain_order="left"))
        print()


def _shown(measure: str, value: float) -> str:
    return format(value, ",.0f" if measure.endswith("_hours") else ".4f" if measure.endswith("mean_error") else ".0%")


@app.command()
def simulate(
    devices: Annotated[int, typer.Option(min=1, help="How many LEDs the fleet has")] = 200,
    periods: Annotated[int, typer.Option(min=1, help="Weekly readings of each device")] = 40,
    law: Annotated[Literal["physics", "logarithmic", "knee"], typer.Option(help="How output decays")] = "physics",
    drop_share: Annotated[float, typer.Option(min=0, max=1, help="The share of devices that drop suddenly")] = 0.03,
    protocol: Annotated[
        Literal["A", "B", "C", "BC"] | None, typer.Option(help="Sets of the published stress test, in place of a fleet")
    ] = None,
    seed: Seed = 0,
    format: Format = "csv",
) -> None:
    """Print the readings of a simulated fleet."""
    import polars as pl

    from fadecast.models.light.simulator import simulate_fleet, simulate_protocol

    if protocol:
        frame = pl.concat(pl.DataFrame(simulate_protocol(name, seed)) for name in protocol)
    elif devices * (periods + 20) > _MOST_SIMULATED:
        raise InputError(f"that fleet is too large: devices × (periods + 20) may be {_MOST_SIMULATED:,} at most")
    else:
        frame = pl.DataFrame(simulate_fleet(devices, periods, seed, drop_share=drop_share, law=law).readings)
    print_table(frame, format)
