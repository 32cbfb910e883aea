"""The records that the compiled passes share. Times are milliseconds since 1970, and NaN means unknown.

A READING goes in, changes its DEVICE, and leaves a ROW, which later passes fill in until it is a forecast.
`hours` is the meter's count. `age` counts from the start of the present life, and is what the models see.
"""

from typing import Any, NamedTuple, get_args

import numpy as np

from fadecast.messages.alerts import DEVICE_ALERTS
from fadecast.messages.forecasts import Flag, Point
from fadecast.messages.readings import LABELS, NUMBERS, Event
from fadecast.models.light.layout import ROOTS
from fadecast.models.light.wear import STATE_SIZE

# Compiled code has no types of its own to annotate with. These name one record of each dtype below.
Reading = Any
Device = Any
Row = Any
CachedFilter = Any
Spacing = Any
Rules = Any
Array = Any

HOUR_MS = 3_600_000.0
RING_SIZE = 12
LANDMARKS = 24
POINTS = 6
QUANTILES = ("p10", "p50", "p90")
MEDIAN = QUANTILES.index("p50")
LABEL_COUNT, PART_NUMBER = len(LABELS), LABELS.index("part_number")

EVENTS = {None: 0} | {name: code for code, name in enumerate(get_args(Event), 1)}
NO_EVENT, REPLACED, RECALIBRATED = EVENTS[None], EVENTS["replaced"], EVENTS["recalibrated"]
CLEANED, SWITCHED_OFF = EVENTS["cleaned"], EVENTS["off"]
RETIRED, CORRECTED = EVENTS["retired"], EVENTS["corrected"]
# The bits of a reading's `doubts`.
SIDE_VALUE_LOST, NO_METER, CLOCK_UNSET = 1, 2, 4

# What became of a reading, as the `readings` metric names it.
OUTCOMES = ("applied", "late", "repeated", "conflicting", "stale", "held", "off", "event", "corrected", "retired")
APPLIED, LATE, REPEATED, CONFLICTING, STALE, HELD, OFF, EVENT_ALONE, CORRECTION, RETIREMENT = range(len(OUTCOMES))

FLAGS = get_args(Flag)
BASELINE_ESTIMATED, PER_AMPERE, HOURS_SUSPECT, TIME_SUSPECT, OUTSIDE_RANGE = (1 << bit for bit in range(5))
SIDE_VALUE_SUSPECT, BASELINE_SUSPECT, AWAITING_READING = (1 << bit for bit in range(5, len(FLAGS)))

# What has yet to catch up with a device that changed. These bits are stored, so whoever changes one sets UNSAVED too.
UNSAVED = 1  # the checkpoint
UNSUMMED = 2  # the planner's summary of wear
UNREPORTED = 8  # the summary for its unit, lot and site
CHANGED = UNSAVED | UNSUMMED | UNREPORTED
UNCHARTED = 16  # its chart must not wait for the next round
UNSENT = 4  # the learner has yet to get a path that changed

# The columns of a measurement in the ring. STEP is 0, or the ratio of a change of level that is not wear.
# NOT_WEAR is the share of the output lost to fouling. A measurement that is PASSED_OVER teaches the filter nothing.
AGE, TEMPERATURE, CURRENT, OUTPUT, FIRST_AGE, LAST_AGE, COUNT, STEP, NOT_WEAR, PASSED_OVER = range(RING_COLUMNS := 10)
WINDOW_COLUMNS = OUTPUT + 1  # the ASM sees the first four
# A path has the same four, and then 1 after a step.
PATH_POINTS, PATH_STEP = 40, WINDOW_COLUMNS
UNDECIDED = 0  # whether a life is followed by a path
CHANGE_HOURS = 0  # the first entry of a device's `last_change`, and 0 if there is none
# The columns of a forecast's point.
POINT_HOURS, POINT_OUTPUT, POINT_LOW, POINT_HIGH, POINT_ASM = range(len(Point.__annotations__))

READING = np.dtype(
    [
        *((name, "<f8") for name in NUMBERS),
        ("time", "<f8"),
        ("received", "<f8"),  # the record's timestamp
        ("slot", "<i4"),  # the device's place in its table
        ("labels", "<i4", LABEL_COUNT),  # each label's number in the table, or 0 for none
        ("event", "<i4"),
        ("doubts", "<i4"),
    ]
)

