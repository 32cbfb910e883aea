"""The wear filter: a Kalman filter of fixed size that remembers one device's whole history.

Stress sets the speed of a wear clock x, which reads 1 after the model's `clock_hours` at the typical stress. Output
is 1 − d / (1 + bend·d), where the damage d grows by

    early·Δ(x^early_power) + late·Δ(x^late_power) + Δshape(hours) + follow·Δpattern(hours) + random wear.

The power terms keep decaying for ever. The shape is what the whole fleet did besides, such as an early rise, and
the pattern is the way in which its devices differed. Each device has its own d, early, late and follow, and a
passing departure: five Gaussian states. Their covariance is scaled by the device's own noise level, which is
learned from its surprises, so forecasts follow Student's t.

`p` is `LightModel.packed`, and `s` one device's state. Stress is what held since the last measurement, and NaN
means that it has not changed.
"""

import math

from fadecast.models.light import layout as at
from fadecast.models.light.clock import Moment, excess_stress, growth, known, moment, speed_at, tables
from fadecast.models.light.layout import Floats
from fadecast.models.light.state import (
    BIAS,
    CLOCK,
    COUNT,
    CURRENT,
    DAMAGE,
    EARLY,
    EARLY_TERM,
    FOLLOW,
    FREEDOM,
    GEAR,
    HOURS,
    LATE,
    LATE_TERM,
    MEAN,
    NOISE_LEVEL,
    PASSING,
    PATTERN_TERM,
    SHAPE_TERM,
    SPEED,
    STATE_SIZE,
    TEMPERATURE,
    cell,
    inlined,
    inner,
    leaf,
)

NORMAL_95 = 1.6448536
DIMMEST = 0.02  # lower outputs count as this, since damage has no bound as output nears 0
_MEASURED = (1.0, 0.0, 0.0, 0.0, 1.0)  # a measurement sees the damage and the passing departure
_QUIETEST, _LOUDEST = 1e-3, 1e6  # bounds on the noise level
_MEMORY = 40.0  # measurements that the noise level remembers
_JUMP = 3.5  # sigmas beyond which a surprise is a step or an outlier, not news of the wear rate
_BIASED = 0.75  # one jump takes the bias just this far
_UNSEEN = 0.15  # the error in a gain of damage that lies beyond the trained range


@leaf
def start(p: Floats, s: Floats) -> None:
    """Begin a life, at 0 hours and an output of 1."""
    for i in range(STATE_SIZE):
        s[i] = 0.0
    s[TEMPERATURE] = s[CURRENT] = math.nan
    s[SPEED] = s[GEAR] = s[NOISE_LEVEL] = 1.0
    s[FREEDOM] = p[at.FREEDOM]
    s[MEAN + EARLY], s[MEAN + LATE] = p[at.EARLY_LOSS], p[at.LATE_LOSS]
    early_sd = p[at.EARLY_SD] * p[at.EARLY_LOSS]
    s[cell(DAMAGE, DAMAGE)] = p[at.OFFSET_SD] ** 2
    s[cell(EARLY, EARLY)] = early_sd**2
    s[cell(LATE, LATE)] = p[at.LATE_SD] ** 2
    s[cell(LATE, EARLY)] = p[at.CORRELATION] * early_sd * p[at.LATE_SD]
    s[cell(FOLLOW, FOLLOW)] = 1.0
    s[cell(PASSING, PASSING)] = p[at.TRANSIENT_SD] ** 2


@leaf
def advance(p: Floats, s: Floats, hours: float, temperature: float, current: float) -> None:
    """Move on to `hours` without a measurement."""
    then = moment(p, s, max(hours, s[HOURS]), speed_at(p, s, temperature, current))
    early, late, pattern, shape = growth(s, then)
    walk, early_drift, late_drift = _disturbance(p, s, then)
    gain = (0.0, early, late, pattern, 0.0)
    crossed = _with(s, gain, DAMAGE)
    for j in range(1, 5):
        s[cell(j, DAMAGE)] += _with(s, gain, j)
    crossed += _with(s, gain, DAMAGE)
    s[cell(DAMAGE, DAMAGE)] += crossed + walk
    s[cell(EARLY, DAMAGE)] += early_drift * early / 2
    s[cell(LATE, DAMAGE)] += late_drift * late / 2
    s[cell(EARLY, EARLY)] += early_drift
    s[cell(LATE, LATE)] += late_drift
    left = then.left
    for j in range(4):
        s[cell(PASSING, j)] *= left
    s[cell(PASSING, PASSING)] = left**2 * s[cell(PASSING, PASSING)] + (1 - left**2) * p[at.TRANSIENT_SD] ** 2
    s[MEAN + DAMAGE] += early * s[MEAN + EARLY] + late * s[MEAN + LATE] + pattern * s[MEAN + FOLLOW] + shape
    s[MEAN + PASSING] *= left
    s[HOURS], s[SPEED], s[GEAR], s[CLOCK] = then.hours, then.speed, then.gear, then.clock
    s[EARLY_TERM], s[LATE_TERM], s[SHAPE_TERM], s[PATTERN_TERM] = then.early, then.late, then.shape, then.pattern
    s[TEMPERATURE], s[CURRENT] = known(temperature, s[TEMPERATURE]), known(current, s[CURRENT])


