"""Fill in each row's forecast, from its filter state and its updated ASM."""

import numpy as np

from fadecast.domain.devices.records import HOUR_MS, OUTSIDE_RANGE, POINTS, Array, Struct
from fadecast.jit import jit
from fadecast.models.light import life, wear
from fadecast.models.light.wear import inner, leaf

WITHHELD = (*life.REASONS, "the published method gives no remaining life")
ASM_ALONE = len(WITHHELD) - 1
FURTHEST_DATE_MS = 100 * 8766 * HOUR_MS


@jit
def ask_asm(rows: Array, windows: Array, period: float) -> Array:
    """Where the ASM is wanted for each row: at its window's measurements, then at the forecast's points."""
    measurements = windows.shape[1]
    points = np.empty((len(rows), measurements + POINTS, 3))
    for index in range(len(rows)):
        for point in range(measurements + POINTS):
            for column in range(3):
                points[index, point, column] = windows[index, min(point, measurements - 1), column]
            if point >= measurements:
                points[index, point, 0] = rows[index].age + (point - measurements + 1) * period
    return points


@inner
def combine(p: Array, model: Struct, rules: Struct, band: tuple[float, float, float], asm: float) -> tuple[float, ...]:
    """The published forecast and its interval, from the filter's and the ASM's."""
    if rules.asm_alone:
        return asm, asm - model.spread, asm + model.spread
    return wear.blend(p, band[0], band[1], band[2], asm)


@leaf
def forecast(
    rows: Array,
    states: Array,
    p: Array,
    models: Array,
    policy: Array,
    asm: Array,
    root_weights: Array,
    change_ratio: Array,
    pc_p: Array,
    alert_pc_p: Array,
) -> None:
    """`asm` has the ASM's outputs at the points of `ask_asm`. The other arrays have one entry a row."""
    model, rules = models[0], policy[0]
    for index in range(len(rows)):
        row, state = rows[index], states[index]
        row.change_ratio, row.pc_p, row.alert_pc_p = change_ratio[index], pc_p[index], alert_pc_p[index]
        for root in range(len(row.root_weights)):
            row.root_weights[root] = root_weights[index, root]
        if wear.outside_range(p, state[wear.TEMPERATURE], state[wear.CURRENT]):
            row.flags = int(row.flags) | OUTSIDE_RANGE
        for point in range(POINTS):
            ahead, published = (point + 1) * model.period, asm[index, point - POINTS]
            band = wear.predict(p, state, row.age + ahead, np.nan, np.nan)
            row.points[point, 0], row.points[point, 4] = row.hours + ahead, published
            row.points[point, 1], row.points[point, 2], row.points[point, 3] = combine(p, model, rules, band, published)
        if rules.asm_alone:
            row.level, row.trusted, row.withheld = row.measured, row.pc_p, ASM_ALONE
            for quantile in range(3):
                row.remaining[quantile] = row.dates[quantile] = np.nan
            continue
        lag = row.age - state[wear.HOURS]  # the filter stands at the mean age of the readings being averaged
        row.level = wear.predict(p, state, row.age, np.nan, np.nan)[0] if row.measured < row.threshold + 0.1 else 1.0
        row.trusted = max(life.trusted_span(p, state, rules.tolerance) - lag, 0.0)
        p10, p50, p90, row.withheld = life.remaining_life(p, state, row.threshold)
        for quantile, hours in enumerate((p10, p50, p90)):
            row.remaining[quantile] = 0.0 if hours < lag else hours - lag
            wait = row.remaining[quantile] / row.duty * HOUR_MS
            row.dates[quantile] = row.time + wait if wait < FURTHEST_DATE_MS else np.nan


@jit
def answer(states: Array, p: Array, models: Array, rules: Array, points: Array, asm: Array) -> Array:
    """For each state, the forecast and interval at a point (age, temperature, current), with that stress from now."""
    answers = np.empty((len(points), 3))
    for index in range(len(points)):
        band = wear.predict(p, states[index], points[index, 0], points[index, 1], points[index, 2])
        answers[index, 0], answers[index, 1], answers[index, 2] = combine(p, models[0], rules[0], band, asm[index])
    return answers