# A device as the planner last saw it. See `demand`. Its times are hours since 1970.
WEAR = np.dtype(
    [
        ("part", "<i4"),
        ("age", "<f4"),
        ("remaining", "<f4", len(QUANTILES)),
        ("shared_error", "<f4"),
        ("duty", "<f4"),
        ("former", "<f4"),  # the life of the device before, if that wore out
        ("overdue", "<f4"),  # the hours since this one wore out
        ("time", "<f4"),
        ("heard", "<f4"),  # when its last record reached Kafka, or NaN in a file
        ("longest_silence", "<f4"),  # after which it no longer counts
    ]
)

# A life's readings, thinned for its chart. See `traces`.
TRACE = np.dtype(
    [
        ("points", "<u4", 48),
        *((name, "<u2") for name in ("lowest", "highest", "scored", "covered")),
        *((name, "u1") for name in ("size", "doublings", "least_worth")),
    ],
    align=True,
)

DEVICE = np.dtype(
    [
        # The recent measurements, oldest first, and the wear filter before them.
        ("filter_before_ring", "<f4", STATE_SIZE),
        ("ring", "<f4", (RING_SIZE, RING_COLUMNS)),
        ("mean_age", "<f8"),  # of the last measurement, which may still be averaging
        ("mean_output", "<f8"),
        # The newest reading.
        ("hours", "<f8"),
        ("output", "<f8"),
        ("stamp", "<f8"),  # its own time, right or wrong
        ("life_start_hours", "<f8"),
        ("meter_offset", "<f8"),  # the hours that the meter lost when it restarted
        ("meter_restarted", "<f8"),  # the time of its first reading after that
        ("baseline", "<f8"),  # the sensor's value when the LED was new
        ("baseline_doubt", "<f4", 2),  # where it is estimated: the true output is within these times the measured
        # The clock.
        ("time", "<f8"),  # the newest stamp that is believed
        ("unconfirmed_time", "<f8"),  # one that is not yet
        ("former_life_end", "<f8"),  # stamps up to this belong to an earlier life
        ("last_heard", "<f8"),  # when a record last told something new
        ("held_reading", READING),  # one that the next must confirm
        ("hours_at_time", "<f8"),  # the meter at `time`
        ("hours_run", "<f4"),  # over `hours_passed`, the duty cycle
        ("hours_passed", "<f4"),
        ("usual_silence", "<f4"),
        # Stress and scatter.
        ("temperature", "<f4"),
        ("current", "<f4"),
        ("first_current", "<f4"),
        ("largest_current_step", "<f4"),  # between two readings, as a share of the first current
        ("last_gap", "<f4"),  # in hours between two readings, but at most twice the one before
        ("scatter", "<f4"),  # the variance of the readings within a measurement
        ("output_before_drop", "<f4"),
        ("unconfirmed_temperature", "<f4"),
        ("unconfirmed_current", "<f4"),
        *((name, "<f4") for name in ("usual_temperature", "usual_current", "usual_hours")),
        # What heat and dimming take and give back. See `reversible`.
        ("first_temperature", "<f4"),
        ("heat_effect", "<f4"),  # on the logarithm of the output, per kelvin
        ("excess_power", "<f4"),  # of the current, beyond proportional
        ("last_change", "<f4", 4),
        ("stress_fit", "<f4", 7),
        # The window. See `fouling`.
        ("fouling", "<f4"),  # the share lost at the newest reading
        ("fouling_rate", "<f4"),  # per hour
        ("cleaning_hours", "<f4"),  # the usual hours between cleanings
        ("cleaned_age", "<f4"),
        ("clean_output", "<f4"),  # just after that cleaning
        ("rise_from", "<f4"),  # the output before a rise that the next reading has yet to bear out
        *((name, "<f4") for name in ("output_before_last", "usual_fall", "last_fall", "fall_deviation", "usual_rise")),
        # What tells a second sending from news.
        ("landmarks", "<u4", LANDMARKS),
        ("last_fingerprint", "<u4"),
        ("resent_hours", "<f4"),  # how far a second sending has come
        ("widest_gap", "<f4"),
        ("highest_hours", "<f4"),
        ("former_hours", "<f4"),  # where the previous life ended
        ("former_output", "<f4"),
        ("former_age", "<f4"),  # at which it crossed its threshold, or else ended
        # The last reading that was news. See `news`.
        ("news_hours", "<f4"),
        ("news_clock_hours", "<f4"),
        ("news_output", "<f4"),  # or 0, where the next reading is to be news
        ("wear", WEAR),
        ("trace", TRACE),
        # The last forecast.
        ("asm_outputs", "<f4", POINTS),
        ("forecast_hours", "<f4"),
        ("pc_p", "<f4"),
        ("alert_pc_p", "<f4"),
        ("remaining", "<f4"),
        ("crossed_age", "<f4"),
        ("forecast_count", "<u4"),  # it counts the readings that were no news too
        ("labels", "<i4", LABEL_COUNT),
        ("pending_event", "<i4"),  # one that came without an output
        ("path", "<i4"),  # the number of this life's, from 1; or UNDECIDED, or `paths.NOT_FOLLOWED`
        # Alerts, by their place in DEVICE_ALERTS.
        ("episodes", "<u4", len(DEVICE_ALERTS)),
        ("open_alerts", "<u2"),  # a bit for each
        ("life", "<u2"),
        ("scatter_count", "<u2"),
        ("ring_edits", "<u2"),  # it counts those that outdate a cached filter, and wraps
        ("toward_clearing", "u1", len(DEVICE_ALERTS)),  # measurements in a row that speak for clearing it
        ("pc_p_armed", "u1"),  # PC_p has been long enough to collapse
        ("flags", "u1"),
        ("ring_size", "u1"),
        ("opening_landmarks", "u1"),  # how many of this life's first readings are landmarks
        ("next_landmark", "u1"),
        ("landmarks_in_a_row", "u1"),
        ("pending_replacement", "u1"),  # a repeat announced a replacement, which holds if news follows it
        ("held_meaning", "u1"),  # what `held_reading` would mean
        ("readings_behind", "u1"),  # in a row, that fell far short of the newest
        ("began_with_jump", "u1"),  # the last measurement did
        ("switched_off", "u1"),
        ("falls", "u1"),  # how many `fall_deviation` rests on
        ("rises", "u1"),
        ("readings_seen", "u1"),  # of this life, up to a few
        ("readings_since_odd", "u1"),  # since the unconfirmed temperature or current
        ("baseline_stated", "u1"),
        ("has_meter", "u1"),
        ("in_doubt", "u1"),  # it is not healthy, whatever its alerts
        ("retired", "u1"),  # the next tick removes it
        ("path_outdated", "u1"),  # what has left the ring was forgotten, so its path must forget it too
        ("has_own_weights", "u1"),  # for the ASM, in progressing mode
        ("summary_sent", "u1"),  # the work across devices holds a summary of it
    ],
    align=True,
)
_UNKNOWN_AT_FIRST = """
    stamp baseline time unconfirmed_time former_life_end temperature current first_current output_before_drop
    resent_hours former_hours former_output former_age forecast_hours remaining crossed_age
    unconfirmed_temperature unconfirmed_current usual_temperature usual_current first_temperature
    cleaned_age clean_output rise_from output_before_last
"""

