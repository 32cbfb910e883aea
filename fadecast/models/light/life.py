"""How long a forecast can be trusted, and how long a device has left. Both read the state that `wear` keeps."""

import math

from fadecast.models.constants import NORMAL_90
from fadecast.models.light import fleet_law, laws, wear
from fadecast.models.light import layout as at
from fadecast.models.light.clock import moment
from fadecast.models.light.layout import Floats
from fadecast.models.light.state import (
    CLOCK,
    COUNT,
    HOURS,
    SPEED,
    inlined,
    inner,
    leaf,
)

REASONS = (
    "",
    "fewer than 3 measurements",
    "no crossing is expected within 6 times the hours observed",
    "the long end lies beyond 6 times the hours observed",
)
_GIVEN, _TOO_FEW, _TOO_FAR, _END_TOO_FAR = range(4)
_FEWEST = 3
_REACH = 6.0  # as in TM-21
_LEAST_GAIN_ERROR = 0.12  # however smooth a path has been, P10 and P90 allow this error in the damage still to come
_CENTURY = 876_600.0
_EARLIEST_COLLAPSE = 2.0  # an age. A device that shows no wear is not expected to collapse before it, however young
_LEAST_GUESSED_WEAR, _GUESSED_P10 = 0.02, 0.75  # where searches begin: a share of the room, and of the median
_SEARCH_STEPS = 24
_SEARCH_GROWTH = 3  # a search looks at most this many times further at each step
_LAST_STEP = 0.02  # a secant step this small, as a share of the span, leaves an error of about 0.5%


@leaf
def trusted_span(p: Floats, s: Floats, tolerance: float) -> float:
    """The hours over which every reading, one a period, stays within `tolerance` of the forecast with 90% chance."""
    longest = max(s[HOURS], p[at.HOURS_RANGE + at.HIGHEST] - s[HOURS], p[at.PERIOD])
    near = far = 0.0
    near_miss = far_miss = _likely_miss(p, s, 0.0)
    if near_miss >= tolerance:
        return 0.0
    while far_miss < tolerance:
        if far >= longest:
            return longest
        near, near_miss = far, far_miss
        far = min(max(_SEARCH_GROWTH * far, p[at.PERIOD]), longest)
        far_miss = _likely_miss(p, s, far)
    middle = near + (far - near) * (tolerance - near_miss) / (far_miss - near_miss)
    miss = _likely_miss(p, s, middle)
    if miss < tolerance:
        return middle + (far - middle) * (tolerance - miss) / (far_miss - miss)
    return near + (middle - near) * (tolerance - near_miss) / (miss - near_miss)


@inner
def _likely_miss(p: Floats, s: Floats, span: float) -> float:
    """The 90th percentile of the largest miss in output, among the readings of the next `span` hours."""
    ahead = _outlook(p, s, span)
    # The square of the 90th percentile of the largest of n absolute normal draws is close to 2.7 + 1.65 ln n.
    draws = 1.65 * math.log(max(span / p[at.PERIOD], 1.0))
    fleeting = ahead.fleet_scale * p[at.TRANSIENT_SD] ** 2 * min(p[at.PERIOD] / p[at.TRANSIENT_HOURS], 1.0)
    own = wear.NORMAL_95**2 * (ahead.variance + ahead.noise) + draws * (ahead.noise + fleeting)
    # Promises go to the devices that look quiet, so one with few measurements is doubted twice over.
    own *= fleet_law.t_factor(wear.noise_freedom(p, s)) ** 2
    return math.sqrt(own + wear.NORMAL_95**2 * ahead.darker) / fleet_law.steepness(p, ahead.damage)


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
    return _or_inf(soon), _or_inf(median), _or_inf(late)


@leaf
def shared_error(p: Floats, s: Floats, soon: float, median: float) -> float:
    """The standard deviation of the log of the remaining life that all devices share: the error in the law.

    `soon` and `median` are from `raw_life`. It is part of that range, not an addition to it, and is taken on the short
    side, which is the wider. It is 0 where there is no remaining life to give.
    """
    if not 0 < soon < math.inf:
        return 0.0
    median = min(median, _CENTURY)
    whole = math.log(median / soon)
    beyond = math.log(median / _if_law_quickens(p, s, median))
    return min(math.hypot(beyond, _LEAST_GAIN_ERROR), whole) / NORMAL_90


@inner
def _life(p: Floats, s: Floats, threshold: float, longest: float) -> tuple[float, float, float, int]:
    """The quantiles, with P50 and P90 withheld if they lie beyond `longest` hours."""
    limit = fleet_law.damage_of(p, threshold)
    room = limit - wear.level(p, s)
    if room <= 0:
        return 0.0, 0.0, 0.0, _GIVEN
    if s[COUNT] < _FEWEST:
        return math.nan, math.nan, math.nan, _TOO_FEW

    # 1. The median. A model that allows for an error in its law needs it for P10, even if it is to be withheld.
    doubts_law = p[at.COLLAPSE_DISTANCE] > 0
    searched = _CENTURY if doubts_law else longest
    pace = max(wear.lasting_level(p, s), _LEAST_GUESSED_WEAR * room) / max(
        s[HOURS], 1e-6
    )  # only for the search's first guess
    median = _crossing(p, s, limit, 0.0, room / pace, searched)

    # 2. P10, first as if the law were right.
    if math.isnan(median):
        soon = _crossing(p, s, limit, p[at.SOON_SIGMAS], searched / 2, searched)
    else:
        soon = _crossing(p, s, limit, p[at.SOON_SIGMAS], _GUESSED_P10 * median, median)
        soon = median if math.isnan(soon) else soon
    own_soon = soon
    if doubts_law:
        centre = min(_or_inf(median), _CENTURY)
        soon = min(_or_inf(soon), centre)
        quickened = _if_law_quickens(p, s, centre)
        # A collapse would bring all devices' ends closer together, as well as sooner.
        own_factor = quickened / _if_law_quickens(p, s, soon)
        soon = min(centre / _joint(own_factor, centre / quickened, _clock_error(s, centre)), soon)
    if not median <= longest:
        return soon, math.nan, math.nan, _TOO_FAR

    # 3. P90, likewise.
    late = _crossing(p, s, limit, -p[at.LATE_SIGMAS], median * median / max(own_soon, median / _SEARCH_GROWTH), longest)
    if doubts_law and late > median:
        late = median * _joint(late / median, _if_law_slows(p, s, median) / median, _clock_error(s, median))
    if not late <= longest:
        return soon, median, math.nan, _END_TOO_FAR
    return soon, median, max(late, median), _GIVEN


