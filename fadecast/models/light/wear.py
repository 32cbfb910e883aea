"""The wear filter: a Kalman filter of fixed size that remembers one device's whole history.

Stress sets the speed of a wear clock x, which reads 1 after the model's `clock_hours` at the typical stress. Output
is 1 − d / (1 + bend·d), where the damage d grows by

    early·Δ(x^early_power) + late·Δ(x^late_power) + follow·Δshape(hours) + random wear.

The power terms keep decaying for ever. The shape is what the fleet did besides, such as an early rise. Each device
has its own d, early, late and follow, and a passing departure: five Gaussian states. Their covariance is scaled by
the device's own noise level, which is learned from its surprises, so forecasts follow Student's t.

`p` is `LightModel.packed`, and `s` one device's state. Stress is what held since the last measurement, and NaN
means that it has not changed.
"""

import math
from functools import partial

from fadecast.jit import jit
from fadecast.models.light import layout as at
from fadecast.models.light.layout import Floats

HOURS, COUNT, TEMPERATURE, CURRENT = range(4)
SPEED, CLOCK, EARLY_TERM, LATE_TERM, SHAPE_TERM = range(4, 9)  # the clock and the three terms, as they stand at HOURS
NOISE_LEVEL, FREEDOM, LAST_SURPRISE = range(9, 12)
MEAN = 12
DAMAGE, EARLY, LATE, FOLLOW, PASSING = range(5)
COVARIANCE = MEAN + 5  # the lower triangle, row by row
STATE_SIZE = COVARIANCE + 15

NORMAL_95 = 1.6448536
DIMMEST = 0.02  # lower outputs count as this, since damage has no bound as output nears 0
_KELVIN = 273.15
_BOLTZMANN_EV = 8.617333e-5
_FASTEST = 6.0  # the bound on the logarithm of the clock's speed
_MEMORY = 40.0  # measurements that the noise level remembers
_JUMP = 3.5  # sigmas beyond which a surprise is a step or an outlier, not news of the wear rate

leaf = partial(jit, _nrt=False)
inner = partial(leaf, no_cpython_wrapper=True)
inlined = partial(inner, forceinline=True)

# Hours, clock, the three terms, how much of a passing departure is left, and the speed.
Moment = tuple[float, float, float, float, float, float, float]


@leaf
def start(p: Floats, s: Floats) -> None:
    """Begin a life, at 0 hours and an output of 1."""
    for i in range(STATE_SIZE):
        s[i] = 0.0
    s[TEMPERATURE] = s[CURRENT] = math.nan
    s[SPEED] = s[NOISE_LEVEL] = s[MEAN + FOLLOW] = 1.0
    s[FREEDOM] = p[at.FREEDOM]
    s[MEAN + EARLY], s[MEAN + LATE] = p[at.EARLY_LOSS], p[at.LATE_LOSS]
    early_sd = p[at.EARLY_SD] * p[at.EARLY_LOSS]
    s[_cell(DAMAGE, DAMAGE)] = p[at.OFFSET_SD] ** 2
    s[_cell(EARLY, EARLY)] = early_sd**2
    s[_cell(LATE, LATE)] = p[at.LATE_SD] ** 2
    s[_cell(LATE, EARLY)] = p[at.CORRELATION] * early_sd * p[at.LATE_SD]
    s[_cell(FOLLOW, FOLLOW)] = p[at.SHAPE_SD] ** 2
    s[_cell(PASSING, PASSING)] = p[at.TRANSIENT_SD] ** 2


