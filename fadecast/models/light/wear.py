"""One device's wear: a state of fixed size that remembers its whole history, and the forecasts that follow from it.

Two forecasters read the same measurements. `fleet_law` knows the curve that training found, and `laws` assumes
little. The model gives the bank of laws a share of the forecast, which grows beyond the ages that training saw.
There the interval also allows for an error in the law itself, and more of it toward darker.

`p` is `LightModel.packed`, and `s` one device's state. Stress is what held since the last measurement, and NaN
means that it has not changed.
"""

import math
from typing import NamedTuple

from fadecast.models.light import fleet_law, laws
from fadecast.models.light import layout as at
from fadecast.models.light.clock import Moment, excess_stress, follows_fleet, known, moment, move_to, speed_at, tables
from fadecast.models.light.fleet_law import DIMMEST, damage_of, output_of, steepness, t_factor
from fadecast.models.light.layout import Floats
from fadecast.models.light.state import (
    BANK_FREEDOM,
    CLOCK,
    COUNT,
    CURRENT,
    DAMAGE,
    FREEDOM,
    GEAR,
    HOURS,
    LATE_TERM,
    MEAN,
    NOISE_LEVEL,
    PASSING,
    PATTERN_TERM,
    SHAPE_TERM,
    SPEED,
    STATE_SIZE,
    TEMPERATURE,
    inlined,
    inner,
    leaf,
)

NORMAL_95 = 1.6448536
_CARRIED_SHARE = 0.25  # a change of model keeps the forecast for this share of the device's age ahead


class Outlook(NamedTuple):
    """The damage at some moment. The variances are those of a calibrated interval."""

    damage: float
    variance: float  # of this device's damage, given the law
    noise: float  # of a measurement
    darker: float  # of the error in the law, toward darker
    brighter: float
    fleet_scale: float  # what turns a variance of `fleet_law` into its part of these


@leaf
def start(p: Floats, s: Floats) -> None:
    """Begin a life, at 0 hours and an output of 1."""
    for i in range(STATE_SIZE):
        s[i] = 0.0
    s[TEMPERATURE] = s[CURRENT] = math.nan
    s[SPEED] = s[GEAR] = 1.0
    fleet_law.start(p, s)
    if _has_bank(p):
        laws.start(p, s)


@leaf
def advance(p: Floats, s: Floats, hours: float, temperature: float, current: float) -> None:
    """Move on to `hours` without a measurement."""
    then = moment(p, s, max(hours, s[HOURS]), speed_at(p, s, temperature, current))
    if follows_fleet(p):
        fleet_law.advance(p, s, then)
    if _has_bank(p):
        laws.advance(p, s, laws.age_at(p, s[CLOCK]), laws.age_at(p, then.clock))
    move_to(s, then, temperature, current)


@leaf
def observe(p: Floats, s: Floats, hours: float, output: float, temperature: float, current: float) -> None:
    """Learn from one measurement."""
    gap, late_term = hours - s[HOURS], s[LATE_TERM]
    advance(p, s, hours, temperature, current)
    s[COUNT] += 1
    if s[HOURS] == 0 and output == 1:
        return  # true by definition, so it says nothing of this device
    damage = damage_of(p, output)
    if follows_fleet(p):
        fleet_law.observe(p, s, damage, gap, s[LATE_TERM] - late_term)
    if _has_bank(p):
        laws.observe(p, s, damage)


@leaf
def rebase(p: Floats, s: Floats, hours: float, output: float, temperature: float, current: float) -> float:
    """Take a measurement that follows a step, such as a recalibration. The age and the wear rates stay.

    Returns its ratio to the output that was expected.
    """
    advance(p, s, hours, temperature, current)
    expected = output_of(p, level(p, s))
    fleet_law.restart_level(p, s, damage_of(p, output))
    if _has_bank(p):
        laws.restart_level(s, damage_of(p, output))
    s[COUNT] += 1
    return max(output, DIMMEST) / max(expected, DIMMEST)


@leaf
def predict(p: Floats, s: Floats, hours: float, temperature: float, current: float) -> tuple[float, float, float]:
    """The median of a reading at `hours`, and its 90% interval."""
    return band(p, _outlook_at(p, s, hours, temperature, current))


