"""Raise and clear the device alerts, whose kinds `messages.alerts` declares.

One review comes as each reading is placed, and one after the batch's forecasts are made. Each keeps to its own kinds,
since by the time of the second the first has gone through the whole batch.
"""

from collections.abc import Iterable
from datetime import UTC, datetime
from math import isnan
from string import Formatter
from typing import Any

import numpy as np

from fadecast.domain.devices import scoring
from fadecast.domain.devices.fouling import SLIGHT
from fadecast.domain.devices.outlook import NOT_WITHHELD
from fadecast.domain.devices.records import (
    BASELINE_ESTIMATED,
    MEDIAN,
    ROW,
    UNSAVED,
    AlertChanges,
    Array,
    Device,
    Partition,
    Row,
    Rules,
)
from fadecast.domain.devices.stamps import SILENT
from fadecast.domain.devices.table import DeviceTable
from fadecast.messages.alerts import (
    CLEANING_NEEDED,
    DEVICE_ALERTS,
    HEALTHS,
    OUTPUT_LOW,
    PC_P_COLLAPSE,
    SUDDEN_DROP,
    THRESHOLD_CROSSED,
    THRESHOLD_NEAR,
    Alert,
)
from fadecast.messages.outputs import Outputs
from fadecast.messages.texts import UNKNOWN
from fadecast.models.light.wear import inner, leaf

KINDS = len(DEVICE_ALERTS)
COLLAPSE = DEVICE_ALERTS.index(PC_P_COLLAPSE)
NEAR = DEVICE_ALERTS.index(THRESHOLD_NEAR)
CROSSED = DEVICE_ALERTS.index(THRESHOLD_CROSSED)
DROP = DEVICE_ALERTS.index(SUDDEN_DROP)
CLEANING = DEVICE_ALERTS.index(CLEANING_NEEDED)
LOW = DEVICE_ALERTS.index(OUTPUT_LOW)
OF_FORECASTS = 1 << COLLAPSE | 1 << NEAR  # the kinds that the second review judges
UNTRUSTED = HEALTHS.index("untrusted")
_MESSAGE_FIELDS = tuple(Alert.model_fields)
_TEXTS = (kind.raised_text + kind.recovered_text + kind.overtaken_text + kind.new_life_text for kind in DEVICE_ALERTS)
_NAMED = {field.partition("[")[0] for text in _TEXTS for _, field, _, _ in Formatter().parse(text) if field}
# The fields of a row that `publish` needs.
FACTS = sorted(_NAMED & set(ROW.names or ()) | {"slot", "labels", "hours", "life", "stamp", "threshold"})
_HEALTH_OF_KIND = np.array([HEALTHS.index(kind.health) for kind in DEVICE_ALERTS])

# What a rule says of its alert: leave it, raise it, or clear it for one of four causes.
UNCHANGED, RAISED, RECOVERED, NEW_LIFE, OVERTAKEN, GONE = range(6)

CROSSED_MARGIN = 0.02
NEAR_MARGIN = 2.0  # times `near_hours`
CLEARING_MEASUREMENTS = 2
DROP_MEASUREMENTS = 3  # after which a level that has not recovered is the device's level
LONGEST_RUN = 100  # of measurements counted toward clearing
PERIOD_ROUNDING = 0.01


@inner
def review_reading(device: Device, row: Row, index: int, changes: AlertChanges) -> None:
    """Judge the alerts that need no forecast. A reading that changes one is news."""
    made_before = changes.count[0]
    if row.new_life or row.retired:
        _clear_all(device, row, ~OF_FORECASTS, index, changes)
    if row.retired:
        return

    _change(device, DROP, _judge_drop(device, row), index, changes)
    _change(device, CROSSED, _judge_crossing(row), index, changes)
    cleaning, low = _judge_delivery(device, row)
    _change(device, CLEANING, cleaning, index, changes)
    _change(device, LOW, low, index, changes)
    _change(device, SILENT, RECOVERED, index, changes)  # a reading ends any silence

    device.in_doubt = row.in_doubt or int(row.flags) & BASELINE_ESTIMATED > 0 or row.delivered < row.threshold
    row.open_alerts, row.untrusted = device.open_alerts, device.in_doubt
    if changes.count[0] > made_before:
        row.news = True


