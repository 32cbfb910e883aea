"""`--report` on each file command shows the rows that the command prints, and says what they came from."""

import json

import pytest
from playwright.sync_api import expect

from fadecast import plan_visit
from tests.conftest import ROOT
from tests.view.using import cells, chart, choose, exported, fact, open_report, open_tab, panel, tiles


@pytest.fixture
def run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT / "examples")
    return lambda command: list(map(json.loads, open_report(page, tmp_path / "report.html", *command.split())))


def about(page):
    return expect(page.locator("#about"))


@pytest.mark.parametrize(
    ("command", "fields", "header"),
    [
        ("light units reactors.csv --limit 0.75 --model generic", "unit_id health replace_count", "Limit: 0.75"),
        ("light lots reactors.csv --model generic", "name devices", "As of: 2026-12-21 · Readings: reactors.csv"),
        ("light visit reactors.csv --by 2027-06-30 --model generic", "site action quantity reason", "2027-06-30"),
        ("ltb forecast catalog.csv --as-of 2026-07-01", "part_number source", "As of: 2026-07-01 · Catalogs: cat"),
    ],
)
def test_the_report_opens_at_the_printed_rows(command, fields, header, run, page):
    def figures(rows):
        return sorted(tuple(str(row[field]) for field in fields.split()) for row in rows)

    printed = run(command)
    assert figures(exported(page)) == figures(printed) != []
    about(page).to_contain_text(header)
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_report_has_an_alert_for_each_unit_that_is_under_its_limit(run, page):
    printed = run("light units reactors.csv --limit 0.75 --model generic")
    under = {row["unit_id"] for row in printed if row["output"] < 0.75}
    open_tab(page, "Alerts")
    assert {row["unit_id"] for row in exported(page) if row["kind"] == "unit_below_limit"} == under != set()


def test_a_report_marks_the_devices_that_are_overdue_at_its_newest_reading(run, page, tmp_path):
    file = tmp_path / "gone.csv"
    days = {"read": 28, "late": 26, "gone": 10}
    rows = [f"{name},{24 * day},1,2026-02-{day + 1:02}" for name, count in days.items() for day in range(count)]
    file.write_text("\n".join(["device_id,hours,relative_output,time", *rows, "untimed,0,1,", ""]))
    run(f"light forecast {file} --model generic")
    open_tab(page, "Alerts")
    assert [(row["kind"], row["device_id"]) for row in exported(page)] == [("device_silent", "gone")]


def test_a_lot_that_cannot_be_compared_is_not_shown_as_cleared(run, page, tmp_path):
    file = tmp_path / "young.csv"
    file.write_text("device_id,hours,relative_output,lot\na,0,1,7\na,100,1,7\n")
    run(f"light lots {file}")
    cells(page, "Finding").to_have_text(["Withheld"])


def test_a_report_of_readings_has_every_view_and_scores_a_learned_model_on_later_hours_alone(run, page):
    printed = run("light forecast reactors.csv")
    assert {row["device_id"] for row in exported(page)} == {row["device_id"] for row in printed}
    chart(page, "Readings")
    tabs = ["Fleet48", "Units6", "Next visit", "Lots and sites", "Models1"]
    expect(page.locator("#tabs a")).to_contain_text(tabs)
    open_tab(page, "Lots and sites")
    expect(page.locator("#summary h2")).to_have_text("2544Wears fast")
    open_tab(page, "Alerts")
    assert [row["lot"] for row in exported(page) if row["kind"] == "wears_fast"] == ["2544"]
    open_tab(page, "Models")
    chart(page, "10 °C cooler")
    [model] = exported(page)
    readings = len((ROOT / "examples" / "reactors.csv").read_text().splitlines())
    assert 0.2 * readings < int(model["scored"]) < 0.35 * readings
    assert 0.8 < float(model["held"]) < 1


@pytest.mark.parametrize("file", ["reactors.csv", "readings.csv"], ids=["in units", "on their own"])
def test_the_visit_that_the_page_reads_off_the_dates_replaces_what_the_command_would(file, run, page):
    run(f"light forecast {file} --model generic")
    open_tab(page, "Next visit")
    lines = [line for line in exported(page) if line["action"] == "replace"]
    planned = plan_visit(file, by=lines[0]["until"], model="generic").filter(action="replace")
    assert {name for line in lines for name in line["devices"].split("; ")} == set(planned["devices"].explode())


def test_a_filtered_report_names_its_filters_and_holds_nothing_of_other_sites(run, page):
    printed = run("light forecast reactors.csv --model generic --site HILLSIDE --due-by 2027-03-01")
    about(page).to_contain_text("Site: HILLSIDE · Due by: 2027-03-01")
    assert {row["device_id"] for row in exported(page)} == {row["device_id"] for row in printed}
    for title in ("Units", "Next visit", "Alerts"):
        open_tab(page, title)
        assert {row["site"] for row in exported(page)} == {"hillside"}
    expect(page.locator("#tabs a")).to_have_count(4)


def test_a_plans_report_has_its_rejected_rows_and_its_products(run, page, tmp_path):
    bom = tmp_path / "bom.csv"
    bom.write_text((ROOT / "examples" / "bom.csv").read_text() + "FAN-80,many,Fan,Water reactor\n")
    printed = run(f"plan {bom} --catalog catalog.csv --products products.csv --supply supply.csv --as-of 2027-01-01")
    about(page).to_contain_text("As of: 2027-01-01 · BOMs: bom.csv · Catalogs: catalog.csv")
    assert len(exported(page)) == len(printed)
    fact(page, "LTB date").to_contain_text(printed[0]["ltb_date"])
    chart(page, "Expected demand")
    unplanned = sum(row["status"] == "unplanned" for row in printed)
    tiles(page).to_contain_text([f"{unplanned} Unplanned", "2 Rejected row"])
    page.get_by_role("button", name="Rejected row").click()
    cells(page, "Resolution").to_contain_text(["no part number", "many"])
    choose(page, "bom.csv, row 11: FAN-80")
    panel(page).to_contain_text("many")
    open_tab(page, "Products")
    chart(page, "Part by part")


def test_two_makers_parts_of_one_number_are_two_rows_that_export_as_that_number(run, page, tmp_path):
    catalog = tmp_path / "catalog.csv"
    catalog.write_text("part_number,manufacturer,ltb_date\n007,Alder,2027-06-30\n007,Birch,2031-01-31\n")
    run(f"ltb forecast {catalog} --as-of 2027-01-01")
    assert [(row["part_number"], row["manufacturer"]) for row in exported(page)] == [("007", "Alder"), ("007", "Birch")]
    page.locator("#rows a").last.click()
    fact(page, "Last-time buy").to_have_text("2031-01-31")


def test_a_report_of_cases_links_to_the_decided_ones_that_they_are_like(run, page):
    printed = run("resolution recommend cases.csv --history decided.csv")
    assert {row["case_id"] for row in exported(page) if row["state"] == "open"} == {row["case_id"] for row in printed}
    like = page.locator("#more li a").first
    name = like.inner_text()
    like.click()
    expect(page.locator("#summary h2")).to_have_text(f"{name}Decided")
    panel(page).to_contain_text("Decided on these facts")