@leaf
def advance(p: Floats, s: Floats, hours: float, temperature: float, current: float) -> None:
    """Move on to `hours` without a measurement."""
    then = moment(p, s, max(hours, s[HOURS]), _speed_at(p, s, temperature, current))
    early, late, shape = then[2] - s[EARLY_TERM], then[3] - s[LATE_TERM], then[4] - s[SHAPE_TERM]
    walk, early_drift, late_drift = _disturbance(p, s, then)
    gain = _gain(s, early, late, shape, MEAN + EARLY, MEAN + LATE, MEAN + FOLLOW)
    crossed = _gain(s, early, late, shape, _cell(EARLY, DAMAGE), _cell(LATE, DAMAGE), _cell(FOLLOW, DAMAGE))
    for j in range(1, 5):
        s[_cell(j, DAMAGE)] += _gain(s, early, late, shape, _cell(EARLY, j), _cell(LATE, j), _cell(FOLLOW, j))
    crossed += _gain(s, early, late, shape, _cell(EARLY, DAMAGE), _cell(LATE, DAMAGE), _cell(FOLLOW, DAMAGE))
    s[_cell(DAMAGE, DAMAGE)] += crossed + walk
    s[_cell(EARLY, DAMAGE)] += early_drift * early / 2
    s[_cell(LATE, DAMAGE)] += late_drift * late / 2
    s[_cell(EARLY, EARLY)] += early_drift
    s[_cell(LATE, LATE)] += late_drift
    left = then[5]
    for j in range(4):
        s[_cell(PASSING, j)] *= left
    s[_cell(PASSING, PASSING)] = left**2 * s[_cell(PASSING, PASSING)] + (1 - left**2) * p[at.TRANSIENT_SD] ** 2
    s[MEAN + DAMAGE] += gain
    s[MEAN + PASSING] *= left
    s[HOURS], s[CLOCK], s[EARLY_TERM], s[LATE_TERM], s[SHAPE_TERM], _, s[SPEED] = then
    s[TEMPERATURE], s[CURRENT] = _known(temperature, s[TEMPERATURE]), _known(current, s[CURRENT])


@leaf
def observe(p: Floats, s: Floats, hours: float, output: float, temperature: float, current: float) -> None:
    """Learn from one measurement."""
    advance(p, s, hours, temperature, current)
    s[COUNT] += 1
    miss = damage_of(p, output) - s[MEAN + DAMAGE] - s[MEAN + PASSING]
    if s[HOURS] == 0 and output == 1:
        return  # true by definition, so it says nothing of this device
    noise = noise_variance(p, s[MEAN + DAMAGE] + miss / 2)
    spread = _spread_now(s) + noise
    squared = miss**2 / spread
    sigmas = miss / math.sqrt(spread * s[NOISE_LEVEL])
    bound = (_JUMP * t_factor(s[FREEDOM])) ** 2 * s[NOISE_LEVEL]
    if squared > bound:
        # One measurement cannot tell a step from an outlier. Go most of the way, and leave the next to decide.
        excess = miss**2 / bound - spread
        s[_cell(DAMAGE, DAMAGE)] += excess * 0.8
        noise += excess * 0.2
    _correct(s, miss, noise)
    if squared > bound:
        s[_cell(DAMAGE, DAMAGE)] += 0.1 * miss**2 / s[NOISE_LEVEL]
    s[NOISE_LEVEL] += (min(squared, bound) - s[NOISE_LEVEL]) / (s[FREEDOM] + 1)
    s[NOISE_LEVEL] = min(max(s[NOISE_LEVEL], 1e-3), 1e6)
    s[FREEDOM] = min(s[FREEDOM] + 1, max(_MEMORY, p[at.FREEDOM]))
    s[LAST_SURPRISE] = sigmas


@leaf
def rebase(p: Floats, s: Floats, hours: float, output: float, temperature: float, current: float) -> float:
    """Take a measurement that follows a step, such as a recalibration. The age and the wear rates stay.

    Returns its ratio to the output that was expected.
    """
    advance(p, s, hours, temperature, current)
    expected = output_of(p, s[MEAN + DAMAGE] + s[MEAN + PASSING])
    _restart_level(p, s, output)
    s[COUNT] += 1
    return max(output, DIMMEST) / max(expected, DIMMEST)


@leaf
def predict(p: Floats, s: Floats, hours: float, temperature: float, current: float) -> tuple[float, float, float]:
    """The median of a reading at `hours`, and its 90% interval."""
    damage, sd = _reading(p, s, hours, temperature, current)
    return output_of(p, damage), output_of(p, damage + NORMAL_95 * sd), output_of(p, damage - NORMAL_95 * sd)