# See `filter_cache`.
CACHED_FILTER = np.dtype([("state", "f4", STATE_SIZE), ("slot", "i4"), ("ring_edits", "u2"), ("is_filled", "u2")])

PATH = np.dtype(
    [
        *((name, "<i4") for name in ("slot", "life", "part", "size", "changed")),
        ("gap", "<f4"),  # between the device's last measurements, of which the path may lack some
        ("points", "<f4", (PATH_POINTS, PATH_STEP + 1)),
    ]
)

# All float64, so that the encoder can take a row as plain numbers.
ROW = np.dtype(
    [
        # The device after the reading.
        *((name, "f8") for name in ("slot", "model", "number", "life", "hours", "age", "measured", "threshold")),
        ("labels", "f8", LABEL_COUNT),
        ("flags", "f8"),
        ("stamp", "f8"),
        ("time", "f8"),  # the believed time at `hours`
        *((name, "f8") for name in ("duty_cycle", "delivered", "fouling", "life_temperature", "life_current")),
        ("baseline_doubt", "f8", 2),
        ("life_widening", "f8"),  # for what fouling and heat leave uncertain
        ("in_doubt", "f8"),  # `measured` cannot be believed yet
        # The reading itself, which is not the newest if it came late.
        *((name, "f8") for name in ("own_age", "own_output", "own_temperature", "own_current")),
        # What the reading did, as 1 or 0.
        ("opened", "f8"),  # it began a measurement
        ("close", "f8"),  # it came soon enough after the last to be averaged
        ("new_life", "f8"),
        ("retired", "f8"),
        ("corrected", "f8"),
        ("has_own_weights", "f8"),
        ("stepped", "f8"),  # the level changed, and not by wear
        ("dropped", "f8"),
        ("recovered", "f8"),
        ("news", "f8"),  # it gets a forecast
        # The device's limits, as the reading left them.
        ("level", "f8"),  # the fitted output now, or 1 where the threshold is far
        ("open_alerts", "f8"),
        ("untrusted", "f8"),  # it is not healthy, whatever its alerts
        # What the filter expected of it.
        *((name, "f8") for name in ("expected", "expected_low", "expected_high")),
        ("error", "f8"),  # of the forecast that was published, in `scoring.ERROR_UNITS`; NaN if it is not scored
        ("covered", "f8"),
        # The forecast.
        *((name, "f8") for name in ("health", "pc_p", "alert_pc_p", "trusted", "change_ratio", "withheld")),
        ("root_weights", "f8", ROOTS),
        ("remaining", "f8", len(QUANTILES)),
        ("dates", "f8", len(QUANTILES)),
        ("points", "f8", (POINTS, len(Point.__annotations__))),
    ]
)

