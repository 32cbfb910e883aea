import logging
import re
from datetime import date

import polars as pl
import pytest
from typer.testing import CliRunner

from fadecast.api.ltb import forecast_ltb, load_catalog
from fadecast.api.ltb_changes import ltb_changes
from fadecast.cli.ltb import app
from fadecast.errors import InputError
from fadecast.models.ltb.parts import Sighting, stage_of
from fadecast.tables.parts import date_in_name
from tests.catalog.support import TODAY, loaded, written

EXPORT = "part_number,manufacturer,status,ltb_date,package\nA1,Acme,Active,,QFN\nB1,Acme,Active,,\n"
NOTICE = "MPN,Last Time Buy Date\na1,2027-09-30\n"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, env={"COLUMNS": "1000"})
    assert result.exit_code == 0, result.stderr
    return result


@pytest.mark.parametrize(
    ("stage", "statuses"),
    [
        ("active", "active and preferred|Full Production|on request|coming soon|Discontinued at Digi-Key|Active/New"),
        ("declining", "Active, Not Rec|not for new design|Active (NRND)|NRND - use ABC123"),
        ("last_buy", "End of Life|EOL|Lifetime|LIFEBUY|Last Time Buy (LTB)|Scheduled for Obsolescence"),
        ("ended", "discontinued|Last Shipments|Obsolete (no stock)|Discontinued by manufacturer|Not Active"),
        (None, "Purple|Active (until June)|?"),
    ],
)
def test_statuses_as_published(stage, statuses):
    assert {status: stage_of(status) for status in statuses.split("|")} == dict.fromkeys(statuses.split("|"), stage)


def test_no_sources_give_an_empty_catalog():
    catalog = load_catalog([])
    assert catalog.find("A1").match == "rejected"


def test_a_refreshed_export_erases_no_notice_and_ends_no_part(tmp_path):
    catalog = loaded(tmp_path, EXPORT, NOTICE, "part_number,status,ltb_date,package\nA1,Active,,\n")
    assert catalog.forecasts()["A1"].ltb_date == date(2027, 9, 30)
    assert catalog.parts["A1"].features == {"package": "QFN"}
    assert catalog.forecasts()["B1"].stage == "active"


@pytest.mark.parametrize("rest", ["status\nA1,Notice withdrawn", "status,replace\nA1,Active,true"])
def test_a_file_can_withdraw_a_notice(tmp_path, rest):
    forecast = loaded(tmp_path, EXPORT, NOTICE, f"part_number,{rest}\n").forecasts()["A1"]
    assert (forecast.stage, forecast.ltb_date) == ("active", None)


def test_a_named_column_need_be_in_only_one_file(tmp_path):
    paths = written(tmp_path, EXPORT, "Item,Order by\nA1,2027-09-30\n")
    named = "--column", "part_number=Item", "--column"
    assert "2027-09-30" in run("forecast", *paths, *named, "ltb_date=Order by").stdout
    with pytest.raises(InputError, match="no catalog has a column 'Born'"):
        run("forecast", *paths, *named, "introduced=Born")


