"""A life's readings, thinned to a few points for its chart. `messages.charts` says how a point is packed.

A point's worth is how far it lies from the line between its neighbours, with more for a wide gap and for a mark. A full
trace lets go of the point of least worth, but never of the first, the newest, the lowest or the highest. Most readings
need no such search: they take the place of the newest point, if that is worth less than the last to go.
"""

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.records import AGE, REPLACED, STEP, TRACE, UNSAVED, Array, Device, Row
from fadecast.messages.charts import (
    AGE_SHIFT,
    HIGHEST_LEVEL,
    LEVEL_SHIFT,
    LEVELS_PER_OUTPUT,
    MARK_BITS,
    MARKS,
    OLDEST,
    StoredTrace,
)
from fadecast.models.light.wear import inner, leaf

Trace = Device  # one TRACE record

POINTS = TRACE["points"].shape[0]
FINEST_HOURS = 2.0**-6  # the unit of ages, which doubles whenever a life outgrows it
UNMARKED, LATE, CORRECTED, CLEANED, STEPPED, DROPPED = range(len(MARKS))

# Worth is counted in levels of output, of which 40 make 1%.
EVEN_GAP_WORTH = 40.0  # of a point among evenly spread ones. It rises with the square of the gap
MARK_WORTH = np.array([0.0, 80.0, 80.0, 160.0, 400.0, 400.0])
ALWAYS_WORTH_A_SEARCH = 200
MOST_SCORED = 2**16 - 1


@inner
def note(trace: Trace, row: Row, late: bool, cleaned_age: float) -> bool:
    """Add the row's own reading. Returns whether the chart now shows something that forecasts do not tell.

    `cleaned_age` is NaN unless the reading has shown a cleaning, which may have been before the last reading.
    """
    if row.new_life:
        trace.size = trace.doublings = trace.least_worth = 0
    mark = _mark_of(row, late)
    rewound = trace.size > 0 and row.age < _age(trace.points[trace.size - 1]) * _unit_hours(trace)
    _add(trace, row.own_age, row.own_output, mark, late or row.corrected > 0)
    cleaned = trace.size > 1 and not np.isnan(cleaned_age)
    if cleaned:
        _mark_cleaning(trace, _in_units(trace, cleaned_age))
    return mark != UNMARKED or row.new_life > 0 or rewound or cleaned


@inner
def count_score(trace: Trace, covered: bool) -> None:
    if trace.scored == MOST_SCORED:
        trace.scored, trace.covered = trace.scored // 2, trace.covered // 2
    trace.scored += 1
    trace.covered += covered


@leaf
def seed(devices: Array, changed: Array) -> int:
    """Give the devices that have a history and no trace what their rings hold. Returns how many there were."""
    seeded = 0
    for slot in range(len(devices)):
        device = devices[slot]
        if device.ring_size and not device.trace.size:
            for index in range(device.ring_size):
                mark = STEPPED if device.ring[index, STEP] else UNMARKED
                age, output = np.float64(device.ring[index, AGE]), np.float64(ring.wear_output(device, index))
                _add(device.trace, age, output, np.int64(mark), np.bool_(False))
            changed[slot] |= UNSAVED
            seeded += 1
    return seeded


def stored(devices: Array, slots: Array) -> list[StoredTrace]:
    """The traces of these devices. One that waits for the first reading of a new LED has no points."""
    traces, waiting = devices["trace"][slots], devices["pending_event"][slots] == REPLACED
    sizes = np.where(waiting, 0, traces["size"])
    return list(
        map(
            StoredTrace,
            (devices["life"][slots] + waiting).tolist(),
            np.where(waiting, devices["hours"][slots], devices["life_start_hours"][slots]).tolist(),
            np.ldexp(FINEST_HOURS, traces["doublings"].astype(np.int64)).tolist(),
            (points[:size].tobytes() for points, size in zip(traces["points"], sizes.tolist(), strict=True)),
            traces["scored"].tolist(),
            traces["covered"].tolist(),
        )
    )


@inner
def _mark_of(row: Row, late: bool) -> int:
    if row.new_life:
        return UNMARKED
    if row.dropped:
        return DROPPED
    if row.stepped:
        return STEPPED
    if row.corrected:
        return CORRECTED
    return LATE if late else UNMARKED


@inner
def _mark_cleaning(trace: Trace, age: int) -> None:
    """On the first point after it."""
    place = trace.size - 1
    while place > 1 and _age(trace.points[place - 1]) > age:
        place -= 1
    trace.points[place] = np.int64(trace.points[place]) & ~MARK_BITS | CLEANED


