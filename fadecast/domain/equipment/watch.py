"""The daemon's work across devices. It gathers summaries from every partition, and acts on them at each tick."""

from collections import Counter, defaultdict
from datetime import date, datetime
from typing import NamedTuple

from pydantic import BaseModel

from fadecast.domain.equipment import alerts
from fadecast.domain.equipment.alerts import GROUP_ALERTS, Episodes
from fadecast.domain.equipment.groups import Group, compare_groups, group_of
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.domain.equipment.units import Unit
from fadecast.messages.equipment import DeviceSummary, UnitHealth
from fadecast.messages.outputs import Outputs

# A unit's devices come from several partitions, each at its own tick, and half a unit would seem to be under its limit.
# So its alerts wait until no device has joined or left for this many ticks.
SETTLING_TICKS = 3
# Where each partition keeps its own time, the outlook waits too, until all have had one more tick.
GATHERING_TICKS = 2
GROWTH = 0.01  # lots and sites are compared again when their hours have changed by this share, or on a new day


class UnitBrief(NamedTuple):
    """What the metrics count of a unit's outlook."""

    health: UnitHealth
    limit_date: date | None  # P10
    clean_by: date | None
    replace_count: int


class UnitState(BaseModel):
    """This and `Progress` are stored, so a renamed field needs a migration."""

    published: str = ""  # the id of the last outlook
    brief: UnitBrief | None = None
    settling: int = 0  # ticks
    episodes: Episodes = Episodes()


class Progress(BaseModel):
    now: datetime | None = None
    groups_changed: bool = False
    compared_hours: int = 0
    compared_on: date | None = None


class Watch:
    def __init__(self) -> None:
        self.policy = EquipmentPolicy()
        self.progress = Progress()
        self.partitions_tick_apart = False
        self.devices: dict[str, DeviceSummary] = {}
        self.units: dict[str, UnitState] = {}
        self.groups: dict[Group, Episodes] = {}  # those that have ever had an alert
        self.unsaved_devices: set[str] = set()
        self.unsaved_units: set[str] = set()
        self.unsaved_groups: set[Group] = set()
        self._members: defaultdict[str, dict[str, DeviceSummary]] = defaultdict(dict)
        self._changed_units: set[str] = set()
        self._settling_units: set[str] = set()
        self._grouped_hours = 0

    def configure(self, policy: EquipmentPolicy) -> None:
        self.policy = policy
        self._changed_units.update(self.units)
        self.progress.groups_changed, self.progress.compared_on = True, None

    def take(self, device_id: str, summary: DeviceSummary | None) -> None:
        """A device's new summary, or None when it is gone."""
        before = self._release(device_id)
        if summary:
            self.hold(summary)
        self.unsaved_devices.add(device_id)
        self.progress.groups_changed |= any(each.lot or each.site for each in (before, summary) if each)
        left, joined = (each.unit_id if each else None for each in (before, summary))
        for unit_id in filter(None, (left, joined)):
            self._changed_units.add(unit_id)
            if left != joined:
                self.units.setdefault(unit_id, UnitState()).settling = SETTLING_TICKS
                self._settling_units.add(unit_id)
                self.unsaved_units.add(unit_id)

    def hold(self, summary: DeviceSummary) -> None:
        self.devices[summary.device_id] = summary
        self._grouped_hours += _grouped_hours(summary)
        if summary.unit_id:
            self._members[summary.unit_id][summary.device_id] = summary

    def restored(self) -> None:
        """Which units had changed is not stored. To review one that has not changes nothing."""
        self._changed_units = set(self.units)
        self._settling_units = {unit_id for unit_id, state in self.units.items() if state.settling}

    def tick(self, now: datetime) -> Outputs:
        outputs = Outputs()
        if self.progress.now is None or now > self.progress.now:  # each partition may pass on the same tick
            self.progress.now = now
            self._settle()
        for unit_id in sorted(self._changed_units):
            self._review_unit(unit_id, outputs)
        self._changed_units.clear()
        if self._groups_are_due(now.date()):
            self._review_groups(now, outputs)
        return outputs

    def open_alerts(self) -> Counter[str]:
        subjects = [*(state.episodes for state in self.units.values()), *self.groups.values()]
        return Counter(kind for episodes in subjects for kind in episodes.open)

    def _release(self, device_id: str) -> DeviceSummary | None:
        if summary := self.devices.pop(device_id, None):
            self._grouped_hours -= _grouped_hours(summary)
            if summary.unit_id:
                del self._members[summary.unit_id][device_id]
        return summary

    def _settle(self) -> None:
        self.unsaved_units.update(self._settling_units)
        for unit_id in list(self._settling_units):
            self.units[unit_id].settling -= 1
            if self.units[unit_id].settling in (SETTLING_TICKS - GATHERING_TICKS, 0):
                self._changed_units.add(unit_id)
            if not self.units[unit_id].settling:
                self._settling_units.remove(unit_id)

    def _review_unit(self, unit_id: str, outputs: Outputs) -> None:
        state, members = self.units[unit_id], self._members[unit_id]
        self.unsaved_units.add(unit_id)
        if not members:
            return self._withdraw(unit_id, outputs)
        if self.partitions_tick_apart and state.settling > SETTLING_TICKS - GATHERING_TICKS:
            return None
        outlook = Unit(unit_id, members.values(), self.policy).outlook()
        state.brief = UnitBrief(outlook.health, outlook.limit_date_p10, outlook.clean_by, outlook.replace_count or 0)
        if outlook.id != state.published:
            state.published = outlook.id
            outputs.messages["units"].append((unit_id.encode(), outlook.model_dump_json().encode()))
        if not state.settling:
            alerts.review_unit(outlook, state.episodes, self.policy, outputs)
        return None

    def _withdraw(self, unit_id: str, outputs: Outputs) -> None:
        state = self.units[unit_id]
        alerts.clear_unit(unit_id, state.episodes, outputs, "The unit has no devices left", self.progress.now)
        if state.published:
            outputs.messages["units"].append((unit_id.encode(), None))
        state.published, state.brief, state.settling = "", None, 0
        self._settling_units.discard(unit_id)
        del self._members[unit_id]
        if not state.episodes.counts:  # otherwise they stay, so that no alert's id is used twice
            del self.units[unit_id]

    def _groups_are_due(self, day: date) -> bool:
        progress = self.progress
        grown = abs(self._grouped_hours - progress.compared_hours) > GROWTH * progress.compared_hours
        return progress.groups_changed and (grown or day != progress.compared_on)

    def _review_groups(self, now: datetime, outputs: Outputs) -> None:
        self.progress = Progress(now=self.progress.now, compared_hours=self._grouped_hours, compared_on=now.date())
        standing = [
            (finding, group)
            for group, episodes in self.groups.items()
            for finding, kind in GROUP_ALERTS.items()
            if kind.name in episodes.open
        ]
        reports = {group_of(report): report for report in compare_groups(self.devices.values(), self.policy, standing)}
        named = {group for group, report in reports.items() if report.findings}
        for group in sorted(named | {group for _, group in standing}):
            alerts.review_group(group, reports.get(group), self.groups.setdefault(group, Episodes()), outputs, now)
            self.unsaved_groups.add(group)


def _grouped_hours(summary: DeviceSummary) -> int:
    """Whole hours, whose sum does not depend on their order."""
    return int(summary.age) + 1 if summary.lot or summary.site else 0
