"""The tutorials and the task pages, followed as a reader would follow them."""

import re
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from fadecast.cli.main import app
from tests.conftest import ROOT
from tests.manual.pages import blocks, commands

# A model that is learned on another kind of processor differs in its last digits, and its far forecasts by more.
NUMBERS_WITHIN = 0.05
DATES_WITHIN_DAYS = 14
_NUMBER = re.compile(r"(-?\d[\d,]*(?:\.(\d+))?)%?[.,]?")
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)[.,]?")


def same_word(shown, printed):
    if all(dates := [_DATE.fullmatch(word) for word in (shown, printed)]):
        first, second = (date.fromisoformat(found[1]) for found in dates)
        return abs((first - second).days) <= DATES_WITHIN_DAYS
    if all(numbers := [_NUMBER.fullmatch(word) for word in (shown, printed)]):
        first, second = (float(found[1].replace(",", "")) for found in numbers)
        last_digit = 10 ** -len(numbers[0][2]) if numbers[0][2] else 0
        return first == pytest.approx(second, rel=NUMBERS_WITHIN, abs=1.5 * last_digit)
    return shown == printed or set(shown + printed) == {"-"}


def same_line(shown, printed):
    return len(shown.split()) == len(printed.split()) and all(map(same_word, shown.split(), printed.split()))


def shows(excerpt, printed):
    """Whether these are the printed lines, where a line of `...` stands for any lines."""
    if not excerpt:
        return not printed
    if excerpt[0] == "...":
        return any(shows(excerpt[1:], printed[skipped:]) for skipped in range(len(printed) + 1))
    return bool(printed) and same_line(excerpt[0], printed[0]) and shows(excerpt[1:], printed[1:])


def follow(page):
    """Save the page's files and run its commands, and hold what they print to what the page shows."""
    examples = [set(path.read_text().splitlines()) for path in (ROOT / "examples").glob("*.csv")]
    for language, text, file_name in blocks(page):
        if file_name:
            Path(file_name).write_text(text)
        elif language == "csv":
            assert any(set(text.splitlines()) <= lines for lines in examples), f"no example file has:\n{text}"
        elif language == "sh":
            assert len(commands(text)) == len(text.replace("\\\n", "").splitlines()), "only fadecast can be run"
            for arguments in commands(text):
                done = CliRunner().invoke(app, arguments, env={"COLUMNS": "80"}, catch_exceptions=False)
                assert done.exit_code == 0, done.stderr
                assert done.stdout or "--out" in arguments
        elif language == "text":
            outputs = [output.rstrip().splitlines() for output in (done.stdout, done.stderr)]
            assert any(shows(text.splitlines(), lines) for lines in outputs), f"{text}\nis not in:\n{done.output}"


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)


def test_the_reliability_tutorial_ends_with_its_visit():
    follow("tutorials/reliability.md")
    assert all(Path(report).stat().st_size for report in ("fleet.html", "visit.html"))


def test_the_obsolescence_tutorial_ends_with_its_order():
    follow("tutorials/obsolescence.md")
    orders = pl.read_excel("plan.xlsx", sheet_name="Purchasing").select("part_number", "last_buy_quantity", "order_by")
    assert orders.rows() == [("UV275-B", 3650, date(2027, 9, 30))]
    assert Path("plan.html").stat().st_size


SLOW_TASKS = ["forecast-a-fleet", "plan-a-visit", "check-and-train-a-model", "qualify-an-led", "plan-a-last-buy"]


@pytest.mark.parametrize(
    "task",
    [
        "check-a-bom",
        "track-parts",
        "resolve-a-case",
        *(pytest.param(task, marks=pytest.mark.slow) for task in SLOW_TASKS),
    ],
)
def test_a_task_pages_commands_print_what_it_shows(task):
    follow(f"tasks/{task}.md")


@pytest.mark.parametrize(
    ("excerpt", "is_shown"),
    [
        ("...|b 1,010 2027-03-05|...", True),
        ("a 1|...|c 0.51", True),
        ("a 1|c 0.50", False),
        ("a 2|...", False),
        ("...|b 1,100 2027-03-01|...", False),
        ("...|b 1,000 2027-04-01|...", False),
        ("...|b 1,000 2027-03-01", False),
    ],
)
def test_an_excerpt_may_differ_only_in_its_last_digits(excerpt, is_shown):
    assert shows(excerpt.split("|"), ["a  1", "b  1000  2027-03-01", "c  0.50"]) == is_shown
