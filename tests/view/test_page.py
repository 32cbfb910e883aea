"""The page in a real browser, live and as a report: its tables, its address, and users' text."""

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from fadecast.errors import InputError
from fadecast.view.report import write_report
from tests.view.messages import alert, case, forecast, ltb, plan, product, unit, values
from tests.view.using import PHONE, cells, chart, choose, exported, fact, listed, open_tab, panel, tiles

FLEET = [
    forecast("long", remaining=9000, site="Oslo"),
    forecast("new", remaining=None, withheld="too few readings", site="Oslo"),
    *(forecast("soon", 168 * week, 300, 1 - week / 20, site="Lyon", health="near_threshold") for week in range(1, 6)),
    forecast("worn", remaining=0, output=0.6, site="Lyon", health="below_threshold", part_number="UV365-A"),
    alert("soon"),
    alert("long", "device_silent"),
    alert("worn"),
    alert("worn", state="cleared"),
    ltb("OLD", "2001-05-01", source="ended"),
    ltb("LATE", "2035-01-01", earliest="2032-01-01", latest="2037-01-01", chance_5y=0.1),
    ltb("UV365-A", "2030-01-01", source="announced"),
    ltb("UNDATED", None, source="withheld", reason="No introduction date"),
    plan("FAN", status="covered", urgency="none"),
    plan("UV365-A", costs={"last_buy": 1200, "substitution": 5000}),
    case("C-1", probabilities={"last_buy": 0.8, "stock": 0.2}, part_number="UV365-A"),
]


def test_the_fleet_is_ranked_searched_filtered_and_charted(page, showing):
    with showing(FLEET):
        listed(page).to_have_text(["worn", "soon", "long", "new"])
        expect(page.locator("#rows .badge")).to_have_text(["Below threshold", "Near threshold", "Silent", "Healthy"])
        page.get_by_role("button", name="Remaining life").dblclick()
        listed(page).to_have_text(["long", "soon", "worn", "new"])
        page.get_by_label("Site").select_option("Oslo")
        listed(page).to_have_text(["long", "new"])
        page.get_by_label("Search").fill(" NEW")
        listed(page).to_have_text(["new"])
        expect(page.locator("#detail")).to_contain_text("too few readings")
        page.get_by_label("Search").fill("none such")
        expect(page.get_by_text("Nothing matches")).to_be_visible()
        page.get_by_label("Search").fill("")
        page.get_by_label("Site").select_option("")
        page.locator("#tiles button", has_text="Near threshold").click()
        listed(page).to_have_text(["soon"])

        drawn = chart(page, "End of life")
        assert drawn["Readings"]["x"] == [168, 336, 504, 672, 840]
        assert drawn["Readings"]["y"] == [0.95, 0.9, 0.85, 0.8, 0.75]
        assert (min(drawn["90% band"]["y"]), max(drawn["90% band"]["y"])) == pytest.approx((0.67, 0.76))
        assert drawn["Threshold"]["y0"] == 0.7
        assert (drawn["Trusted span"]["x0"], drawn["Trusted span"]["x1"]) == (840, 840 + 336)
        assert drawn["End of life"]["x"] == [840 + 300]
        expect(page.locator("#detail")).to_contain_text("Under 70% in 300 h")


def test_parts_plans_cases_and_alerts_have_their_tabs(page, showing):
    with showing(FLEET):
        open_tab(page, "LTB dates")
        listed(page).to_have_text(["UV365-A", "LATE", "UNDATED", "OLD"])
        labels = page.locator("#head .label").all()
        years = [int(label.inner_text()) for label in labels]
        places = [box["x"] + box["width"] / 2 for box in (label.bounding_box() for label in labels)]
        bar = page.locator("#rows tr", has_text="LATE").locator(".interval").bounding_box()
        assert np.interp([bar["x"], bar["x"] + bar["width"]], places, years) == pytest.approx([2032, 2037], abs=0.1)

        page.get_by_role("link", name="Plan for UV365-A").click()
        listed(page).to_have_text(["UV365-A", "FAN"])
        drawn = chart(page, "Expected demand")
        assert drawn["At 95% service"]["y"] == [60, 120, 180]
        assert drawn["Stock and orders"]["y0"] == 30
        expect(page.locator(".bar")).to_contain_text(["Last buy1,200", "Substitution5,000", "By 2031-12-3160"])

        page.get_by_role("link", name="Case for UV365-A").click()
        expect(page.locator(".bar")).to_have_text(["Last buy80%", "Stock20%"])

        open_tab(page, "Alerts")
        listed(page).to_have_text(["long", "soon"])
        page.locator("#rows tr", has_text="Threshold near").click()
        expect(page.locator("#detail h2")).to_contain_text("soon")


