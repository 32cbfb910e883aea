"""The records that the compiled passes share. Times are milliseconds since 1970, and NaN means unknown.

A READING goes in, changes its DEVICE, and leaves a ROW, which later passes fill in until it is a forecast.
`hours` is the meter's count. `age` counts from the start of the present life, and is what the models see.
"""

import struct
from typing import Any, get_args

import numpy as np

from fadecast.messages.forecasts import Flag
from fadecast.messages.readings import Event
from fadecast.models.light.wear import STATE_SIZE

# Compiled code has no types of its own to annotate with.
Struct = Any
Array = Any

HOUR_MS = 3_600_000.0
DAY_MS = 24 * HOUR_MS
RING_SIZE = 12
LANDMARKS = 24
POINTS = 6

EVENTS = {None: 0} | {name: code for code, name in enumerate(get_args(Event), 1)}
REPLACED, RECALIBRATED, CLEANED, SWITCHED_OFF = range(1, 5)

OUTCOMES = ("applied", "late", "repeated", "conflicting", "stale", "held", "off", "event")
APPLIED, LATE, REPEATED, CONFLICTING, STALE, HELD, OFF, NOTED = range(len(OUTCOMES))

FLAGS = get_args(Flag)
BASELINE_ESTIMATED, PER_AMPERE, HOURS_SUSPECT, TIME_SUSPECT, OUTSIDE_RANGE = (1 << bit for bit in range(len(FLAGS)))

ALERTS = ("pc_p_collapse", "threshold_near", "threshold_crossed", "sudden_drop", "device_silent")
COLLAPSE, NEAR, CROSSED, DROP, SILENT = range(len(ALERTS))
RAISED, RECOVERED, RENEWED, OVERTAKEN = range(4)  # why an alert changed

HEALTHS = ("healthy", "untrusted", "near_threshold", "below_threshold", "silent")

# What has yet to catch up with a device that changed.
UNSAVED, UNSUMMED = 1, 2
CHANGED = UNSAVED | UNSUMMED

# The columns of a measurement in the ring. STEP is 0, or the ratio of a change of level that is not wear.
AGE, TEMPERATURE, CURRENT, OUTPUT, FIRST_AGE, LAST_AGE, COUNT, STEP = range(8)

READING = np.dtype(
    [(name, "<f8") for name in ("hours", "ratio", "milliwatts", "temperature", "current", "time", "received")]
    + [(name, "<i4") for name in ("slot", "part", "site", "event")]
)
pack_reading = struct.Struct("<7d4i").pack

DEVICE = np.dtype(
    [
        # The measurements, oldest first, and the filter before the last of them and before the first.
        ("settled", "<f8", STATE_SIZE),
        ("anchor", "<f4", STATE_SIZE),  # needed only for late readings, so it is kept small
        ("ring", "<f4", (RING_SIZE, 8)),
        ("mean_age", "<f8"),  # of the last measurement, which may still be averaging
        ("mean_output", "<f8"),
        # The newest reading.
        ("hours", "<f8"),
        ("output", "<f8"),
        ("stamp", "<f8"),
        ("origin", "<f8"),  # the meter at the start of this life
        ("baseline", "<f8"),  # milliwatts when new
        # The clock.
        ("time", "<f8"),  # the newest stamp that is believed
        ("odd_time", "<f8"),  # one that is not yet
        ("ended", "<f8"),  # stamps up to this belong to an earlier life
        ("heard", "<f8"),  # when a record last told something new
        ("held", READING),  # a reading that the next one must confirm
        ("clock_hours", "<f8"),
        ("hours_run", "<f4"),  # over `hours_passed`, the duty cycle
        ("hours_passed", "<f4"),
        ("usual_silence", "<f4"),
        ("temperature", "<f4"),
        ("current", "<f4"),
        ("first_current", "<f4"),
        ("current_step", "<f4"),  # the largest between two readings
        ("gap", "<f4"),  # between the last two readings, but at most twice the one before
        ("scatter", "<f4"),  # the variance of the readings within a measurement
        ("undropped", "<f4"),  # the output before a sudden drop
        # What tells a second sending from news.
        ("landmarks", "<u4", LANDMARKS),
        ("last_mark", "<u4"),
        ("echo", "<f4"),  # the hours that a second sending has reached
        ("widest_gap", "<f4"),
        ("most_hours", "<f4"),
        ("former_hours", "<f4"),  # where the previous life ended
        ("former_output", "<f4"),
        ("former_age", "<f4"),  # at which it crossed its threshold, or else ended
        # The last forecast.
        ("asm", "<f4", POINTS),
        ("asm_hours", "<f4"),
        ("pc_p", "<f4"),
        ("alert_pc_p", "<f4"),
        ("remaining", "<f4"),
        ("crossed_age", "<f4"),
        ("forecasts", "<u4"),
        ("part", "<i4"),
        ("site", "<i4"),
        ("pending", "<i4"),  # an event that came without a reading
        ("episodes", "<u4", len(ALERTS)),
        ("life", "<u2"),
        ("scatter_count", "<u2"),
        ("calm", "u1", len(ALERTS)),  # measurements running that speak for clearing an alert
        ("alerts", "u1"),  # a bit for each that is open
        ("armed", "u1"),
        ("flags", "u1"),
        ("size", "u1"),  # of the ring
        ("opening", "u1"),  # readings of this life that are landmarks
        ("next_landmark", "u1"),
        ("streak", "u1"),  # landmarks met in a row
        ("doubt", "u1"),  # a repeat announced a replacement, which holds if news follows it
        ("holding", "u1"),  # what `held` would mean
        ("overtaken", "u1"),  # readings running that fell far short of the newest
        ("jumped", "u1"),  # a jump began the last measurement
        ("off", "u1"),
        ("adapted", "u1"),  # it has ASM weights of its own
    ],
    align=True,
)

_ROW_NUMBERS = """
    slot model part site number life hours age stamp time duty measured threshold flags
    own_age own_output own_temperature own_current
    opened close renewed continues stepped dropped recovered expected expected_low expected_high
    level health pc_p alert_pc_p trusted change_ratio withheld
"""
# All float64, so that the encoder can take a row as plain numbers. `own_` is the reading itself, also when late.
ROW = np.dtype(
    [(name, "f8") for name in _ROW_NUMBERS.split()]
    + [("root_weights", "f8", 4), ("remaining", "f8", 3), ("dates", "f8", 3), ("points", "f8", (POINTS, 5))]
)

MODEL = np.dtype([(name, "f8") for name in ("period", "merge", "spread")])
PART = np.dtype([("threshold", "f8"), ("model", "i8")])
RULES = np.dtype(
    [
        (name, "f8")
        for name in ("asm_alone", "progressing", "tolerance", "near_hours", "sudden_drop", "pc_p_low", "pc_p_good")
    ]
)
CHANGE = np.dtype([(name, "i8") for name in ("row", "kind", "cause", "episode")])


def numbers(rows: Array) -> Array:
    """ROW records as a matrix."""
    return rows.view(np.float64).reshape(len(rows), ROW.itemsize // 8)


def blank_device() -> Array:
    device = np.zeros((), DEVICE)
    unknown = "stamp baseline time odd_time ended temperature current first_current undropped echo asm_hours remaining"
    for name in [*unknown.split(), "former_hours", "former_output", "former_age", "crossed_age"]:
        device[name] = np.nan
    return device
