import numpy as np
import polars as pl
import pytest

from benchmarks.equipment_fleets import simulate
from fadecast import InputError, compare_lots
from fadecast.models.equipment import outliers
from tests.equipment.support import Daemon, as_messages, table
from tests.light_stream.streams import wearing


def findings(readings):
    named = compare_lots(readings, model="generic").filter(pl.col("findings").list.len() > 0)
    return {row["name"]: row for row in named.iter_rows(named=True)}


@pytest.mark.parametrize("culprit", ["lot0", "site0"])
def test_only_the_culprit_is_named_though_a_lot_is_mostly_at_one_site(culprit):
    fleet = simulate(1, leds=25, fast={culprit: 2.0}, lot_at_own_site=0.6)
    [(name, report)] = findings(fleet.readings(15)).items()
    assert (name, report["findings"], report["or_site"]) == (culprit, ["wears_fast"], None)
    assert 1.3 < report["wear_factor_low"] < 2 < report["wear_factor_high"] < 3.2


def test_a_lot_that_is_all_of_one_site_gets_one_finding_that_names_both():
    fleet = simulate(1, leds=25, lots=4, fast={"lot0": 2.5}, lot_at_own_site=1.0)
    assert {name: report["or_site"] for name, report in findings(fleet.readings(15)).items()} == {"lot0": "site0"}


def test_a_hot_site_runs_hot_and_does_not_wear_faster_than_that_explains():
    [(name, report)] = findings(simulate(2, leds=25, hot={"site1": 20.0}).readings(20)).items()
    assert (name, report["findings"]) == ("site1", ["runs_hot"])
    assert report["hotter_c"] == pytest.approx(20, abs=7)
    assert 1.3 < report["heat_factor_low"] < report["heat_factor"] < report["heat_factor_high"] < 6


@pytest.mark.parametrize("law", ["stretched", "knee", "logarithmic"])
def test_a_young_lot_is_not_named_for_the_fast_wear_of_youth(law):
    fleet = simulate(4, law, leds=15)
    assert findings(fleet.readings(np.where(fleet.labels["lot"] == "lot0", 8, 50))) == {}


def test_one_failed_led_does_not_condemn_its_lot():
    readings = simulate(5, units=4, leds=10).readings(20)
    failed = (pl.col("device_id") == "u0-00") & (pl.col("hours") > 1000)
    assert (
        findings(
            readings.with_columns(pl.when(failed).then(0.05).otherwise("relative_output").alias("relative_output"))
        )
        == {}
    )


def test_a_lot_with_no_peers_has_no_factor():
    [report] = compare_lots(simulate(5, units=2, leds=5, lots=1).readings(20).drop("site"), model="generic").to_dicts()
    assert (report["wear_factor"], "no peers" in report["withheld"]) == (None, True)
    with pytest.raises(InputError, match="lot or site"):
        compare_lots(table(wearing(5)))


def test_ordinary_groups_are_seldom_named_however_many_leds_they_have():
    rng, named = np.random.default_rng(0), 0
    for leds in (40, 2000) * 50:
        groups = np.column_stack([rng.integers(5, size=leds), rng.integers(5, 9, size=leds)])
        values = rng.normal(0, 0.1, 9)[groups].sum(axis=1) + rng.normal(0, 0.4, leds)
        none = np.zeros(leds, int)
        sample = outliers.Sample(values, 0 * values, none, groups, none - 1, np.zeros((leds, 0)))
        named += bool(outliers.compare(sample, 9, outliers.Spreads(0.1, 0.1, 0.3), 0.0, ()).named)
    assert named <= 4


def test_the_daemon_raises_one_alert_for_a_bad_lot_and_clears_it_when_the_lot_is_gone():
    readings = as_messages(simulate(1, units=4, leds=25, fast={"lot0": 2.0}).readings(20).drop("unit_id"))
    daemon = Daemon().play(readings[:1000], 2)
    daemon.restart()
    daemon.play(readings[1000:], 2)
    [alert] = daemon.alerts
    assert (alert["id"], alert["lot"], alert.get("site")) == ("wears_fast:lot/UV275/lot0:1", "lot0", None)
    assert 1 < alert["factor_low"] < alert["factor"] < alert["factor_high"]

    daemon.send([each | {"event": "retired"} for each in readings[-100:] if each["lot"] == "lot0"]).tick()
    assert daemon.episodes == [(alert["id"], "raised"), (alert["id"], "cleared")]
