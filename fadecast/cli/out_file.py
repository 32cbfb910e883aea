"""The options --out and --wide, which every command with a --format has."""

import functools
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from fadecast.cli.output import wide_tables
from fadecast.errors import InputError

Out = Annotated[Path | None, typer.Option("--out", metavar="FILE", help="Write the results to this file")]
Wide = Annotated[bool, typer.Option("--wide", help="A table with all its columns, and one line a row")]
_FORMATS = ("csv", "jsonl", "xlsx")


def with_output_options(command: Callable[..., None]) -> Callable[..., None]:
    signature = inspect.signature(command, eval_str=True)
    if "format" not in signature.parameters:
        return command
    parameters = [
        *signature.parameters.values(),
        inspect.Parameter("wide", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Wide),
        inspect.Parameter("out", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Out),
    ]

    @functools.wraps(command)
    def run(wide: bool, out: Path | None, **arguments: Any) -> None:
        with wide_tables(wide):
            run_into(out, arguments)

    def run_into(out: Path | None, arguments: dict[str, Any]) -> None:
        if out is None:
            if arguments["format"] == "xlsx":
                raise InputError("a workbook needs a file: add --out FILE.xlsx")
            return command(**arguments)
        suffix = out.suffix.lower().removeprefix(".")
        if arguments["format"] == signature.parameters["format"].default and suffix in _FORMATS:
            arguments["format"] = suffix
        given = [value for each in arguments.values() for value in (each if isinstance(each, list) else [each])]
        if any(isinstance(value, Path) and value.resolve() == out.resolve() for value in given):
            raise InputError(f"--out would overwrite {out}, which this command also uses")
        with _writing(out):
            return command(**arguments)

    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Send standard output to a file, which is replaced only once all has gone well."""
    path = path.resolve()
    if path.exists() and not path.is_file():
        raise InputError(f"cannot write {path}: it is not a file")
    try:
        folder = TemporaryDirectory(dir=path.parent, prefix=".fadecast-")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    with folder:
        draft = Path(folder.name, "draft")
        with draft.open("w", encoding="utf-8") as file, redirect_stdout(file):
            yield
        try:
            draft.replace(path)
        except OSError as error:  # such as a workbook that is open in Excel
            raise InputError(f"cannot write {path}: {error.strerror}") from None
