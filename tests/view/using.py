"""What a user does and sees on the page."""

import csv
import io

from playwright.sync_api import expect
from pypdf import PdfReader
from typer.testing import CliRunner

from fadecast.cli.main import app

TODAY = "2027-06-01"
PHONE = {"width": 375, "height": 667}


def listed(page):
    return expect(page.locator("#rows td:first-child a"))


def cells(page, title):
    """The cells of the column with this title."""
    expect(page.locator("#head")).to_contain_text(title)
    place = page.locator("#head th").all_text_contents().index(title)
    return expect(page.locator(f"#rows td:nth-child({place + 1})"))


def panel(page):
    return expect(page.locator("#detail"))


def fact(page, label):
    return expect(page.locator(".facts > div", has=page.get_by_text(label, exact=True)).locator("dd"))


def tiles(page):
    return expect(page.locator("#tiles button"))


def open_tab(page, title):
    page.locator("#tabs a", has_text=title).click()
    expect(page.locator("#tabs [aria-current=true]")).to_contain_text(title)


def choose(page, name):
    page.locator("#rows").get_by_role("link", name=name, exact=True).click()
    expect(page.locator("#summary h2")).to_contain_text(name.removeprefix("Lot "))


def chart(page, legend):
    """The chart's traces and shapes by name, once its legend holds this text."""
    expect(page.locator("#chart .legend")).to_contain_text(legend)
    drawn = page.evaluate("(({data, layout}) => [...data, ...layout.shapes ?? []])(document.getElementById('chart'))")
    return {item["name"]: item for item in drawn}


def exported_text(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    return download.value.path().read_bytes().decode()


def exported(page):
    return list(csv.DictReader(io.StringIO(exported_text(page).removeprefix("\ufeff"), newline="")))


def printed(page):
    """The sheets of a print with the browser's defaults, which leave out backgrounds."""
    return PdfReader(io.BytesIO(page.pdf(format="A4"))).pages


def open_report(page, report, *command):
    """Run a command with `--report`, and open that. Returns what the command printed, as JSON lines."""
    arguments = [*map(str, command), "--format=jsonl", f"--report={report}"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    page.goto(report.as_uri())
    expect(page.locator("#status")).to_contain_text("Written")
    return result.stdout.splitlines()
