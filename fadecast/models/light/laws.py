"""The bank of laws: a forecast from one device's own measurements, which assumes little about its product.

Each law is a Kalman filter of two states: the damage, and its rate per unit of the law's term, which is a power of
the device's age. Each learns the noise level for itself and keeps its covariance in units of that noise, so no law
needs to be told the scale. A law's weight follows how well it has forecast, and their disagreement adds to the
variance far ahead.

Rates drift with the logarithm of the age. So the bank is as sure about the second hundred hours, after the first
hundred, as about the second year after the first.

An age is a reading of the wear clock, in thousands of hours. `p` is `LightModel.packed`, and `s` one device's state.
"""

import math

from fadecast.models.light import layout as at
from fadecast.models.light.layout import LAWS, Floats
from fadecast.models.light.state import (
    BANK_BIAS,
    BANK_FREEDOM,
    LEVEL,
    LEVEL_RATE_COVARIANCE,
    LEVEL_VARIANCE,
    NOISE,
    RATE,
    RATE_VARIANCE,
    WEIGHT,
    inlined,
    inner,
)

POWERS = (0.25, 0.25, 0.5, 1.0)  # the first two differ in how far wear stands out from the noise
AGE_UNIT_HOURS = 1000.0
AGE_WHEN_NEW = 0.02  # gives a new device's age a logarithm
_QUIETEST, _LOUDEST = 1e-11, 1e3  # bounds on the noise's variance
_LEAST_LIKELIHOOD = 1e-100
_EXTRA_ERROR = 2.0  # as a share of the damage that is added for a path that seems to quicken
MOST_BIAS_SIGMAS = 2.5  # a larger miss counts as this in the running mean of the misses

# One measurement cannot tell a step from an outlier. These shares of its excess variance go to the level before the
# update, and after it. So the level goes most of the way, and the next measurement decides.
STEP_SHARE, STEP_DOUBT = 0.8, 0.1


@inlined
def age_at(p: Floats, clock: float) -> float:
    return clock * p[at.CLOCK_HOURS] * (1 / AGE_UNIT_HOURS) + AGE_WHEN_NEW


@inner
def start(p: Floats, s: Floats) -> None:
    """Give a state of zeros each law's prior."""
    s[BANK_FREEDOM] = p[at.BANK_FREEDOM]
    for law in range(LAWS):
        s[RATE + law] = p[at.LAW_RATE + law]
        s[LEVEL_VARIANCE + law] = p[at.LAW_OFFSET_SD + law] ** 2
        s[RATE_VARIANCE + law] = p[at.LAW_RATE_SD + law] ** 2
        s[NOISE + law] = p[at.LAW_NOISE_SD + law] ** 2
        s[WEIGHT + law] = p[at.LAW_WEIGHT + law]


@inner
def advance(p: Floats, s: Floats, age: float, later: float) -> None:
    """Move every law on to a later age."""
    log_ratio = math.log(later / age)
    terms, later_terms = _terms(age), _terms(later)
    rise_lasting = _rise_lasting(p, log_ratio)
    for law in range(LAWS):
        growth = later_terms[law] - terms[law]
        lasting = rise_lasting if s[RATE + law] < 0 else 1.0
        gain = s[RATE + law] * growth * lasting
        drift, walk = _disturbance(p, s, law, terms[law], later_terms[law], gain, log_ratio)
        per_noise = 1 / s[NOISE + law]
        drift, walk = drift * per_noise, walk * per_noise
        s[LEVEL_VARIANCE + law] = _level_variance(s, law, growth) + drift * growth**2 * (1 / 3) + walk
        s[LEVEL_RATE_COVARIANCE + law] += (s[RATE_VARIANCE + law] + drift / 2) * growth
        s[RATE_VARIANCE + law] += drift
        s[LEVEL + law] += gain
        s[RATE + law] *= lasting**2


@inner
def observe(p: Floats, s: Floats, damage: float) -> None:
    """Learn from one measurement, and weigh each law by how likely it found it."""
    freedom = s[BANK_FREEDOM]
    jump = (p[at.BANK_JUMP] * (1 + 2 / freedom)) ** 2  # a noise level that few measurements gave may be far too low
    total = sigmas = 0.0
    for law in range(LAWS):
        # 1. How likely this law found the measurement, by Student's t.
        miss, noise = damage - s[LEVEL + law], s[NOISE + law]
        spread = s[LEVEL_VARIANCE + law] + 1
        squared = miss**2 / (spread * noise)
        per_sigma = 1 / math.sqrt(spread * noise)
        sigmas += s[WEIGHT + law] * miss * per_sigma
        student = math.exp(-(freedom + 1) / 2 * math.log(1 + squared / freedom)) * per_sigma
        s[WEIGHT + law] *= student + _LEAST_LIKELIHOOD
        total += s[WEIGHT + law]

        # 2. Its level, rate and noise. The part of a miss that lies beyond a jump leaves the rate alone.
        excess = spread * max(squared / jump - 1, 0.0)
        s[LEVEL_VARIANCE + law] += STEP_SHARE * excess
        _correct(s, law, miss, 1 + (1 - STEP_SHARE) * excess)
        s[LEVEL_VARIANCE + law] += STEP_DOUBT * excess * jump
        noise *= 1 + (min(squared, jump) - 1) / (freedom + 1)
        s[NOISE + law] = min(max(noise, _QUIETEST), _LOUDEST)

    # 3. No weight dies out, since a device may change its law.
    for law in range(LAWS):
        weight = s[WEIGHT + law] / total
        s[WEIGHT + law] = weight + p[at.BANK_SWITCHING] * (p[at.LAW_WEIGHT + law] - weight)
    s[BANK_BIAS] += p[at.BANK_BIAS_RATE] * (min(max(sigmas, -MOST_BIAS_SIGMAS), MOST_BIAS_SIGMAS) - s[BANK_BIAS])
    s[BANK_FREEDOM] = (freedom + 1) / (1 + 1 / p[at.BANK_MEMORY])


