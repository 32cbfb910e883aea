"""Whole plans: the manual's example on the topics, run as it is written, and simulated fleets."""

import json
import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from benchmarks.plan_fleets import any_fleet, quarter_fleet
from benchmarks.plan_service import last_buy
from fadecast.api.plan import plan_purchases
from tests.conftest import ROOT
from tests.manual.pages import blocks
from tools.deployment import wait_for


def test_wear_and_a_notice_give_an_alert_a_recommendation_and_a_quantity(deployment, tmp_path):
    def run(script):
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        shell = ["sh", "-ec", script]
        return subprocess.check_output(shell, cwd=tmp_path, env=deployment.environment() | path, text=True)

    def last_plan():
        return next((plan for plan in reversed(deployment.read("plans")) if plan["part_number"] == "UV275-B"), {})

    send, tail, _ = (block.text for block in blocks("tasks/keep-plans-up-to-date.md"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    worker = deployment.start(tick_seconds=1).wait_ready()
    run(send)
    files = {"supply": tmp_path / "supply.csv", "readings": ROOT / "examples" / "readings.csv", "model": "generic"}
    expected = plan_purchases(pl.DataFrame({"part_number": ["UV275-B"]}), tmp_path / "notice.csv", **files)
    wait_for(lambda: last_plan().get("reason") == expected["reason"].item(), "the plan that the files give")

    printed = [
        message for message in map(json.loads, run(tail).splitlines()) if message.get("part_number") == "UV275-B"
    ]
    assert {"ltb_announced", "shortfall"} <= {alert.get("kind") for alert in printed if alert.get("state") == "raised"}
    answer = [message for message in printed if "case_id" in message][-1]
    assert (answer["case_id"], answer["resolution"], answer["source"]) == ("ltb:UV275-B", "last_buy", "planner")
    plan = printed[-1]
    assert (plan["status"], plan["demand_from"], plan["last_buy_quantity"] % 25) == ("short", ["wear"], 0)
    wait_for(lambda: worker.metric("fadecast_parts_short") == 1, "the gauge of short parts")

    deployment.send("supply", [("UV275-B", {"on_order": plan["last_buy_quantity"]})])
    wait_for(lambda: last_plan()["status"] == "covered", "the order to cover the part")
    assert [alert["state"] for alert in deployment.read("alerts") if alert["kind"] == "shortfall"][-1] == "cleared"


def test_plans_from_real_life_forecasts_mostly_suffice_with_a_modest_surplus():
    fleets = [any_fleet(seed) for seed in range(14)]
    bought = [last_buy(fleet, 0.95, "generic") for fleet in fleets]
    assert sum(units >= fleet.needed for units, fleet in zip(bought, fleets, strict=True)) >= 12
    assert sum(bought) < 1.6 * sum(fleet.needed for fleet in fleets)


@pytest.mark.parametrize("model", [None, "generic"])
def test_a_deep_early_drop_does_not_multiply_a_quarters_spares(model):
    fleet = quarter_fleet("burn-in", "staggered", 0)
    assert fleet.needed <= last_buy(fleet, 0.95, model) < 130