@leaf
def observe(p: Floats, s: Floats, hours: float, output: float, temperature: float, current: float) -> None:
    """Learn from one measurement."""
    gap, late_term = hours - s[HOURS], s[LATE_TERM]
    advance(p, s, hours, temperature, current)
    s[COUNT] += 1
    miss = damage_of(p, output) - s[MEAN + DAMAGE] - s[MEAN + PASSING]
    if s[HOURS] == 0 and output == 1:
        return  # true by definition, so it says nothing of this device
    noise = noise_variance(p, s[MEAN + DAMAGE] + miss / 2)
    spread = max(_with(s, _MEASURED, DAMAGE) + _with(s, _MEASURED, PASSING), 0.0) + noise
    squared = miss**2 / spread
    bound = (_JUMP * t_factor(s[FREEDOM])) ** 2 * s[NOISE_LEVEL]
    s[BIAS] += 0.3 * (min(max(miss / math.sqrt(spread * s[NOISE_LEVEL]), -2.5), 2.5) - s[BIAS])
    if squared > bound:
        # One measurement cannot tell a step from an outlier. Go most of the way, and leave the next to decide.
        excess = miss**2 / bound - spread
        s[cell(DAMAGE, DAMAGE)] += excess * 0.8
        noise += excess * 0.2
    _correct(s, _MEASURED, miss, noise)
    if squared > bound:
        s[cell(DAMAGE, DAMAGE)] += 0.1 * (miss**2 - bound * spread) / s[NOISE_LEVEL]
    if abs(s[BIAS]) > _BIASED and s[LATE_TERM] > late_term:
        grown = (s[LATE_TERM] - late_term) * max(p[at.PERIOD] / gap, 1.0)
        s[cell(LATE, LATE)] += p[at.RELEARNING] * (abs(s[BIAS]) - _BIASED) ** 2 * spread / grown**2
    s[NOISE_LEVEL] += (min(squared, bound) - s[NOISE_LEVEL]) / (s[FREEDOM] + 1)
    s[NOISE_LEVEL] = min(max(s[NOISE_LEVEL], _QUIETEST), _LOUDEST)
    s[FREEDOM] = min(s[FREEDOM] + 1, max(_MEMORY, p[at.FREEDOM]))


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
    return excess_stress(p, temperature, current) > 0


@leaf
def carry_over(old: Floats, new: Floats, s: Floats) -> None:
    """Restate a device for another model. It keeps its age, level and wear rate, as far as it had shown them."""
    hours, count, temperature, current = s[HOURS], s[COUNT], s[TEMPERATURE], s[CURRENT]
    output = output_of(old, s[MEAN + DAMAGE])
    worn_hours = s[CLOCK] * old[at.CLOCK_HOURS] / s[SPEED]  # at the present stress
    soon = hours + max(hours / 4, old[at.PERIOD])
    expected, variance = outlook(old, s, moment(old, s, soon, s[SPEED]))
    later = output_of(old, expected)
    doubt = variance * s[NOISE_LEVEL] / steepness(old, expected) ** 2
    scatter, freedom = _scatter(old, s[MEAN + DAMAGE]) * s[NOISE_LEVEL], s[FREEDOM]
    start(new, s)
    advance(new, s, worn_hours, temperature, current)
    s[HOURS], s[COUNT] = hours, count
    s[SHAPE_TERM], s[PATTERN_TERM] = tables(new, hours)
    if hours > 0:
        damage = damage_of(new, output)
        shown = count / (count + new[at.FREEDOM])
        s[NOISE_LEVEL] = min(max(1 + shown * (scatter / _scatter(new, damage) - 1), _QUIETEST), _LOUDEST)
        s[FREEDOM] = max(s[FREEDOM], min(freedom, count / 2))
        _correct(s, _MEASURED, damage - s[MEAN + DAMAGE], noise_variance(new, damage))
        # The old model's forecast serves as a measurement of the wear rates.
        then = moment(new, s, soon, s[SPEED])
        early, late, pattern, _ = growth(s, then)
        miss = damage_of(new, later) - outlook(new, s, then)[0]
        _correct(
            s, (0.0, early, late, pattern, 0.0), miss, doubt * steepness(new, damage) ** 2 / s[NOISE_LEVEL] + 1e-18
        )
        s[MEAN + DAMAGE], s[MEAN + PASSING] = damage, 0.0


@inlined
def _scatter(p: Floats, damage: float) -> float:
    """The unscaled variance of measurements about their trend, in output."""
    return (noise_variance(p, damage) + p[at.TRANSIENT_SD] ** 2) / steepness(p, damage) ** 2


@inlined
def steepness(p: Floats, damage: float) -> float:
    """Damage per unit of output."""
    return max(1 + p[at.BEND] * damage, 0.1) ** 2


