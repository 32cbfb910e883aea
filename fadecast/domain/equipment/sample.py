"""A simulated fleet for the demo, with all that equipment shows: units, a bad lot, a hot site and a fouling window."""

from datetime import date, timedelta
from typing import Any

import numpy as np

from fadecast.models.light.simulator import simulate_fleet

DEVICES, WEEKS = 120, 40
UNIT_PART, UNIT_SIZE = "UV275-B", 8  # the other part's devices are in no unit
LOTS = ("2538", "2541", "2544", "2547")
# Output is raised to a power: under 1 so that most LEDs are still good, and over 1 for those that wear faster.
USUAL_POWER = 0.75
BAD_LOT, BAD_LOT_POWER = "2544", 1.8
HOT_SITE, HOT_SITE_POWER, EXTRA_HEAT_C = "works", 1.3, 10.0
FOULED_UNIT, WEEKLY_FOULING, WEEKS_BETWEEN_CLEANINGS = "harbour-1", 0.006, 14
REPLACED_IN_WEEK = 28


def sample_readings(today: date) -> dict[str, Any]:
    """Columns of weekly readings up to today, a week at a time."""
    readings: dict[str, Any] = simulate_fleet(
        DEVICES, WEEKS, start=str(today - timedelta(weeks=WEEKS - 1, days=1))
    ).readings
    sites, parts = readings["site"][:DEVICES], readings["part_number"][:DEVICES]
    units, lots = _units(sites, parts), np.resize(LOTS, DEVICES)
    outputs = readings["relative_output"].reshape(WEEKS, DEVICES) ** USUAL_POWER
    events = np.full(outputs.shape, None)

    outputs[:, (lots == BAD_LOT) & (parts == UNIT_PART)] **= BAD_LOT_POWER
    outputs[:, sites == HOT_SITE] **= HOT_SITE_POWER
    readings["temperature_c"] = readings["temperature_c"] + EXTRA_HEAT_C * (readings["site"] == HOT_SITE)

    worst = outputs[REPLACED_IN_WEEK].argmin()
    outputs[REPLACED_IN_WEEK:, worst] = outputs[: WEEKS - REPLACED_IN_WEEK, worst]
    events[REPLACED_IN_WEEK, worst] = "replaced"

    fouled = units == FOULED_UNIT
    outputs[:, fouled] *= 1 - WEEKLY_FOULING * (np.arange(WEEKS) % WEEKS_BETWEEN_CLEANINGS)[:, None]
    events[WEEKS_BETWEEN_CLEANINGS::WEEKS_BETWEEN_CLEANINGS, fouled] = "cleaned"

    labels = {"unit_id": units.tolist() * WEEKS, "lot": lots.tolist() * WEEKS, "event": events.ravel().tolist()}
    return readings | labels | {"relative_output": outputs.ravel().round(4)}


def _units(sites: np.ndarray, parts: np.ndarray) -> np.ndarray:
    units = np.full(len(sites), None)
    for site in set(sites.tolist()):
        members = np.flatnonzero((sites == site) & (parts == UNIT_PART))
        for number, unit in enumerate(np.array_split(members, -(-len(members) // UNIT_SIZE)), 1):
            units[unit] = f"{site}-{number}"
    return units