@leaf
def review_forecasts(rows: Array, partition: Partition, changes: AlertChanges) -> None:
    """Score every reading, and judge the other alerts where there is a forecast."""
    rules = partition.rules[0]
    for index in range(len(rows)):
        row = rows[index]
        device = partition.devices[int(row.slot)]
        if row.new_life or row.retired:
            device.pc_p_armed = 0
            _clear_all(device, row, OF_FORECASTS, index, changes)
        if row.retired:
            row.error, row.health = np.nan, 0  # the encoder reads every row
            continue
        scoring.score(device, row, partition)
        if not row.news:
            continue

        period = partition.spacings[int(row.model)].period
        _change(device, COLLAPSE, _judge_collapse(device, row, period, rules), index, changes)
        _change(device, NEAR, _judge_nearness(device, row, rules), index, changes)
        row.open_alerts = int(row.open_alerts) & ~OF_FORECASTS | device.open_alerts & OF_FORECASTS
        _follow_alerts(row, rules)
        scoring.keep_forecast(device, row)


@leaf
def restate(rows: Array, partition: Partition) -> None:
    """In place of the two reviews, for rows that no reading made."""
    for index in range(len(rows)):
        _follow_alerts(rows[index], partition.rules[0])


def in_order(changes: Array) -> Array:
    """By row. A row's old life ends first, and then its alerts come by kind."""
    return changes[np.lexsort((changes["kind"], changes["cause"] != NEW_LIFE, changes["row"]))]


@inner
def _follow_alerts(row: Row, rules: Rules) -> None:
    row.health = health(int(row.open_alerts), row.untrusted > 0)
    if _has_crossed(row) and not rules.asm_alone:  # even where the filter lags, or output hovers
        row.withheld = NOT_WITHHELD
        for quantile in range(len(row.remaining)):
            row.remaining[quantile], row.dates[quantile] = 0, row.time


@inner
def _has_crossed(row: Row) -> bool:
    return bool(int(row.open_alerts) >> CROSSED & 1)


@inner
def is_open(device: Device, kind: int) -> bool:
    return bool(device.open_alerts >> kind & 1)


@inner
def toggle(device: Device, kind: int) -> None:
    device.open_alerts ^= 1 << kind
    device.episodes[kind] += is_open(device, kind)


@inner
def health(open_alerts: int, untrusted: bool) -> int:
    """Its place in HEALTHS."""
    worst = UNTRUSTED if untrusted else 0
    for kind in range(KINDS):
        if open_alerts >> kind & 1:
            worst = max(worst, _HEALTH_OF_KIND[kind])
    return worst


def publish(outputs: Outputs, kind: int, cause: int, episode: int, facts: dict[str, Any]) -> None:
    """`facts` has the `device_id`, its labels, `hours`, `life`, `stamp`, and the figures that its text names."""
    declared = DEVICE_ALERTS[kind]
    text = {
        RAISED: declared.raised_text,
        RECOVERED: declared.recovered_text,
        NEW_LIFE: declared.new_life_text,
        OVERTAKEN: declared.overtaken_text,
        GONE: "The device has been retired",
    }[cause]
    message = text.format(percent=round(100 * facts.get("threshold", 0), 4), **facts)
    subject = {name: facts[name] for name in _MESSAGE_FIELDS if name in facts}
    subject["time"] = None if isnan(facts["stamp"]) else datetime.fromtimestamp(facts["stamp"] / 1000, UTC)
    declared.publish(outputs, episode, raised=cause == RAISED, message=message, **subject)


def recall(table: DeviceTable, alerts: Iterable[Alert]) -> None:
    """Set each alert of these devices as the last of these messages left it."""
    kinds = {kind.name: place for place, kind in enumerate(DEVICE_ALERTS)}
    for alert in alerts:
        if alert.kind in kinds and (slot := table.ids.find(alert.device_id or "")) != UNKNOWN:
            kind, device = kinds[alert.kind], table.records[slot]
            device["episodes"][kind] = alert.episode
            device["open_alerts"] = int(device["open_alerts"]) & ~(1 << kind) | (alert.state == "raised") << kind
            table.changed[slot] |= UNSAVED