@inner
def _if_law_quickens(p: Floats, s: Floats, span: float) -> float:
    """P10 of a remaining life of `span` hours, from the error in the law alone.

    What lies just beyond the oldest age seen hardly moves. What lies far beyond comes much sooner, since a collapse
    may begin at any time and leave no sign until it does.
    """
    distance, oldest = _distance(p, s, span), wear.oldest_age(p, s)
    if distance <= 0 or p[at.COLLAPSE_DISTANCE] == 0:
        return span
    furthest = max(p[at.COLLAPSE_DISTANCE], math.log(_EARLIEST_COLLAPSE / oldest))
    return _span_at(p, s, distance / (1 + distance / furthest))


@inner
def _if_law_slows(p: Floats, s: Floats, span: float) -> float:
    """P90 of a remaining life of `span` hours, from the error in the law alone."""
    distance = _distance(p, s, span)
    return _span_at(p, s, distance * (1 + distance / p[at.RESPITE_DISTANCE])) if distance > 0 else span


@inlined
def _distance(p: Floats, s: Floats, span: float) -> float:
    """The logarithm of the age in `span` hours, over the oldest age seen."""
    return math.log(laws.age_at(p, s[CLOCK] + span * s[SPEED] / p[at.CLOCK_HOURS]) / wear.oldest_age(p, s))


@inlined
def _span_at(p: Floats, s: Floats, distance: float) -> float:
    """The hours until the device's age lies at a distance."""
    older = wear.oldest_age(p, s) * math.exp(distance) - laws.age_at(p, s[CLOCK])
    return older * laws.AGE_UNIT_HOURS / s[SPEED]


@inlined
def _clock_error(s: Floats, span: float) -> float:
    """The factor by which a life may be off by an error in the clock, until the device has shown its own pace."""
    return 1 + _LEAST_GAIN_ERROR * span / (span + s[HOURS])


@inlined
def _joint(first: float, second: float, third: float) -> float:
    """The factor by which independent errors move a life, given that of each."""
    return math.exp(math.sqrt(math.log(first) ** 2 + math.log(second) ** 2 + math.log(third) ** 2))


@inlined
def _or_inf(hours: float) -> float:
    return hours if hours >= 0 else math.inf


@inlined
def _outlook(p: Floats, s: Floats, span: float) -> wear.Outlook:
    then = moment(p, s, s[HOURS] + span, s[SPEED])
    return wear.outlook(p, s, then, wear.stress_widening(p, s, math.nan, math.nan))


@inner
def _overshoot(p: Floats, s: Floats, limit: float, sigmas: float, span: float) -> float:
    """How far the damage in `span` hours, plus `sigmas`, lies beyond `limit`."""
    ahead = _outlook(p, s, span)
    if sigmas == 0:
        return ahead.damage - limit
    more_noise = fleet_law.noise_variance(p, limit) - fleet_law.noise_variance(p, ahead.damage)
    margin = abs(sigmas) * math.sqrt(max(ahead.variance + ahead.noise + ahead.fleet_scale * more_noise, 0.0))
    least = _LEAST_GAIN_ERROR * (ahead.damage - wear.lasting_level(p, s))
    return ahead.damage + math.copysign(max(margin, least), sigmas) - limit


@inner
def _crossing(p: Floats, s: Floats, limit: float, sigmas: float, guess: float, longest: float) -> float:
    """When the damage plus `sigmas` reaches `limit`; NaN if not within `longest` hours."""
    near, near_gap = 0.0, wear.level(p, s) - limit
    far, far_gap = math.inf, 0.0
    span, last, last_gap = min(guess, longest), near, near_gap
    for _ in range(_SEARCH_STEPS):
        gap = _overshoot(p, s, limit, sigmas, span)
        if gap >= 0:
            far, far_gap = span, gap
        elif span >= longest:
            return math.nan
        else:
            near, near_gap = span, gap
        step = span - gap * (span - last) / (gap - last_gap)  # the secant, kept inside the bracket
        if near <= step <= min(far, longest) and abs(step - span) <= _LAST_STEP * span:
            return step
        if math.isinf(far):
            step = min(step if step > near else math.inf, _SEARCH_GROWTH * span, longest)
        elif not near < step < far:
            step = (near + far) / 2
        span, last, last_gap = step, span, gap
    return math.nan if math.isinf(far) else near - near_gap * (far - near) / (far_gap - near_gap)
