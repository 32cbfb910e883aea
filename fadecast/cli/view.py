"""`fadecast view`."""

import sys
from typing import Annotated

import typer

from fadecast.cli.common import Config, note

app = typer.Typer()


@app.command()
def view(
    broker: Annotated[str | None, typer.Option(help="Bootstrap servers  [default: localhost:9092]")] = None,
    prefix: Annotated[str | None, typer.Option(help="Starts every topic's name  [default: fadecast.]")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on. The page has no login")] = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="0 takes any free one  [default: 8067]")] = None,
    allow_host: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A host name that the page is reached by")
    ] = None,
    browser: Annotated[bool, typer.Option(help="Open the page, when run from a terminal")] = True,
    config: Config = None,
) -> None:
    """Serve the fleet page from the output topics."""
    from fadecast.daemon.process import run_until_signalled, start_logs
    from fadecast.settings import load_settings
    from fadecast.view.server import DEFAULT_PORT, serve_view

    def started(url: str) -> None:
        note(f"The fleet page is at {url}")
        if browser and sys.stderr.isatty():
            typer.launch(url)

    settings = load_settings(config, broker=broker, prefix=prefix)
    port = DEFAULT_PORT if port is None else port
    start_logs(settings)
    run_until_signalled(serve_view(settings, host, port, names=allow_host or (), started=started))
