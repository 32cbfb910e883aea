import json
import random
import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fadecast.domain.supply.demand import demand_message
from fadecast.domain.supply.sample import sample_messages, simulate_cases
from fadecast.messages.supply import Case, Supply
from fadecast.streams.metrics import GAUGES

NOTICE = {"part_number": "P", "ltb_date": "2027-06-30"}
HELD = {"part_number": "P", "stock": 10, "yearly_use": 100, "support_until": "2031-01-01"}


def wearing(part, partition, devices):
    return demand_message(part, partition, np.full(devices, 2000), np.tile([5e3, 7e3, 9e3], (devices, 1)), 1.0)


def test_a_shortfall_is_one_episode_that_a_purchase_clears_across_restarts(desk):
    desk.send("supply", HELD)
    assert desk.shortfalls() == []
    desk.send("parts", NOTICE)
    desk.send("supply", {"part_number": "P", "stock": 9})
    desk.restart()
    assert desk.shortfalls() == [("shortfall:P:1", "raised")]
    desk.send("supply", {"part_number": "P", "on_order": desk.last("plans")["P"]["last_buy_quantity"]})
    desk.send("supply", {"part_number": "P", "stock": 8})
    assert desk.shortfalls()[1:] == [("shortfall:P:1", "cleared")]
    desk.send("supply", (b"P", None))
    assert desk.last("plans") == {}
    desk.restart()
    desk.send("supply", HELD)
    assert desk.shortfalls()[2:] == [("shortfall:P:2", "raised")]


def test_plans_add_the_wear_of_all_partitions(desk, new_desk):
    desk.send("demand", wearing("P", 0, 99), wearing("P", 0, 30), wearing("P", 1, 70), wearing("P", 2, 5))
    desk.send("demand", wearing("P", 2, 0))
    alone = new_desk()
    alone.send("demand", wearing("P", 0, 100))
    assert desk.last("plans") == alone.last("plans")
    assert desk.last("plans")["P"]["devices"] == 100


def test_a_part_within_its_lead_time_opens_a_case_that_the_user_can_take_over(desk):
    desk.send("parts", NOTICE | {"ltb_date": "2029-01-01"})
    assert desk.last("resolutions") == {}
    desk.send("supply", {"part_number": "P", "qualification_months": 30})
    opened = desk.last("resolutions")["ltb:P"]
    assert (opened["automatic"], opened["source"], opened["resolution"]) == (True, "planner", "last_buy")
    assert {"yearly_use", "stock", "support_until"} <= set(opened["missing"])
    desk.send("cases", {"case_id": "ltb:P", "stock": 1000, "yearly_use": 1})
    assert desk.last("resolutions")["ltb:P"]["resolution"] == "stock"
    desk.send("cases", (b"ltb:P", None), {"case_id": "mine", "part_number": "P"})
    assert desk.last("resolutions").keys() == {"mine"}


def test_a_withdrawn_notice_withdraws_the_case_and_clears_the_alert(desk):
    desk.send("parts", NOTICE)
    desk.send("supply", HELD)
    desk.send("parts", NOTICE | {"ltb_date": None})
    assert desk.last("resolutions") == {}
    assert desk.shortfalls()[-1] == ("shortfall:P:1", "cleared")


def test_a_last_buy_is_recommended_until_its_last_day_and_never_after(desk):
    desk.send("parts", NOTICE)
    desk.send("supply", HELD)
    desk.tick(datetime(2027, 6, 30, 23, tzinfo=UTC))
    assert desk.last("resolutions")["ltb:P"]["resolution"] == "last_buy"
    desk.tick(datetime(2027, 7, 1, tzinfo=UTC))
    answer = desk.last("resolutions")["ltb:P"]
    assert answer["resolution"] == "substitution"
    assert "2027-06-30" in answer["ruled_out"]["last_buy"]


def test_decided_cases_teach_and_are_never_overwritten(desk):
    facts = {"substitute_exists": True, "safety_related": False, "redesign_hard": "No", "stock_years": 2}
    desk.send("cases", {"case_id": "new", "product_years_left": 9, **facts})
    assert desk.last("resolutions")["new"]["source"] == "planner"
    desk.send("cases", *simulate_cases(60))
    answer = desk.last("resolutions")["new"]
    assert (answer["source"], answer["resolution"]) == ("history", "substitution")
    desk.send("cases", {"case_id": "new", "resolution": "Last-Time Buy"}, settle=False)
    desk.send("cases", {"case_id": "new", "resolution": None, "stock_years": 3})
    answer = desk.last("resolutions")["new"]
    assert (answer["state"], answer["resolution"]) == ("decided", "last_buy")
    gauges = desk.processor.gauges()
    assert (gauges["cases", "open"], gauges["cases", "decided"]) == (0, 61)
    assert ("model_timestamp_seconds", "resolution") in gauges
    assert {name for name, _ in gauges} <= GAUGES.keys()


