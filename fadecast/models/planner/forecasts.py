"""Each cohort's forecast of remaining life, which is log-normal on either side of its median."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fadecast.models.planner import wear
from fadecast.models.planner.counts import Floats
from fadecast.models.planner.wear import P90, FleetWear

UNSTATED_SHARED_ERROR = 0.6  # for summaries that do not say how much of their error is shared
LEAST_P10 = 0.02  # as a share of the median
STEEPEST_TAIL = 0.6  # beyond P10 and P90, in logs per deviation. A vague P10 has allowed for a collapse already


class Forecasts(NamedTuple):
    """One entry per cohort."""

    devices: Floats
    known: NDArray[np.bool_]  # whether it has a forecast
    age_hours: Floats
    remaining_hours: Floats  # the median
    below: Floats  # the deviations of log remaining life on either side of it
    above: Floats
    shared: Floats  # the share of their variance that all devices have in common
    duty_cycle: Floats  # 1 if it is not known
    hours_per_day: Floats
    unseen_hours: Floats

    @property
    def worn_out(self) -> NDArray[np.bool_]:
        return self.known & (self.remaining_hours == 0)

    def only(self, kept: NDArray[np.bool_] | slice) -> "Forecasts":
        return Forecasts._make(column[kept] for column in self)

    def remaining_at(self, deviates: Floats) -> Floats:
        """The median remaining hours if the shared error has these deviates, of shape (cohorts, deviates)."""
        places = np.sqrt(self.shared)[:, None] * deviates
        slope = np.where(places < 0, self.below[:, None], self.above[:, None])
        inner = np.clip(places, -P90, P90)
        return self.remaining_hours[:, None] * np.exp(
            slope * inner + np.minimum(slope, STEEPEST_TAIL) * (places - inner)
        )


def read_forecasts(fleet: FleetWear, hours_per_day: float, shared_error: float | None = None) -> Forecasts:
    """`hours_per_day` is for the devices whose duty cycle is not known. `shared_error` overrules the light model's."""
    cohorts = fleet.cohorts
    devices = cohorts[:, wear.DEVICES].astype(float)
    means = cohorts / devices[:, None]
    age, remaining = means[:, wear.AGE], means[:, wear.REMAINING]
    soon = (age + remaining) * np.exp(-means[:, wear.BELOW] / wear.UNIT) - age
    late = (age + remaining) * np.exp(means[:, wear.ABOVE] / wear.UNIT) - age
    median = np.maximum(remaining, 1)
    stated = means[:, wear.SHARED] / wear.UNIT + (1 - means[:, wear.STATING]) * UNSTATED_SHARED_ERROR
    return Forecasts(
        devices=devices,
        known=wear.has_forecast(cohorts),
        age_hours=age,
        remaining_hours=remaining,
        below=-np.log(np.clip(soon / median, LEAST_P10, 1)) / P90,
        above=np.log(np.maximum(late / median, 1)) / P90,
        shared=stated if shared_error is None else np.full(len(devices), shared_error),
        duty_cycle=means[:, wear.DUTY] / wear.UNIT,
        hours_per_day=np.where(wear.has_duty_cycle(cohorts), 24 * means[:, wear.DUTY] / wear.UNIT, hours_per_day),
        unseen_hours=means[:, wear.UNSEEN],
    )
