import json

import polars as pl
import pytest
from typer.testing import CliRunner

from fadecast.api.plan import plan_purchases
from fadecast.cli.main import app
from fadecast.domain.supply.matching import CatalogIndex
from fadecast.errors import InputError
from fadecast.messages.supply import Plan
from fadecast.tables import read_table
from tests.conftest import ROOT

EXAMPLES = ROOT / "examples"
CATALOG = pl.DataFrame({"part_number": ["SOON", "LATE", "LM317T"], "ltb_date": ["2027-03-01", "2029-01-01", None]})


def planned(tmp_path, bom, supply=None, **more):
    (tmp_path / "bom.csv").write_text(bom)
    if supply:
        (more.setdefault("supply", tmp_path / "supply.csv")).write_text(supply)
    return plan_purchases(tmp_path / "bom.csv", CATALOG, as_of="2027-01-01", support_until="2031-01-01", **more)


def test_one_part_on_two_lines_has_the_demand_of_both(tmp_path):
    plans = planned(tmp_path, "part_number,quantity\nSOON,4\nSOON,6\n", builds_per_year=1)
    assert plans.select("bom_rows", "bom_quantity", "demand_expected").rows() == [([2, 3], 10, 40)]


def test_every_row_is_matched_ambiguous_or_rejected_and_the_soonest_to_act_is_first(tmp_path):
    bom = "MPN,Qty,stock\nLATE,1,\nlm317t,1,\nNOPE,1,\n,2,\nSOON,1,\nSOON,-3,\nLATE,some,\nLATE,1,lots\n"
    plans = planned(tmp_path, bom, products_in_service=100, failure_rate=0.01)
    assert plans["part_number"].head(2).to_list() == ["SOON", "LATE"]
    rows = plans.explode("bom_rows").sort("bom_rows")
    assert rows["bom_rows"].to_list() == list(range(2, 10))
    assert rows["match"].to_list() == ["matched", "ambiguous", "rejected", "rejected", "matched"] + ["rejected"] * 3
    assert rows.filter(pl.col("match") != "matched")["match_reason"].null_count() == 0
    assert set(Plan.model_fields) <= set(plans.columns)


@pytest.mark.parametrize(
    ("written", "maker", "match"),
    [
        ("LM317T", "TI", "matched"),
        ("LM317T", "Onsemi", "ambiguous"),
        ("LM317T/NOPB", None, "ambiguous"),
        ("LM 317 T", None, "ambiguous"),
        ("BAV99", None, "ambiguous"),
        ("123456", None, "ambiguous"),
        ("LM3171", None, "rejected"),
    ],
)
def test_a_near_part_number_is_only_suggested(written, maker, match):
    index = CatalogIndex({"LM317T": "Texas Instruments", "BAV99,215": None, "00123456": None})
    assert index.find(written, maker).match == match


def test_the_supply_file_outranks_the_bom_and_the_flags(tmp_path):
    bom, supply = "part_number,stock,unit_cost\nSOON,1,2\n", "part_number,stock,yearly_use\nSOON,7,10\n"
    plan = planned(tmp_path, bom, supply, products_in_service=1000, failure_rate=0.5).row(0, named=True)
    assert (plan["stock"], plan["demand_expected"]) == (7, 40)
    assert plan["costs"]["last_buy"] == 2 * plan["last_buy_quantity"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("SOON,5\nSOON,6", "row 3.*row 2"), ("SOON,-5", "row 2: stock"), ("LATE,1\nSOON,lots", "row 3")],
)
def test_supply_that_cannot_be_trusted_stops_the_plan(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        planned(tmp_path, "part_number\nSOON\n", f"part_number,stock\n{rows}\n")


@pytest.mark.parametrize("name", ["kicad_bom_orangecrab.csv", "altium_bom_pixhawk.xlsx"])
def test_each_row_of_a_published_bom_is_accounted_for(shared_data, name):
    path = shared_data / "as-published" / name
    rows = plan_purchases(path, CATALOG)["bom_rows"].explode().sort()
    assert rows.to_list() == read_table(path, "bom").frame["_row"].to_list() != []


def test_the_command_gives_the_plans_of_the_stream(desk, tmp_path):
    files = {"catalog": "parts", "supply": "supply"}
    for name, kind in files.items():
        desk.send(kind, *read_table(EXAMPLES / f"{name}.csv", kind).messages())
    arguments = [f"--{name}={EXAMPLES / name}.csv" for name in files] + [f"--report={tmp_path / 'plans.html'}"]
    done = CliRunner().invoke(
        app, ["plan", str(EXAMPLES / "bom.csv"), *arguments, "--as-of=2027-01-01", "--format=jsonl"]
    )
    printed = {plan["part_number"]: plan for plan in map(json.loads, done.stdout.splitlines())}
    assert len(desk.last("plans")) == 6
    for part, plan in desk.last("plans").items():
        for name in ("status", "reason", "act_by", "last_buy_quantity", "quarters"):
            assert printed[part][name] == plan.get(name)
    assert (tmp_path / "plans.html").exists()
