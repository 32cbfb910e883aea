"""Default tables fit the terminal, and lose nothing that a decision rests on."""

import re
import shlex

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from typer.testing import CliRunner

from fadecast.cli.main import app
from fadecast.cli.output import print_table
from fadecast.cli.table_layout import lay_out
from tests.conftest import ROOT

PLAN = "plan bom.csv --catalog catalog.csv --supply supply.csv --products products.csv --as-of 2027-01-01"


@pytest.fixture
def run(monkeypatch):
    monkeypatch.chdir(ROOT / "examples")

    def run(command, columns=80):
        done = CliRunner().invoke(app, shlex.split(command), env={"COLUMNS": str(columns)}, catch_exceptions=False)
        assert done.exit_code == 0, done.stderr
        return done

    return run


@pytest.mark.parametrize(
    ("command", "needed"),
    [
        ("light forecast reactors.csv --model generic", r"R1-5 +below_threshold +0.536 +0.536 +0 +0 +0 +2026-12-21"),
        ("light forecast reactors.csv --model generic --due-by 2027-06-30", r"harbour +R1-5 +now +2026-12-21"),
        ("light units reactors.csv --model generic", r"R1 +\w+ +0.73\d+ +20\S+ +20(.*\n)+ +replace: R1-5"),
        ("light lots reactors.csv --model generic", r"lot +2544 +UV275-B .* wears_fast"),
        ("light visit reactors.csv --model generic --by 2027-06-30", r"R1 +replace +\d +UV275-B\n +why: R1-5"),
        ("light evaluate readings.csv --generic", r"forward_coverage_90 +default"),
        ("light tm21 readings.csv", r"withheld: fewer than 10 units"),
        ("ltb forecast catalog.csv --as-of 2027-01-01", r"UV275-B +Last Time Buy +2027-09-30 .* announced"),
        ("ltb evaluate catalog.csv --learner naive --split as-of", r"as of \S+ +survival +- +\d+\.\d+ +0\.\d+"),
        ("resolution recommend cases.csv --history decided.csv", r"open-4 +FAN-80 +stock +history .* unfamiliar"),
        (PLAN, r"UV275-B +urgent +short +2027-03-31 +\w+ +\d+ +2027-09-30\n +why: The LTB is announced"),
        (f"{PLAN} --by product", r"Water reactor .* \d{6}"),
    ],
)
def test_a_commands_table_fits_80_columns_with_what_a_decision_needs(run, command, needed):
    table = run(command).stdout
    assert max(map(len, table.splitlines())) <= 80
    assert re.search(needed, table), table


def test_standard_error_names_what_was_left_out_and_wide_shows_it(run):
    narrow, wide = run(PLAN), run(f"{PLAN} --wide")
    assert re.search(r"No room for .*used_in\. Add --wide", narrow.stderr)
    assert "Surface unit" not in narrow.stdout
    assert re.search(r"UV275-B .* Surface unit; Water reactor +The LTB is announced", wide.stdout)
    assert "No room" not in wide.stderr
    assert run(PLAN, columns=1000).stdout == wide.stdout
    assert 80 < max(map(len, run(PLAN, columns=140).stdout.splitlines())) <= 140


@pytest.mark.parametrize("format", ["csv", "jsonl"])
def test_the_width_changes_no_other_format(run, format):
    assert run(f"{PLAN} --format {format}", columns=40).stdout == run(f"{PLAN} --format {format} --wide").stdout


def test_a_long_id_is_whole_and_costs_no_column(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    ids = [f"plant-7/line-3/reactor-12/head-4/led-{number:04}" for number in (1, 2)]
    print_table(pl.DataFrame({"device_id": [*ids, "short"], "health": "healthy", "left": [1200, 30, 4]}))
    assert capsys.readouterr().out.splitlines() == [
        "device_id  health   left",
        "---------  -------  ----",
        ids[0],
        "           healthy  1200",
        ids[1],
        "           healthy    30",
        "short      healthy     4",
    ]


def test_a_field_name_from_a_topic_cannot_steer_the_terminal(capsys):
    print_table(pl.DataFrame({"a\x1b": ["x"], "a ": ["y"]}))
    assert capsys.readouterr().out.split() == ["'a\\x1b'", "a", "-------", "--", "x", "y"]


def test_a_long_remark_that_repeats_is_written_once():
    texts = pl.DataFrame({"id": ["a", "b", "c"], "why": ["one two three four five six", *["seven eight nine ten"] * 2]})
    assert lay_out(texts, [], ["why"], 24).text.splitlines()[-4:] == [
        "    why: seven eight",
        "    nine ten",
        "c",
        "    why: as above",
    ]


WORDS = st.text("ab-7é灯", min_size=1, max_size=15)
SENTENCES = st.lists(st.text("ab-7é", min_size=1, max_size=15), min_size=1, max_size=20).map(" ".join)


@given(st.lists(st.tuples(WORDS, WORDS, WORDS, SENTENCES), min_size=1, max_size=5), st.integers(40, 150))
def test_any_table_fits_and_each_text_is_whole_or_its_column_is_named(rows, width):
    texts = pl.DataFrame(rows, ["device_id", "some_number", "other_long_name", "why"], orient="row")
    text, left_out = lay_out(texts, ["some_number"], ["why"], width)
    assert max(map(cell_len, text.splitlines())) <= width
    assert not {"device_id", "why"} & set(left_out)
    for cells in texts.drop(left_out):
        assert all(cell in " ".join(text.split()) for cell in cells)