@leaf
def surprise(p: Floats, s: Floats, hours: float, output: float, temperature: float, current: float) -> float:
    """How far a reading is from its forecast, in sigmas of this device under the model's law. Darker is negative."""
    ahead = _outlook_at(p, s, hours, temperature, current)
    return (ahead.damage - damage_of(p, output)) / math.sqrt(ahead.variance + ahead.noise)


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
    # 1. What the old model knows, in terms of output.
    hours, count, temperature, current = s[HOURS], s[COUNT], s[TEMPERATURE], s[CURRENT]
    worn_hours = s[CLOCK] * old[at.CLOCK_HOURS] / s[SPEED]  # at the present stress
    soon = hours + max(_CARRIED_SHARE * hours, old[at.PERIOD])
    freedom = min(noise_freedom(old, s), count / 2)
    output, noise, later_output, later_variance = _summary(old, s, soon)

    # 2. A device of that age under the new model.
    start(new, s)
    advance(new, s, worn_hours, temperature, current)
    s[HOURS], s[COUNT] = hours, count
    s[SHAPE_TERM], s[PATTERN_TERM] = tables(new, hours, s[CLOCK])
    if hours <= 0:
        return

    # 3. Both forecasters take on what was known, in terms of the new model's damage.
    damage, later = damage_of(new, output), damage_of(new, later_output)
    to_damage = steepness(new, damage) ** 2
    then = moment(new, s, soon, s[SPEED])
    s[FREEDOM] = max(s[FREEDOM], freedom)
    fleet_law.resume(new, s, damage, noise * to_damage, then, later, later_variance * to_damage)
    if _has_bank(new):
        s[BANK_FREEDOM] = max(s[BANK_FREEDOM], min(freedom, new[at.BANK_MEMORY]) / 2)
        age, later_age = laws.age_at(new, s[CLOCK]), laws.age_at(new, then.clock)
        laws.restart_level(s, damage)
        laws.resume(new, s, age, later_age, later - damage, later_variance * to_damage, noise * to_damage)


@inner
def _summary(p: Floats, s: Floats, hours: float) -> tuple[float, float, float, float]:
    """The output now and its noise's variance, then the output at `hours` and its variance."""
    then = moment(p, s, hours, s[SPEED])
    damage = lasting_level(p, s)
    if follows_fleet(p):
        later, variance = fleet_law.outlook(p, s, then)
        variance *= s[NOISE_LEVEL]
        noise = fleet_law.scatter(p, damage) * s[NOISE_LEVEL]
    else:
        later, variance, noise, _, _, _ = outlook(p, s, then, 1.0)
    return (
        output_of(p, damage),
        noise / steepness(p, damage) ** 2,
        output_of(p, later),
        variance / steepness(p, later) ** 2,
    )


@inner
def outlook(p: Floats, s: Floats, then: Moment, widening: float) -> Outlook:
    """The damage at a moment. `widening` is from `stress_widening`."""
    age, later = laws.age_at(p, s[CLOCK]), laws.age_at(p, then.clock)
    log_ratio = unknown = unseen = 0.0
    if p[at.BANK_SHARE] > 0 or (_has_bank(p) and _is_beyond(p, then)):
        log_ratio = abs(math.log(later / age))
        unknown, unseen = _shares_beyond(p, s, then, later, log_ratio)
    share = p[at.BANK_SHARE] + (p[at.BANK_SHARE_BEYOND] - p[at.BANK_SHARE]) * unknown

    damage = variance = noise = fleet_scale = 0.0
    if share < 1:
        damage, variance = fleet_law.outlook(p, s, then)
        fleet_scale = (p[at.WIDTH] * t_factor(s[FREEDOM])) ** 2 * s[NOISE_LEVEL]
        variance *= fleet_scale
        noise = fleet_scale * fleet_law.noise_variance(p, damage)
    bank = laws.outlook(p, s, age, later, log_ratio) if share > 0 else (0.0, 0.0, 0.0)
    if share == 1:
        damage, variance, noise = bank
    elif share > 0:
        # The two intervals are averaged, and then widened by the gap between their middles.
        bank_damage, bank_variance, bank_noise = bank
        sd = (1 - share) * math.sqrt(variance + noise) + share * math.sqrt(bank_variance + bank_noise)
        noise = ((1 - share) * math.sqrt(noise) + share * math.sqrt(bank_noise)) ** 2
        variance = max(sd**2 - noise, 0.0) + (share * (1 - share) * (bank_damage - damage)) ** 2
        damage += share * (bank_damage - damage)
        fleet_scale *= (1 - share) ** 2

    darker = brighter = 0.0
    if unseen > 0:
        # The error in the law grows with the distance in age, and as the gain dwarfs the damage that has been seen.
        distance, now = unseen * log_ratio, level(p, s)
        gain = abs(damage - now) * unseen
        doubted = gain**2 / (gain + abs(now)) if gain > 0 else 0.0
        common = p[at.UNSEEN_SCATTER] * unseen * (variance + noise)
        darker = common + (p[at.FASTER_SD] * doubted) ** 2 * distance + p[at.ONSET_SD] ** 2 * distance**3
        brighter = common + (p[at.SLOWER_SD] * doubted) ** 2 * distance
    wider = widening**2
    return Outlook(damage, wider * variance, wider * noise, darker, brighter, wider * fleet_scale)


