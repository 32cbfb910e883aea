"""A device as it stands, for the passes that sum up a fleet."""

import math

import numpy as np

from fadecast.domain.devices import filter_cache, fouling, reversible, ring, stress
from fadecast.domain.devices.records import REPLACED, Array, CachedFilter, Device
from fadecast.models.constants import NORMAL_90
from fadecast.models.light import wear
from fadecast.models.light.wear import inner

PACE_PER_KELVIN = 0.04  # at a usual activation energy


@inner
def in_service(device: Device) -> bool:
    return device.ring_size > 0 and not device.retired


@inner
def awaits_first_reading(device: Device) -> bool:
    """Whether it has a new LED, of which no reading has come. The ring still holds the old one's."""
    return device.pending_event == REPLACED


@inner
def age(device: Device) -> float:
    return 0.0 if awaits_first_reading(device) else device.hours - device.life_start_hours


@inner
def fouling_now(device: Device) -> float:
    """The share of its output that the window takes."""
    return 0.0 if awaits_first_reading(device) else max(device.fouling, 0.0)


@inner
def delivery(device: Device) -> float:
    """What turns the output that shows its wear into what it delivers, with its present heat, dimming and fouling."""
    factor = ring.stress_factor(device, np.float64(device.temperature), np.float64(device.current))
    return factor * (1 - fouling_now(device))


@inner
def filter_for_life(cached: CachedFilter, device: Device, p: Array, state: Array) -> None:
    """Fill `state` with the wear filter, at the stress to expect from now on."""
    if awaits_first_reading(device):
        wear.start(p, state)
    else:
        filter_cache.filter_now(cached, device, p, state)
    temperature, current = stress.for_life(device)
    if not (np.isnan(temperature) and np.isnan(current)):
        wear.advance(p, state, state[wear.HOURS], temperature, current)


@inner
def life_widening(device: Device, output: float) -> float:
    """The factor by which fouling and heat widen a range of life, for a device that is worn to this output.

    What they leave uncertain in the output is a share of the loss so far, and so of its pace. A temperature
    that wanders adds the seasons that have not been seen.
    """
    doubt = math.hypot(fouling.doubt(device), reversible.doubt(device))
    of_pace = doubt / (abs(1 - output) + doubt) if doubt else 0.0
    return 1 + NORMAL_90 * math.hypot(of_pace, PACE_PER_KELVIN * stress.unseen_seasons(device))
