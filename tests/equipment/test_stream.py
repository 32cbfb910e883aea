import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fadecast import forecast_units
from fadecast.domain.equipment import summaries
from fadecast.domain.equipment.watch import SETTLING_TICKS
from fadecast.messages.outputs import Message
from fadecast.streams.equipment import EquipmentProcessor
from fadecast.streams.processor import TICK_KEY
from fadecast.view.contents import Contents
from tests.equipment.support import Daemon, leds, table
from tests.light_stream.streams import Stream, wearing
from tests.light_stream.test_determinism import unruly_readings


def ended(readings, count, event):
    return [each | {"relative_output": None, "event": event} for each in readings[-count:]]


def summarised(outputs):
    return {key.decode(): value for key, value in outputs.messages.get("summaries", []) if key != TICK_KEY}


def test_partitions_together_give_the_files_outlook():
    readings = leds([0.004, 0.01, 0.02, 0.007], 20) + leds([0.01], 20, unit_id="r2")
    from_file = forecast_units(table(readings), model="generic")
    assert {unit["id"] for unit in Daemon().play(readings, 7).units.values()} == set(from_file["id"])


def test_a_unit_that_wears_out_and_is_renewed_has_one_episode_of_each_kind():
    worn = leds([0.009, 0.01, 0.011, 0.01], 45)
    daemon = Daemon().play(worn)
    daemon.send(ended(worn, 4, "replaced")).tick()
    assert daemon.episodes == [
        ("unit_near_limit:r1:1", "raised"),
        ("unit_near_limit:r1:1", "cleared"),
        ("unit_below_limit:r1:1", "raised"),
        ("unit_below_limit:r1:1", "cleared"),
    ]
    assert daemon.units["r1"]["output"] == pytest.approx(1, abs=0.01)


def test_half_a_unit_raises_no_alert_while_its_other_partitions_are_on_their_way():
    readings = [each | {"radiant_power_mw": 10 * each.pop("relative_output")} for each in leds([0.001] * 9, 10)]
    daemon = Daemon(irradiance_limit=70).send(readings).tick(SETTLING_TICKS - 1, partitions=slice(1))
    assert daemon.units["r1"]["health"] == "below_limit"
    assert daemon.tick(2 * SETTLING_TICKS).units["r1"]["devices"] == 9
    assert daemon.alerts == []


def test_a_unit_with_no_devices_left_is_withdrawn_and_its_alerts_keep_their_numbers():
    worn = leds([0.03, 0.03], 20)
    daemon = Daemon().send(worn).tick(SETTLING_TICKS)
    page = Contents()
    page.take(("alerts", *message) for message in daemon.outputs.messages["alerts"])
    [row] = page.overview({})["tables"]["alerts"]["rows"]
    assert "r1" in row

    daemon.send(ended(worn, 2, "retired")).tick()
    assert daemon.units == {"r1": None}
    assert set(daemon.state()) == {"progress", "unit/r1"}
    daemon.restart()
    daemon.send(worn).tick(SETTLING_TICKS)
    assert [episode[0][-1] + episode[1] for episode in daemon.episodes] == ["1raised", "1cleared", "2raised"]


def test_a_device_that_moves_leaves_its_old_unit():
    readings = leds([0.01], 6)
    daemon = Daemon().send(readings[:-1]).tick().send([readings[-1] | {"unit_id": "r2"}]).tick()
    assert (daemon.units["r1"], daemon.units["r2"]["devices"]) == (None, 1)


@settings(max_examples=8)
@given(st.sets(st.integers(0, 23)), st.integers(2, 5))
def test_restarts_change_no_output(restarts, most_per_tick):
    readings = leds([0.02, 0.03, 0.04], 12, lot="l") + leds([0.05] * 4, 12, unit_id="r2", site="s")
    readings.sort(key=lambda each: each["time"])
    readings[-7:] = [*readings[-7:-4], *ended(readings, 4, "retired")]
    calm, disturbed = Daemon(1), Daemon(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(summaries, "MOST_PER_TICK", most_per_tick)
        for step in range(24):
            for daemon in (calm, disturbed):
                daemon.tick() if step % 2 else daemon.send(readings[step // 2 * 7 :][:7])
            if step in restarts:
                disturbed.restart()
    assert calm.alerts
    assert disturbed.streams[0].outputs.messages["summaries"] == calm.streams[0].outputs.messages["summaries"]
    assert (disturbed.units, disturbed.alerts) == (calm.units, calm.alerts)
    assert disturbed.outputs.messages["units"] == calm.outputs.messages["units"]


@given(unruly_readings(), st.sampled_from([None, 5.0]))
def test_any_readings_give_valid_summaries_and_an_ordered_range(readings, irradiance_limit):
    labelled = [each | {"unit_id": "r", "lot": each["device_id"], "site": "s"} for each in readings]
    daemon, half = Daemon(2, irradiance_limit=irradiance_limit), len(readings) // 2
    daemon.send(labelled[:half]).tick().send(labelled[half:]).tick(SETTLING_TICKS)
    for unit in (json.loads(value) for _, value in daemon.outputs.messages["units"] if value):
        hours = [unit[f"remaining_hours_p{percent}"] for percent in (10, 50, 90)]
        given_hours = [each for each in hours if each is not None]
        assert given_hours == sorted(given_hours) == hours[: len(given_hours)]
        assert bool(unit["withheld"]) == (None in hours)
        assert 0 <= unit["output"] <= unit["output_if_cleaned"]


def test_a_tick_sends_only_what_changed_and_nothing_for_devices_that_belong_to_nothing():
    assert "summaries" not in Stream(wearing(5, part_number="p")).tick(1).messages
    stream = Stream(leds([0.01] * 3, 5))
    assert len(summarised(stream.tick(1))) == 3
    stream.restart()
    assert summarised(stream.tick(2)) == {}
    stream.send(leds([0.01], 1, first=5))
    assert list(summarised(stream.tick(3))) == ["device/r1-a"]


def test_a_large_site_sends_a_sample_which_is_filled_up_when_devices_go():
    readings = [each for n in range(500) for each in wearing(2, device_id=f"d{n}", site="s")]
    stream = Stream(readings)
    assert len(summarised(stream.tick(1))) == summaries.SAMPLED
    stream.send(ended(readings[:2], 1, "retired"))
    changes = summarised(stream.tick(2))
    assert (changes["device/d0"], json.loads(changes[f"device/d{summaries.SAMPLED}"])["site"]) == (None, "s")


@pytest.mark.parametrize("value", [b"", b"[]", b'{"device_id": "a", "unit_id": "r", "level": NaN}'])
def test_a_bad_summary_is_rejected_and_changes_nothing(value):
    processor = EquipmentProcessor()
    assert len(processor.process("summaries", [Message(b"device/a", value)]).rejections) == 1
    assert [name for name, _ in processor.checkpoint()] == ["progress"]


def test_half_a_unit_is_never_published_where_partitions_tick_apart():
    daemon = Daemon()
    daemon.processor.follow_clock(is_own=True)
    daemon.send(leds([0.01] * 8, 20))
    daemon.tick(partitions=slice(0, 1))
    daemon.tick()
    assert not daemon.units
    daemon.tick()
    assert [json.loads(value)["devices"] for _, value in daemon.outputs.messages["units"]] == [8]
