"""Units, the next visit, lots and sites, models, products and cases, on the live page."""

import pytest
from playwright.sync_api import expect

from tests.view.messages import alert_about, case, forecast, learned_model, plan, product, unit
from tests.view.using import cells, chart, choose, exported, fact, listed, open_tab, panel, tiles


def device(name, site="Lyon", part_number="UV", **fields):
    return forecast(name, site=site, part_number=part_number, **fields)


def dates(prefix, p10, p50):
    return {f"{prefix}_date_p10": p10, f"{prefix}_date_p50": p50}


EQUIPMENT = [
    device("r1-a", unit_id="R1", output=0.6, lot="2614"),
    device("r1-b", unit_id="R1", output=0.9, lot="2615"),
    unit("R1", site="Lyon", replace=["r1-a"], remaining_hours_p10=2000, **dates("limit", "2027-09-01", "2027-10-01")),
    unit("R2", site="Lyon", health="needs_cleaning", output=0.65, clean_within_hours=0, clean_by="2027-05-30"),
    device("likely", "Oslo", **dates("threshold", "2027-07-10", "2027-08-01")),
    device("possible", "Oslo", **dates("threshold", "2027-10-01", "2028-01-01")),
    device("lasting", "Oslo", remaining=None, withheld="no crossing is expected within 6 times the hours observed"),
    device("young", "Oslo", remaining=None, withheld="fewer than 3 measurements"),
    alert_about("unit_near_limit", unit_id="R1", site="Lyon"),
    alert_about("wears_fast", lot="2614", part_number="UV", factor=2.5, factor_low=1.9, factor_high=3.1),
    alert_about("runs_hot", site="Oslo", factor=1.8),
]


def test_a_unit_says_whether_to_clean_it_or_which_leds_to_replace(page, live):
    with live(EQUIPMENT, "#tab=units"):
        listed(page).to_have_text(["R2", "R1"])
        cells(page, "Service by").to_have_text(["Now", "2027-09-01"])
        panel(page).to_contain_text("Clean it now")
        choose(page, "R1")
        panel(page).to_contain_text("Replace 1 LED to last until 2027-11-28: r1-a.")
        page.get_by_role("link", name="List its 2 devices").click()
        listed(page).to_have_text(["r1-a", "r1-b"])
        expect(page.get_by_label("Unit")).to_have_value("R1")


def test_the_next_visit_follows_its_date(page, live):
    def lines():
        return [tuple(row[name] for name in ("unit_id", "action", "quantity", "devices")) for row in exported(page)]

    with live(EQUIPMENT, "#tab=visit"):
        expect(page.get_by_label("To last until")).to_have_value("2027-11-28")
        at_lyon = [("R1", "replace", "1", "r1-a"), ("R2", "clean", "1", ""), ("", "bring", "1", "")]
        at_oslo = [("", "replace", "1", "likely"), ("", "check", "1", "possible"), ("", "check", "1", "young")]
        assert lines() == [*at_lyon, *at_oslo, ("", "bring", "2", "")]
        page.get_by_label("Site").select_option("Lyon")
        page.get_by_label("To last until").fill("2027-07-01")
        assert lines() == [("R2", "clean", "1", "")]
        page.get_by_label("To last until").fill("2028-07-01")
        expect(page.locator("#rows")).to_contain_text("It may need new LEDs after 2027-11-28")


def test_a_unit_whose_readings_have_no_times_is_due_in_hours_and_its_leds_are_on_the_visit(page, live):
    undated = unit("R1", health="near_limit", remaining_hours_p10=189, replace=["r1-a"], until=None, withheld="Far")
    with live([*EQUIPMENT[:2], undated], "#tab=units"):
        cells(page, "Service by").to_have_text(["In 189 h"])
        open_tab(page, "Next visit")
        cells(page, "Devices").to_contain_text(["r1-a"])
        cells(page, "Why").to_contain_text(["for the service interval", "its readings have no time"])


def test_lots_and_sites_have_the_findings_of_their_alerts_which_link_to_them(page, live):
    with live(EQUIPMENT, "#tab=alerts"):
        listed(page).to_have_text(["Site Oslo", "Unit R1", "Lot 2614"])
        choose(page, "Lot 2614")
        listed(page).to_have_text(["Lot 2614", "Site Oslo", "Site Lyon", "Lot 2615"])
        cells(page, "Finding").to_have_text(["Wears fast", "Runs hot", "No alert", "No alert"])
        fact(page, "Wear, when found").to_contain_text("2.50×1.90 to 3.10")
        assert chart(page, "this lot")["The devices of this lot"]["y"] == [0.6]
        page.get_by_role("link", name="List its 1 device").click()
        listed(page).to_have_text(["r1-a"])


