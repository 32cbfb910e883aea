"""The fleet's law: a Kalman filter that follows how one device departs from the curve that training found.

Stress sets the speed of a wear clock x, which reads 1 after the model's `clock_hours` at the typical stress. Output
is 1 − d / (1 + bend·d), where the damage d grows by

    early·Δ((x + onset)^early_power) + late·Δ(x^late_power) + Δshape(x) + follow·Δpattern(x) + random wear.

The early term runs from 0 to 1 as x does, and by its power is a root, a logarithm (0) or a drop that levels off
(under 0). The shape is what the whole fleet did besides, such as an early rise, and the pattern is the way in which
its devices differed. Each device has its own d, early, late and follow, and a passing departure: five Gaussian
states. Their covariance is scaled by the device's own noise level, which is learned from its surprises, so
forecasts follow Student's t.

`p` is `LightModel.packed`, and `s` one device's state.
"""

import math

from fadecast.models.light import layout as at
from fadecast.models.light.clock import Moment, growth
from fadecast.models.light.laws import MOST_BIAS_SIGMAS, STEP_DOUBT, STEP_SHARE
from fadecast.models.light.layout import Floats
from fadecast.models.light.state import (
    BIAS,
    CLOCK,
    COUNT,
    DAMAGE,
    EARLY,
    FOLLOW,
    FREEDOM,
    HOURS,
    LATE,
    MEAN,
    NOISE_LEVEL,
    PASSING,
    cell,
    inlined,
    inner,
)

DIMMEST, BRIGHTEST = 0.02, 10.0  # other outputs count as these, since damage has no bound as output nears 0
_STATES = 5
_MEASURED = (1.0, 0.0, 0.0, 0.0, 1.0)  # a measurement sees the damage and the passing departure
_QUIETEST, _LOUDEST = 1e-3, 1e6  # bounds on the noise level
_MEMORY = 40.0  # measurements that the noise level remembers
_JUMP = 3.5  # sigmas beyond which a surprise is a step or an outlier, not news of the wear rate
_BIAS_RATE = 0.3  # the share of each miss in the running mean of the misses
_BIASED = 0.75  # one jump takes the bias just this far
_UNSEEN = 0.15  # the error in a gain of damage that lies beyond the trained range
_CLOCK_WHEN_NEW = 0.02  # keeps a new device's drift finite
_LEAST_BENT, _LEAST_NOISE_SHARE = 0.1, 0.05  # keep the curve and the noise sound at outputs far above 1 or near 0


@inner
def start(p: Floats, s: Floats) -> None:
    """Give a state of zeros the fleet's prior."""
    s[NOISE_LEVEL] = 1.0
    s[FREEDOM] = p[at.FREEDOM]
    s[MEAN + EARLY], s[MEAN + LATE] = p[at.EARLY_LOSS], p[at.LATE_LOSS]
    early_sd = p[at.EARLY_SD] * p[at.EARLY_LOSS]
    s[cell(DAMAGE, DAMAGE)] = p[at.OFFSET_SD] ** 2
    s[cell(EARLY, EARLY)] = early_sd**2
    s[cell(LATE, LATE)] = p[at.LATE_SD] ** 2
    s[cell(LATE, EARLY)] = p[at.CORRELATION] * early_sd * p[at.LATE_SD]
    s[cell(FOLLOW, FOLLOW)] = 1.0
    s[cell(PASSING, PASSING)] = p[at.TRANSIENT_SD] ** 2


@inner
def advance(p: Floats, s: Floats, then: Moment) -> None:
    """Move the five states on to a moment."""
    early, late, pattern, shape = growth(s, then)
    walk, early_drift, late_drift = _disturbance(p, s, then)
    gain = (0.0, early, late, pattern, 0.0)
    crossed = _with(s, gain, DAMAGE)
    for j in range(1, _STATES):
        s[cell(j, DAMAGE)] += _with(s, gain, j)
    crossed += _with(s, gain, DAMAGE)
    s[cell(DAMAGE, DAMAGE)] += crossed + walk
    s[cell(EARLY, DAMAGE)] += early_drift * early / 2
    s[cell(LATE, DAMAGE)] += late_drift * late / 2
    s[cell(EARLY, EARLY)] += early_drift
    s[cell(LATE, LATE)] += late_drift
    left = then.left
    for j in range(PASSING):
        s[cell(PASSING, j)] *= left
    s[cell(PASSING, PASSING)] = left**2 * s[cell(PASSING, PASSING)] + (1 - left**2) * p[at.TRANSIENT_SD] ** 2
    s[MEAN + DAMAGE] += early * s[MEAN + EARLY] + late * s[MEAN + LATE] + pattern * s[MEAN + FOLLOW] + shape
    s[MEAN + PASSING] *= left


