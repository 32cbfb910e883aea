"""What heat and dimming take from a device's output and give back. `ring.stress_factor` applies what is learned here.

Wear is slow, so it drops out of the difference between two successive changes of output. What is left of that, beside
the same differences of temperature and current, is a regression with two coefficients. A Kalman filter keeps it.
"""

import math

import numpy as np

from fadecast.domain.devices import ring
from fadecast.domain.devices.baseline import DARK
from fadecast.domain.devices.records import CHANGE_HOURS, OUTPUT, PER_AMPERE, Array, Device
from fadecast.models.light.wear import inner

SAME_CURRENT = 1e-6
# A drive creeps when it has risen by this share, and by this many of its largest steps, while the output held.
CREEP, CREEP_STEPS = 0.01, 2.5
CREEP_TO_OUTPUT = 3  # the current has moved this many times as far as the output
# The output follows a change of current of at least this share, to within this share of the change.
DIMMING, DIMMING_TOLERANCE = 0.1, 0.3

# The entries of a device's `last_change`, after CHANGE_HOURS, and of its `stress_fit`.
LOG_OUTPUT, KELVIN, LOG_CURRENT = range(1, 4)
HEAT, POWER, HEAT_VARIANCE, COVARIANCE, POWER_VARIANCE, NOISE, SAMPLES = range(7)
FIRST_HEAT_SD, FIRST_POWER_SD, FIRST_NOISE_SD = 0.005, 1.0, 0.005
SETTLING_READINGS = 3  # the early drop is not slow
NOISE_MEMORY = 50
OVERLAP = 2.0  # successive differences share readings, so each tells about half as much
OUTLIER_SIGMAS = 4.0  # a cleaning, a drop or a glitch
UNEVEN_GAPS = 4.0

# A coefficient is used once it is this many sigmas from none, is known this well, and is physically possible.
SHOWN_SIGMAS, FEWEST_SAMPLES = 2.75, 3
KEPT_SIGMAS = 1.5  # under this, an effect that seemed shown was chance
HEAT_SD, HEAT_RANGE = 0.0015, (-0.03, -0.0005)
POWER_SD, POWER_RANGE = 0.1, (0.5, 1.5)
PROBE_NOISE_KELVIN = 2.0
HEAT_MOVED, POWER_MOVED = 0.0002, 0.005  # before a new value is used


@inner
def learn(device: Device, hours_run: float, output: float, temperature: float, current: float) -> None:
    """Take the newest reading, before it enters the ring."""
    if np.isnan(device.first_temperature) and not np.isnan(temperature):
        device.first_temperature = temperature
        ring.note_edit(device)
    if np.isnan(device.first_current) and not np.isnan(current):
        device.first_current = current
        ring.note_edit(device)
    changed = _drive_moves_output(device, output, current)
    if changed:
        device.flags |= PER_AMPERE
    if device.ring_size and hours_run > 0 and min(output, device.output) > DARK:
        kelvin = temperature - device.temperature
        log_current = math.log(current / device.current) if current != device.current else 0.0
        change = hours_run, math.log(output / device.output), _or_zero(kelvin), _or_zero(log_current)
        evenly_spaced = 1 / UNEVEN_GAPS < hours_run / device.last_change[CHANGE_HOURS] < UNEVEN_GAPS
        if evenly_spaced and device.readings_seen >= SETTLING_READINGS:
            _regress(device.stress_fit, device.last_change, change)
            changed |= _adopt(device)
        for index, value in enumerate(change):
            device.last_change[index] = value
    else:
        device.last_change[CHANGE_HOURS] = 0
    if changed:
        ring.note_edit(device)


@inner
def doubt(device: Device) -> float:
    """The standard deviation that heat leaves in the output that shows wear."""
    if not device.stress_fit[SAMPLES]:
        return 0.0
    fit, kelvin = device.stress_fit, _or_zero(device.temperature - device.first_temperature)
    if abs(kelvin) < PROBE_NOISE_KELVIN:
        return 0.0
    return abs(kelvin) * math.sqrt(max(fit[HEAT_VARIANCE], 0.0) + (fit[HEAT] - device.heat_effect) ** 2)


@inner
def _or_zero(value: float) -> float:
    return 0.0 if np.isnan(value) else value