@pytest.mark.parametrize("seed", range(3))
def test_final_answers_do_not_depend_on_interleaving_job_timing_or_restarts(new_desk, seed):
    later = datetime(2027, 3, 1, tzinfo=UTC)
    inputs = sample_messages(later.date()) | {"demand": [wearing("UV275-B", n, 40) for n in range(3)]}
    inputs["cases"] = inputs["cases"][-25:]
    calm = new_desk()
    calm.tick(later)
    for kind, messages in inputs.items():
        calm.send(kind, *messages, settle=False)
    calm.settle()

    rng, shaken, running = random.Random(seed), new_desk(), None
    steps = [(kind, messages[start::3]) for kind, messages in inputs.items() for start in range(3)] + [("tick", [])]
    for kind, messages in rng.sample(steps, len(steps)):
        if kind == "tick":
            shaken.commit(shaken.processor.tick(later))
        else:
            shaken.send(kind, *messages, settle=False)
        if rng.random() < 0.15:
            running = shaken.restart()
        elif running and rng.random() < 0.4:
            running = shaken.commit(shaken.processor.finish(running()))
        running = running or shaken.processor.job()
    if running:
        shaken.commit(shaken.processor.finish(running()))
    shaken.settle()
    for kind in ("ltb", "plans", "resolutions"):
        assert shaken.last(kind) == calm.last(kind) != {}

    published = {kind: len(messages) for kind, messages in shaken.topics.items()}
    shaken.restart()
    assert {kind: len(messages) for kind, messages in shaken.topics.items()} == published


def test_an_idle_tick_publishes_stores_and_fits_nothing(desk):
    desk.send("supply", HELD)
    assert not desk.processor.tick(datetime(2027, 1, 1, 9, tzinfo=UTC)).messages
    assert (list(desk.processor.checkpoint()), desk.processor.job()) == ([], None)


@pytest.mark.parametrize(
    ("kind", "message", "named"),
    [
        ("supply", {"part_number": "P", "stock": -1}, "stock"),
        ("supply", {"part_number": "P", "stock": True}, "stock"),
        ("supply", {"part_number": "P", "unit_cost": float("nan")}, "unit_cost"),
        ("supply", {"part_number": "P", "support_until": "01/02/2030"}, "support_until"),
        ("supply", (None, b'[{"part_number": "P", "stock": 1}, {"stock": 2}]'), "part_number"),
        ("supply", (None, None), "key"),
        ("cases", {"case_id": "c", "resolution": "pray"}, "resolution"),
        ("cases", (b"c", b"{"), "JSON"),
        ("demand", {"part_number": "P", "partition": 0, "cohorts": [[5, 1, 0, 0, 0, 0, 0, 0]]}, "cohorts"),
    ],
)
def test_a_bad_message_is_rejected_with_its_cause_and_changes_nothing(desk, kind, message, named):
    desk.send("supply", HELD)
    before = dict(desk.stored)
    desk.send(kind, message)
    assert named in desk.rejections[0].detail
    assert desk.stored == before


values = st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=4) | st.dates().map(str)
values |= st.sampled_from([0, 1e-300, 0.5, 1e10, "stock", [], ["last_buy"], {"a": 1}])
fields = st.dictionaries(st.sampled_from([*Supply.model_fields, *Case.model_fields, "x"]), values, max_size=3)


@given(st.lists(st.tuples(st.sampled_from(["supply", "cases"]), fields), max_size=8))
def test_whatever_is_accepted_can_be_planned_stored_and_restored(new_desk, messages):
    desk = new_desk()
    desk.send("parts", NOTICE)
    desk.send("supply", HELD)
    for kind, message in messages:
        desk.send(kind, (b"P", json.dumps(message).encode()))
    published = {kind: list(sent) for kind, sent in desk.topics.items()}
    desk.restart()
    assert {kind: sent for kind, sent in desk.topics.items() if sent} == {k: v for k, v in published.items() if v}


def test_a_worker_with_nothing_to_fit_loads_no_scikit_learn():
    script = """
import sys, datetime
from fadecast.streams.supply import SupplyProcessor
processor = SupplyProcessor()
processor.configure("policy", b"{}")
processor.tick(datetime.datetime.now(datetime.UTC))
processor.finish(processor.job()())
sys.exit("sklearn" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