@inner
def observe(p: Floats, s: Floats, damage: float, gap: float, late_growth: float) -> None:
    """Learn from one measurement. It came `gap` hours after the last, in which the late term grew so much."""
    miss = damage - s[MEAN + DAMAGE] - s[MEAN + PASSING]
    noise = noise_variance(p, s[MEAN + DAMAGE] + miss / 2)
    spread = max(_with(s, _MEASURED, DAMAGE) + _with(s, _MEASURED, PASSING), 0.0) + noise
    squared = miss**2 / spread
    bound = (_JUMP * t_factor(s[FREEDOM])) ** 2 * s[NOISE_LEVEL]
    sigmas = miss / math.sqrt(spread * s[NOISE_LEVEL])
    s[BIAS] += _BIAS_RATE * (min(max(sigmas, -MOST_BIAS_SIGMAS), MOST_BIAS_SIGMAS) - s[BIAS])

    if squared > bound:
        excess = miss**2 / bound - spread
        s[cell(DAMAGE, DAMAGE)] += STEP_SHARE * excess
        _correct(s, _MEASURED, miss, noise + (1 - STEP_SHARE) * excess)
        s[cell(DAMAGE, DAMAGE)] += STEP_DOUBT * (miss**2 - bound * spread) / s[NOISE_LEVEL]
    else:
        _correct(s, _MEASURED, miss, noise)

    if abs(s[BIAS]) > _BIASED and late_growth > 0:
        grown = late_growth * max(p[at.PERIOD] / gap, 1.0)
        s[cell(LATE, LATE)] += p[at.RELEARNING] * (abs(s[BIAS]) - _BIASED) ** 2 * spread / grown**2

    s[NOISE_LEVEL] += (min(squared, bound) - s[NOISE_LEVEL]) / (s[FREEDOM] + 1)
    s[NOISE_LEVEL] = min(max(s[NOISE_LEVEL], _QUIETEST), _LOUDEST)
    s[FREEDOM] = min(s[FREEDOM] + 1, max(_MEMORY, p[at.FREEDOM]))


@inner
def resume(p: Floats, s: Floats, damage: float, noise: float, then: Moment, later: float, variance: float) -> None:
    """Take on what another model knew: the damage, the noise's variance, and the damage at a moment with its own."""
    shown = s[COUNT] / (s[COUNT] + p[at.FREEDOM])
    s[NOISE_LEVEL] = min(max(1 + shown * (noise / scatter(p, damage) - 1), _QUIETEST), _LOUDEST)
    _correct(s, _MEASURED, damage - s[MEAN + DAMAGE], noise_variance(p, damage))
    # The other model's forecast serves as a measurement of the wear rates.
    early, late, pattern, _ = growth(s, then)
    _correct(s, (0.0, early, late, pattern, 0.0), later - outlook(p, s, then)[0], variance / s[NOISE_LEVEL] + 1e-18)
    s[MEAN + DAMAGE], s[MEAN + PASSING] = damage, 0.0


@inlined
def scatter(p: Floats, damage: float) -> float:
    """The unscaled variance of measurements about their trend."""
    return noise_variance(p, damage) + p[at.TRANSIENT_SD] ** 2


@inlined
def steepness(p: Floats, damage: float) -> float:
    """Damage per unit of output."""
    return _bent(p, damage) ** 2


@inlined
def damage_of(p: Floats, output: float) -> float:
    loss = 1 - min(max(output, DIMMEST), BRIGHTEST)
    return loss / (1 - p[at.BEND] * loss)


@inlined
def output_of(p: Floats, damage: float) -> float:
    return min(max(1 - damage / _bent(p, damage), 0.0), BRIGHTEST)


@inlined
def noise_variance(p: Floats, damage: float) -> float:
    """A measurement's noise, as a variance of damage."""
    bent = _bent(p, damage)
    fading = max(bent - p[at.NOISE_FADE] * damage, _LEAST_NOISE_SHARE)
    return (p[at.NOISE_SD] * bent * fading) ** 2 + (p[at.NOISE_SHARE] * damage) ** 2


@inlined
def _bent(p: Floats, damage: float) -> float:
    return max(1 + p[at.BEND] * damage, _LEAST_BENT)


@inlined
def t_factor(freedom: float) -> float:
    """Student's 95th percentile over the normal one."""
    return 1 + (0.925 + 1.1 / freedom) / freedom


@inlined
def outlook(p: Floats, s: Floats, then: Moment) -> tuple[float, float]:
    """The mean and unscaled variance of the damage at a moment, without measurement noise."""
    early, late, pattern, mean = growth(s, then)
    h = (1.0, early, late, pattern, then.left)
    variance = _disturbance(p, s, then)[0] + (1 - then.left**2) * p[at.TRANSIENT_SD] ** 2
    for i in range(_STATES):
        mean += h[i] * s[MEAN + i]
        for j in range(_STATES):
            variance += h[i] * h[j] * s[cell(i, j)]
    return mean, max(variance, 0.0)


@inlined
def _disturbance(p: Floats, s: Floats, then: Moment) -> tuple[float, float, float]:
    """The variance that the time until a moment adds to the damage, and to the early and the late rate."""
    early, late, _, _ = growth(s, then)
    ticks = abs(then.clock - s[CLOCK])
    gain = abs(s[MEAN + EARLY] * early + s[MEAN + LATE] * late)
    early_drift = (p[at.EARLY_DRIFT] * s[MEAN + EARLY]) ** 2 * ticks / (_CLOCK_WHEN_NEW + (then.clock + s[CLOCK]) / 2)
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
    for i in range(_STATES):
        s[MEAN + i] += k[i] * weight * miss
        for j in range(i + 1):
            s[cell(i, j)] -= k[i] * k[j] * weight


@inner
def restart_level(p: Floats, s: Floats, damage: float) -> None:
    """Forget the damage, and take it from one measurement."""
    s[MEAN + DAMAGE] = damage - s[MEAN + PASSING]
    for j in range(1, _STATES):
        s[cell(j, DAMAGE)] = -s[cell(PASSING, j)]
    s[cell(DAMAGE, DAMAGE)] = s[cell(PASSING, PASSING)] + noise_variance(p, s[MEAN + DAMAGE])


@inlined
def _with(s: Floats, h: tuple[float, ...], i: int) -> float:
    """The covariance of state i with the sum of the states weighted by `h`."""
    total = 0.0
    for j in range(_STATES):
        total += h[j] * s[cell(i, j)]
    return total
