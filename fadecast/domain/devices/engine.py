"""Readings in, forecast rows and alerts out. The daemon and the file commands both run this.

A batch goes through four passes. `intake` places each reading in its device's history, in order, and leaves a row.
The ASM is updated for all rows side by side. `outlook` makes the forecasts. `watch` scores them and judges the alerts,
in order again. A row holds all that it needs, so no result depends on how readings were batched.
"""

from typing import NamedTuple

import numpy as np

from fadecast.domain.devices import alerts as watch
from fadecast.domain.devices import intake, outlook
from fadecast.domain.devices import progressing as lineage
from fadecast.domain.devices import sweeps as fleet
from fadecast.domain.devices.alert_texts import device_alert
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import ALERTS, CHANGE, MODEL, OUTCOMES, PART, RING_SIZE, ROW, RULES, Array, numbers
from fadecast.domain.devices.table import DeviceTable
from fadecast.messages.outputs import Outputs
from fadecast.models.light import asm, wear
from fadecast.models.light.model import LightModel, builtin_model
from fadecast.streams.light.encoding import ForecastEncoder

CHUNK = 1024  # readings whose rows stay in the processor's cache
_ROW_NAMES = ROW.names or ()


class Batch(NamedTuple):
    """One entry for each reading that counted."""

    rows: Array
    states: Array
    windows: Array
    sizes: Array

    def only(self, chosen: Array) -> "Batch":
        return Batch(*(array.take(chosen, axis=0) for array in self))


class Engine:
    def __init__(self, policy: LightPolicy | None = None, model: LightModel | None = None) -> None:
        self.table = DeviceTable()
        self._by_part = {"": model or builtin_model()}
        self.set_policy(policy or LightPolicy())

    def set_policy(self, policy: LightPolicy) -> None:
        self.policy = policy
        limits = policy.tolerance, policy.near_hours, policy.sudden_drop
        switches = policy.method == "asm", policy.mode == "progressing"
        self.rules = np.array([(*switches, *limits, policy.pc_p_low_periods, policy.pc_p_good_periods)], RULES)
        self.table.keep_weights(policy.mode == "progressing")
        self._arrange()

    def set_model(self, part_number: str, model: LightModel | None) -> None:
        """Use a model for a part, or as the default for "". None withdraws it. Devices keep their histories."""
        before = self.parts(), self.packed
        self._by_part.pop(part_number, None)
        if model or not part_number:
            self._by_part[part_number] = model or builtin_model()
        self._arrange()
        if len(self.table):
            fleet.change_models(self.table.devices, self.table.changed, *before, self.parts(), self.packed)

    def _arrange(self) -> None:
        names = sorted(self._by_part)
        self.models = [self._by_part[name] for name in names]
        self._places = {name: place for place, name in enumerate(names)}
        self.packed = np.stack([model.packed for model in self.models])
        self.figures = np.array([(m.period_hours, m.merge_hours, m.asm_spread) for m in self.models], MODEL)
        self._encoder = ForecastEncoder([model.version for model in self.models])
        self._parts = np.zeros(0, PART)

    def parts(self) -> Array:
        """The threshold and the model that go with each label, were it a part number."""
        if len(self._parts) < len(self.table.labels):
            thresholds, default = self.policy.thresholds, self.policy.threshold
            new = [label or "" for label in self.table.labels[len(self._parts) :]]
            added = np.array([(thresholds.get(name, default), self._places.get(name, 0)) for name in new], PART)
            self._parts = np.concatenate([self._parts, added])
        return self._parts

    def place(self, readings: Array, outputs: Outputs) -> Batch:
        """The first pass, for at most CHUNK readings."""
        room, table = 2 * len(readings), self.table
        rows, states = np.empty(room, ROW), np.empty((room, wear.STATE_SIZE))
        windows, sizes = np.empty((room, RING_SIZE, 4)), np.empty(room, np.int64)
        outcomes = np.zeros(len(OUTCOMES), np.int64)
        shared = table.records, table.changed, self.parts(), self.figures, self.packed, self.rules
        made = intake.take(readings, *shared, rows, states, windows, sizes, outcomes)
        for outcome, count in zip(OUTCOMES, outcomes.tolist(), strict=True):
            if count:
                outputs.counts["readings", outcome] += count
        return Batch(rows[:made], states[:made], windows[:made], sizes[:made])

    def forecast(self, batch: Batch, outputs: Outputs) -> asm.Adapted:
        """The other passes, for a batch that has rows. Returns each row's ASM."""
        rows = batch.rows
        used = np.unique(rows["model"]).astype(int).tolist() if len(self.models) > 1 else [0]
        if len(used) == 1:
            adapted = self._forecast(batch, used[0])
        else:
            groups = [np.flatnonzero(rows["model"] == which) for which in used]
            pieces = [batch.only(group) for group in groups]
            results = [self._forecast(piece, which) for piece, which in zip(pieces, used, strict=True)]
            for group, piece in zip(groups, pieces, strict=True):
                numbers(rows)[group] = numbers(piece.rows)
            order = np.argsort(np.concatenate(groups))
            adapted = asm.Adapted(*(np.concatenate(arrays)[order] for arrays in zip(*results, strict=True)))
        if self.table.weights is not None:
            lineage.keep(rows, adapted.weights, self.table.weights)
        self._review(rows, outputs)
        return adapted

    def _forecast(self, batch: Batch, which: int) -> asm.Adapted:
        rows, states, windows, sizes = batch
        model, p, tolerance = self.models[which], self.packed[which], self.policy.tolerance
        starts = () if self.table.weights is None else lineage.starts(rows, asm.root_start(p), self.table.weights)
        adapted = asm.adapt(p, windows, sizes, *starts)
        fitted = asm.outputs(p, adapted, outlook.ask_asm(rows, windows, model.period_hours))
        pc_p = alert_pc_p = asm.pc_p(windows, sizes, fitted, tolerance)
        if model.pc_limit > tolerance:
            alert_pc_p = asm.pc_p(windows, sizes, fitted, model.pc_limit)
        results = fitted, adapted.root_weights, adapted.change_ratio, pc_p, alert_pc_p
        outlook.forecast(rows, states, p, self.figures[which : which + 1], self.rules, *results)
        return adapted

    def _review(self, rows: Array, outputs: Outputs) -> None:
        changes = np.empty(2 * len(ALERTS) * len(rows), CHANGE)
        ids, labels = self.table.ids, self.table.labels
        made, scored, covered, error = watch.review(
            rows, self.table.records, self.figures, self.packed, self.rules, changes
        )
        if scored:
            outputs.counts["forecasts_scored", ""] += scored
            outputs.counts["forecasts_covered", ""] += covered
            outputs.counts["forecast_absolute_error", ""] += error / 1e6
        for index, kind, cause, episode in changes[:made].tolist():
            row = dict(zip(_ROW_NAMES, rows[index].item(), strict=True))
            row |= {"part_number": labels[int(row["part"])], "site": labels[int(row["site"])]}
            device_alert(ids[int(row["slot"])], kind, cause, episode, row).publish(outputs)

    def encode(self, rows: Array) -> tuple[list[bytes], list[bytes]]:
        """The rows' keys, and their `Forecast` messages."""
        ids = self.table.ids
        keys = [ids[slot].encode() for slot in rows["slot"].astype(np.int64).tolist()]
        return keys, self._encoder.encode(rows, keys, self.table.label_texts)
