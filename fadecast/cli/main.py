"""The `fadecast` command."""

import importlib
import sys

import typer

from fadecast.errors import FadecastError

app = typer.Typer(
    help="Forecast LED light output, last-time-buy dates, and what to do about them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for module, name in [("stream", None), ("light", "light"), ("ltb", "ltb"), ("resolution", "resolution"), ("plan", None), ("view", None)]:
    try:
        app.add_typer(importlib.import_module(f"fadecast.cli.{module}").app, name=name)
    except Exception as error:
        if not isinstance(error, ModuleNotFoundError):
            print(f"fadecast.cli.{module}: {error!r}", file=sys.stderr)


def main() -> None:
    try:
        app()
    except FadecastError as error:
        sys.exit(f"fadecast: {error}")
