"""A device's chart shows what its alerts speak of, and what happened in its present life."""

import pytest
from playwright.sync_api import expect

from tests.light_stream.streams import Stream, reading, scaled, wearing
from tests.view.messages import alert, forecast
from tests.view.using import chart, choose, fact, open_report


def test_a_years_chart_keeps_its_dip_and_marks_what_happened(page, tmp_path):
    steady = [(24 * day, 0.91 + 0.001 * (day % 3), "") for day in range(365)]
    fading = [(168 * week, 1 - week / 200, "") for week in range(20)]
    histories = {
        "dip": [*steady, (8760, 0.60, ""), (8784, 0.86, "")],
        "cleaned": [*fading[:10], (1680, 0.98, "cleaned"), (1848, 0.975, "")],
        "renewed": [*fading, (3360, 1.0, "replaced"), (3528, 0.995, ""), (3696, 0.99, "")],
    }
    lines = ["device_id,hours,relative_output,event,time"]
    for name, history in histories.items():
        lines += [f"{name},{hours},{y},{event},{1_767_225_600 + 3600 * hours}" for hours, y, event in history]
    (tmp_path / "readings.csv").write_text("\n".join(lines) + "\n")
    open_report(page, tmp_path / "report.html", "light", "forecast", tmp_path / "readings.csv", "--model=generic")

    choose(page, "dip")
    drawn = chart(page, "Sudden drop")
    assert min(drawn["Readings"]["y"]) == pytest.approx(0.60, abs=0.001)
    assert drawn["Readings"]["x"][0] == 0
    assert (8760, pytest.approx(0.60, abs=0.001)) in zip(drawn["Alert"]["x"], drawn["Alert"]["y"], strict=True)
    choose(page, "cleaned")
    assert chart(page, "Cleaned")["Cleaned"]["x"] == [1680]
    choose(page, "renewed")
    drawn = chart(page, "Replaced")
    assert (drawn["Replaced"]["x"], drawn["Readings"]["x"]) == ([3360], [3360, 3528, 3696])
    fact(page, "Life 2").to_have_text("336 h oldMeter 3,696 h")


def test_the_live_chart_marks_a_late_reading_a_step_and_only_the_present_lifes_alerts(page, live):
    weeks = wearing(20, timed=True)
    recalibrated = scaled(wearing(3, first=20, timed=True), 1.1)
    recalibrated[0]["event"] = "recalibrated"
    stream = Stream([*weeks[:17], *weeks[18:], weeks[17], *recalibrated])
    old_led = [reading(168 * week, 1 - week / 10, device_id="new") for week in range(6)]
    new_led = wearing(10, device_id="new")
    stream.send([*old_led, new_led[0] | {"event": "replaced"}, *new_led[1:]])
    stream.tick(0)
    assert any(alert["device_id"] == "new" for alert in stream.decoded("alerts"))
    kinds = "forecasts", "alerts", "charts"
    with live([(kind, *message) for kind in kinds for message in stream.outputs.messages[kind]]):
        choose(page, "d")
        drawn = chart(page, "Late reading")
        assert (drawn["Late reading"]["x"], drawn["Step"]["x"]) == ([17 * 168], [20 * 168])
        choose(page, "new")
        assert "Alert" not in chart(page, "Replaced")


def test_a_zoom_lasts_through_new_readings_but_not_through_a_replacement(page, live):
    def shown_hours():
        return page.evaluate("document.getElementById('chart').layout.xaxis.range")

    first_life = [forecast("a", 168 * week, output=1 - week / 100) for week in range(20)]
    with live([*first_life, alert("a", hours=1680)]) as publish:
        assert chart(page, "Alert")["Alert"]["y"] == [0.9]
        box = page.locator("#chart .nsewdrag").bounding_box()
        page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 0.1 * box["height"])
        page.mouse.down()
        page.mouse.move(box["x"] + 0.3 * box["width"], box["y"] + 0.9 * box["height"], steps=3)
        page.mouse.up()
        page.wait_for_function("() => !document.getElementById('chart').layout.xaxis.autorange")
        zoomed = shown_hours()
        publish([forecast("a", 3360, output=0.8)])
        page.wait_for_function("() => document.getElementById('chart').data[0].x.includes(3360)")
        assert shown_hours() == zoomed

        publish([forecast("a", 5000, output=1, life=2)])
        assert "Alert" not in chart(page, "Replaced")
        assert shown_hours()[0] <= 5000 <= shown_hours()[1]
        expect(page.locator("#chart .point").first).to_be_in_viewport()
