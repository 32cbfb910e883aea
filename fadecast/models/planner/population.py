"""What a part's lives may be like, as scenarios that all its devices share.

A part's lives are log-normal. Two things tell their median and their spread. One is the forecasts, whose shared error
does not average out over a fleet. The other is the lives that have ended, and the ages that the rest have survived.
The second owes nothing to the light model, so it rules out those errors of the model that the fleet has outlived.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx, log_ndtr, ndtr

from fadecast.models.planner.counts import Floats
from fadecast.models.planner.forecasts import Forecasts
from fadecast.models.planner.wear import ENDED_HOURS, FleetWear

_PLACES = np.linspace(-3.2, 3.2, 65)  # of the scenarios, in a normal distribution
WEIGHTS = np.exp(-(_PLACES**2) / 2) / np.exp(-(_PLACES**2) / 2).sum()
_IRRATIONALS = (0.7548777, 0.5698403)  # whose multiples fill a square evenly

_DEVIATES = np.linspace(-4, 4, 55)  # of the shared error
_MEDIANS, _MEDIAN_MARGIN = 200, 0.7  # how many are tried, and how far past the forecasts, in logs
_SPREAD_DEVIATES = np.linspace(-2.8, 2.8, 9)
USUAL_SPREAD = 0.25  # of log life
SPREAD_DOUBT = 0.2  # in logs
WELL_KNOWN = 0.1  # the error in log life of a forecast that counts half as much as an ended life
WIDEST_PLAIN_SPREAD = 0.35  # a wider one is of unlike sites, whose lives together are far from log-normal
MISFIT = 1.0  # of the median, for each unit of spread beyond that
LEAST_MISMATCH = 0.015  # between the forecasts' mean log life and the part's
MISMATCH = 0.2  # the same, as a share of the shared error
ODD_HAZARD = 0.004  # of an end for other reasons, for each factor e of age
LEAST_SHARE_AHEAD = 0.3  # of life, over which a correction is spread
READING_GAP_HOURS = 168  # by which the first known end may have come before it was seen
WATCHED_ENOUGH = 0.3  # as a share of the mean age. The ends of a shorter watch count for less
MOST_ENDS = 25  # more count as this many, as no part's lives are quite log-normal


@dataclass(frozen=True)
class Scenarios:
    """One entry per scenario, whose chances are WEIGHTS."""

    log_median: Floats
    spread: Floats  # of log life
    deviate: Floats  # of the forecasts' shared error
    correction: Floats  # of every log remaining life, by which the forecasts come to agree with the median
    refuted: float  # how far the fleet has shown the forecasts to be off, likewise


def imagine(forecasts: Forecasts, fleet: FleetWear) -> Scenarios:
    """At least one cohort must have a forecast."""
    claims = _Claims.of(forecasts)
    reach = [*claims.means[[0, -1]], *np.log(ENDED_HOURS[fleet.ended > 0])]
    log_medians = np.linspace(min(reach) - _MEDIAN_MARGIN, max(reach) + _MEDIAN_MARGIN, _MEDIANS)
    usual_spread = _usual_spread(forecasts, fleet)
    spreads = usual_spread * np.exp(SPREAD_DOUBT * _SPREAD_DEVIATES)

    # 1. The chance of each median, spread and shared error.
    expected = claims.expected_mean(log_medians, spreads)
    misfit = MISFIT * max(usual_spread - WIDEST_PLAIN_SPREAD, 0)
    agreement = _log_wide((expected[:, :, None] - claims.means) / np.hypot(claims.mismatch, misfit))
    # Once most have outlived the median, it hardly moves their mean. All such medians together count as one.
    agreement += np.log(np.maximum(np.gradient(expected, log_medians, axis=0), 1e-9))[:, :, None]
    survival = _log_survival(log_medians, spreads, forecasts, fleet)
    log_chances = agreement - _DEVIATES**2 / 2 + (survival - _SPREAD_DEVIATES**2 / 2)[:, :, None]
    chances = np.exp(log_chances - log_chances.max()) + 1e-300

    # 2. Medians from short to long, and for each a spread and a shared error that go with it.
    levels = (0.5 + np.outer(_IRRATIONALS, np.arange(len(_PLACES)) - len(_PLACES) // 2)) % 1
    median = _pick(chances.sum(axis=(1, 2))[None], ndtr(_PLACES))
    spread = _pick(chances[median].sum(axis=2), levels[0])
    deviate = _pick(chances[median, spread], levels[1])

    # 3. Where forecasts and median disagree, the forecasts are corrected, unless the log-normal shape is to blame.
    blame = claims.mismatch**2 / (claims.mismatch**2 + misfit**2) / claims.share_ahead
    correction = blame * (expected[median, spread] - claims.means[deviate])
    miss = expected[median, spread] - claims.means[len(_DEVIATES) // 2]
    refuted = blame * abs(np.quantile(miss, 0.5, weights=WEIGHTS, method="inverted_cdf"))
    return Scenarios(log_medians[median], spreads[spread], _DEVIATES[deviate], correction, float(refuted))


@dataclass(frozen=True)
class _Claims:
    """What the forecasts of the working devices say of their lives, on average.

    Old devices count for more, as their forecasts are better. To go by the forecasts' own widths would favour the
    devices that wear fastest.
    """

    log_ages: Floats
    weights: Floats
    means: Floats  # of log life, at each of the shared error's deviates
    share_ahead: float  # of life

    @classmethod
    def of(cls, forecasts: Forecasts) -> "_Claims":
        working = forecasts.known & ~forecasts.worn_out
        known = forecasts.only(working if working.any() else forecasts.known)
        old = np.quantile(known.age_hours, 0.75, weights=known.devices, method="inverted_cdf")
        weights = known.devices * (np.minimum(known.age_hours, old) + 1) ** 2
        weights /= weights.sum()
        lives = np.log(known.age_hours[:, None] + known.remaining_at(_DEVIATES) + 1)
        central = lives[:, len(_DEVIATES) // 2]
        ahead = max(weights @ (known.remaining_hours / np.exp(central)), LEAST_SHARE_AHEAD)
        log_ages = np.log(known.age_hours * ~known.worn_out + 1)
        return cls(log_ages, weights, weights @ lives, ahead)

    @property
    def mismatch(self) -> float:
        shared = np.interp(0, _DEVIATES, self.means) - np.interp(-1, _DEVIATES, self.means)
        return float(np.hypot(LEAST_MISMATCH, MISMATCH * shared))

    def expected_mean(self, log_medians: Floats, spreads: Floats) -> Floats:
        """What the mean should be for each median and spread. It is longer than the median, as these are survivors."""
        places = (self.log_ages - log_medians[:, None, None]) / spreads[:, None]
        return log_medians[:, None] + spreads * (_mean_beyond(places) @ self.weights)


def _usual_spread(forecasts: Forecasts, fleet: FleetWear) -> float:
    """The spread of the lives that ended and of those forecast, each counted by how well it is known."""
    working = forecasts.only(forecasts.known & ~forecasts.worn_out)
    lives = working.age_hours + working.remaining_hours
    error = np.maximum(working.below, working.above) * working.remaining_hours / lives
    weights = np.append(working.devices / (1 + (error / WELL_KNOWN) ** 2), fleet.ended + 1e-9)
    variance = float(np.cov(np.log(np.append(lives, ENDED_HOURS)), aweights=weights, bias=True))
    # Forecasts lean toward their mean, and the first ends are alike, so a narrow spread is only half believed.
    return float(np.sqrt(max(variance, (variance + USUAL_SPREAD**2) / 2)))


def _log_survival(log_medians: Floats, spreads: Floats, forecasts: Forecasts, fleet: FleetWear) -> Floats:
    """The log likelihood of the lives that ended and of the ages survived, of shape (medians, spreads).

    Only the time since the first known end counts. Before it, lives may have ended that the readings do not show.
    """

    def places(hours: Floats) -> Floats:
        return (np.log(np.maximum(hours, 1)) - log_medians[:, None, None]) / spreads[:, None]

    working = forecasts.only(~forecasts.worn_out)
    ended_hours, ended = ENDED_HOURS[fleet.ended > 0], fleet.ended[fleet.ended > 0]
    usual_duty = np.average(forecasts.duty_cycle, weights=forecasts.devices)
    ages, counts = np.append(working.age_hours, ended_hours), np.append(working.devices, ended)
    watched = np.append(working.duty_cycle, [usual_duty] * len(ended)) * (fleet.watched_hours + READING_GAP_HOURS)
    surviving = (log_ndtr(-places(ages)) - log_ndtr(-places(ages - watched))) @ counts
    ending = np.log(_mean_beyond(places(ended_hours)) / spreads[:, None] + ODD_HAZARD) @ ended
    watched_share = fleet.watched_hours * usual_duty / (np.average(ages, weights=counts) + 1)
    return (surviving + ending) * min(MOST_ENDS / max(ended.sum(), 1), 1) * min(watched_share / WATCHED_ENOUGH, 1)


def _mean_beyond(places: Floats) -> Floats:
    """A standard normal's mean past each place, which is also its hazard there."""
    return np.sqrt(2 / np.pi) / erfcx(np.maximum(places, -10) / np.sqrt(2))


def _log_wide(deviates: Floats) -> Floats:
    """Student's t with four degrees of freedom, so that plain evidence overrules a forecast that is sure and wrong."""
    return -2.5 * np.log1p(deviates**2 / 4)


def _pick(chances: Floats, levels: Floats) -> NDArray[np.intp]:
    """In each row, the place of the quantile at its level."""
    cumulative = np.cumsum(chances, axis=1)
    return np.asarray((cumulative < levels[:, None] * cumulative[:, -1:]).sum(axis=1))