def test_a_sites_devices_that_are_due_by_a_date_are_listed_and_exported(page, showing):
    def due(name, p10=None, p50=None, site="Lyon", **fields):
        dates = {"threshold_date_p10": p10, "threshold_date_p50": p50}
        return forecast(name, site=site, **{key: day for key, day in dates.items() if day}, **fields)

    records = [
        due("worn", remaining=0, health="below_threshold"),
        due("passed", "2027-05-20", "2027-08-01", remaining=1000),
        due("this-month", "2027-06-20", "2027-08-01", remaining=1500),
        due("elsewhere", "2027-06-20", "2027-08-01", site="Oslo", remaining=1600),
        due("no-clock", remaining=2000),
        due("next-year", "2028-01-01", "2028-06-01", remaining=9000),
        due("only-p10", "2027-09-30", remaining=None, remaining_hours_p10=2900),
    ]
    with showing(records):
        page.get_by_label("Site").select_option("Lyon")
        dates = ["Now", "2027-05-20 overdue", "2027-06-20", "In 1,500 h", "2028-01-01", "2027-09-30"]
        cells(page, "Replace by").to_have_text(dates)
        cells(page, "Health").to_have_text(["Below threshold", "Due soon", "Due soon", "Healthy", "Healthy", "Healthy"])
        fact(page, "Replace by (P10)").to_have_text("Now")
        choose(page, "only-p10")
        fact(page, "Replace by (P10)").to_have_text("2027-09-30")

        page.get_by_label("Due by").fill("2027-09-30")
        listed(page).to_have_text(["passed", "worn", "this-month", "only-p10"])
        expect(page.locator("footer")).to_contain_text("1 more has no date")
        assert [(row["device_id"], row["site"], row["replace_by"]) for row in exported(page)] == [
            ("passed", "Lyon", "2027-05-20"),
            ("worn", "Lyon", "2027-06-01"),
            ("this-month", "Lyon", "2027-06-20"),
            ("only-p10", "Lyon", "2027-09-30"),
        ]


def test_an_alert_is_shown_beside_how_things_stand_now_and_a_silent_device_stays_worn(page, showing):
    then = {"message": "It is forecast to reach 70% in 649 operating hours", "hours": 400, "time": "2027-03-01T00:00Z"}
    worn = forecast("a", remaining=0, output=0.65, health="below_threshold")
    with showing([worn, forecast("b"), alert("a", **then), alert("a", "device_silent")]):
        tiles(page).to_have_text(["2 Devices", "1 Below threshold", "1 Silent", "1 Healthy"])
        page.get_by_role("button", name="Below threshold").click()
        cells(page, "Health").to_have_text(["Below threshold Silent"])
        panel(page).to_contain_text("Now: Output 65.0% · 0 h leftWhen raised (2027-03-01 · 400 h): “It is forecast")
        open_tab(page, "Alerts")
        cells(page, "Now").to_have_text(["Output 65.0% · 0 h left", "Output was 65.0%"])
        cells(page, "What it said when raised").to_contain_text(["649 operating hours"])


def test_the_address_holds_the_row_shown_and_every_filter(page, showing):
    def is_showing(name):
        expect(page.locator("#summary h2")).to_contain_text(name)
        expect(page.locator("tr[aria-current=true] a")).to_have_text(name)
        assert f"key={name}" in page.url

    with showing(FLEET):
        is_showing("worn")
        page.get_by_label("Search").press_sequentially("oslo")
        is_showing("long")
        page.get_by_role("button", name="Healthy").click()
        is_showing("new")
        page.reload()
        is_showing("new")
        listed(page).to_have_text(["new"])
        expect(page.get_by_label("Search")).to_have_value("oslo")

        open_tab(page, "Plans")
        for names in (["new"], ["long", "new"], ["worn", "soon", "long", "new"]):
            page.go_back()
            listed(page).to_have_text(names)
        page.goto(page.url.partition("#")[0] + "#tab=forecasts&key=worn&site=Oslo&due=never&page=-7&sort=__proto__")
        is_showing("long")
        page.get_by_role("button", name="Clear").click()
        listed(page).to_have_count(4)


