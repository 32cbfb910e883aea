"""Products that share parts, by file, on the topics and on the page."""

import json
from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fadecast.api.plan import plan_products
from fadecast.api.supply import supply_messages
from fadecast.errors import InputError
from fadecast.messages.outputs import Message
from fadecast.tables.parts import read_parts
from fadecast.view.contents import Contents
from tools.deployment import wait_for

FILES = {
    "catalog": "part_number,manufacturer,status,ltb_date\n"
    "LED,Norvik,Active,\nMCU,Alder,Active,\nMCU,Birch,Obsolete,\nFET,Alder,NRND,\nADC,Alder,Active,2031-06-30\n",
    "notice": "part_number,ltb_date\nLED,2027-09-30\n",
    "reactor": "MPN,Mfr,Qty\nLED,,4\nMCU,Alder,1\nADC,,1\nfet,,2\nGONE,,1\n",
    "lamp": "MPN,Mfr,Qty\nled,Norvik,6\nMCU,Birch,1\n",
    "products": "Product,Builds per year,End of production,End of support,Redesign cost\n"
    "Reactor,100,2030-12-31,2036-12-31,\nlamp,50,2034-12-31,2034-12-31,30000\n",
    "supply": "MPN,Mfr,Bin,Stock,Price,Holding rate\n"
    "LED,,a,100,20,20%\nLED,,b,100,20,20%\nMCU,Birch,a,120,3,\nADC,,c,0,4,\n",
}
KINDS = {
    "catalog": "parts",
    "notice": "parts",
    "reactor": "bom",
    "lamp": "bom",
    "products": "products",
    "supply": "supply",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("products")
    for name, text in FILES.items():
        (folder / f"{name}.csv").write_text(text)
    return {name: folder / f"{name}.csv" for name in FILES}


def by_file(files, as_of="2027-01-01", **more):
    boms, catalogs = [files["reactor"], files["lamp"]], [files["catalog"], files["notice"]]
    return plan_products(
        boms, catalogs, as_of=as_of, **{"products": files["products"], "supply": files["supply"]} | more
    )


def send(desk, files, names=KINDS):
    for name in names:
        kind = KINDS[name]
        messages = read_parts(files[name], None).messages() if kind == "parts" else supply_messages(kind, files[name])
        desk.send("bom" if kind == "products" else kind, *messages)
    assert desk.rejections == []


def test_a_shared_part_has_each_products_demand_until_its_own_end(files):
    led = by_file(files).parts.filter(part_number="led").row(0, named=True)
    assert (led["used_in"], led["bom_quantity"], led["stock"]) == ("lamp; reactor", 10, 200)
    assert led["demand_expected"] == pytest.approx(4 * 100 * 4 + 6 * 50 * 8, rel=0.002)


def decided(resolution, **more):
    return pl.DataFrame([{"case_id": "c1", "part_number": "LED", "resolution": resolution, **more}])


def led_in(plans):
    return plans.parts.filter(part_number="led").row(0, named=True)


def test_deciding_on_the_plans_own_resolution_keeps_its_quantity_and_the_redesigns(files):
    before, after = by_file(files), by_file(files, cases=decided("last_buy"))
    assert (led_in(before)["resolution"], led_in(after)["decided_in"]) == ("last_buy", "c1")
    assert led_in(after)["last_buy_quantity"] == led_in(before)["last_buy_quantity"]
    assert "allows for the redesign of 'lamp'" in led_in(after)["reason"]
    assert after.products.equals(before.products)


def test_a_decided_last_buy_with_redesigns_ruled_out_is_for_every_product(files):
    led = led_in(by_file(files, cases=decided("last_buy", ruled_out="minor_redesign; major_redesign")))
    assert (led["redesigned_in"], led["last_buy_quantity"]) == ([], led["lifetime_quantity"])


def test_redesigns_of_all_its_products_do_not_overrule_a_decided_last_buy(files):
    products = pl.read_csv(files["products"]).with_columns(pl.lit(100).alias("Redesign cost"))
    assert led_in(by_file(files, products=products))["redesigned_in"] == ["lamp", "reactor"]
    plans = by_file(files, products=products, cases=decided("last_buy"))
    led = led_in(plans)
    assert (led["resolution"], led["last_buy_quantity"]) == ("last_buy", led["lifetime_quantity"])
    assert not plans.products["redesign_parts"].list.contains("led").any()


def test_a_part_that_one_redesign_replaces_is_still_bought_for_the_other_product(files):
    plans = by_file(files)
    lamp = plans.products.filter(product="lamp").row(0, named=True)
    led = plans.parts.filter(part_number="led").row(0, named=True)
    assert (lamp["redesign_parts"], led["redesigned_in"], led["resolution"]) == (
        ["MCU@Birch", "led"],
        ["lamp"],
        "last_buy",
    )
    needed = 1600 + 300 * (lamp["redesign_date"] - date(2027, 1, 1)).days / 365.25
    assert led["last_buy_quantity"] == pytest.approx(1.175 * needed - 200, rel=0.01)
    assert led["lifetime_quantity"] == pytest.approx(1.175 * 4000 - 200, rel=0.01)


@settings(max_examples=8)
@given(st.permutations(["catalog", "reactor", "lamp", "supply"]))
def test_files_topics_and_the_page_give_the_same_plans_in_the_same_order(new_desk, files, order):
    desk, expected = new_desk(), by_file(files)
    send(desk, files, [*order, "products", "notice"])
    published = len(desk.topics["plans"])
    desk.restart()
    assert len(desk.topics["plans"]) == published
    assert {plan["id"] for plan in desk.last("plans").values()} == set(expected.parts["id"])
    assert {one["id"] for one in desk.last("redesigns").values()} == set(expected.products["id"])

    page = Contents()
    page.take(("plans", key.encode(), plan and json.dumps(plan).encode()) for key, plan in desk.topics["plans"])
    shown = [page.detail("plans", key)["id"] for key, *_ in page.overview({})["tables"]["plans"]["rows"]]
    assert shown == expected.parts["id"].to_list()


def test_a_plan_follows_the_decision_and_is_covered_once_the_bridge_is_ordered(desk, files):
    desk.send("parts", {"part_number": "P", "ltb_date": "2027-06-30"})
    desk.send("supply", {"part_number": "P", "stock": 0, "yearly_use": 100, "unit_cost": 1})
    assert desk.last("plans")["P"]["resolution"] == "last_buy"
    decision = {"case_id": "7", "part_number": "p", "resolution": "major_redesign"}
    desk.send("cases", {"case_id": "10", "part_number": "P", "resolution": "minor_redesign"}, decision)
    plan = desk.last("plans")["P"]
    assert (plan["resolution"], plan["decided_in"], plan["switch_date"]) == ("minor_redesign", "10", "2028-01-01")
    assert plan["last_buy_quantity"] < 130 < plan["lifetime_quantity"]
    desk.send("supply", {"part_number": "P", "on_order": plan["last_buy_quantity"]})
    assert (desk.last("plans")["P"]["status"], desk.shortfalls()[-1][1]) == ("covered", "cleared")

    decided = by_file(files, cases=pl.DataFrame([{"part_number": "ADC", "resolution": "substitution"}]))
    assert decided.parts.filter(part_number="ADC")["resolution"].item() == "substitution"


def test_a_decision_that_no_longer_works_is_not_followed(desk):
    desk.send("parts", {"part_number": "P", "ltb_date": "2026-06-30"})
    desk.send("supply", {"part_number": "P", "stock": 0, "yearly_use": 100})
    desk.send("cases", {"case_id": "c", "part_number": "P", "resolution": "last_buy"})
    plan = desk.last("plans")["P"]
    assert (plan["status"], plan.get("resolution")) == ("short", None)
    assert "no longer works" in plan["reason"]


def test_lots_on_the_topic_add_up_until_a_total_replaces_them(desk):
    def stock(*messages):
        desk.send("supply", *messages)
        desk.restart()
        return desk.last("plans")["P"]["stock"]

    assert stock(*({"part_number": "P", "lot": lot, "stock": 250} for lot in "abc")) == 750
    assert stock({"part_number": "p", "lot": "a", "stock": 50}) == 550
    assert stock((b'{"part_number": "P", "lot": "b"}', None)) == 300
    assert stock({"part_number": "P", "stock": 7}) == 7


def test_a_long_bom_goes_in_pages_and_a_shorter_one_replaces_them_all(desk):
    def bom(lines):
        return pl.DataFrame({"MPN": [f"P{line}" for line in range(lines)], "Qty": 1, "Description": "x" * 900})

    messages = supply_messages("bom", bom(700))
    desk.send("bom", *messages)
    assert (len(messages), len(desk.last("plans"))) == (3, 700)
    desk.send("bom", *supply_messages("bom", bom(2)))
    assert desk.last("plans").keys() == {"P0", "P1"}


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ({"product": "A", "part_number": "P", "quantity": 1}, "lines"),
        ({"product": "A", "lines": [{"part_number": "P"}]}, "quantity"),
        ({"product": "A", "page": 3, "pages": 2}, "page 3"),
        ({"product": "A", "lines": [{"part_number": "P", "quantity": 1, "price_breaks": "10: 1; 20: 2"}]}, "rise"),
    ],
)
def test_a_bad_bom_message_is_rejected_with_its_cause(desk, message, named):
    rejections = desk.processor.process("bom", [Message(None, json.dumps(message).encode())]).rejections
    assert named in rejections[0].detail


