import csv
import io
import json
from datetime import UTC, date, datetime
from typing import Annotated

import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from fadecast.cli.common import ReadOptions, date_option, print_table, reads_files
from fadecast.errors import InputError

IDS = ["=1+1", "+cmd", "@SUM(A1)", "-2+3", "x;=1+1", "[red]x", "<b>x</b>", "-5"]
NESTED = pl.DataFrame(
    {
        "id": ["a", "b"],
        "hours": [-1.25, None],
        "time": [datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC), None],
        "reasons": [["=old", "rare"], []],
        "forecast": [[{"on": date(2030, 1, 2), "low": 0.5}], None],
    }
)


def printed(capsys, *arguments):
    print_table(*arguments)
    return capsys.readouterr().out


@pytest.mark.parametrize("separator", ",;")
def test_no_exported_cell_starts_a_formula(capsys, separator):
    text = printed(capsys, pl.DataFrame({"=header": IDS}), "csv")
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
    assert cells == ["'=header", "'=1+1", "'+cmd", "'@SUM(A1)", "'-2+3", "x;=1+1", "[red]x", "<b>x</b>", "-5"]


def test_an_export_reads_back_as_it_was(capsys, read):
    text = printed(capsys, pl.DataFrame({"part_number": IDS, "qty": 1}), "csv")
    assert read(text, "bom").frame["part_number"].to_list() == IDS


def test_the_terminal_gets_markup_as_text_and_no_control_characters(capsys):
    lines = printed(capsys, pl.DataFrame({"id": ["[red]x", "\x1b[2Ja\nb"], "n": [1234.0, 5.0]})).splitlines()
    assert lines == ["id          n", "-------  ----", "[red]x   1234", " [2Ja b     5"]


def test_nested_values_print_in_every_format(capsys):
    first = json.loads(printed(capsys, NESTED, "jsonl").splitlines()[0])
    assert (first["time"], first["forecast"]) == ("2024-01-02T03:04:05Z", [{"on": "2030-01-02", "low": 0.5}])
    rows = list(csv.DictReader(io.StringIO(printed(capsys, NESTED, "csv"))))
    assert (rows[0]["hours"], rows[0]["reasons"], rows[1]["forecast"]) == ("-1.25", "'=old; rare", "")
    assert json.loads(rows[0]["forecast"]) == first["forecast"]
    assert printed(capsys, NESTED, "table", ["id", "hours"]).split() == [
        "id",
        "hours",
        "--",
        "-----",
        "a",
        "-1.25",
        "b",
        "-",
    ]


def test_no_rows_print_as_the_header_alone(capsys):
    assert printed(capsys, NESTED.clear(), "csv") == "id,hours,time,reasons,forecast\n"
    assert printed(capsys, NESTED.clear(), "table").split()[:2] == ["id", "hours"]
    assert printed(capsys, NESTED.clear(), "jsonl") == ""


def given_to_a_command(*flags):
    app, seen = typer.Typer(), []

    @app.command()
    @reads_files
    def command(options: ReadOptions, as_of: Annotated[date | None, date_option("When")] = None):
        seen.extend([options, as_of])

    result = CliRunner().invoke(app, flags, catch_exceptions=False)
    return seen or result.output


def test_an_option_is_for_every_file_unless_it_names_a_kind():
    flags = "--column stock=Lager --column bom.part_number=P.N=x --encoding catalog=cp1252 --sheet a=b --table 2"
    options, as_of = given_to_a_command(*flags.split(), "--as-of", "31.12.2030")
    bom, parts = options.for_kind("bom"), options.for_kind("parts")
    assert (bom.columns, bom.encoding) == ({"stock": "Lager", "part_number": "P.N=x"}, "utf-8")
    assert (parts.columns, parts.encoding, parts.sheet, parts.table) == ({"stock": "Lager"}, "cp1252", "a=b", 2)
    assert as_of == date(2030, 12, 31)


@pytest.mark.parametrize("flags", ["--column MPN", "--date-order uk", "--decimal ;", "--table last"])
def test_a_wrong_option_says_what_it_takes(flags):
    with pytest.raises(InputError, match=f"{flags.split()[0]} takes"):
        given_to_a_command(*flags.split())


def test_an_ambiguous_date_option_is_refused():
    assert "01/02/2030" in given_to_a_command("--as-of", "01/02/2030")