def test_any_id_stays_text_and_can_be_chosen(page, showing):
    odd = ["<b>x</b>", "</script><u>x</u>", "=1+1", "a/b?c=d&e#f %20+é", "$head", "__proto__"]
    text = odd[0]
    labels = ("site", "lot", "unit_id", "part_number")
    records = [forecast(name, remaining=n + 1000, **dict.fromkeys(labels, name)) for n, name in enumerate(odd)]
    records += [alert(text, message=text), ltb(text, reason=text, drivers=[text]), plan(text, reason=text), case(text)]
    records += [unit(text, site=text, health="needs_cleaning"), product(text, reason=text, redesign_parts=[text])]
    with showing(records):
        listed(page).to_have_text(odd)
        for name in odd:
            choose(page, name)
        for tab in page.locator("#tabs a").all()[1:]:
            tab.click()
            expect(tab).to_have_attribute("aria-current", "true")
            expect(page.locator("#rows")).to_contain_text(text)
            assert page.locator("b, u").count() == 0


def test_names_show_whole_and_as_typed(page, live):
    long = [f"plant-north/hall-7/reactor-12/lamp-head-3/led-{number}" for number in (1, 2)]
    names = [*long, "a b", "a    b", "מנורה 12!", "\u202eabc"]
    with live([forecast(name, remaining=1000 + place, site="Lyon") for place, name in enumerate(names)]):
        listed(page).to_have_count(len(names))
        shown = page.locator("#rows a bdi")
        assert shown.all_inner_texts() == [each.get_attribute("title") for each in shown.all()] == names
        assert shown.evaluate_all(
            "all => all.every(it => it.closest('td').scrollWidth <= it.closest('td').clientWidth)"
        )
        assert shown.nth(3).bounding_box()["width"] > shown.nth(2).bounding_box()["width"] + 6
        assert shown.nth(4).evaluate("it => getComputedStyle(it).direction") == "rtl"

        shown.nth(5).click()  # its override must not turn the badge beside it round
        expect(page.locator("#summary h2")).to_contain_text("abc")
        assert page.locator("h2 .badge").bounding_box()["x"] > page.locator("h2 bdi").bounding_box()["x"]


def test_on_a_phone_every_tab_is_on_the_screen_and_a_link_opens_its_panel(page, live):
    page.set_viewport_size(PHONE)
    with live([*FLEET, unit("R1", site="Lyon"), product("Reactor")], "#tab=forecasts&key=soon"):
        expect(page.locator("#summary h2")).to_be_in_viewport()
        expect(page.locator("#summary h2")).to_contain_text("soon")
        page.get_by_role("link", name="Back to the list").click()
        choose(page, "new")
        expect(page.locator("#summary h2")).to_be_in_viewport()
        page.go_back()
        expect(page.locator("#rows")).to_be_visible()
        for tab in page.locator("#tabs a").all():
            expect(tab).to_be_in_viewport(ratio=1)
            tab.click()
            expect(tab).to_have_attribute("aria-current", "true")
            assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
            assert page.locator("#scroller").evaluate("it => it.scrollWidth <= it.clientWidth")


def test_20000_devices_are_paged_and_a_link_finds_its_page(page, showing):
    with showing([forecast(f"led-{n}", remaining=20_000 - n) for n in range(20_000)]):
        expect(page.locator("#range")).to_have_text("1–100 of 20,000 devices")
        page.get_by_role("button", name="Next").click()
        expect(page.locator("#rows a").first).to_have_text("led-19899")
        page.goto(page.url.partition("#")[0] + "#tab=forecasts&key=led-207")
        expect(page.locator("#range")).to_have_text("19,701–19,800 of 20,000 devices")
        expect(page.locator("tr[aria-current=true]")).to_be_in_viewport()
        expect(page.locator("#detail h2")).to_contain_text("led-207")


def test_a_report_draws_the_last_life_and_has_only_the_tabs_it_was_given(page, tmp_path):
    readings = pl.DataFrame(
        {"device_id": "a", "life": [1, 2, 2, 2], "hours": [50, 500, 10, 600], "relative_output": [0.5, 0.95, 1, None]}
    )
    forecasts = pl.DataFrame(values([forecast("a", life=2)], "forecasts"))
    write_report(
        tmp_path / "a.html", readings=readings, forecasts=forecasts, plans=pl.DataFrame(), as_of="June 1, 2027"
    )
    page.goto((tmp_path / "a.html").as_uri())
    assert chart(page, "Readings")["Readings"]["y"] == [1, 0.95, 0.9]
    expect(page.locator("#tabs a")).to_have_text(["Fleet1", "Next visit", "Plans0"])
    expect(page.locator("#about")).to_have_text("As of: 2027-06-01")
    with pytest.raises(InputError, match=r"cannot write the report .*No such file"):
        write_report(tmp_path / "absent" / "a.html", forecasts=forecasts)
