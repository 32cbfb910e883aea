"""The table of models: for each part number, what its model has learned, and how well its intervals have held."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fadecast.models.light import typical
from fadecast.models.light.model import LightModel
from fadecast.view.rows import DeviceRow, Row

CURVE_POINTS = 40
NO_PART = "(no part number)"

Scores = Mapping[str, tuple[int, int]]
"""How many readings were scored, and how many of them the 90% interval held."""


class ModelRow(Row):
    part_number: str
    devices: int
    model_version: str
    origin: str
    scored: int
    covered: int
    lives_learned_from: int | None = None
    oldest_hours: float | None = None
    output_at_oldest: float | None = None
    temperature_c: dict[str, float] | None = None
    current_ma: dict[str, float] | None = None
    activation_ev: float | None = None
    current_power: float | None = None
    life_if_10_c_cooler: float | None = None
    life_if_20_percent_less_current: float | None = None
    curve: dict[str, list[float]] | None = None


def model_rows(devices: Iterable[DeviceRow], models: Mapping[str, LightModel], scores: Scores) -> list[ModelRow]:
    """`models` are by the keys of their topics, and `scores` by device."""
    devices_of: defaultdict[str, list[DeviceRow]] = defaultdict(list)
    for device in devices:
        devices_of[device.part_number or ""].append(device)
    by_version = {model.version: model for model in models.values()}
    rows = []
    for part, members in devices_of.items():
        [(version, _)] = Counter(device.model_version or "" for device in members).most_common(1)
        origin = next((word for word in ("generic", "learned") if version.startswith(f"{word}-")), "yours")
        # The topic keeps only a part's newest learned model, which its devices take with their next readings.
        model = models.get(f"{part}/learned") if origin == "learned" else by_version.get(version)
        counts = [scores[device.device_id] for device in members if device.device_id in scores]
        rows.append(
            ModelRow(
                part_number=part or NO_PART,
                devices=len(members),
                model_version=model.version if model else version,
                origin=origin,
                scored=sum(scored for scored, _ in counts),
                covered=sum(covered for _, covered in counts),
                **(_lessons(model) if model and not model.generic else {}),
            )
        )
    return rows


def _lessons(model: LightModel) -> dict[str, Any]:
    hours = np.linspace(0, 1, CURVE_POINTS) ** 2 * model.hours.highest  # closest where the curve bends most
    outputs = typical.typical_output(model, hours).round(4).tolist()
    cooler, dimmer = typical.life_if_cooler(model), typical.life_if_dimmer(model)
    return {
        "lives_learned_from": model.devices,
        "oldest_hours": round(model.hours.highest),
        "output_at_oldest": outputs[-1],
        "temperature_c": model.temperature_c and _rounded(model.temperature_c.model_dump()),
        "current_ma": model.current_ma and _rounded(model.current_ma.model_dump()),
        "activation_ev": cooler and round(model.wear.activation_ev, 2),
        "current_power": dimmer and round(model.wear.current_power, 2),
        "life_if_10_c_cooler": cooler and round(cooler, 2),
        "life_if_20_percent_less_current": dimmer and round(dimmer, 2),
        "curve": {"hours": hours.round().tolist(), "outputs": outputs},
    }


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    """Readings are held in single precision, whose last digits an export would show."""
    return {name: round(figure, 3) for name, figure in figures.items()}