@inner
def restart_level(s: Floats, damage: float) -> None:
    """Forget the damage, and take it from one measurement."""
    for law in range(LAWS):
        s[LEVEL + law], s[LEVEL_VARIANCE + law], s[LEVEL_RATE_COVARIANCE + law] = damage, 1.0, 0.0


@inner
def resume(p: Floats, s: Floats, age: float, later: float, gain: float, gain_variance: float, noise: float) -> None:
    """Take the rates from a forecast gain of damage until a later age, and the noise's variance as given."""
    terms, later_terms = _terms(age), _terms(later)
    noise = min(max(noise, _QUIETEST), _LOUDEST)
    for law in range(LAWS):
        growth = max(later_terms[law] - terms[law], 1e-9)
        s[RATE + law], s[RATE_VARIANCE + law] = gain / growth, gain_variance / growth**2 / noise
        s[NOISE + law] = noise


@inlined
def level(s: Floats) -> float:
    """The present damage."""
    total = 0.0
    for law in range(LAWS):
        total += s[WEIGHT + law] * s[LEVEL + law]
    return total


@inlined
def outlook(p: Floats, s: Floats, age: float, later: float, log_ratio: float) -> tuple[float, float, float]:
    """The damage at a later age, its variance, and that of a measurement's noise. `log_ratio` is that of the ages."""
    terms, later_terms = _terms(age), _terms(later)
    rise_lasting = _rise_lasting(p, log_ratio)
    mean = mean_square = variance = noise = 0.0
    for law in range(LAWS):
        growth, weight = later_terms[law] - terms[law], s[WEIGHT + law]
        gain = s[RATE + law] * growth * (rise_lasting if s[RATE + law] < 0 else 1.0)
        drift, walk = _disturbance(p, s, law, terms[law], later_terms[law], gain, log_ratio)
        mean += weight * (s[LEVEL + law] + gain)
        mean_square += weight * (s[LEVEL + law] + gain) ** 2
        variance += weight * (s[NOISE + law] * _level_variance(s, law, growth) + drift * growth**2 * (1 / 3) + walk)
        noise += weight * s[NOISE + law]
    width = (p[at.BANK_WIDTH] * (1 + p[at.BANK_TAIL] / s[BANK_FREEDOM])) ** 2
    disagreement = p[at.BANK_DISAGREEMENT] * max(mean_square - mean**2, 0.0)
    # No law quickens, so a path that does leaves a run of misses to the dark side.
    hastened = max(s[BANK_BIAS], 0.0) ** 2 * (p[at.BANK_LAG] + p[at.BANK_QUICKENING] * log_ratio)
    extra = hastened * max(mean - level(s), 0.0)
    return mean + extra, width * variance + disagreement + (_EXTRA_ERROR * extra) ** 2, width * noise


@inlined
def _terms(age: float) -> tuple[float, float, float, float]:
    """The age to each of POWERS, divided by that power."""
    root = math.sqrt(age)
    fourth_root = math.sqrt(root)
    return 4 * fourth_root, 4 * fourth_root, 2 * root, age


@inlined
def _rise_lasting(p: Floats, log_ratio: float) -> float:
    """Wear goes on, but a rise in output levels off. This share of its rate holds, on average, until a later age."""
    return 1 / (1 + p[at.BANK_RISE_FADE] * log_ratio)


@inlined
def _disturbance(
    p: Floats, s: Floats, law: int, term: float, later_term: float, gain: float, log_ratio: float
) -> tuple[float, float]:
    """The variance that the time until a later age adds to a law's rate, and to its level besides.

    Each has a part that grows with the wear, and a part that grows with the noise.
    """
    rate, noise, power = s[RATE + law], s[NOISE + law], POWERS[law]
    drift = (p[at.LAW_DRIFT + law] * rate) ** 2
    drift += noise * p[at.LAW_NOISE_DRIFT + law] ** 2 / (term * later_term * power**2)
    walk = p[at.LAW_WALK + law] ** 2 * abs(gain * rate) * later_term * power
    walk += noise * p[at.LAW_NOISE_WALK + law] ** 2 * log_ratio
    return drift * log_ratio, walk


@inlined
def _level_variance(s: Floats, law: int, growth: float) -> float:
    """The variance of a law's level, once its term has grown so much."""
    added = growth * (2 * s[LEVEL_RATE_COVARIANCE + law] + growth * s[RATE_VARIANCE + law])
    return max(s[LEVEL_VARIANCE + law] + added, 0.0)


@inlined
def _correct(s: Floats, law: int, miss: float, noise: float) -> None:
    """The Kalman update of one law."""
    variance, covariance = s[LEVEL_VARIANCE + law], s[LEVEL_RATE_COVARIANCE + law]
    weight = 1 / (variance + noise)
    s[LEVEL + law] += variance * weight * miss
    s[RATE + law] += covariance * weight * miss
    s[LEVEL_VARIANCE + law] = variance * noise * weight
    s[LEVEL_RATE_COVARIANCE + law] = covariance * noise * weight
    s[RATE_VARIANCE + law] = max(s[RATE_VARIANCE + law] - covariance**2 * weight, 0.0)
