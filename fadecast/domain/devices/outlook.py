"""The third pass: fill in each row's forecast, from its filter state and its updated ASM."""

from typing import NamedTuple

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.records import (
    AGE,
    HOUR_MS,
    OUTPUT,
    OUTSIDE_RANGE,
    POINT_ASM,
    POINT_HIGH,
    POINT_HOURS,
    POINT_LOW,
    POINT_OUTPUT,
    POINTS,
    Array,
    Batch,
    Partition,
    Row,
    Rules,
    Spacing,
)
from fadecast.jit import jit
from fadecast.models.light import life, wear
from fadecast.models.light.wear import inner, leaf

WITHHELD = (*life.REASONS, "the published method gives no remaining life")
NOT_WITHHELD, ASM_ALONE = 0, len(WITHHELD) - 1
FURTHEST_DATE_MS = 100 * 8766 * HOUR_MS
SAME_KELVIN, SAME_CURRENT = 1.0, 0.02  # the usual stress is this close to the last
DOUBT_AT_P10 = 0.78  # of a 90% interval's half, as far as P10 and P90 reach


class AsmResults(NamedTuple):
    """What the published method says, with one entry for each chosen row."""

    outputs: Array  # at the points of `asm_points`
    root_weights: Array
    change_ratio: Array
    pc_p: Array
    alert_pc_p: Array


@jit
def asm_points(ages: Array, windows: Array, period: float) -> Array:
    """Where the ASM is wanted for each row: at its window's measurements, then at the forecast's points."""
    measurements = windows.shape[1]
    points = np.empty((len(ages), measurements + POINTS, OUTPUT))
    for index in range(len(ages)):
        for point in range(measurements + POINTS):
            for column in range(OUTPUT):
                points[index, point, column] = windows[index, min(point, measurements - 1), column]
            if point >= measurements:
                points[index, point, AGE] = ages[index] + (point - measurements + 1) * period
    return points


@inner
def combine(
    p: Array, spacing: Spacing, rules: Rules, band: tuple[float, float, float], asm: float
) -> tuple[float, ...]:
    """The forecast to publish and its interval, from the filter's `band` and the ASM's value."""
    if rules.asm_alone:
        return asm, asm - spacing.asm_spread, asm + spacing.asm_spread
    return wear.blend(p, band[0], band[1], band[2], asm)


@leaf
def forecast(batch: Batch, chosen: Array, partition: Partition, model: int, asm: AsmResults, scratch: Array) -> None:
    """The chosen rows have this model. `scratch` is room for one filter."""
    p, spacing, rules = partition.packed[model], partition.spacings[model], partition.rules[0]
    for index in range(len(chosen)):
        row, state = batch.rows[chosen[index]], batch.states[chosen[index]]
        row.change_ratio, row.pc_p, row.alert_pc_p = asm.change_ratio[index], asm.pc_p[index], asm.alert_pc_p[index]
        for root in range(len(row.root_weights)):
            row.root_weights[root] = asm.root_weights[index, root]
        if wear.outside_range(p, state[wear.TEMPERATURE], state[wear.CURRENT]):
            row.flags = int(row.flags) | OUTSIDE_RANGE

        for point in range(POINTS):
            ahead = (point + 1) * spacing.period
            asm_output = asm.outputs[index, point - POINTS]
            band = wear.predict(p, state, row.age + ahead, np.nan, np.nan)
            output, low, high = combine(p, spacing, rules, band, asm_output)
            row.points[point, POINT_HOURS], row.points[point, POINT_ASM] = row.hours + ahead, asm_output
            row.points[point, POINT_OUTPUT] = output
            row.points[point, POINT_LOW], row.points[point, POINT_HIGH] = low, high

        if rules.asm_alone:
            row.trusted, row.withheld = row.pc_p, ASM_ALONE
            for quantile in range(len(row.remaining)):
                row.remaining[quantile] = row.dates[quantile] = np.nan
        else:
            _forecast_life(row, p, state, rules.tolerance, scratch)


@inner
def _forecast_life(row: Row, p: Array, state: Array, tolerance: float, scratch: Array) -> None:
    lag = row.age - state[wear.HOURS]  # the filter stands at the mean age of the readings being averaged
    row.trusted = max(life.trusted_span(p, state, tolerance) - lag, 0.0)
    p10, p50, p90 = _remaining_life(row, p, state, scratch)
    for quantile, hours in enumerate((p10, p50, p90)):
        row.remaining[quantile] = 0.0 if hours < lag else hours - lag
        wait = row.remaining[quantile] / row.duty_cycle * HOUR_MS
        row.dates[quantile] = row.time + wait if wait < FURTHEST_DATE_MS else np.nan


@inner
def _remaining_life(row: Row, p: Array, state: Array, scratch: Array) -> tuple[float, float, float]:
    """P10, P50 and P90, at the stress to expect from now on. It sets why any is withheld."""
    other_temperature = abs(row.life_temperature - state[wear.TEMPERATURE]) > SAME_KELVIN
    other_current = abs(row.life_current / state[wear.CURRENT] - 1) > SAME_CURRENT
    usual = state
    if other_temperature or other_current:
        usual = scratch
        ring.copy_filter(state, usual)
        wear.advance(p, usual, state[wear.HOURS], row.life_temperature, row.life_current)
    p10, p50, p90, row.withheld = life.remaining_life(p, usual, row.threshold)

    # An estimated baseline may be too low or too high, which is as if the threshold were higher or lower.
    darkest, brightest = row.baseline_doubt[0], row.baseline_doubt[1]
    if brightest:
        p10 = life.remaining_life(p, usual, row.threshold / (1 + DOUBT_AT_P10 * (darkest - 1)))[0]
        p90, withheld = life.remaining_life(p, usual, row.threshold / (1 + DOUBT_AT_P10 * (brightest - 1)))[2:]
        row.withheld = row.withheld or withheld

    # The present stress may be a season, or may have come to stay. The range allows for both.
    faster_now = state[wear.SPEED] / usual[wear.SPEED]
    return p10 / (row.life_widening * max(faster_now, 1.0)), p50, p90 * row.life_widening / min(faster_now, 1.0)