@leaf
def surprise(p: Floats, s: Floats, hours: float, output: float, temperature: float, current: float) -> float:
    """How far a reading is from its forecast, where ±1.645 are the interval's ends. Darker is negative."""
    damage, sd = _reading(p, s, hours, temperature, current)
    return (damage - damage_of(p, output)) / sd


@leaf
def blend(p: Floats, mid: float, low: float, high: float, asm: float) -> tuple[float, float, float]:
    """Move the filter's forecast toward the ASM's, which is heeded only as far as the interval allows."""
    shift = p[at.ASM_SHARE] * (min(max(asm, low), high) - mid)
    return mid + shift, max(low + shift, 0.0), high + shift


@leaf
def outside_range(p: Floats, temperature: float, current: float) -> bool:
    return _excess(p, temperature, current) > 0


@leaf
def carry_over(old: Floats, new: Floats, s: Floats) -> None:
    """Restate a device for another model. It keeps its age, level and wear rate, as far as it had shown them."""
    hours, count, temperature, current = s[HOURS], s[COUNT], s[TEMPERATURE], s[CURRENT]
    output = output_of(old, s[MEAN + DAMAGE])
    worn_hours = s[CLOCK] * old[at.CLOCK_HOURS] / s[SPEED]  # at the present stress
    soon = hours + max(hours / 4, old[at.PERIOD])
    expected, variance = outlook(old, s, moment(old, s, soon, s[SPEED]))
    later = output_of(old, expected)
    doubt = math.sqrt(variance * s[NOISE_LEVEL]) * (1 - old[at.BEND] * (1 - later)) ** 2
    start(new, s)
    if hours > 0:
        s[TEMPERATURE], s[CURRENT] = temperature, current
        s[SPEED] = _speed(new, temperature, current)
        advance(new, s, worn_hours, temperature, current)
        s[HOURS], s[SHAPE_TERM] = hours, _shape(new, hours)
        _correct(s, damage_of(new, output) - s[MEAN + DAMAGE], noise_variance(new, damage_of(new, output)))
        _heed(new, s, soon, later, doubt)
        s[MEAN + DAMAGE], s[MEAN + PASSING] = damage_of(new, output), 0.0
    s[COUNT], s[TEMPERATURE], s[CURRENT] = count, temperature, current
    s[SPEED] = _speed(new, temperature, current)


@inner
def _heed(p: Floats, s: Floats, hours: float, output: float, sd: float) -> None:
    """Correct the wear rates by another model's forecast of the output at `hours`, give or take `sd`."""
    then = moment(p, s, hours, s[SPEED])
    early, late = then[2] - s[EARLY_TERM], then[3] - s[LATE_TERM]
    with_early = s[_cell(EARLY, EARLY)] * early + s[_cell(LATE, EARLY)] * late
    with_late = s[_cell(LATE, EARLY)] * early + s[_cell(LATE, LATE)] * late
    damage = damage_of(p, output)
    spread = early * with_early + late * with_late + (sd * (1 + p[at.BEND] * damage) ** 2) ** 2 + 1e-18
    miss = damage - outlook(p, s, then)[0]
    s[MEAN + EARLY] += with_early * miss / spread
    s[MEAN + LATE] += with_late * miss / spread


@inlined
def damage_of(p: Floats, output: float) -> float:
    loss = 1 - min(max(output, DIMMEST), 10.0)
    return loss / (1 - p[at.BEND] * loss)


@inlined
def output_of(p: Floats, damage: float) -> float:
    return min(max(1 - damage / max(1 + p[at.BEND] * damage, 0.1), 0.0), 10.0)


@inlined
def noise_variance(p: Floats, damage: float) -> float:
    steepness = max(1 + p[at.BEND] * damage, 0.1) ** 2
    return (p[at.NOISE_SD] * steepness) ** 2 + (p[at.NOISE_SHARE] * damage) ** 2


