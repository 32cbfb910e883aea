"""How often the daemon names a simulated lot or site that wears twice as fast, and how often it names any other.

Each fleet is looked at every second week, by the daemon's own rules, so repeated looks count.
"""

import argparse
import json
from datetime import UTC, datetime

import numpy as np
import polars as pl

from benchmarks.equipment_fleets import LAWS, simulate
from fadecast.api.light_readings import FileReadings
from fadecast.domain.devices.model_set import ModelSet
from fadecast.domain.equipment.summaries import Summariser
from fadecast.messages.outputs import Message, Outputs
from fadecast.streams.equipment import EquipmentProcessor

FACTOR = 2.0
LOT, SITE = "wears_fast:lot/UV275/lot0", "wears_fast:site/site0"
# Each case has the arguments of its fleet, the share of an ordinary life that is watched, and the alert that is due.
CASES = {
    "bad lot": ({"fast": {"lot0": FACTOR}}, 0.2 / FACTOR, LOT),
    "bad lot, mostly at one site": ({"fast": {"lot0": FACTOR}, "lot_at_own_site": 0.6}, 0.2 / FACTOR, LOT),
    "bad lot, in an older fleet": ({"fast": {"lot0": FACTOR}}, 0.2 / FACTOR, LOT),
    "bad site, mostly of one lot": ({"fast": {"site0": FACTOR}, "lot_at_own_site": 0.6}, 0.2 / FACTOR, SITE),
    "site 18 °C hotter": ({"hot": {"site0": 18.0}}, 0.3, "runs_hot:site/site0"),
    "none": ({}, 1.0, None),
    "none, lots of different ages": ({}, 1.0, None),
}


def raised_alerts(readings: pl.DataFrame) -> list[dict]:
    valid, equipment, alerts = FileReadings(readings, None, None), EquipmentProcessor(), []
    engine = valid.new_engine(ModelSet())
    times, seen = valid.columns["time"], 0
    for time in np.unique(times)[::-2][::-1]:
        until = np.searchsorted(times, time, side="right")
        list(engine.place(valid.records(slice(seen, until)), Outputs()))
        equipment.process("summaries", [Message(*pair) for pair in Summariser(engine).changes(turn=0)])
        outputs, seen = equipment.tick(datetime.fromtimestamp(time / 1000, UTC)), until
        alerts += [json.loads(value) for _, value in outputs.messages["alerts"]]
    return [alert for alert in alerts if alert["state"] == "raised" and "unit_id" not in alert]


def outcome(case: str, seed: int, leds: int) -> dict:
    arguments, share, due = CASES[case]
    law = LAWS[seed % len(LAWS)]
    fleet = simulate(seed, law, units=8, leds=leds // 8, **arguments)
    weeks = np.full(len(fleet.hours), int(share * fleet.life_weeks))
    lots = fleet.labels["lot"].str.slice(3).cast(int).to_numpy()
    if "older" in case:
        weeks = np.where(lots == 0, weeks, int(0.6 * fleet.life_weeks))
    if "ages" in case:
        weeks = weeks * (lots + 1) // (lots.max() + 1)
    alerts = raised_alerts(fleet.readings(weeks))
    right = [alert for alert in alerts if alert["id"].rpartition(":")[0] == due]
    held = right[0]["factor_low"] <= FACTOR <= right[0]["factor_high"] if right and due in (LOT, SITE) else None
    found = {"named": bool(right) if due else None, "false": len(alerts) > len(right), "again": len(right) > 1}
    return {"case": case, "law": law, "interval_held": held} | found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fleets", type=int, default=100, help="of each case")
    parser.add_argument("--leds", type=int, default=200, help="in a fleet, of five lots at four sites")
    parser.add_argument("--seed", type=int, default=1000)
    arguments = parser.parse_args()
    seeds = range(arguments.seed, arguments.seed + arguments.fleets)
    rows = pl.DataFrame(
        [outcome(case, seed, arguments.leds) for case in CASES for seed in seeds], infer_schema_length=None
    )
    scores = pl.col("named", "false", "again", "interval_held").cast(float).mean()
    with pl.Config(tbl_rows=-1, float_precision=3, tbl_formatting="NOTHING", fmt_str_lengths=40):
        for keys in (["case"], ["case", "law"]):
            print(rows.group_by(keys).agg(scores).sort(keys))


if __name__ == "__main__":
    main()
