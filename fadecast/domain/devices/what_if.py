"""What a device would give at some hours, were it run at another temperature and current from its last reading on."""

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.engine import Engine, Forecasts
from fadecast.domain.devices.outlook import combine
from fadecast.domain.devices.records import AGE, CURRENT, TEMPERATURE, Array, Partition
from fadecast.jit import jit
from fadecast.models.light import asm, wear

POINTS_AT_ONCE = 16_384
COLUMNS = ("relative_output", "low", "high", "asm_output", "wear_output")


def outputs_at(engine: Engine, latest: Forecasts, slots: Array, points: Array) -> Array:
    """For each point, the COLUMNS: what the device would deliver through a clean window, the ends of its 90% interval,
    the published method's value, and the output with heat and dimming taken out.

    `latest` has each device's last forecast, by slot. A point is an age, a temperature and a current, where NaN keeps
    the device's last value.
    """
    partition = engine.partition()
    last_stress = np.column_stack([partition.devices["temperature"][slots], partition.devices["current"][slots]])
    whole_points = points.copy()
    whole_points[:, TEMPERATURE:] = np.where(np.isnan(points[:, TEMPERATURE:]), last_stress, points[:, TEMPERATURE:])
    models = latest.rows["model"][slots].astype(np.int64)
    answers = np.empty((len(points), len(COLUMNS)))
    for model in np.unique(models).tolist():
        of_model = np.flatnonzero(models == model)
        for first in range(0, len(of_model), POINTS_AT_ONCE):
            chosen = of_model[first : first + POINTS_AT_ONCE]
            asm_outputs = asm.outputs(partition.packed[model], latest.asm, whole_points[chosen, None], slots[chosen])
            states = latest.states[slots[chosen]]
            answers[chosen] = _answer(partition, model, slots[chosen], states, points[chosen], asm_outputs.ravel())
    return answers


@jit
def _answer(partition: Partition, model: int, slots: Array, states: Array, points: Array, asm_outputs: Array) -> Array:
    p, spacing, rules = partition.packed[model], partition.spacings[model], partition.rules[0]
    answers = np.empty((len(points), len(COLUMNS)))
    for index, point in enumerate(points):
        band = wear.predict(p, states[index], point[AGE], point[TEMPERATURE], point[CURRENT])
        output, low, high = combine(p, spacing, rules, band, asm_outputs[index])
        device = partition.devices[slots[index]]
        temperature = np.float64(device.temperature) if np.isnan(point[TEMPERATURE]) else point[TEMPERATURE]
        current = np.float64(device.current) if np.isnan(point[CURRENT]) else point[CURRENT]
        factor = ring.stress_factor(device, temperature, current)
        answers[index] = factor * output, factor * low, factor * high, factor * asm_outputs[index], output
    return answers
