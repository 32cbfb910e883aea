"""Lots and sites against their peers: which wear faster than their stress explains, and which run hot."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import numpy as np

from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.domain.equipment.units import column
from fadecast.messages.equipment import DeviceSummary, GroupReport
from fadecast.models.constants import BOLTZMANN_EV, ZERO_CELSIUS_K
from fadecast.models.equipment import outliers, pace
from fadecast.models.equipment.outliers import NO_GROUP, Comparison, Sample, Spreads
from fadecast.models.light.layout import Floats
from fadecast.models.light.wear import NORMAL_95

MOST_GROUPS = 1500  # the largest are compared, since the work grows with the cube of their number
MOST_PATHS = 256  # of one part, from the most worn to the least
PACE_SPREADS = Spreads(group=0.1, unit=0.1, led=0.3)  # of the logarithm
HEAT_SPREADS = Spreads(group=3.0, unit=1.5, led=2.0)  # in °C
# What is assumed of stress until the fleet shows better: an activation energy in eV, and a power of current.
STRESS_EFFECTS, STRESS_ERRORS = np.array([0.4, 1.2]), np.array([0.15, 0.5])

TOO_YOUNG = f"too few of its devices are known to have lost {pace.LEAST_LOSS:.1%}"
NO_PEERS = "it has no peers of the same part that have worn enough"
TOO_SMALL = f"only the {MOST_GROUPS:,} largest lots and sites are compared"

Finding = Literal["wears_fast", "runs_hot"]


class Group(NamedTuple):
    kind: Literal["lot", "site"]
    name: str
    part_number: str = ""  # makers use the same date codes, so a lot belongs to its part


def group_of(report: GroupReport) -> Group:
    return Group(report.kind, report.name, report.part_number or "")


def compare_groups(
    summaries: Iterable[DeviceSummary], policy: EquipmentPolicy, standing: Collection[tuple[Finding, Group]] = ()
) -> list[GroupReport]:
    """A report for each lot and site. The findings that are `standing` end only when they are clearly over."""
    devices = sorted((each for each in summaries if each.lot or each.site), key=lambda each: each.device_id)
    memberships = [_groups_of(device) for device in devices]
    sizes = Counter(group for groups in memberships for group in groups if group)
    reports = {
        group: GroupReport(kind=group.kind, name=group.name, part_number=group.part_number or None, devices=size)
        for group, size in sorted(sizes.items())
    }
    if not reports:
        return []
    groups = sorted(group for group, _ in sizes.most_common(MOST_GROUPS))
    places: dict[Group | None, int] = {group: place for place, group in enumerate(groups)}
    for group, report in reports.items():
        report.withheld = TOO_YOUNG if group in places else TOO_SMALL

    parts, temperatures = _numbers(device.part_number or "" for device in devices), column(devices, "temperature_c")
    stresses = _stresses(parts, temperatures, column(devices, "current_ma"))
    by_pace = Sample(
        *_log_paces(devices, np.exp(stresses @ STRESS_EFFECTS)),
        parts=parts,
        groups=np.array([[places.get(group, NO_GROUP) for group in own] for own in memberships]),
        units=np.where([bool(device.unit_id) for device in devices], _numbers(d.unit_id or "" for d in devices), -1),
        stresses=stresses * STRESS_ERRORS,
    )
    by_heat = by_pace._replace(values=temperatures, variances=np.zeros(len(devices)), stresses=stresses[:, :0])
    compared = [reports[group] for group in groups]

    def judge(finding: Finding, sample: Sample, spreads: Spreads, least: float) -> Comparison | None:
        if not (known := np.isfinite(sample.values)).any():
            return None
        before = sorted(places[group] for kind, group in standing if kind == finding and group in places)
        comparison = outliers.compare(sample.only(known), len(groups), spreads, least, before)
        _add_findings(compared, finding, comparison)
        return comparison

    activation, activation_error = STRESS_EFFECTS[0], STRESS_ERRORS[0]
    if paces := judge("wears_fast", by_pace, PACE_SPREADS, math.log(policy.fast_factor)):
        _add_paces(compared, paces, set(by_pace.groups[np.isfinite(by_pace.values)].ravel().tolist()))
        activation += STRESS_ERRORS[0] * paces.stress_effects[0]
        activation_error *= paces.stress_errors[0]
    if heats := judge("runs_hot", by_heat, HEAT_SPREADS, policy.hot_c):
        _add_heats(compared, heats, float(np.nanmedian(temperatures)), activation, activation_error)
    return list(reports.values())


def _groups_of(device: DeviceSummary) -> tuple[Group | None, Group | None]:
    lot = Group("lot", device.lot, device.part_number or "") if device.lot else None
    return lot, Group("site", device.site) if device.site else None


def _numbers(names: Iterable[str]) -> outliers.Numbers:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def _stresses(parts: outliers.Numbers, temperatures: Floats, currents: Floats) -> Floats:
    """The terms of Arrhenius's law and of a power of current, from the part's mean. What is unknown is at the mean."""
    terms = [-1 / (BOLTZMANN_EV * (temperatures + ZERO_CELSIUS_K)), np.log(np.where(currents > 0, currents, np.nan))]
    for term in terms:
        means = np.bincount(parts, np.nan_to_num(term)) / np.maximum(np.bincount(parts, np.isfinite(term)), 1)
        term -= means[parts]
    return np.nan_to_num(np.column_stack(terms))


def _log_paces(devices: list[DeviceSummary], speeds: Floats) -> tuple[Floats, Floats]:
    losses, ages = pace.loss_of(column(devices, "level")), column(devices, "worn_hours") * speeds
    places_of = defaultdict(list)
    for place, device in enumerate(devices):
        if device.measurements >= pace.FEWEST_MEASUREMENTS and not device.baseline_estimated:
            places_of[device.part_number].append(place)
    paces, variances = np.full(len(devices), np.nan), np.zeros(len(devices))
    for places in places_of.values():
        followed = sorted((devices[place] for place in places if devices[place].path), key=lambda each: each.level)
        curve = pace.wear_curve([np.array(device.path) for device in _spread_out(followed)])
        paces[places], variances[places] = pace.log_paces(curve, losses[places], ages[places])
    return paces, variances


def _spread_out(devices: list[DeviceSummary]) -> list[DeviceSummary]:
    return devices[:: len(devices) // MOST_PATHS + 1]


def _add_findings(reports: list[GroupReport], finding: Finding, comparison: Comparison) -> None:
    """Where a lot and a site cannot be told apart, the finding goes to the lot, and names the site."""
    for named, rival in comparison.named.items():
        report = reports[named]
        if rival != NO_GROUP and reports[rival].kind != report.kind:
            lot, site = sorted((named, rival))
            comparison.effects[lot], comparison.errors[lot] = comparison.effects[named], comparison.errors[named]
            comparison.effects[site] = np.nan
            report = reports[lot]
            report.or_site = reports[site].name
        if finding not in report.findings:
            report.findings.append(finding)


def _interval(log_factor: float, error: float) -> tuple[float, ...]:
    return tuple(round(math.exp(min(log_factor + side * NORMAL_95 * error, 20)), 2) for side in (0, -1, 1))


def _add_paces(reports: list[GroupReport], paces: Comparison, measured: set[int]) -> None:
    for place in measured - {NO_GROUP}:
        report = reports[place]
        report.withheld = NO_PEERS if np.isnan(paces.effects[place]) else None
        if not report.withheld:
            effect = paces.effects[place]
            factors = _interval(effect, math.hypot(paces.errors[place], pace.CURVE_ERROR * effect))
            report.wear_factor, report.wear_factor_low, report.wear_factor_high = factors


def _add_heats(reports: list[GroupReport], heats: Comparison, usual_c: float, activation: float, error: float) -> None:
    for place in np.flatnonzero(np.isfinite(heats.effects)).tolist():
        report, hotter = reports[place], float(heats.effects[place])
        per_degree = 1 / (BOLTZMANN_EV * (usual_c + ZERO_CELSIUS_K) * max(usual_c + ZERO_CELSIUS_K + hotter, 1.0))
        log_error = per_degree * math.hypot(error * hotter, activation * heats.errors[place])
        report.hotter_c = round(hotter, 1)
        factors = _interval(activation * per_degree * hotter, log_error)
        report.heat_factor, report.heat_factor_low, report.heat_factor_high = factors
