"""The page in a real browser, live and as a report."""

from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from fadecast.errors import BrokerError, InputError
from fadecast.messages.alerts import Alert
from fadecast.view import server
from fadecast.view.report import write_report
from tests.view.browser import serving
from tests.view.messages import alert, case, forecast, ltb, plan, record, values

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


@pytest.fixture(params=["live", "report"])
def showing(request, page, tmp_path):
    @contextmanager
    def show(records):
        if request.param == "live":
            with serving(records, []) as (url, _):
                page.goto(url)
                yield
        else:
            kinds = {kind for kind, _, _ in records}
            frames = {kind: pl.DataFrame(values(records, kind), infer_schema_length=None) for kind in kinds}
            write_report(tmp_path / "report.html", **frames)
            page.goto((tmp_path / "report.html").as_uri())
            yield

    return show


def listed(page):
    return expect(page.locator("#rows a"))


def open_tab(page, title):
    page.locator("#tabs a", has_text=title).click()


def chart(page, legend):
    """The chart's traces and shapes by name, once its legend holds this text."""
    expect(page.locator("#chart .legend")).to_contain_text(legend)
    drawn = page.evaluate("(({data, layout}) => [...data, ...layout.shapes])(document.getElementById('chart'))")
    return {item["name"]: item for item in drawn}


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
        page.clock.set_fixed_time("2027-06-01")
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
        expect(page.locator(".bar")).to_have_text(["Last buy1,200", "Substitution5,000"])

        page.get_by_role("link", name="Case for UV365-A").click()
        expect(page.locator(".bar")).to_have_text(["Last buy80%", "Stock20%"])

        open_tab(page, "Alerts")
        listed(page).to_have_text(["long", "soon"])
        page.locator("#rows tr", has_text="Threshold near").click()
        expect(page.locator("#detail h2")).to_contain_text("soon")


def test_any_id_stays_text_and_can_be_chosen(page, showing):
    odd = ["<b>x</b>", "</script><u>x</u>", "=1+1", "a/b?c=d&e#f %20+é", "$head", "__proto__"]
    records = [forecast(text, remaining=n + 1, site=text) for n, text in enumerate(odd)]
    text = odd[0]
    records += [alert(text, message=text), ltb(text, reason=text, drivers=[text]), plan(text, reason=text), case(text)]
    with showing(records):
        listed(page).to_have_text(odd)
        for name in odd:
            page.locator("#rows").get_by_role("link", name=name, exact=True).click()
            expect(page.locator("#detail h2")).to_have_text(name + "Healthy")
        for title in ["LTB dates", "Plans", "Cases", "Alerts", "Fleet"]:
            open_tab(page, title)
            expect(page.locator("#tabs [aria-current=true]")).to_contain_text(title)
            expect(page.locator("#rows a").first).to_have_text(text)
            if title != "Alerts":
                expect(page.locator("#detail h2")).to_contain_text(text)
            assert page.locator("b, u").count() == 0


def test_20000_devices_are_paged_and_a_link_finds_its_page(page, showing):
    with showing([forecast(f"led-{n}", remaining=20_000 - n) for n in range(20_000)]):
        expect(page.locator("#range")).to_have_text("1–100 of 20,000 devices")
        page.get_by_role("button", name="Next").click()
        expect(page.locator("#rows a").first).to_have_text("led-19899")
        page.goto(page.url + "#tab=forecasts&key=led-207")
        expect(page.locator("#range")).to_have_text("19,701–19,800 of 20,000 devices")
        expect(page.locator("tr[aria-current=true]")).to_be_in_viewport()
        expect(page.locator("#detail h2")).to_contain_text("led-207")


def test_the_page_says_what_is_wrong_and_recovers_by_itself(page, monkeypatch):
    monkeypatch.setattr(server, "RETRY_SECONDS", 0)
    with serving(BrokerError("cannot reach Kafka at nowhere:9092")) as (url, publish):
        page.goto(url)
        expect(page.get_by_role("alert")).to_contain_text("cannot reach Kafka at nowhere:9092")
        expect(page.get_by_text("Waiting for Kafka")).to_be_visible()
        publish([alert("a"), alert("a", state="cleared")])
        expect(page.get_by_text("Reading the topics")).to_be_visible()
        publish([])
        expect(page.locator("#nothing")).to_contain_text("fadecast send readings")
        publish([forecast("a"), ("forecasts", b"b", b"\xff")])
        listed(page).to_have_text(["a"])
        expect(page.get_by_role("alert")).to_contain_text("could not be read")
        publish(BrokerError("gone"))
        expect(page.get_by_role("alert")).to_contain_text("gone. What you see may be out of date.")
        listed(page).to_have_text(["a"])
    expect(page.get_by_role("alert")).to_contain_text("fadecast view does not answer")


def test_a_report_draws_the_last_life_and_has_only_the_tabs_it_was_given(page, tmp_path):
    readings = pl.DataFrame(
        {"device_id": "a", "life": [1, 2, 2, 2], "hours": [50, 500, 10, 600], "relative_output": [0.5, 0.95, 1, None]}
    )
    forecasts = pl.DataFrame(values([forecast("a", life=2)], "forecasts"))
    write_report(tmp_path / "a.html", readings=readings, forecasts=forecasts)
    page.goto((tmp_path / "a.html").as_uri())
    assert chart(page, "Readings")["Readings"]["y"] == [1, 0.95, 0.9]
    expect(page.locator("#tabs a")).to_have_text(["Fleet1"])
    with pytest.raises(InputError, match=r"cannot write the report .*No such file"):
        write_report(tmp_path / "absent" / "a.html", forecasts=forecasts)


def test_alerts_about_units_lots_and_sites_say_what_they_are_about(page, showing):
    subjects = {
        "unit_below_limit": {"unit_id": "<b>r1", "site": "north"},
        "wears_fast": {"lot": "2614", "part_number": "UV365-A"},
        "runs_hot": {"site": "south"},
    }
    alerts = [
        record("alerts", kind, Alert(id=kind, kind=kind, state="raised", severity="warning", message="Look", **fields))
        for kind, fields in subjects.items()
    ]
    with showing([*FLEET, *alerts]):
        open_tab(page, "Alerts")
        for subject in ("Unit <b>r1", "Lot 2614", "Site south"):
            expect(page.locator("#rows tr", has_text=subject)).to_have_count(1)