def test_a_lots_median_output_lies_between_its_two_middle_devices(page, live):
    with live([device("a", output=0.6, lot="1"), device("b", output=0.9, lot="1")], "#tab=lots"):
        fact(page, "Below threshold").to_contain_text("Median output 75.0%")


def test_a_replacement_is_marked_before_the_new_leds_first_reading(page, live):
    with live([forecast("a"), forecast("a", life=2, output=1.0, flags=["awaiting_reading"])]):
        assert chart(page, "Replaced")["Replaced"]["y"] == [1]


def test_a_search_for_a_whole_id_shows_that_device_before_more_urgent_ones_that_contain_it(page, live):
    with live([forecast("led-1"), forecast("led-10", remaining=100), forecast("led-2")]):
        page.get_by_label("Search").fill("LED-1")
        listed(page).to_have_text(["led-1", "led-10"])
        expect(page.locator("#summary h2 bdi")).to_have_text("led-1")


def test_a_learned_model_says_what_less_stress_would_buy(page, live):
    model = learned_model()
    records = [("learned", b"UV/learned", model.to_json()), device("a", model_version=model.version), forecast("b")]
    with live(records):
        page.get_by_role("link", name=f"Model {model.version}").click()
        cells(page, "Model").to_have_text(["Generic", "Learned"])
        fact(page, "10 °C cooler").to_have_text("1.61× life0.4 eV")
        fact(page, "20% less current").to_have_text("1.40× lifeExponent 1.5")
        drawn = chart(page, "A typical LED")
        assert drawn["10 °C cooler"]["x"][-1] == pytest.approx(1.61 * 6000)
        panel(page).to_contain_text("Too few forecasts have been scored")


def test_a_product_has_its_health_its_cost_curve_and_its_plans(page, showing):
    curve = [
        {"redesign_date": f"{year}-01-01", "cost": cost} for year, cost in [(2028, 900), (2029, 700), (2030, 1100)]
    ]
    redesign = {"redesign_date": "2029-01-01", "start_by": "2027-05-01", "redesign_parts": ["MCU"], "curve": curve}
    costs = {"cost": 700, "cost_part_by_part": 1000, "saving": 300}
    health = {"parts": 5, "lifecycles": {"ended": 2, "active": 3}, "urgencies": {"urgent": 2, "none": 3}}
    records = [
        product("Head", lifecycles={"active": 1}, urgencies={"none": 1}),
        product("Head, large", **redesign, **costs, **health),
        plan(
            "MCU",
            used_in="Head, large; Lamp",
            lifecycle="last_buy",
            urgency="urgent",
            act_by="2027-05-01",
            ltb_date="2027-11-01",
        ),
        plan("FAN", used_in="Head", status="covered", urgency="none", act_by="2027-05-01"),
    ]
    with showing(records, "#tab=redesigns"):
        listed(page).to_have_text(["Head, large", "Head"])
        cells(page, "Start by").to_have_text(["2027-05-01 overdue", "–"])
        expect(page.locator("#rows").get_by_title("Ended: 2")).to_be_visible()
        drawn = chart(page, "Advised")
        assert drawn["Redesign"]["y"] == [900, 700, 1100]
        assert (drawn["Advised"]["x"], drawn["Part by part"]["y0"]) == (["2029-01-01"], 1000)
        assert [row["lifecycles_ended"] for row in exported(page)] == ["2", ""]

        page.get_by_role("link", name="List the plans of its parts").click()
        listed(page).to_have_text(["MCU"])
        cells(page, "LTB date").to_have_text(["2027-11-01"])
        page.get_by_label("Product").select_option("")
        cells(page, "Act by").to_have_text(["2027-05-01 overdue", "2027-05-01"])
        tiles(page).to_have_text(["2 Plans", "1 Urgent", "1 Short", "1 Overdue", "1 Covered"])
        page.get_by_label("Life cycle").select_option(label="Last buy")
        cells(page, "Urgency").to_have_text(["UrgentLast buy"])


def test_similar_cases_are_links_and_a_decided_case_keeps_its_reasons(page, live):
    similar = [{"case_id": name, "resolution": "stock", "similarity": 0.9} for name in ("old", "gone")]
    decided = {"state": "decided", "source": "decision", "resolution": "stock"}
    records = [
        case("old", **decided, reasons=["stock_years is 12."]),
        case("new", reasons=["It is ending."], similar=similar),
    ]
    with live(records) as publish:
        open_tab(page, "Cases")
        expect(page.locator("#more a")).to_have_text(["old"])
        page.locator("#more a").click()
        panel(page).to_contain_text("Decided on these factsstock_years is 12.")
        choose(page, "new")
        publish([case("new", **decided), case("new", **decided, part_number="U1")])
        fact(page, "Advised before").to_contain_text("Last buy")
        panel(page).to_contain_text("It is ending.")
