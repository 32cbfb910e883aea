"""Readings in, forecast rows and alerts out. Files, topics and replays all run this.

A batch goes through four passes:

1. `intake` places each reading in its device's history, in order, checks it against its limits, and leaves a row.
2. The ASM is updated for the rows that are `news`, side by side.
3. `outlook` makes their forecasts.
4. `alerts` scores the readings and judges the forecasts, in order again.

A row holds all that it needs, so no result depends on how readings were batched.
"""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np

from fadecast.domain.devices import alerts, intake, outlook, progressing, scoring, sweeps
from fadecast.domain.devices.model_set import ModelSet
from fadecast.domain.devices.paths import PathTable
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.devices.records import (
    HOUR_MS,
    OUTCOMES,
    PART,
    PART_NUMBER,
    READING,
    RULES,
    AlertChanges,
    Array,
    Batch,
    Partition,
    as_matrix,
    rows_at,
)
from fadecast.domain.devices.table import DeviceTable
from fadecast.messages.outputs import Outputs
from fadecast.models.light import asm, wear

CHUNK = 1024  # readings whose rows stay in the CPU's cache
SILENT_PER_TICK = 10_000  # so that an outage of a whole fleet does not make one huge transaction


class Forecasts(NamedTuple):
    """Finished rows, each with the wear filter and the ASM that made it."""

    rows: Array
    states: Array
    asm: asm.Adapted