def test_products_that_fit_no_bom_or_a_bom_given_twice_are_refused(files):
    with pytest.raises(InputError, match="names none"):
        by_file(files, products=pl.DataFrame({"product": ["other"], "builds_per_year": 1}))
    with pytest.raises(InputError, match="twice"):
        plan_products([files["lamp"], files["lamp"]])


def test_what_is_sent_to_kafka_is_planned_as_by_file_and_can_be_removed(deployment, files):
    def last(kind):
        records = {record.key().decode(): record.value() for record in deployment.records(kind)}
        return {key: json.loads(value) for key, value in records.items() if value}

    deployment.start(tick_seconds=1).wait_ready()
    for name, kind in KINDS.items():
        deployment.command("send", kind, files[name])
    expected = by_file(files, as_of=None)
    wait_for(lambda: {plan["id"] for plan in last("plans").values()} == set(expected.parts["id"]), "the files' plans")
    assert {one["id"] for one in last("redesigns").values()} == set(expected.products["id"])

    deployment.command("remove", "part", "LED", "MCU@Birch")
    deployment.command("remove", "product", "lamp")
    wait_for(lambda: last("plans").keys() == {"LED", "MCU", "ADC", "fet", "GONE"}, "the lamp's part to go")
    wait_for(lambda: last("plans")["LED"]["match_reason"] == "not in the catalog", "the LED to be missing")
    assert (last("ltb").keys(), last("redesigns").keys()) == ({"MCU", "FET", "ADC"}, {"reactor"})
    assert "ltb:LED" not in last("resolutions")
    assert {alert["id"]: alert["state"] for alert in deployment.read("alerts")}["shortfall:led:1"] == "cleared"


