"""The wear clock: how stress sets its speed, and what the terms of the damage are when it reads a given time."""

import math
from typing import NamedTuple

from fadecast.models.constants import BOLTZMANN_EV, ZERO_CELSIUS_K
from fadecast.models.light import layout as at
from fadecast.models.light.layout import Floats
from fadecast.models.light.state import (
    CLOCK,
    CURRENT,
    EARLY_TERM,
    GEAR,
    HOURS,
    LATE_TERM,
    PATTERN_TERM,
    SHAPE_TERM,
    SPEED,
    TEMPERATURE,
    inlined,
    inner,
)

_LEAST_MA = 0.01
_FASTEST = 1e12  # far past any real stress, so that the speed comes back when the stress does
_MARGIN_C, _FAR_C = 3.0, 30.0  # outside the trained temperatures
_MARGIN_RATIO, _MOST_RATIO = 1.05, 100.0  # to the trained currents


class Moment(NamedTuple):
    """A device's clock and terms at some hours."""

    hours: float
    speed: float
    gear: float
    clock: float
    early: float
    late: float
    shape: float
    pattern: float
    left: float  # the share of a passing departure that lasts until then


@inlined
def move_to(s: Floats, then: Moment, temperature: float, current: float) -> None:
    """Set the clock and the terms, once the filters have moved on."""
    s[HOURS], s[SPEED], s[GEAR], s[CLOCK] = then.hours, then.speed, then.gear, then.clock
    s[EARLY_TERM], s[LATE_TERM], s[SHAPE_TERM], s[PATTERN_TERM] = then.early, then.late, then.shape, then.pattern
    s[TEMPERATURE], s[CURRENT] = known(temperature, s[TEMPERATURE]), known(current, s[CURRENT])


@inner
def moment(p: Floats, s: Floats, hours: float, speed: float) -> Moment:
    """Where the clock and the terms will stand at `hours`."""
    clock = max(s[CLOCK] + (hours - s[HOURS]) * speed / p[at.CLOCK_HOURS], 0.0)
    if not follows_fleet(p):
        return Moment(hours, speed, 1.0, clock, 0.0, 0.0, 0.0, 0.0, 0.0)
    log = math.log(clock) if clock > 0 else -math.inf
    late = math.exp(p[at.LATE_POWER] * log)
    if p[at.EARLY_ONSET] > 0:
        early = math.exp(p[at.EARLY_POWER] * math.log(clock + p[at.EARLY_ONSET]))
        early = (early - p[at.EARLY_AT_0]) * p[at.EARLY_SCALE]
    else:
        early = math.exp(p[at.EARLY_POWER] * log)
    shape, pattern = tables(p, hours, clock)
    gear = s[GEAR] if speed == s[SPEED] else math.exp(p[at.SHAPE_POWER] * math.log(speed))
    return Moment(hours, speed, gear, clock, early, late, shape, pattern, _left(p, hours - s[HOURS]))


@inlined
def moment_of(p: Floats, s: Floats, later: Floats) -> Moment:
    """The moment that a later state of the same device has reached."""
    terms = later[EARLY_TERM], later[LATE_TERM], later[SHAPE_TERM], later[PATTERN_TERM]
    return Moment(later[HOURS], later[SPEED], later[GEAR], later[CLOCK], *terms, _left(p, later[HOURS] - s[HOURS]))


@inlined
def growth(s: Floats, then: Moment) -> tuple[float, float, float, float]:
    """How much the early term, the late term, the pattern and the shape grow until a moment."""
    pattern, shape = then.pattern - s[PATTERN_TERM], then.shape - s[SHAPE_TERM]
    return then.early - s[EARLY_TERM], then.late - s[LATE_TERM], pattern * then.gear, shape * then.gear


@inlined
def tables(p: Floats, hours: float, clock: float) -> tuple[float, float]:
    """The shape and the pattern, which stay level after the last knot."""
    if p[at.SHAPE_BY_CLOCK]:
        hours = clock * p[at.CLOCK_HOURS]
    low, high = 0, int(p[at.KNOT_COUNT]) - 1
    if hours >= p[at.KNOTS + high] or hours <= 0:
        return (p[at.SHAPE + high], p[at.PATTERN + high]) if hours > 0 else (0.0, 0.0)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if p[at.KNOTS + middle] <= hours else (low, middle)
    share = (hours - p[at.KNOTS + low]) / (p[at.KNOTS + high] - p[at.KNOTS + low])
    shape = p[at.SHAPE + low] + share * (p[at.SHAPE + high] - p[at.SHAPE + low])
    return shape, p[at.PATTERN + low] + share * (p[at.PATTERN + high] - p[at.PATTERN + low])


@inlined
def speed_at(p: Floats, s: Floats, temperature: float, current: float) -> float:
    if (math.isnan(temperature) or temperature == s[TEMPERATURE]) and (math.isnan(current) or current == s[CURRENT]):
        return s[SPEED]
    return _changed_speed(p, s, temperature, current)


@inner
def _changed_speed(p: Floats, s: Floats, temperature: float, current: float) -> float:
    """Arrhenius in temperature and a power law in current, from the last stress or else the model's typical one.

    Where the model has no typical stress for this product, the device's first stress runs the clock at speed 1.
    """
    was_c = known(s[TEMPERATURE], math.nan if p[at.GENERIC] else p[at.TEMPERATURE_RANGE + at.TYPICAL])
    was_ma = known(s[CURRENT], math.nan if p[at.GENERIC] else p[at.CURRENT_RANGE + at.TYPICAL])
    log = 0.0
    if was_c > -ZERO_CELSIUS_K and temperature > -ZERO_CELSIUS_K:
        log += p[at.ACTIVATION] / BOLTZMANN_EV * (1 / (was_c + ZERO_CELSIUS_K) - 1 / (temperature + ZERO_CELSIUS_K))
    if was_ma >= 0 and current >= 0:
        log += p[at.CURRENT_POWER] * math.log(max(current, _LEAST_MA) / max(was_ma, _LEAST_MA))
    return min(max(s[SPEED] * math.exp(log), 1 / _FASTEST), _FASTEST)


@inlined
def excess_stress(p: Floats, temperature: float, current: float) -> float:
    """How far stress lies outside the trained range, beyond a margin. 30 °C, or double the current, counts as 1."""
    hot, cold = temperature - p[at.TEMPERATURE_RANGE + at.HIGHEST], p[at.TEMPERATURE_RANGE + at.LOWEST] - temperature
    high, low = current / p[at.CURRENT_RANGE + at.HIGHEST], p[at.CURRENT_RANGE + at.LOWEST] / current
    excess = 0.0
    if hot > _MARGIN_C or cold > _MARGIN_C:
        excess += (max(hot, cold) - _MARGIN_C) / _FAR_C
    if high > _MARGIN_RATIO or low > _MARGIN_RATIO:
        excess += min(max(high, low), _MOST_RATIO) - _MARGIN_RATIO
    return excess


@inlined
def follows_fleet(p: Floats) -> bool:
    """Whether the fleet's law has a part in the forecast. The generic model saves the work."""
    return p[at.BANK_SHARE] < 1 or p[at.BANK_SHARE_BEYOND] < 1


@inlined
def known(value: float, last: float) -> float:
    return last if math.isnan(value) else value


@inlined
def _left(p: Floats, span: float) -> float:
    return math.exp(-min(abs(span) / p[at.TRANSIENT_HOURS], 30.0))