@inner
def _judge_collapse(device: Device, row: Row, period: float, rules: Rules) -> int:
    if row.corrected and row.alert_pc_p / period + PERIOD_ROUNDING >= rules.pc_p_low:
        return RECOVERED
    if not row.opened:
        return UNCHANGED
    pc_p = device.alert_pc_p if row.close else row.alert_pc_p  # an averaged measurement is judged when it is complete
    periods = pc_p / period + PERIOD_ROUNDING
    fits_well = periods >= rules.pc_p_good
    # Two measurements far apart span many periods, and show no fit that could collapse.
    spans_several = pc_p > (rules.pc_p_good - 1) * (row.hours - device.forecast_hours)
    device.pc_p_armed |= fits_well and spans_several
    if _count_toward_clearing(device, COLLAPSE, fits_well) >= CLEARING_MEASUREMENTS:
        return RECOVERED
    if device.pc_p_armed and periods < rules.pc_p_low and row.measured < 1:  # one brighter than new is not wearing
        return RAISED
    return UNCHANGED


@inner
def _judge_crossing(row: Row) -> int:
    if row.in_doubt:
        return UNCHANGED
    if row.measured < row.threshold and (row.level < row.threshold or row.dropped):
        return RAISED
    if min(row.measured, row.level) > row.threshold + CROSSED_MARGIN:
        return RECOVERED
    return UNCHANGED


@inner
def _judge_nearness(device: Device, row: Row, rules: Rules) -> int:
    if _has_crossed(row):
        return OVERTAKEN
    if row.remaining[MEDIAN] <= rules.near_hours and not row.in_doubt:
        device.toward_clearing[NEAR] = 0
        return RAISED
    far_or_unknown = not row.remaining[MEDIAN] <= NEAR_MARGIN * rules.near_hours
    if row.corrected and not row.remaining[MEDIAN] <= rules.near_hours:
        return RECOVERED
    if row.opened and _count_toward_clearing(device, NEAR, far_or_unknown) >= CLEARING_MEASUREMENTS:
        return RECOVERED
    return UNCHANGED


@inner
def _judge_drop(device: Device, row: Row) -> int:
    if row.dropped and not is_open(device, CROSSED):  # a device that is worn out needs no second alarm
        device.toward_clearing[DROP] = 0
        return RAISED
    if row.recovered:
        return RECOVERED
    if row.opened and _count_toward_clearing(device, DROP, row.opened > 0) >= DROP_MEASUREMENTS:
        return OVERTAKEN
    return UNCHANGED


@inner
def _judge_delivery(device: Device, row: Row) -> tuple[int, int]:
    """Of a device that is not worn out: whether it delivers too little for fouling, or else for dimming or heat."""
    if is_open(device, CROSSED):
        return OVERTAKEN, OVERTAKEN
    when_clean = row.delivered / (1 - row.fouling)
    cleaning = low = UNCHANGED
    if row.delivered < row.threshold <= when_clean:
        cleaning = RAISED
    elif row.delivered > row.threshold + CROSSED_MARGIN or (row.delivered >= row.threshold and row.fouling < SLIGHT):
        cleaning = RECOVERED
    if when_clean < row.threshold <= row.measured:
        device.toward_clearing[LOW] = 0  # a device that is dimmed every night has one episode
        low = RAISED
    elif row.opened:
        enough = when_clean > row.threshold + CROSSED_MARGIN
        low = RECOVERED if _count_toward_clearing(device, LOW, enough) >= CLEARING_MEASUREMENTS else UNCHANGED
    return cleaning, low


@inner
def _count_toward_clearing(device: Device, kind: int, speaks_for_it: bool) -> int:
    device.toward_clearing[kind] = min(device.toward_clearing[kind] + 1, LONGEST_RUN) if speaks_for_it else 0
    return device.toward_clearing[kind]


@inner
def _clear_all(device: Device, row: Row, kinds: int, index: int, changes: AlertChanges) -> None:
    for kind in range(KINDS):
        if kinds >> kind & 1:
            _change(device, kind, GONE if row.retired else NEW_LIFE, index, changes)


@inner
def _change(device: Device, kind: int, cause: int, row: int, changes: AlertChanges) -> None:
    """Raise or clear an alert, unless it is so already."""
    if cause == UNCHANGED or (cause == RAISED) == is_open(device, kind):
        return
    toggle(device, kind)
    change = changes.records[changes.count[0]]
    change.row, change.kind, change.cause, change.episode = row, kind, cause, device.episodes[kind]
    changes.count[0] += 1
