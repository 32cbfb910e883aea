import json

import pytest
from pytest import approx

from tests.light_stream.streams import WEEK, Stream, reading, scaled, wearing


def test_wear_raises_near_and_then_crossed_once_each_and_a_replacement_clears():
    stream = Stream([*wearing(45, noise=0.004), reading(0, 1.0, event="replaced")])
    alerts = stream.alerts()
    assert [alert[:2] for alert in alerts] == [
        ("threshold_near:d:1", "raised"),
        ("threshold_near:d:1", "cleared"),
        ("threshold_crossed:d:1", "raised"),
        ("threshold_crossed:d:1", "cleared"),
    ]
    assert alerts[0][2] == approx(35.7 * WEEK - 720, abs=2 * WEEK)
    assert alerts[2][2] == approx(35.7 * WEEK, abs=1.5 * WEEK)
    assert stream.decoded("alerts")[-1]["message"] == "A new life has begun"


def test_output_that_hovers_at_the_threshold_is_one_episode():
    hovering = [reading(week * WEEK, 0.7 + 0.008 * (-1) ** (week // 2)) for week in range(36, 60)]
    assert [state for _, state, _ in Stream(wearing(36) + hovering).alerts("threshold_crossed")] == ["raised"]


def test_thresholds_go_by_part_number():
    readings = wearing(20, device_id="a", part_number="UV275-B") + wearing(20, device_id="b", part_number="UV365-A")
    stream = Stream(readings, thresholds={"UV275-B": 0.85})
    assert [alert_id for alert_id, _, _ in stream.alerts("threshold_crossed")] == ["threshold_crossed:a:1"]
    assert {forecast["device_id"]: forecast["threshold"] for forecast in stream.decoded("forecasts")} == {
        "a": 0.85,
        "b": 0.7,
    }


def test_a_drop_alerts_on_the_reading_that_shows_it_and_each_episode_has_its_own_id():
    readings = wearing(24, rate=0.003)
    stream = Stream(readings[:10] + scaled(readings[10:11], 0.9) + readings[11:20] + scaled(readings[20:], 0.9))
    assert stream.alerts("sudden_drop") == [
        ("sudden_drop:d:1", "raised", 10 * WEEK),
        ("sudden_drop:d:1", "cleared", 11 * WEEK),
        ("sudden_drop:d:2", "raised", 20 * WEEK),
        ("sudden_drop:d:2", "cleared", 23 * WEEK),
    ]


def test_pc_p_collapses_at_a_discontinuity_and_clears_after_two_good_measurements():
    readings = wearing(25, rate=0.003)
    stream = Stream(readings[:12] + scaled(readings[12:], 0.85))
    (_, raised, start), (_, cleared, end) = stream.alerts("pc_p_collapse")
    assert (raised, start, cleared) == ("raised", 12 * WEEK, "cleared")
    assert end >= 16 * WEEK  # four measurements at the new level span three periods, and that must hold twice


def test_the_weight_change_ratio_peaks_at_a_discontinuity_in_progressing_mode():
    readings = wearing(25, rate=0.003)
    forecasts = Stream(readings[:12] + scaled(readings[12:], 0.85), mode="progressing").decoded("forecasts")
    assert max(forecasts[3:], key=lambda forecast: forecast["weight_change_ratio"])["hours"] / WEEK in (12, 13, 14)


@pytest.mark.parametrize(("every", "patience"), [(1.0, 24), (WEEK, 3 * WEEK)])
def test_silence_is_judged_by_the_devices_own_pace_and_survives_a_restart(every, patience):
    stream = Stream()
    for n in range(5):
        stream.send([reading(n * every, 1.0)], received=n * every)
    assert not stream.tick(4 * every + patience - 1).messages["alerts"]
    stream.tick(4 * every + patience + 1)
    assert (
        stream.processor.gauges()["devices", "silent"] == stream.processor.gauges()["alerts_open", "device_silent"] == 1
    )
    stream.restart()
    stream.tick(10_000)
    stream.send([reading(5 * every, 1.0)], received=10_001)
    assert [alert[:2] for alert in stream.alerts()] == [
        ("device_silent:d:1", "raised"),
        ("device_silent:d:1", "cleared"),
    ]


def test_a_device_that_reports_being_off_is_not_silent():
    stream = Stream(wearing(3, timed=True), silent_hours=1)
    stream.tick(10_000)
    for hours in (10_001, 10_002):
        stream.send([reading(2 * WEEK, 0.0, hours, event="off")], received=hours)
    stream.tick(10_003)
    assert [state for _, state, _ in stream.alerts()] == ["raised", "cleared"]


def test_each_reading_scores_the_forecast_made_for_it():
    readings = wearing(20, noise=0.006)
    stream = Stream(readings)
    pairs = list(zip((item["forecast"][0] for item in stream.decoded("forecasts")), readings[1:], strict=False))
    errors = [abs(point["relative_output"] - item["relative_output"]) for point, item in pairs]
    counts = stream.outputs.counts
    assert counts["forecasts_scored", ""] == 19
    assert counts["forecast_absolute_error", ""] == approx(sum(errors), abs=2e-4)
    assert counts["forecasts_covered", ""] == sum(p["low"] <= item["relative_output"] <= p["high"] for p, item in pairs)


def test_gauges_count_the_fleet():
    gauges = Stream(
        wearing(10, device_id="a") + wearing(34, device_id="b") + wearing(40, device_id="c")
    ).processor.gauges()
    assert [gauges["devices", health] for health in ("healthy", "near_threshold", "below_threshold")] == [1, 1, 1]
    assert [gauges["devices_by_remaining_life", bound] for bound in ("0", str(720 * 3600), "+Inf")] == [1, 2, 3]
    assert gauges["devices_by_pc_p", "+Inf"] == 3


def test_demand_is_published_when_it_changes_and_not_again_after_a_restart():
    stream = Stream(
        wearing(10, part_number="P") + wearing(10, device_id="e", part_number="Q") + wearing(3, device_id="f")
    )

    def published(hours):
        return {key: json.loads(value)["cohorts"] for key, value in stream.tick(hours).messages["demand"]}

    assert list(published(1)) == [b"P/0", b"Q/0"]
    stream.restart()
    assert not published(2)
    stream.send(wearing(1, first=10, part_number="Q"))
    stream.restart()
    moved = published(3)
    assert not moved[b"P/0"] and moved[b"Q/0"]