class Engine:
    def __init__(
        self, policy: LightPolicy | None = None, models: ModelSet | None = None, follow_all: bool = False
    ) -> None:
        """`follow_all` keeps a path for every life, where a partition would keep a sample."""
        self.table = DeviceTable()
        self.paths = PathTable(follow_all)
        self.models = models or ModelSet()
        self.set_policy(policy or LightPolicy())

    def set_policy(self, policy: LightPolicy) -> None:
        self.policy = policy
        self._parts = np.zeros(0, PART)
        self._rules = np.zeros(1, RULES)
        self._rules["asm_alone"] = policy.method == "asm"
        self._rules["progressing"] = policy.mode == "progressing"
        self._rules["refresh_hours"] = policy.refresh_hours
        self._rules["tolerance"] = policy.tolerance
        self._rules["near_hours"] = policy.near_hours
        self._rules["sudden_drop"] = policy.sudden_drop
        self._rules["pc_p_low"] = policy.pc_p_low_periods
        self._rules["pc_p_good"] = policy.pc_p_good_periods
        self.table.keep_weights(policy.mode == "progressing")
        if len(self.table):
            sweeps.change_policy(self.table.devices, self.table.changed)

    def set_models(self, models: ModelSet) -> None:
        """Devices keep their histories, and are carried over to their new model."""
        before = self.partition() if len(self.table) else None
        new_places = [models.places.get(model, -1) for model in self.models.models] if before else []
        self.models, self._parts = models, np.zeros(0, PART)
        if before:
            after = self.partition()
            changed_parts = np.array(new_places)[before.parts["model"]] != after.parts["model"]
            sweeps.change_models(before, after, changed_parts)

    def part_numbers(self) -> set[str]:
        """Those of the devices, with "" for devices that name none."""
        return {self.table.labels[label] or "" for label in np.unique(self.table.devices["labels"][:, PART_NUMBER])}

    def partition(self) -> Partition:
        """The arrays as they stand. They must not be kept while devices or labels are added."""
        table, models = self.table, self.models
        if len(self._parts) < len(table.labels):
            names = [label or "" for label in table.labels[len(self._parts) :]]
            added = [(self.policy.threshold_for(name), models.places[models.model_for(name)]) for name in names]
            self._parts = np.concatenate([self._parts, np.array(added, PART)])
        return Partition(
            table.devices, table.changed, table.filters, self._parts, models.packed, models.spacings, self._rules
        )

    def place(self, readings: Array, outputs: Outputs) -> Iterator[tuple[Batch, AlertChanges]]:
        """The first pass alone, a chunk at a time. It is enough for what needs the histories and no forecast."""
        as_bytes = readings.view(np.dtype((np.void, READING.itemsize)))  # which is quicker to copy
        for first in range(0, len(readings), CHUNK):
            chunk = as_bytes[first : first + CHUNK].copy().view(READING)
            batch = Batch.with_room_for(intake.ROWS_PER_READING * len(chunk))
            changes, outcomes = AlertChanges.with_room_for(len(batch.rows)), np.zeros(len(OUTCOMES), np.int64)
            paths = self.paths.arrays(len(batch.rows), len(self.table.labels))
            made = intake.place(chunk, self.partition(), paths, batch, changes, outcomes)
            for outcome, count in zip(OUTCOMES, outcomes.tolist(), strict=True):
                if count:
                    outputs.counts["readings", outcome] += count
            if made:
                yield batch.first(made), changes

    def forecast(self, readings: Array, outputs: Outputs) -> Iterator[Forecasts]:
        """The forecasts of the readings that are news, a chunk at a time. Alerts and counts go to `outputs`."""
        for batch, changes in self.place(readings, outputs):
            partition, rows = self.partition(), batch.rows
            adapted = self._forecast_news(batch, partition)
            alerts.review_forecasts(rows, partition, changes)
            self._report(rows, changes.made(), outputs)

            news = batch if rows["news"].all() else batch.only(np.flatnonzero(rows["news"]))
            if self.table.weights is not None:
                progressing.keep(news.rows, adapted.weights, self.table.weights)
            if len(news.rows):
                yield Forecasts(news.rows, news.states, adapted)

    def restate(self, slots: Array) -> Iterator[Forecasts]:
        """Forecasts for devices in service as they stand, a chunk at a time. It changes nothing.

        Each has the number of its device's last reading, whether that was news or not.
        """
        for first in range(0, len(slots), CHUNK):
            partition, chosen = self.partition(), np.array(slots[first : first + CHUNK], np.int64)
            batch = Batch.with_room_for(len(chosen))
            as_matrix(batch.rows)[:] = 0
            intake.restate(chosen, partition, batch)
            adapted = self._forecast_news(batch, partition)
            alerts.restate(batch.rows, partition)
            yield Forecasts(batch.rows, batch.states, adapted)

    def judge_silence(self, now: datetime, outputs: Outputs) -> None:
        if not len(self.table):
            return
        stamp, slots = now.timestamp() * 1000, np.empty(SILENT_PER_TICK, np.int64)
        found = sweeps.judge_silence(self.partition(), stamp, float(self.policy.silent_hours), slots)
        for slot in slots[:found].tolist():
            device = self.table.records[slot]
            facts = self.table.names_of(slot, device["labels"])
            facts |= {
                "hours": device["hours"],
                "life": int(device["life"]),
                "stamp": stamp,
                "silent_hours": (stamp - device["last_heard"]) / HOUR_MS,
            }
            cause = alerts.RAISED if device["open_alerts"] >> alerts.SILENT & 1 else alerts.RECOVERED
            alerts.publish(outputs, alerts.SILENT, cause, device["episodes"][alerts.SILENT], facts)

    def remove_retired(self) -> None:
        retired = self.table.devices["retired"] > 0
        if retired.any():
            self.paths.renumber(self.table.remove(retired), self.table)

    def _forecast_news(self, batch: Batch, partition: Partition) -> asm.Adapted:
        """Fill in the forecasts of the rows that are news, and give their ASMs, in order."""
        news = np.flatnonzero(batch.rows["news"])
        models = batch.rows["model"][news]
        adapted = asm.Adapted.blank(len(news))
        for model in np.unique(models):
            group = np.flatnonzero(models == model)
            adapted.put(group, self._forecast(batch, news[group], partition, int(model)))
        return adapted

    def _forecast(self, batch: Batch, chosen: Array, partition: Partition, place: int) -> asm.Adapted:
        """The chosen rows all have the model at this place."""
        windows, sizes, weights = batch.windows.take(chosen, axis=0), batch.sizes[chosen], self.table.weights
        model, p, tolerance = self.models.models[place], partition.packed[place], self.policy.tolerance
        starts = () if weights is None else progressing.starts(rows_at(batch.rows, chosen), asm.root_start(p), weights)
        adapted = asm.adapt(p, windows, sizes, *starts)
        fitted = asm.outputs(p, adapted, outlook.asm_points(batch.rows["age"][chosen], windows, model.period_hours))
        pc_p = alert_pc_p = asm.pc_p(windows, sizes, fitted, tolerance)
        if model.pc_limit > tolerance:
            alert_pc_p = asm.pc_p(windows, sizes, fitted, model.pc_limit)
        results = outlook.AsmResults(fitted, adapted.root_weights, adapted.change_ratio, pc_p, alert_pc_p)
        outlook.forecast(batch, chosen, partition, place, results, np.empty(wear.STATE_SIZE))
        return adapted

    def _report(self, rows: Array, changes: Array, outputs: Outputs) -> None:
        scored, covered, error = scoring.sum_scores(rows)
        if scored:
            outputs.counts["forecasts_scored", ""] += scored
            outputs.counts["forecasts_covered", ""] += covered
            outputs.counts["forecast_absolute_error", ""] += error / scoring.ERROR_UNITS
        if not len(changes):
            return
        changes = alerts.in_order(changes)
        changed = rows_at(rows, changes["row"])
        columns = (changed[name].tolist() for name in alerts.FACTS)
        for (_, kind, cause, episode), *values in zip(changes.tolist(), *columns, strict=True):
            facts = dict(zip(alerts.FACTS, values, strict=True))
            facts |= self.table.names_of(int(facts["slot"]), facts["labels"])
            alerts.publish(outputs, kind, cause, episode, facts)
