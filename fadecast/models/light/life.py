"""How long a forecast can be trusted, and how long a device has left. Both read the wear filter's state."""

import math

from fadecast.models.light import layout as at
from fadecast.models.light import wear
from fadecast.models.light.clock import moment
from fadecast.models.light.layout import Floats
from fadecast.models.light.state import (
    COUNT,
    DAMAGE,
    FREEDOM,
    HOURS,
    MEAN,
    PASSING,
    SPEED,
    inner,
    leaf,
)

REASONS = (
    "",
    "fewer than 3 measurements",
    "no crossing is expected within 6 times the hours observed",
    "the long end lies beyond 6 times the hours observed",
)
_TOO_FEW, _TOO_FAR, _END_TOO_FAR = 1, 2, 3
_FEWEST = 3
_REACH = 6.0  # as in TM-21
_LAW_ERROR = 0.12  # however smooth a path has been, P10 and P90 allow this error in the damage still to come
_CENTURY = 876_600.0


@leaf
def trusted_span(p: Floats, s: Floats, tolerance: float) -> float:
    """The hours over which every reading, one a period, stays within `tolerance` of the forecast with 90% chance."""
    # Promises go to the devices that look quiet, so one with few measurements is doubted twice over.
    factor = wear.sd_factor(p, s, math.nan, math.nan) * wear.t_factor(s[FREEDOM])
    longest = max(s[HOURS], p[at.HOURS_RANGE + at.HIGHEST] - s[HOURS], p[at.PERIOD])
    near = far = 0.0
    near_miss = far_miss = _likely_miss(p, s, 0.0) * factor
    if near_miss >= tolerance:
        return 0.0
    while far_miss < tolerance:
        if far >= longest:
            return longest
        near, near_miss = far, far_miss
        far = min(max(3 * far, p[at.PERIOD]), longest)
        far_miss = _likely_miss(p, s, far) * factor
    middle = near + (far - near) * (tolerance - near_miss) / (far_miss - near_miss)
    miss = _likely_miss(p, s, middle) * factor
    if miss < tolerance:
        return middle + (far - middle) * (tolerance - miss) / (far_miss - miss)
    return near + (middle - near) * (tolerance - near_miss) / (miss - near_miss)


@inner
def _likely_miss(p: Floats, s: Floats, span: float) -> float:
    """The unscaled 90th percentile of the largest miss in output, among the readings of the next `span` hours."""
    damage, variance = wear.outlook(p, s, moment(p, s, s[HOURS] + span, s[SPEED]))
    # The square of the 90th percentile of the largest of n absolute normal draws is close to 2.7 + 1.65 ln n.
    draws = 1.65 * math.log(max(span / p[at.PERIOD], 1.0))
    fleeting = p[at.TRANSIENT_SD] ** 2 * min(p[at.PERIOD] / p[at.TRANSIENT_HOURS], 1.0)
    noise = wear.noise_variance(p, damage)
    miss = math.sqrt(wear.NORMAL_95**2 * (variance + noise) + draws * (noise + fleeting))
    return miss / wear.steepness(p, damage)


@leaf
def remaining_life(p: Floats, s: Floats, threshold: float) -> tuple[float, float, float, int]:
    """P10, P50 and P90 of the hours until output falls below `threshold`, at the last stress, and a reason.

    A withheld figure is NaN, and the reason indexes REASONS.
    """
    trained = 0.0 if p[at.GENERIC] else p[at.CLOCK_REACH] * p[at.CLOCK_HOURS] / s[SPEED]
    return _life(p, s, threshold, _REACH * max(s[HOURS], trained, 1.0) - s[HOURS])


@leaf
def raw_life(p: Floats, s: Floats, threshold: float) -> tuple[float, float, float]:
    """The same quantiles however far they lie, for planning. Inf is past a century; NaN, too few measurements."""
    soon, median, late, reason = _life(p, s, threshold, _CENTURY)
    if reason == _TOO_FEW:
        return soon, median, late
    return soon if soon >= 0 else math.inf, median if median >= 0 else math.inf, late if late >= 0 else math.inf


@leaf
def shared_error(p: Floats, s: Floats, threshold: float) -> float:
    """The standard deviation of the log of the remaining life that all devices share: the error in the law.

    It is part of the range of `raw_life`, not an addition to it. It is 0 where there is no remaining life to give.
    """
    soon, median, _ = raw_life(p, s, threshold)
    if not 0 < soon <= median < math.inf:
        return 0.0
    return 0.5 * math.log(median / soon) / 1.2815516


@inner
def _life(p: Floats, s: Floats, threshold: float, longest: float) -> tuple[float, float, float, int]:
    limit = wear.damage_of(p, threshold)
    room = limit - s[MEAN + DAMAGE] - s[MEAN + PASSING]
    if room <= 0:
        return 0.0, 0.0, 0.0, 0
    if s[COUNT] < _FEWEST:
        return math.nan, math.nan, math.nan, _TOO_FEW
    scale = wear.sd_factor(p, s, math.nan, math.nan)
    pace = max(s[MEAN + DAMAGE], 0.02 * room) / max(s[HOURS], 1e-6)
    median = _crossing(p, s, limit, 0.0, room / pace, longest)
    if math.isnan(median):
        return _crossing(p, s, limit, scale * p[at.SOON_SIGMAS], longest / 2, longest), math.nan, math.nan, _TOO_FAR
    soon = _crossing(p, s, limit, scale * p[at.SOON_SIGMAS], 0.75 * median, median)
    soon = median if math.isnan(soon) else soon
    late = _crossing(p, s, limit, -scale * p[at.LATE_SIGMAS], median * median / max(soon, median / 3), longest)
    return soon, median, max(late, median) if late >= 0 else late, _END_TOO_FAR if math.isnan(late) else 0


@inner
def _overshoot(p: Floats, s: Floats, limit: float, sigmas: float, span: float) -> float:
    damage, variance = wear.outlook(p, s, moment(p, s, s[HOURS] + span, s[SPEED]))
    if sigmas == 0:
        return damage - limit
    margin = abs(sigmas) * math.sqrt(variance + wear.noise_variance(p, limit))
    return damage + math.copysign(max(margin, _LAW_ERROR * (damage - s[MEAN + DAMAGE])), sigmas) - limit


@inner
def _crossing(p: Floats, s: Floats, limit: float, sigmas: float, guess: float, longest: float) -> float:
    """When the damage plus `sigmas` reaches `limit`, to about 0.5%; NaN if not within `longest` hours."""
    near, near_gap = 0.0, s[MEAN + DAMAGE] + s[MEAN + PASSING] - limit
    far, far_gap = math.inf, 0.0
    span, last, last_gap = min(guess, longest), near, near_gap
    for _ in range(24):
        gap = _overshoot(p, s, limit, sigmas, span)
        if gap >= 0:
            far, far_gap = span, gap
        elif span >= longest:
            return math.nan
        else:
            near, near_gap = span, gap
        step = span - gap * (span - last) / (gap - last_gap)  # the secant, kept inside the bracket
        if near <= step <= min(far, longest) and abs(step - span) <= 0.02 * span:
            return step
        if math.isinf(far):
            step = min(step if step > near else math.inf, 3 * span, longest)
        elif not near < step < far:
            step = (near + far) / 2
        span, last, last_gap = step, span, gap
    return math.nan if math.isinf(far) else near - near_gap * (far - near) / (far_gap - near_gap)
