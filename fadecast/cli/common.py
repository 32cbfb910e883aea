"""Options that the commands share, and the way they talk to the user. Nothing heavier than typer is imported."""

import functools
import inspect
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from fadecast.cli.output import print_table, printable
from fadecast.errors import InputError
from fadecast.tables.options import ReadOptions

__all__ = [
    "Config",
    "Format",
    "Ignore",
    "Model",
    "ReadOptions",
    "Report",
    "Threshold",
    "date_option",
    "note",
    "print_table",
    "progress",
    "reads_files",
]

Format = Annotated[Literal["table", "csv", "jsonl", "xlsx"], typer.Option("--format", help="How to write the results")]
Config = Annotated[Path | None, typer.Option("--config", metavar="TOML", help="A settings file")]
Report = Annotated[
    Path | None, typer.Option("--report", metavar="HTML", help="Also write a page with charts to this file")
]
Threshold = Annotated[float | None, typer.Option(help="The share of new output that ends a life  [default: 0.7]")]
Model = Annotated[
    Path | None,
    typer.Option("--model", metavar="MODEL", help="A light model from `light train`, or `generic`  [default: learn]"),
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="HEADER", help="Never use this column as a feature")]

_READ_OPTIONS = {
    "column": ("FIELD=HEADER", "The column that holds a field, as in part_number=MPN, or bom.part_number=MPN"),
    "sheet": ("NAME", "A workbook's sheet, or * for all"),
    "table": ("N", "Which of a file's tables, or * for all"),
    "encoding": ("NAME", "The text's encoding, such as cp1252, or parts=cp1252 for one file  [default: utf-8]"),
    "date_order": ("dmy|mdy|ymd", "How to read a date such as 01/02/24"),
    "decimal": (".|,", "How to read a number such as 1,234"),
    "epoch": ("1900|1904|1970", "The year from which a bare number counts, as a date"),
    "missing": ("TEXT", "A value that stands for unknown, such as -1"),
}
_CHOICES = {"date_order": ("dmy", "mdy", "ymd"), "decimal": (".", ","), "epoch": ("1900", "1904", "1970")}


def date_option(help: str, *names: str) -> Any:
    """An option that takes a date in any spelling that reads in one way."""

    def parse(text: str) -> date | None:
        from fadecast.spelling.dates import parse_date

        try:
            return parse_date(text)
        except InputError as error:
            raise typer.BadParameter(f"{error}. Write it as 2030-12-31") from None

    return typer.Option(*names, parser=parse, metavar="DATE", help=help)


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of the table reader, in place of its parameter `options`."""
    signature = inspect.signature(command, eval_str=True)
    annotations: dict[str, Any] = {
        name: Annotated[list[str] | None, typer.Option(metavar=metavar, help=help)]
        for name, (metavar, help) in _READ_OPTIONS.items()
    }
    annotations["all_problems"] = Annotated[
        bool, typer.Option("--all-problems", help="List every row and cell not used")
    ]
    parameters = [parameter for name, parameter in signature.parameters.items() if name != "options"]
    for name, annotation in annotations.items():
        default = False if name == "all_problems" else None
        parameters.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        )

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        given = {name: arguments.pop(name) or [] for name in _READ_OPTIONS}
        options = _read_options(given, arguments.pop("all_problems"))
        with _logging_notes():
            command(**arguments, options=options)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _read_options(given: dict[str, list[str]], all_problems: bool) -> ReadOptions:
    """A value is for every file, unless it starts with a kind: `bom.` for a column, and `bom=` for the rest."""
    from fadecast.tables.kinds import KINDS

    by_kind: dict[str, dict[str, Any]] = {}
    for name, values in given.items():
        flag = "--" + name.replace("_", "-")
        for text in values:
            kind, mark, value = text.partition("." if name == "column" else "=")
            kind = "parts" if kind == "catalog" else kind
            if not mark or kind not in KINDS:
                kind, value = "", text
            chosen = by_kind.setdefault(kind, {})
            if name == "column":
                field, mark, header = value.partition("=")
                if not mark:
                    raise InputError(f"{flag} takes FIELD=HEADER, as in part_number=MPN, not {text!r}")
                chosen.setdefault("columns", {})[field.strip()] = header.strip()
            elif name == "missing":
                chosen.setdefault("missing", []).append(value)
            elif name == "table" and value != "*":
                if not value.isdecimal():
                    raise InputError(f"{flag} takes a number or *, not {value!r}")
                chosen[name] = int(value)
            elif value not in _CHOICES.get(name, [value]):
                raise InputError(f"{flag} takes {' or '.join(map(repr, _CHOICES[name]))}, not {value!r}")
            else:
                chosen[name] = value
    return ReadOptions(**by_kind.pop("", {}), all_problems=all_problems, only=by_kind)


def note(text: str) -> None:
    """Tell the user something that is not a result."""
    print(printable(text), file=sys.stderr, flush=True)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


@contextmanager
def _logging_notes() -> Iterator[None]:
    """Print what the reader and the Python API log as plain lines."""
    handler = _Notes()
    loggers = [logging.getLogger(name) for name in ("fadecast.tables", "fadecast.api")]
    for logger in loggers:
        logger.addHandler(handler)
        logger.setLevel(logging.INFO)
        logger.propagate = False
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeHandler(handler)
            logger.setLevel(logging.NOTSET)
            logger.propagate = True


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show that work goes on. Call the result with the steps done and their total, where those are known.

    A terminal gets a bar that vanishes at the end, and a log gets a line every ten seconds.
    """
    if not sys.stderr.isatty():
        last = time.monotonic()

        def log(done: int, total: int) -> None:
            nonlocal last
            if time.monotonic() - last >= 10:
                last = time.monotonic()
                note(f"{label}: {done:,} of {total:,}")

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