@inner
def _regress(fit: Array, last: Array, change: tuple[float, float, float, float]) -> None:
    if not fit[SAMPLES]:
        fit[HEAT_VARIANCE], fit[POWER_VARIANCE], fit[NOISE] = FIRST_HEAT_SD**2, FIRST_POWER_SD**2, FIRST_NOISE_SD**2
    ratio = change[CHANGE_HOURS] / last[CHANGE_HOURS]
    per_reading = 1 / math.sqrt(1 + (1 + ratio) ** 2 + ratio**2)  # so that the noise is that of one reading
    output = (change[LOG_OUTPUT] - ratio * last[LOG_OUTPUT]) * per_reading
    kelvin = (change[KELVIN] - ratio * last[KELVIN]) * per_reading
    current = (change[LOG_CURRENT] - ratio * last[LOG_CURRENT]) * per_reading

    miss = output - fit[HEAT] * kelvin - fit[POWER] * current
    with_heat = fit[HEAT_VARIANCE] * kelvin + fit[COVARIANCE] * current
    with_power = fit[COVARIANCE] * kelvin + fit[POWER_VARIANCE] * current
    explained = max(kelvin * with_heat + current * with_power, 0.0)
    sigmas_squared = miss**2 / (explained + fit[NOISE])
    fit[SAMPLES] = min(fit[SAMPLES] + 1, NOISE_MEMORY)
    fit[NOISE] *= 1 + (min(sigmas_squared, OUTLIER_SIGMAS**2) - 1) / (fit[SAMPLES] + 1)
    fit[NOISE] = max(fit[NOISE], (FIRST_NOISE_SD / 10) ** 2)
    if sigmas_squared < OUTLIER_SIGMAS**2:
        weight = 1 / (explained + OVERLAP * fit[NOISE])
        fit[HEAT] += with_heat * weight * miss
        fit[POWER] += with_power * weight * miss
        fit[HEAT_VARIANCE] -= with_heat**2 * weight
        fit[COVARIANCE] -= with_heat * with_power * weight
        fit[POWER_VARIANCE] -= with_power**2 * weight


@inner
def _adopt(device: Device) -> bool:
    """Use the coefficients that the readings have shown. Returns whether either has moved."""
    fit, moved = device.stress_fit, False
    if fit[SAMPLES] < FEWEST_SAMPLES:
        return False
    if (
        _is_shown(fit[HEAT], fit[HEAT_VARIANCE], HEAT_SD, HEAT_RANGE)
        and abs(fit[HEAT] - device.heat_effect) > HEAT_MOVED
    ):
        device.heat_effect, moved = fit[HEAT], True
    elif device.heat_effect and fit[HEAT] > -KEPT_SIGMAS * math.sqrt(max(fit[HEAT_VARIANCE], 0.0)):
        device.heat_effect, moved = 0, True
    if _is_shown(fit[POWER], fit[POWER_VARIANCE], POWER_SD, POWER_RANGE):
        # Output is taken as proportional to current, until the readings show better.
        differs = (fit[POWER] - 1) ** 2 > SHOWN_SIGMAS**2 * fit[POWER_VARIANCE]
        if differs and abs(fit[POWER] - 1 - device.excess_power) > POWER_MOVED:
            device.excess_power, moved = fit[POWER] - 1, True
        moved |= not device.flags & PER_AMPERE
        device.flags |= PER_AMPERE
    return moved


@inner
def _is_shown(value: float, variance: float, most_sd: float, possible: tuple[float, float]) -> bool:
    return variance < most_sd**2 and value**2 > SHOWN_SIGMAS**2 * variance and possible[0] < value < possible[1]


@inner
def _drive_moves_output(device: Device, measured: float, current: float) -> bool:
    """Whether this reading is the first to show that output must be judged per ampere.

    Either the current creeps up while the output holds, or the output follows a change of current. A stress test, whose
    current rises in a few large steps while its output falls, is neither.
    """
    change = current / device.current - 1
    if not device.ring_size or device.flags & PER_AMPERE or not abs(change) > SAME_CURRENT:
        return False
    step = abs(current - device.current) / device.first_current
    device.largest_current_step = max(device.largest_current_step, step)
    rise = current / device.first_current - 1
    creeps = rise > max(CREEP, CREEP_STEPS * device.largest_current_step)
    output_holds = abs(measured / device.ring[0, OUTPUT] - 1) < rise / CREEP_TO_OUTPUT
    output_follows = abs(measured / device.output - 1 - change) < DIMMING_TOLERANCE * abs(change)
    return (creeps and output_holds) or (abs(change) > DIMMING and output_follows)