@inlined
def _is_beyond(p: Floats, then: Moment) -> bool:
    return then.clock > p[at.CLOCK_REACH] or then.hours > p[at.HOURS_RANGE + at.HIGHEST]


@inlined
def _shares_beyond(p: Floats, s: Floats, then: Moment, later: float, log_ratio: float) -> tuple[float, float]:
    """The shares of the way to a moment that lie beyond the fleet's law, and beyond all that has been seen.

    They differ for a device that runs cooler than a test did, but for longer: not all wear is hastened by stress.
    `log_ratio` measures the whole way.
    """
    if log_ratio == 0 or then.clock <= s[CLOCK]:
        return 0.0, 0.0
    if p[at.GENERIC] or s[CLOCK] >= p[at.CLOCK_REACH]:
        return 1.0, 1.0
    by_clock, by_hours = later / oldest_age(p, s), then.hours / p[at.HOURS_RANGE + at.HIGHEST]
    unknown = min(math.log(by_clock) / log_ratio, 1.0) if by_clock > 1 else 0.0
    unseen = min(math.log(by_hours) / log_ratio, 1.0) if by_hours > max(by_clock, 1.0) else unknown
    return unknown if p[at.SHAPE_BY_CLOCK] else unseen, unseen


@inlined
def band(p: Floats, ahead: Outlook) -> tuple[float, float, float]:
    """A reading's median, and its 90% interval."""
    most = ahead.damage + NORMAL_95 * math.sqrt(ahead.variance + ahead.noise + ahead.darker)
    least = ahead.damage - NORMAL_95 * math.sqrt(ahead.variance + ahead.noise + ahead.brighter)
    return output_of(p, ahead.damage), output_of(p, most), output_of(p, least)


@inlined
def level(p: Floats, s: Floats) -> float:
    """The present damage."""
    damage = s[MEAN + DAMAGE] + s[MEAN + PASSING]
    return damage + p[at.BANK_SHARE] * (laws.level(s) - damage)


@inlined
def lasting_level(p: Floats, s: Floats) -> float:
    """The present damage, without a passing departure."""
    return s[MEAN + DAMAGE] if follows_fleet(p) else laws.level(s)


@inlined
def noise_freedom(p: Floats, s: Floats) -> float:
    """The number of measurements that the noise level is worth."""
    return s[FREEDOM] if follows_fleet(p) else s[BANK_FREEDOM]


@inlined
def oldest_age(p: Floats, s: Floats) -> float:
    """The age up to which wear has been seen: in this device, or in the fleet that the model was trained on."""
    return laws.age_at(p, s[CLOCK] if p[at.GENERIC] else max(s[CLOCK], p[at.CLOCK_REACH]))


@inlined
def stress_widening(p: Floats, s: Floats, temperature: float, current: float) -> float:
    """From 1 to 2: how much wider an interval is for a stress outside the trained range."""
    excess = excess_stress(p, known(temperature, s[TEMPERATURE]), known(current, s[CURRENT]))
    return 1 + excess / (1 + excess) if excess > 0 else 1.0


@inlined
def _outlook_at(p: Floats, s: Floats, hours: float, temperature: float, current: float) -> Outlook:
    then = moment(p, s, hours, speed_at(p, s, temperature, current))
    return outlook(p, s, then, stress_widening(p, s, temperature, current))


@inlined
def _has_bank(p: Floats) -> bool:
    return p[at.BANK_FREEDOM] > 0
