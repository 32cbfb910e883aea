"""One unit's outlook, from the summaries of its devices."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta
from functools import cached_property
from hashlib import blake2b

import numpy as np

from fadecast.domain.devices.records import HOUR_MS
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.messages.equipment import MOST_LISTED, DeviceSummary, UnitFlag, UnitHealth, UnitOutlook
from fadecast.models.constants import NORMAL_90
from fadecast.models.equipment import unit
from fadecast.models.equipment.unit import CENTURY_HOURS, GRID_HOURS, LOSSES, Curves, Leds
from fadecast.models.light.layout import Floats

OUTPUT_DECIMALS = 4
REACH = 6  # times the hours observed, as in TM-21. A median beyond that is flagged
BEHIND_HOURS = 30 * 24  # a device whose last reading is this much older than the unit's is flagged
FURTHEST_HOURS = CENTURY_HOURS / 2  # fade tables stop at a century, so they say little of what lies near it
_QUANTILES = {"p10": -NORMAL_90, "p50": 0.0, "p90": NORMAL_90}
_NO_FADE = [(np.nan,) * 4] * len(LOSSES)

TOO_FEW = "fewer than 3 measurements"
NO_IRRADIANCE = "its limit is an irradiance, but its readings are ratios"
TOO_FAR = "no crossing is expected within 50 years of operation"
END_TOO_FAR = "the long end lies beyond 50 years of operation"


def column(summaries: Sequence[DeviceSummary], name: str) -> Floats:
    """One field of each, with NaN for null."""
    return np.array([getattr(summary, name) for summary in summaries], np.float64)


def fades_of(summaries: Sequence[DeviceSummary]) -> Floats:
    return np.array([summary.fade or _NO_FADE for summary in summaries])


def end_of(day: date) -> float:
    """In milliseconds since 1970."""
    return datetime.combine(day, time.max, UTC).timestamp() * 1000


class Unit:
    """A unit as it stands at its newest reading. Nothing here depends on the order of its devices, or on the clock."""

    def __init__(self, unit_id: str, summaries: Iterable[DeviceSummary], policy: EquipmentPolicy) -> None:
        self.unit_id, self._policy = unit_id, policy
        members = self.members = sorted(summaries, key=lambda summary: summary.device_id)
        sites = Counter(member.site for member in members if member.site)
        self.site = sites.most_common(1)[0][0] if sites else None

        # A device that was last read before the others has run on since, at its own duty cycle.
        times, duties = column(members, "time_ms"), column(members, "duty_cycle")
        self._time_ms = float(np.fmax.reduce(times))
        self._duty = float(np.median(duties[duties > 0])) if (duties > 0).any() else np.nan
        self._behind_hours = np.nan_to_num(self._time_ms - times) / HOUR_MS
        paces = np.nan_to_num(duties / self._duty, nan=1.0)
        lags = column(members, "lag")
        unseen = np.nan_to_num(self._behind_hours * paces * self._duty)

        baselines = column(members, "baseline")
        self._has_baseline = baselines > 0
        usual_baseline = baselines[self._has_baseline].mean() if self._has_baseline.any() else 1.0
        baselines = np.where(self._has_baseline, baselines, usual_baseline)
        self._when_new = float(baselines.sum()) if self._has_baseline.any() else None

        weights = baselines / baselines.sum() * column(members, "delivery")
        ages = np.maximum(column(members, "age") - lags, 0)
        self._leds = Leds(weights, column(members, "level"), ages, lags + unseen, paces, fades_of(members))
        self.has_forecast = bool(self._leds.known.any())

        share, self._irradiance_limit = policy.limits_for(unit_id)
        absolute = self._irradiance_limit / self._when_new if self._irradiance_limit and self._when_new else None
        self.limit = max(filter(None, (share, absolute)), default=None)

    @cached_property
    def _clean(self) -> Floats:
        """(devices, GRID_HOURS): the median of what each gives through a clean window."""
        if self.has_forecast:
            return Curves(self._leds, 0.0).outputs(GRID_HOURS)
        return np.outer(self._leds.weights * self._leds.levels, np.ones(len(GRID_HOURS)))

    @cached_property
    def _fouled(self) -> Floats:
        """The unit's median output at GRID_HOURS, if nobody cleans it."""
        growth = np.outer(column(self.members, "fouling_rate") * self._leds.paces, GRID_HOURS)
        return (self._clean * np.maximum(1 - column(self.members, "fouling")[:, None] - growth, 0)).sum(axis=0)

    def outputs_after(self, hours: float) -> tuple[float, float]:
        """Its median output then if it is kept clean, and if it is never cleaned."""
        clean, fouled = (np.interp(hours, GRID_HOURS, outputs) for outputs in (self._clean.sum(axis=0), self._fouled))
        return float(clean), float(fouled)

    def hours_until(self, day: date) -> float | None:
        """Its operating hours to the end of that day. One whose duty cycle is unknown is taken to run all the time."""
        if np.isnan(self._time_ms):
            return None
        return max(end_of(day) - self._time_ms, 0) / HOUR_MS * float(np.nan_to_num(self._duty, nan=1.0))

    def to_replace(self, hours: float, sigmas: float = NORMAL_90) -> tuple[list[DeviceSummary], bool]:
        """The fewest devices that make it last so long, and whether they do. It needs a forecast and a limit."""
        places, suffices = unit.replacements(Curves(self._leds, -sigmas), hours, self.limit or 0.0)
        return [self.members[place] for place in places], suffices

    def outlook(self) -> UnitOutlook:
        clean, output = self.outputs_after(0)
        outlook = UnitOutlook(
            unit_id=self.unit_id,
            site=self.site,
            devices=len(self.members),
            time=None if np.isnan(self._time_ms) else datetime.fromtimestamp(self._time_ms / 1000, UTC),
            health="unknown",
            output=round(output, OUTPUT_DECIMALS),
            output_if_cleaned=round(clean, OUTPUT_DECIMALS),
            irradiance=self._when_new and float(f"{output * self._when_new:.5g}"),
            limit=self.limit and round(self.limit, OUTPUT_DECIMALS),
            irradiance_limit=self._irradiance_limit,
        )
        if self.limit is None:
            outlook.withheld = NO_IRRADIANCE
        elif not self.has_forecast:
            outlook.withheld = TOO_FEW
        else:
            self._add_life(outlook, self.limit)
            self._add_replacements(outlook)
        outlook.health, outlook.flags = self._health(outlook), self._flags(outlook)
        outlook.id = f"{self.unit_id}:{blake2b(outlook.model_dump_json().encode(), digest_size=8).hexdigest()}"
        return outlook

    def _add_life(self, outlook: UnitOutlook, limit: float) -> None:
        median = unit.crossing(self._clean.sum(axis=0), limit)
        for name, sigmas in _QUANTILES.items():
            hours = median
            if sigmas and median:
                hours = unit.crossing(Curves(self._leds, sigmas).outputs(GRID_HOURS).sum(axis=0), limit)
            if hours > FURTHEST_HOURS:
                outlook.withheld = TOO_FAR if outlook.remaining_hours_p50 is None else END_TOO_FAR
                break
            setattr(outlook, f"remaining_hours_{name}", round(hours, 1))
            setattr(outlook, f"limit_date_{name}", self._date_after(hours / self._duty if hours else 0))
        if (hours := unit.crossing(self._fouled, limit)) < min(median, FURTHEST_HOURS):
            outlook.clean_within_hours = round(hours, 1)
            outlook.clean_by = self._date_after(hours / self._duty if hours else 0)

    def _add_replacements(self, outlook: UnitOutlook) -> None:
        service_hours = 24.0 * self._policy.service_days
        outlook.until = self._policy.until or self._date_after(service_hours)
        hours = self.hours_until(outlook.until) if outlook.until else service_hours
        if hours is not None:
            devices, outlook.replacing_suffices = self.to_replace(hours)
            outlook.replace_count = len(devices)
            outlook.replace = [device.device_id for device in devices[:MOST_LISTED]]

    def _date_after(self, clock_hours: float) -> date | None:
        if np.isnan(self._time_ms) or not clock_hours < CENTURY_HOURS:
            return None
        return (datetime.fromtimestamp(self._time_ms / 1000, UTC) + timedelta(hours=clock_hours)).date()

    def _health(self, outlook: UnitOutlook) -> UnitHealth:
        if outlook.limit is None:
            return "unknown"
        if outlook.output_if_cleaned < outlook.limit:
            return "below_limit"
        if outlook.output < outlook.limit:
            return "needs_cleaning"
        return "near_limit" if hours_to_limit(outlook) <= self._policy.near_hours else "healthy"

    def _flags(self, outlook: UnitOutlook) -> list[UnitFlag]:
        flags: dict[UnitFlag, object] = {
            "far_extrapolation": (outlook.remaining_hours_p50 or 0) > (REACH - 1) * self._leds.ages.max(),
            "young_devices": self.has_forecast and not self._leds.known.all(),
            "baselines_missing": self._has_baseline.any() and not self._has_baseline.all(),
            "baseline_estimated": any(member.baseline_estimated for member in self.members),
            "devices_behind": self._behind_hours.max() > BEHIND_HOURS,
        }
        return [flag for flag, holds in flags.items() if holds]


def units_of(summaries: Iterable[DeviceSummary], policy: EquipmentPolicy) -> Iterator[Unit]:
    members = defaultdict(list)
    for summary in summaries:
        if summary.unit_id:
            members[summary.unit_id].append(summary)
    return (Unit(unit_id, members[unit_id], policy) for unit_id in sorted(members))


def hours_to_limit(outlook: UnitOutlook) -> float:
    """The median hours until wear or fouling takes a unit under its limit. Inf if neither is expected to."""
    ends = (outlook.remaining_hours_p50, outlook.clean_within_hours)
    return min((hours for hours in ends if hours is not None), default=np.inf)