def one_part(desk, *products, ltb_date="2027-06-30", **supply):
    desk.send("parts", {"part_number": "P", "ltb_date": ltb_date})
    lines = {"lines": [{"part_number": "P", "quantity": 1}], "support_until": "2037-01-01"}
    desk.send("bom", *({"product": str(number)} | lines | fields for number, fields in enumerate(products)))
    desk.send("supply", {"part_number": "P", **supply})
    return desk.last("plans")["P"]


def test_spares_that_are_not_known_are_not_taken_for_none(desk):
    plan = one_part(desk, {"builds_per_year": 100, "production_until": "2025-12-31", "products_in_service": 5000})
    assert (plan["status"], "failure_rate" in plan["missing"]) == ("unplanned", True)


def test_a_retired_product_takes_no_share_of_a_parts_use(desk):
    plan = one_part(desk, {}, {"support_until": "2020-12-31"}, yearly_use=100, failure_rate_fit=5, in_service=1000)
    assert plan["demand_expected"] == pytest.approx(1000, abs=1)


def test_a_part_that_outlasts_its_last_use_needs_no_last_buy(desk):
    plan = one_part(desk, {"builds_per_year": 100, "production_until": "2029-12-31"}, ltb_date="2031-06-30")
    assert (plan["status"], plan["last_buy_quantity"]) == ("covered", 0)


def test_a_decided_redesign_takes_as_long_as_its_product_says(desk):
    desk.send("cases", {"case_id": "c", "part_number": "P", "resolution": "minor_redesign"})
    assert one_part(desk, {"builds_per_year": 1000, "redesign_months": 30})["switch_date"] == "2029-07-02"


def test_no_bridge_is_ordered_that_would_come_after_the_switch(desk):
    plan = one_part(
        desk, {"builds_per_year": 1000}, lead_time_weeks=60, unit_cost=9, holding_rate=0.2, substitution_cost=1
    )
    assert (plan["resolution"], plan["last_buy_quantity"], plan["gap_months"]) == ("substitution", 0, 12)


def test_a_redesign_is_not_said_to_replace_a_part_that_needs_its_own_for_another_product(desk):
    other = {"part_number": "Q", "quantity": 1, "ltb_date": "2027-06-30", "unit_cost": 90, "holding_rate": 0.3}
    first = {"builds_per_year": 1000, "redesign_cost": 1000, "lines": [{"part_number": "P", "quantity": 1}, other]}
    second = {"builds_per_year": 100, "redesign_cost": 1e9}
    plan = one_part(desk, first, second, unit_cost=90, holding_rate=0.3, minor_redesign_cost=1000)
    assert (plan["redesigned_in"], plan["resolution"]) == (["0"], "minor_redesign")
    assert f"besides the redesign of '0' it needs a minor redesign by {plan['switch_date']}" in plan["reason"]
