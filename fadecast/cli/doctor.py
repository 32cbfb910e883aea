"""`fadecast doctor`."""

from typing import TYPE_CHECKING

import typer

from fadecast.cli.common import Config, Format, print_table
from fadecast.cli.output import print_text
from fadecast.cli.stream import Broker, Prefix

if TYPE_CHECKING:
    from fadecast.settings import Settings

app = typer.Typer()

LEVEL_WIDTH, CHECK_WIDTH = 9, 12


@app.command()
def doctor(broker: Broker = None, prefix: Prefix = None, format: Format = "table", config: Config = None) -> None:
    """Check a deployment with the daemon's settings, and give a remedy for each finding. It changes nothing."""
    import asyncio

    import polars as pl

    from fadecast.daemon.process import start_logs
    from fadecast.settings import load_settings

    settings = load_settings(config, broker=broker, prefix=prefix)
    start_logs(settings)
    rows = asyncio.run(_examine(settings, show=format == "table"))
    if format != "table":
        print_table(pl.DataFrame(rows), format)
    if any(row["level"] == "error" for row in rows):
        raise typer.Exit(1)


async def _examine(settings: "Settings", *, show: bool) -> list[dict[str, str]]:
    """Sentences do not fit columns, so a terminal gets each as it is found, with its remedy below."""
    from fadecast.daemon.doctor.examination import examine

    rows = []
    async for check, line in examine(settings):
        rows.append({"level": line.level, "check": check, "finding": line.finding, "remedy": line.remedy})
        if show:
            print_text(line.finding, label=f"{line.level:<{LEVEL_WIDTH}}{check:<{CHECK_WIDTH}}")
        if show and line.remedy:
            print_text(f"Remedy: {line.remedy}", label=" " * (LEVEL_WIDTH + CHECK_WIDTH))
    return rows
