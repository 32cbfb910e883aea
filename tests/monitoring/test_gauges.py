"""The gauges of the work across the fleet count what the topics say."""

from collections import Counter

from fadecast.messages.outputs import Message
from fadecast.streams.learner import LearnerProcessor
from fadecast.streams.metrics import GAUGES
from tests.equipment.support import Daemon, leds
from tests.light_stream.streams import Stream, wearing
from tests.plan.conftest import Desk


def counts(gauges, name):
    assert {metric for metric, _ in gauges} <= GAUGES.keys()
    return {label: value for (metric, label), value in gauges.items() if metric == name and value}


def test_units_and_their_visit_are_counted_through_a_restart_until_they_are_gone():
    worn = leds([0.012] * 3, 40, unit_id="worn")
    daemon = Daemon(partitions=1).play(worn + leds([0.001] * 2, 40, unit_id="sound"), 40)
    daemon.restart()
    gauges = daemon.processor.gauges()
    assert counts(gauges, "units") == {"below_limit": 1, "healthy": 1}
    assert (gauges["units_to_service", ""], gauges["units_by_limit_date", "0"]) == (1, 1)
    assert gauges["devices_to_replace", ""] == daemon.units["worn"]["replace_count"] > 0

    daemon.send([each | {"event": "retired"} for each in worn[-3:]]).tick()
    assert counts(daemon.processor.gauges(), "units") == {"healthy": 1}


def test_plans_products_and_redesigns_are_counted():
    desk, ends = Desk(), {"A": "2027-06-30", "B": "2027-12-31", "C": "2028-06-30"}
    desk.send("parts", *({"part_number": name, "ltb_date": end} for name, end in ends.items()))
    lines = [{"part_number": name, "quantity": 1, "unit_cost": 40, "holding_rate": 0.2} for name in ends]
    facts = {"builds_per_year": 1000, "support_until": "2037-12-31", "redesign_cost": 50_000}
    desk.send("bom", {"product": "board", "lines": lines, **facts})
    desk.send("supply", {"part_number": "in no product", "stock": 1, "yearly_use": 1})
    desk.restart()
    gauges, plans, products = desk.processor.gauges(), desk.last("plans").values(), desk.last("redesigns").values()
    assert counts(gauges, "plans") == Counter(plan["urgency"] for plan in plans)
    assert counts(gauges, "bom_parts") == Counter(plan["lifecycle"] for plan in plans if "used_in" in plan)
    assert counts(gauges, "products") == {"urgent": 1}
    assert gauges["redesigns_by_start_date", "+Inf"] == sum("start_by" in product for product in products) > 0
    assert gauges["redesign_saving", ""] == sum(product.get("saving", 0) for product in products) > 0


def test_a_part_that_nothing_has_been_learned_of_counts_as_generic():
    stream = Stream(wearing(6, part_number="P") + wearing(6, device_id="e", part_number="P"))
    learner = LearnerProcessor()
    learner.process("paths", [Message(*message) for message in stream.tick(0).messages["paths"]])
    assert (counts(learner.gauges(), "led_types"), learner.gauges()["lives_followed", ""]) == ({"generic": 1}, 2)
