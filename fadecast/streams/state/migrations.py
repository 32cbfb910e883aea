"""The chain of migrations: one from each released state format to the next.

A migration works on stored bytes and JSON, never on today's types, which will have moved on when it next runs.
Model files have a chain of their own, in `models.light`, which also serves the models that state holds.
"""

import json
from collections.abc import Iterator
from typing import Any

Named = tuple[str, bytes]


class Migration:
    """From one format to the next. Each method changes nothing unless it is overridden."""

    def record(self, role: str, name: str, value: bytes) -> Iterator[Named]:
        """What a record of the state topic becomes: none, one or several. `name` is its key without the format."""
        yield name, value

    def settings(self, role: str, policy: dict[str, Any]) -> dict[str, Any]:
        """The settings that a checkpoint or a journal step holds."""
        return policy

    def step(self, role: str, step: dict[str, Any]) -> dict[str, Any]:
        return step


class From1To2(Migration):
    """The configuration leaves the checkpoint's record, and a device's fields have plainer names."""

    RENAMED = (
        "anchor:filter_before_ring origin:life_start_hours "
        "odd_time:unconfirmed_time ended:former_life_end heard:last_heard held:held_reading clock_hours:hours_at_time "
        "current_step:largest_current_step gap:last_gap undropped:output_before_drop last_mark:last_fingerprint "
        "echo:resent_hours most_hours:highest_hours asm:asm_outputs asm_hours:forecast_hours forecasts:forecast_count "
        "pending:pending_event calm:toward_clearing alerts:open_alerts armed:pc_p_armed size:ring_size "
        "opening:opening_landmarks streak:landmarks_in_a_row doubt:pending_replacement holding:held_meaning "
        "overtaken:readings_behind jumped:began_with_jump off:switched_off adapted:has_own_weights"
    )
    RENAMED_IN_READING = (
        "ratio:relative_output milliwatts:radiant_power_mw temperature:temperature_c current:current_ma"
    )

    def record(self, role: str, name: str, value: bytes) -> Iterator[Named]:
        if name == "checkpoint":
            checkpoint = json.loads(value)
            for setting, text in checkpoint.pop("config").items():
                yield f"config/{setting}", text.encode()
            yield name, json.dumps(checkpoint).encode()
        elif role == "light" and name.startswith("piece/devices/"):
            line, _, records = value.partition(b"\n")
            head = json.loads(line)
            head["layout"] = self._layout(head["layout"], self.RENAMED)
            yield name, json.dumps(head).encode() + b"\n" + records
        else:
            yield name, value

    def settings(self, role: str, policy: dict[str, Any]) -> dict[str, Any]:
        return policy | {"refresh_hours": 0} if role == "light" else policy  # each reading had a forecast

    def _layout(self, fields: list[list[Any]], renamed: str) -> list[list[Any]]:
        """The same bytes under new names. `part` and `site` are neighbours, and become the array `labels`."""
        new_names = dict(pair.split(":") for pair in renamed.split())
        layout = []
        for name, kind, *shape in fields:
            if name == "part":
                layout.append(["labels", kind, [2]])
            elif name == "held":
                layout.append([new_names[name], self._layout(kind, self.RENAMED_IN_READING)])
            elif name == "settled":  # it follows from the anchor and the ring, so its bytes become padding
                layout.append(["", f"|V{8 * shape[0][0]}"])
            elif name != "site":
                layout.append([new_names.get(name, name), kind, *shape])
        return layout


MIGRATIONS: list[Migration] = [From1To2()]
"""The first leads from format 1, and the last to the format that this release writes."""


def current_format() -> int:
    return len(MIGRATIONS) + 1


def migrate_record(role: str, format: int, name: str, value: bytes) -> Iterator[Named]:
    if format == current_format():
        yield name, value
        return
    migration = MIGRATIONS[format - 1]
    for new_name, new_value in migration.record(role, name, value):
        if new_name == "config/policy":
            new_value = json.dumps(migration.settings(role, json.loads(new_value))).encode()
        yield from migrate_record(role, format + 1, new_name, new_value)


def migrate_step(role: str, format: int, step: dict[str, Any]) -> dict[str, Any]:
    for migration in MIGRATIONS[format - 1 :]:
        step = migration.step(role, step)
        if (step["event"], step["name"]) == ("configure", "policy"):
            step["value"] = json.dumps(migration.settings(role, json.loads(step["value"])))
    return step