def test_an_export_that_contradicts_a_notice_is_pointed_out(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    loaded(tmp_path, "part_number,status,ltb_date\nA1,LTB,2027-09-30\nB1,LTB,\n", EXPORT)
    assert "keep an LTB date: 'A1'" in caplog.text
    assert "an earlier file had ending: 'B1'" in caplog.text


def test_a_sellers_status_never_displaces_the_makers(tmp_path):
    sellers = "MPN,Supplier,Status\nA1,Digi-Key,Discontinued at Digi-Key\nB1,Rochester Electronics,Active\n"
    catalog = loaded(tmp_path, "part_number,status\nA1,Last Time Buy\nB1,Obsolete\n", sellers)
    assert [one.status for one in catalog.forecasts().values()] == ["Last Time Buy", "Obsolete"]


def test_a_notice_that_could_be_either_makers_is_left_out_with_the_cause(tmp_path, caplog):
    catalog = loaded(tmp_path, EXPORT + "A1,Beta,Active,,\n", NOTICE)
    assert not any(one.ltb_date for one in catalog.forecasts().values())
    assert "file1.csv, row 2: row left out: 'a1' can be A1 (Acme, Active) or A1 (Beta, Active)" in caplog.text


def test_one_table_that_lists_both_cases_keeps_them_apart(tmp_path):
    catalog = loaded(tmp_path, "part_number,status\nAB1,Active\nab1,Obsolete\n")
    assert [catalog.find(number).key for number in ("AB1", "ab1", "Ab1")] == ["AB1", "ab1", None]


def test_a_repeated_part_takes_its_latest_introduction(tmp_path, caplog):
    catalog = loaded(tmp_path, "part_number,introduced,status\nA1,2020-01-01,Active\nA1,2019-01-01,NRND\n")
    assert (catalog.parts["A1"].introduced, catalog.parts["A1"].status) == (date(2020, 1, 1), "NRND")
    assert "row 3: the part number is repeated" in caplog.text


@pytest.mark.parametrize(
    ("name", "day"),
    [
        ("aos-2024-11.csv", date(2024, 11, 1)),
        ("export_20250630T1200.xlsx", date(2025, 6, 30)),
        ("2025-06-30 parts.csv", date(2025, 6, 30)),
        ("LM2025-12.csv", None),
        ("parts-2025-13.csv", None),
        ("parts-2025.csv", None),
    ],
)
def test_the_date_in_a_files_name(name, day):
    assert date_in_name(name) == day


def test_snapshots_give_one_history_by_name_or_column_and_in_any_order(tmp_path, caplog):
    statuses = {"2025-01": "Active", "2025-07": "Full Production", "2026-01": "NRND", "2026-03": "", "2026-07": "LTB"}
    texts = [f"part_number,status\nA1,{status}\n" for status in statuses.values()]
    names = [f"acme-{month}.csv" for month in statuses]
    rows = "".join(f"A1,{status},{month}-01\n" for month, status in reversed(statuses.items()))
    by_name = loaded(tmp_path, *texts, names=names).parts["A1"]
    assert by_name.seen == (
        Sighting("active", date(2025, 1, 1), date(2025, 7, 1)),
        Sighting("declining", date(2026, 1, 1), date(2026, 1, 1)),
        Sighting("last_buy", date(2026, 7, 1), date(2026, 7, 1)),
    )
    assert loaded(tmp_path, "part_number,status,Snapshot Date\n" + rows).parts["A1"] == by_name
    assert loaded(tmp_path, *texts[::-1], names=names[::-1]).parts["A1"].seen == by_name.seen
    assert "acme-2025-01.csv is older than acme-2026-07.csv" in caplog.text


def test_statuses_alone_are_counted_and_ranked(tmp_path):
    text = (
        "Mfr Part #,Product Status\nA,Active\nB,Not For New Designs\nC,Obsolete\nD,End of Life\nE,Last Time Buy\nF,\n"
    )
    result = run("forecast", *written(tmp_path, text))
    rows = [re.split(" {2,}", line)[:2] for line in result.stdout.splitlines()[2:]]
    assert [number for number, _ in rows] == list("DECBAF")
    assert rows[0][1] == "End of Life"
    assert "6, of which 2 in their last-time buy, 1 ended, 1 not for new designs, 1 active, 1 of" in result.stderr


def test_each_kind_of_change(tmp_path):
    cases = {
        "last_buy": ("Active,", "Active,2027-09-30"),
        "ended": ("NRND,", "Obsolete,"),
        "earlier": ("LTB,2028-01-01", "LTB,2027-06-01"),
        "declining": ("Active,", "NRND,"),
        "disputed": ("LTB,2028-01-01", "Active,"),
        "later": ("LTB,2028-01-01", "LTB,2029-01-01"),
        "reinstated": ("LTB,2028-01-01", "Notice withdrawn,"),
        "reworded": ("New,", "Full Production,"),
        "missing": ("Active,", None),
        "added": (None, "New,"),
        "blank": ("LTB,2028-01-01", ","),
        "same": ("Active,", "ACTIVE,"),
        "dropped by a seller": ("Active,", "Discontinued at Digi-Key,"),
    }
    texts = [
        "part_number,status,ltb_date\n" + "".join(f"{name},{pair[n]}\n" for name, pair in cases.items() if pair[n])
        for n in (0, 1)
    ]
    changes = ltb_changes(*written(tmp_path, *texts), as_of=TODAY)
    assert changes["change"].to_list() == changes["part_number"].to_list() == list(cases)[:10]


def test_a_second_maker_is_added_and_changes_nothing_about_the_first(tmp_path):
    changes = ltb_changes(*written(tmp_path, EXPORT, EXPORT + "A1,Beta,Obsolete,,\n"))
    assert changes["manufacturer", "change"].rows() == [("Beta", "added")]


def test_every_real_export_is_read_with_no_option_and_every_status_known(shared_data):
    paths = sorted((shared_data / "snapshots").glob("*.csv"))
    assert len(paths) == 7
    for path in paths:
        frame = forecast_ltb(path, as_of=TODAY)
        assert frame["status"].count() > 300
        assert frame["stage"].count() == frame["status"].count()


def test_the_parts_that_a_maker_ended_are_found(shared_data):
    old, new = (shared_data / "snapshots" / f"aos-{month}.csv" for month in ("2024-11", "2026-05"))
    result = run("changes", old, new, "--format", "csv")
    ending = pl.read_csv(result.stdout.encode()).filter(pl.col("change").is_in(["last_buy", "ended"]))
    assert ending.filter(old_status="Full Production").height == 90
    assert "70 from Full Production to Last Time Buy" in result.stderr
