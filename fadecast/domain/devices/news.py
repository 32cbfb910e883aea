"""Which readings get a full update and a forecast.

A reading that only adds to an open measurement moves the forecast by next to nothing, and a device that reports each
minute sends thousands of those. Each is still checked against the limits, and is news if it raises or clears an alert.
"""

import numpy as np

from fadecast.domain.devices.records import HOUR_MS, Device, Row, Rules
from fadecast.models.light.wear import inner

EARLY_SHARE = 0.9  # of `refresh_hours`, so that an hourly reading which comes a little early is still news
NOISE_SIGMAS = 6.0


@inner
def judge(device: Device, row: Row, rules: Rules, is_routine: bool) -> None:
    """Set whether the row is news. A routine reading is the newest, changes no flag, and follows no undecided jump."""
    changes_measurements = row.opened or row.stepped or row.dropped or row.recovered
    row.news = not is_routine or changes_measurements or _is_old(device, row, rules) or _has_moved(device, row, rules)
    if row.news:
        device.news_hours, device.news_clock_hours, device.news_output = row.hours, row.time / HOUR_MS, row.delivered


@inner
def outdate(device: Device) -> None:
    """Make the device's next reading news, since its last forecast has other labels, settings or another model."""
    device.news_output = 0


@inner
def _is_old(device: Device, row: Row, rules: Rules) -> bool:
    """By the meter, or by the clock, since a device that hardly runs still has its dates move."""
    limit = EARLY_SHARE * rules.refresh_hours
    by_meter, by_clock = row.hours - device.news_hours, row.time / HOUR_MS - device.news_clock_hours
    return not device.news_output or abs(by_meter) >= limit or by_clock >= limit


@inner
def _has_moved(device: Device, row: Row, rules: Rules) -> bool:
    """Dimming or heat is no wear and opens no measurement, but it changes what the device delivers."""
    least = max(rules.sudden_drop * device.news_output, NOISE_SIGMAS * np.sqrt(device.scatter))
    return abs(row.delivered - device.news_output) > least