@inlined
def damage_of(p: Floats, output: float) -> float:
    loss = 1 - min(max(output, DIMMEST), 10.0)
    return loss / (1 - p[at.BEND] * loss)


@inlined
def output_of(p: Floats, damage: float) -> float:
    return min(max(1 - damage / max(1 + p[at.BEND] * damage, 0.1), 0.0), 10.0)


@inlined
def noise_variance(p: Floats, damage: float) -> float:
    """A measurement's noise, as a variance of damage."""
    bent = max(1 + p[at.BEND] * damage, 0.1)
    return (p[at.NOISE_SD] * bent * max(bent - p[at.NOISE_FADE] * damage, 0.05)) ** 2 + (
        p[at.NOISE_SHARE] * damage
    ) ** 2


@inlined
def t_factor(freedom: float) -> float:
    """Student's 95th percentile over the normal one."""
    return 1 + (0.925 + 1.1 / freedom) / freedom


@inlined
def sd_factor(p: Floats, s: Floats, temperature: float, current: float) -> float:
    """What turns the root of a variance from `outlook` into the sigma of a calibrated interval."""
    excess = excess_stress(p, known(temperature, s[TEMPERATURE]), known(current, s[CURRENT]))
    return p[at.WIDTH] * t_factor(s[FREEDOM]) * math.sqrt(s[NOISE_LEVEL]) * (1 + excess / (1 + excess))


@inner
def outlook(p: Floats, s: Floats, then: Moment) -> tuple[float, float]:
    """The mean and unscaled variance of the damage at a moment, without measurement noise."""
    early, late, pattern, mean = growth(s, then)
    h = (1.0, early, late, pattern, then.left)
    variance = _disturbance(p, s, then)[0] + (1 - then.left**2) * p[at.TRANSIENT_SD] ** 2
    for i in range(5):
        mean += h[i] * s[MEAN + i]
        for j in range(5):
            variance += h[i] * h[j] * s[cell(i, j)]
    return mean, max(variance, 0.0)


@inner
def _reading(p: Floats, s: Floats, hours: float, temperature: float, current: float) -> tuple[float, float]:
    damage, variance = outlook(p, s, moment(p, s, hours, speed_at(p, s, temperature, current)))
    return damage, math.sqrt(variance + noise_variance(p, damage)) * sd_factor(p, s, temperature, current)


@inlined
def _disturbance(p: Floats, s: Floats, then: Moment) -> tuple[float, float, float]:
    """The variance that the time until a moment adds to the damage, and to the early and the late rate."""
    early, late, _, _ = growth(s, then)
    ticks = abs(then.clock - s[CLOCK])
    gain = abs(s[MEAN + EARLY] * early + s[MEAN + LATE] * late)
    early_drift = (p[at.EARLY_DRIFT] * s[MEAN + EARLY]) ** 2 * ticks / (0.02 + (then.clock + s[CLOCK]) / 2)
    late_drift = p[at.LATE_DRIFT] ** 2 * ticks
    walk = p[at.TIME_WALK] ** 2 * abs(then.hours - s[HOURS]) / p[at.CLOCK_HOURS]
    unseen = min(max(then.clock - max(s[CLOCK], p[at.CLOCK_REACH]), 0.0) / (s[CLOCK] + p[at.CLOCK_REACH]), 1.0)
    walk += (_UNSEEN * gain) ** 2 * unseen
    walk += p[at.WEAR_WALK] ** 2 * gain + (p[at.WEAR_JITTER] * gain) ** 2
    return walk + (early_drift * early**2 + late_drift * late**2) / 3, early_drift, late_drift


@inner
def _correct(s: Floats, h: tuple[float, ...], miss: float, noise: float) -> None:
    """The Kalman update for a measurement of the states, weighted by `h`."""
    k = (_with(s, h, 0), _with(s, h, 1), _with(s, h, 2), _with(s, h, 3), _with(s, h, 4))
    weight = 1 / (max(h[0] * k[0] + h[1] * k[1] + h[2] * k[2] + h[3] * k[3] + h[4] * k[4], 0.0) + noise)
    for i in range(5):
        s[MEAN + i] += k[i] * weight * miss
        for j in range(i + 1):
            s[cell(i, j)] -= k[i] * k[j] * weight


@inner
def _restart_level(p: Floats, s: Floats, output: float) -> None:
    """Forget the damage, and take it from one measurement."""
    s[MEAN + DAMAGE] = damage_of(p, output) - s[MEAN + PASSING]
    for j in range(1, 5):
        s[cell(j, DAMAGE)] = -s[cell(PASSING, j)]
    s[cell(DAMAGE, DAMAGE)] = s[cell(PASSING, PASSING)] + noise_variance(p, s[MEAN + DAMAGE])


@inlined
def _with(s: Floats, h: tuple[float, ...], i: int) -> float:
    """The covariance of state i with the sum of the states weighted by `h`."""
    total = 0.0
    for j in range(5):
        total += h[j] * s[cell(i, j)]
    return total
