"""The `fadecast` command."""

import gc
import inspect
import os
import sys
from typing import Annotated

import typer

from fadecast.cli import doctor, grow, light, ltb, plan, remove, resolution, stream, view
from fadecast.cli.out_file import with_output_options
from fadecast.cli.output import printable
from fadecast.errors import FadecastError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(plan.app)
app.add_typer(light.app, name="light")
app.add_typer(ltb.app, name="ltb")
app.add_typer(resolution.app, name="resolution")
app.add_typer(stream.app)
app.add_typer(view.app)
app.add_typer(doctor.app)
app.add_typer(remove.app)
app.add_typer(grow.app)


def _complete(group: typer.Typer) -> None:
    """Give each command the output options, and a summary that the list of commands does not cut short."""
    for command in group.registered_commands:
        if command.callback:
            command.short_help = inspect.getdoc(command.callback)
            command.callback = with_output_options(command.callback)
    for inner in group.registered_groups:
        if inner.typer_instance:
            _complete(inner.typer_instance)


_complete(app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("fadecast"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Forecast LED light output, last-time-buy dates, and what to do about them.

    plan, light, ltb and resolution work on files, and need no Kafka. The other commands run and tend the daemon, which
    gives the same answers from Kafka topics. New here? Start with the tutorials in docs/tutorials.
    """


def main() -> None:
    # Our matrices are small: more threads only spin, and would let the last digits vary with the machine.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Large results are many objects with no cycles, and searching them for garbage is wasted time.
    gc.set_threshold(100_000, 20, 20)
    try:
        app(prog_name="fadecast")
    except FadecastError as error:
        sys.exit(f"fadecast: {printable(str(error))}")