# An alert that was raised or cleared. See `alerts`.
CHANGE = np.dtype([(name, "i8") for name in ("row", "kind", "cause", "episode")])

# Of a model: the hours of its period, the gap under which readings are averaged, and the published method's band.
SPACING = np.dtype([(name, "f8") for name in ("period", "merge", "asm_spread")])
PART = np.dtype([("threshold", "f8"), ("model", "i8")])
_RULE_NAMES = "asm_alone progressing refresh_hours tolerance near_hours sudden_drop pc_p_low pc_p_good"
RULES = np.dtype([(name, "f8") for name in _RULE_NAMES.split()])


class Partition(NamedTuple):
    """All that the compiled passes know of one partition."""

    devices: Array  # DEVICE, by slot
    changed: Array  # the bits of CHANGED, by slot
    filters: Array  # CACHED_FILTER
    parts: Array  # PART, by the number of a part's label
    packed: Array  # each model's `LightModel.packed`
    spacings: Array  # SPACING, by model
    rules: Array  # one RULES record


class PathArrays(NamedTuple):
    records: Array  # PATH, with room for more
    count: Array  # one number: how many are in use
    count_by_part: Array  # by the number of a part's label
    all_followed_up_to: float


class AlertChanges(NamedTuple):
    records: Array  # CHANGE, with room for more
    count: Array  # one number: how many are in use

    @classmethod
    def with_room_for(cls, rows: int) -> "AlertChanges":
        """A new life may clear each alert, and then raise it again."""
        return cls(np.empty(2 * len(DEVICE_ALERTS) * rows, CHANGE), np.zeros(1, np.int64))

    def made(self) -> Array:
        return self.records[: self.count[0]]


class Batch(NamedTuple):
    """One entry for each reading that counted. Unless it is news, only its row is filled in."""

    rows: Array
    states: Array  # the wear filter after the reading
    windows: Array  # the ring as the ASM takes it
    sizes: Array  # the measurements in each window

    @classmethod
    def with_room_for(cls, count: int) -> "Batch":
        windows = np.empty((count, RING_SIZE, WINDOW_COLUMNS))
        return cls(np.empty(count, ROW), np.empty((count, STATE_SIZE)), windows, np.empty(count, np.int64))

    def first(self, count: int) -> "Batch":
        return Batch(*(array[:count] for array in self))

    def only(self, chosen: Array) -> "Batch":
        return Batch(rows_at(self.rows, chosen), *(array.take(chosen, axis=0) for array in self[1:]))


def as_matrix(rows: Array) -> Array:
    """A view of ROW records as plain numbers."""
    return rows.view(np.float64).reshape(len(rows), ROW.itemsize // 8)


def rows_at(rows: Array, places: Array) -> Array:
    """Far faster than indexing, which copies field by field."""
    return as_matrix(rows).take(places, axis=0).view(ROW).reshape(-1)


def blank_device() -> Array:
    device = np.zeros((), DEVICE)
    for name in _UNKNOWN_AT_FIRST.split():
        device[name] = np.nan
    return device