@inlined
def t_factor(freedom: float) -> float:
    """Student's 95th percentile over the normal one."""
    return 1 + (0.925 + 1.1 / freedom) / freedom


@inlined
def sd_factor(p: Floats, s: Floats, temperature: float, current: float) -> float:
    """What turns the root of a variance from `outlook` into the sigma of a calibrated interval."""
    excess = _excess(p, _known(temperature, s[TEMPERATURE]), _known(current, s[CURRENT]))
    return p[at.WIDTH] * t_factor(s[FREEDOM]) * math.sqrt(s[NOISE_LEVEL]) * (1 + excess / (1 + excess))


@inner
def moment(p: Floats, s: Floats, hours: float, speed: float) -> Moment:
    """Where the clock and the terms will stand at `hours`."""
    clock = max(s[CLOCK] + (hours - s[HOURS]) * speed / p[at.CLOCK_HOURS], 0.0)
    log = math.log(clock) if clock > 0 else -math.inf
    early, late = math.exp(p[at.EARLY_POWER] * log), math.exp(p[at.LATE_POWER] * log)
    return hours, clock, early, late, _shape(p, hours), _left(p, hours - s[HOURS]), speed


@inlined
def moment_of(p: Floats, s: Floats, later: Floats) -> Moment:
    """The moment that a later state of the same device has reached."""
    left = _left(p, later[HOURS] - s[HOURS])
    return later[HOURS], later[CLOCK], later[EARLY_TERM], later[LATE_TERM], later[SHAPE_TERM], left, later[SPEED]


@inlined
def _left(p: Floats, span: float) -> float:
    return math.exp(-min(abs(span) / p[at.TRANSIENT_HOURS], 30.0))


@inner
def outlook(p: Floats, s: Floats, then: Moment) -> tuple[float, float]:
    """The mean and unscaled variance of the damage at a moment, without measurement noise."""
    h = (1.0, then[2] - s[EARLY_TERM], then[3] - s[LATE_TERM], then[4] - s[SHAPE_TERM], then[5])
    mean = 0.0
    variance = _disturbance(p, s, then)[0] + (1 - then[5] ** 2) * p[at.TRANSIENT_SD] ** 2
    for i in range(5):
        mean += h[i] * s[MEAN + i]
        for j in range(5):
            variance += h[i] * h[j] * s[_cell(i, j)]
    return mean, max(variance, 0.0)


@inner
def _reading(p: Floats, s: Floats, hours: float, temperature: float, current: float) -> tuple[float, float]:
    damage, variance = outlook(p, s, moment(p, s, hours, _speed_at(p, s, temperature, current)))
    return damage, math.sqrt(variance + noise_variance(p, damage)) * sd_factor(p, s, temperature, current)


@inlined
def _disturbance(p: Floats, s: Floats, then: Moment) -> tuple[float, float, float]:
    """The variance that the time until a moment adds to the damage, and to the early and the late rate."""
    early, late, ticks = then[2] - s[EARLY_TERM], then[3] - s[LATE_TERM], abs(then[1] - s[CLOCK])
    gain = abs(s[MEAN + EARLY] * early + s[MEAN + LATE] * late)
    early_drift = (p[at.EARLY_DRIFT] * s[MEAN + EARLY]) ** 2 * ticks / (0.02 + (then[1] + s[CLOCK]) / 2)
    late_drift = p[at.LATE_DRIFT] ** 2 * ticks
    walk = p[at.TIME_WALK] ** 2 * abs(then[0] - s[HOURS]) / p[at.CLOCK_HOURS]
    walk += p[at.WEAR_WALK] ** 2 * gain + (p[at.WEAR_JITTER] * gain) ** 2
    return walk + (early_drift * early**2 + late_drift * late**2) / 3, early_drift, late_drift


