"""What a model has learned, in terms that people use: the typical LED's curve, and what less stress would buy."""

import math

import numpy as np

from fadecast.models.constants import BOLTZMANN_EV, ZERO_CELSIUS_K
from fadecast.models.light import layout as at
from fadecast.models.light.layout import Floats
from fadecast.models.light.model import LightModel

COOLER_C, DIMMER_SHARE = 10.0, 0.2
_LEAST_SPAN_C, _LEAST_CURRENT_RATIO = 5.0, 1.1  # training that saw less variety has only assumed the effect


def typical_output(model: LightModel, hours: Floats) -> Floats:
    """The fleet's law at the typical stress, before any reading. It is plain NumPy, so it needs nothing compiled."""
    wear, packed = model.wear, model.packed
    clock = hours / wear.clock_hours
    early = ((clock + wear.early_onset) ** packed[at.EARLY_POWER] - packed[at.EARLY_AT_0]) * packed[at.EARLY_SCALE]
    knots, shape, _ = np.transpose(model.shape)
    damage = wear.early_loss * early + wear.late_loss * clock**wear.late_power + np.interp(hours, knots, shape)
    return 1 - damage / (1 + wear.bend * damage)


def life_if_cooler(model: LightModel) -> float | None:
    """How many times as long an LED lasts at COOLER_C under the typical temperature, if the readings showed that."""
    seen = model.temperature_c
    if seen is None or seen.highest - seen.lowest < _LEAST_SPAN_C:
        return None
    kelvin = seen.typical + ZERO_CELSIUS_K
    return math.exp(model.wear.activation_ev / BOLTZMANN_EV * (1 / (kelvin - COOLER_C) - 1 / kelvin))


def life_if_dimmer(model: LightModel) -> float | None:
    """The same, with DIMMER_SHARE less current."""
    seen = model.current_ma
    if seen is None or seen.highest <= seen.lowest * _LEAST_CURRENT_RATIO:
        return None
    return float((1 - DIMMER_SHARE) ** -model.wear.current_power)