@inner
def _add(trace: Trace, age_hours: float, output: float, mark: int, out_of_turn: bool) -> None:
    if not (np.isfinite(age_hours) and np.isfinite(output)):
        return
    age = _in_units(trace, max(age_hours, 0.0))
    level = int(min(max(output * LEVELS_PER_OUTPUT + 0.5, 0.0), HIGHEST_LEVEL))
    point = age << AGE_SHIFT | level << LEVEL_SHIFT | mark
    if mark == CORRECTED:
        _remove_at(trace, age)
    if not out_of_turn:
        while trace.size and _age(trace.points[trace.size - 1]) > age:  # their hours were wrong
            _remove(trace, trace.size - 1)
        if trace.size > 1 and _makes_newest_needless(trace, point):
            trace.size -= 1
    if trace.size == POINTS:
        _thin(trace, max(age, _age(trace.points[POINTS - 1])))
    _insert(trace, point)


@inner
def _age(point: int) -> int:
    return int(np.int64(point) >> AGE_SHIFT)


@inner
def _level(point: int) -> int:
    return int(np.int64(point) >> LEVEL_SHIFT & HIGHEST_LEVEL)


@inner
def _unit_hours(trace: Trace) -> float:
    return FINEST_HOURS * (1 << np.int64(trace.doublings))


@inner
def _in_units(trace: Trace, age_hours: float) -> int:
    """It makes the unit coarser if it must."""
    while age_hours > OLDEST * _unit_hours(trace):
        trace.doublings += 1
        for index in range(trace.size):
            point = np.int64(trace.points[index])
            trace.points[index] = _age(point) // 2 << AGE_SHIFT | point & (1 << AGE_SHIFT) - 1
    return int(age_hours / _unit_hours(trace))


@inner
def _worth(before: int, point: int, after: int, span: int) -> float:
    gap = _age(after) - _age(before)
    share = (_age(point) - _age(before)) / gap if gap else 0.5
    departure = abs(_level(point) - _level(before) - share * (_level(after) - _level(before)))
    even_gaps = gap * (POINTS / 2 / max(span, 1))
    return departure + EVEN_GAP_WORTH * even_gaps**2 + MARK_WORTH[point & MARK_BITS]


@inner
def _makes_newest_needless(trace: Trace, point: int) -> bool:
    before, newest = np.int64(trace.points[trace.size - 2]), np.int64(trace.points[trace.size - 1])
    stays_lowest = trace.lowest == _level(newest) < min(_level(before), _level(point))
    stays_highest = trace.highest == _level(newest) > max(_level(before), _level(point))
    if stays_lowest or stays_highest:
        return False
    return _worth(before, newest, point, _age(point) - _age(trace.points[0])) < trace.least_worth


@inner
def _thin(trace: Trace, last_age: int) -> None:
    points, span = trace.points, last_age - _age(trace.points[0])
    lowest, highest = _places_of_extremes(trace)
    least, weakest = np.inf, 1
    for index in range(1, POINTS - 1):
        worth = _worth(np.int64(points[index - 1]), np.int64(points[index]), np.int64(points[index + 1]), span)
        if worth < least and index != lowest and index != highest:
            least, weakest = worth, index
    trace.least_worth = int(min(least, ALWAYS_WORTH_A_SEARCH))
    _close_up(trace, weakest)


@inner
def _places_of_extremes(trace: Trace) -> tuple[int, int]:
    lowest = highest = 0
    for index in range(trace.size):
        if _level(trace.points[index]) == trace.lowest:
            lowest = index
        if _level(trace.points[index]) == trace.highest:
            highest = index
    return lowest, highest


@inner
def _insert(trace: Trace, point: int) -> None:
    place = np.int64(trace.size)
    while place and _age(trace.points[place - 1]) > _age(point):
        trace.points[place] = trace.points[place - 1]
        place -= 1
    trace.points[place] = point
    trace.lowest = min(trace.lowest, _level(point)) if trace.size else _level(point)
    trace.highest = max(trace.highest, _level(point)) if trace.size else _level(point)
    trace.size += 1


@inner
def _remove_at(trace: Trace, age: int) -> None:
    """Remove the point at this age, unless it was thinned away."""
    for index in range(trace.size - 1, -1, -1):
        if _age(trace.points[index]) == age:
            _remove(trace, index)
            return


@inner
def _remove(trace: Trace, place: int) -> None:
    """Remove a point that may be an extreme."""
    _close_up(trace, place)
    trace.lowest, trace.highest = HIGHEST_LEVEL, 0
    for index in range(trace.size):
        trace.lowest = min(trace.lowest, _level(trace.points[index]))
        trace.highest = max(trace.highest, _level(trace.points[index]))


@inner
def _close_up(trace: Trace, place: int) -> None:
    trace.size -= 1
    for index in range(place, trace.size):
        trace.points[index] = trace.points[index + 1]