@inner
def _correct(s: Floats, miss: float, noise: float) -> None:
    """The Kalman update for a measurement of the damage plus the passing departure."""
    k = (_seen(s, 0), _seen(s, 1), _seen(s, 2), _seen(s, 3), _seen(s, 4))
    weight = 1 / (k[DAMAGE] + k[PASSING] + noise)
    for i in range(5):
        s[MEAN + i] += k[i] * weight * miss
        for j in range(i + 1):
            s[_cell(i, j)] -= k[i] * k[j] * weight


@inner
def _restart_level(p: Floats, s: Floats, output: float) -> None:
    """Forget the damage, and take it from one measurement."""
    s[MEAN + DAMAGE] = damage_of(p, output) - s[MEAN + PASSING]
    for j in range(1, 5):
        s[_cell(j, DAMAGE)] = -s[_cell(PASSING, j)]
    s[_cell(DAMAGE, DAMAGE)] = s[_cell(PASSING, PASSING)] + noise_variance(p, s[MEAN + DAMAGE])
    s[LAST_SURPRISE] = 0.0


@inlined
def _cell(i: int, j: int) -> int:
    row = max(i, j)
    return COVARIANCE + (row * (row + 1) >> 1) + min(i, j)


@inlined
def _seen(s: Floats, i: int) -> float:
    return s[_cell(i, DAMAGE)] + s[_cell(i, PASSING)]


@inlined
def _spread_now(s: Floats) -> float:
    return max(_seen(s, DAMAGE) + _seen(s, PASSING), 0.0)


@inlined
def _gain(s: Floats, early: float, late: float, shape: float, i: int, j: int, k: int) -> float:
    return early * s[i] + late * s[j] + shape * s[k]


@inlined
def _known(value: float, last: float) -> float:
    return last if math.isnan(value) else value


@inlined
def _shape(p: Floats, hours: float) -> float:
    low, high = 0, int(p[at.KNOT_COUNT]) - 1
    if hours >= p[at.KNOTS + high] or hours <= 0:
        return p[at.SHAPE + high] if hours > 0 else 0.0
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if p[at.KNOTS + middle] <= hours else (low, middle)
    share = (hours - p[at.KNOTS + low]) / (p[at.KNOTS + high] - p[at.KNOTS + low])
    return p[at.SHAPE + low] + share * (p[at.SHAPE + high] - p[at.SHAPE + low])


@inlined
def _speed_at(p: Floats, s: Floats, temperature: float, current: float) -> float:
    if (math.isnan(temperature) or temperature == s[TEMPERATURE]) and (math.isnan(current) or current == s[CURRENT]):
        return s[SPEED]
    return _speed(p, _known(temperature, s[TEMPERATURE]), _known(current, s[CURRENT]))


@inner
def _speed(p: Floats, temperature: float, current: float) -> float:
    """Arrhenius in temperature and a power law in current. A stress that is unknown, here or in training, is 1."""
    heat = 1 / (p[at.TEMPERATURE_RANGE + at.TYPICAL] + _KELVIN) - 1 / max(temperature + _KELVIN, 1.0)
    drive = math.log(max(current / p[at.CURRENT_RANGE + at.TYPICAL], 1e-6)) if current >= 0 else 0.0
    log = _known(p[at.ACTIVATION] / _BOLTZMANN_EV * heat, 0.0) + _known(p[at.CURRENT_POWER] * drive, 0.0)
    return math.exp(min(max(log, -_FASTEST), _FASTEST))


@inlined
def _excess(p: Floats, temperature: float, current: float) -> float:
    """How far stress lies outside the trained range, beyond a margin of 3 °C and 5%. 30 °C, or double, counts as 1."""
    hot, cold = temperature - p[at.TEMPERATURE_RANGE + at.HIGHEST], p[at.TEMPERATURE_RANGE + at.LOWEST] - temperature
    high, low = current / p[at.CURRENT_RANGE + at.HIGHEST], p[at.CURRENT_RANGE + at.LOWEST] / current
    excess = (max(hot, cold) - 3) / 30 if hot > 3 or cold > 3 else 0.0
    return excess + (min(max(high, low), 100.0) - 1.05 if high > 1.05 or low > 1.05 else 0.0)
