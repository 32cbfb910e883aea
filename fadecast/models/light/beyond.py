"""What a trained model assumes beyond the ages that it has seen.

No history can show how its own law will fail there, so these numbers are chosen, not fitted. They depend only on
whether the fleet's wear is still slowing down. benchmarks/light_laws.py checks them.
"""

import math

from fadecast.models.light import layout as at
from fadecast.models.light.layout import Floats
from fadecast.models.light.model import Bank, Extrapolation, builtin_model

_BANK_SHARE_BEYOND = 0.4
_EXTRAPOLATION = {"faster_sd": 1.3, "slower_sd": 0.25, "onset_sd": 0.0, "unseen_scatter": 0.35, "respite_distance": 3.0}
# A collapse first shows as wear that has stopped slowing down.
_COLLAPSE_DISTANCE_IF_STEADY, _NEAREST_COLLAPSE, _FURTHEST_COLLAPSE = 2.1, 1.6, 2.7


def extrapolation_for(p: Floats) -> Extrapolation:
    """For a packed model whose fleet's law has been fitted."""
    quickening = _wear_rate(p, 2 * p[at.CLOCK_REACH]) / _wear_rate(p, p[at.CLOCK_REACH])
    distance = min(max(_COLLAPSE_DISTANCE_IF_STEADY / quickening, _NEAREST_COLLAPSE), _FURTHEST_COLLAPSE)
    return Extrapolation(collapse_distance=round(distance, 3), **_EXTRAPOLATION)


def bank_for(p: Floats) -> Bank:
    """The built-in model's bank of laws, with the share that it has beside a fleet's own law."""
    bank = builtin_model().bank
    assert bank is not None
    # No law in the bank quickens, so it knows little of a fleet that does.
    share = _BANK_SHARE_BEYOND / max(float(p[at.LATE_POWER]), 1.0) ** 3
    return bank.model_copy(update={"share": 0.0, "share_beyond": round(share, 3)})


def _wear_rate(p: Floats, clock: float) -> float:
    """The slope of the early and the late term together."""
    early_power, late_power = p[at.EARLY_POWER], p[at.LATE_POWER]
    early = p[at.EARLY_SCALE] * early_power * math.pow(clock + p[at.EARLY_ONSET], early_power - 1)
    late = late_power * math.pow(clock, late_power - 1)
    return float(p[at.EARLY_LOSS] * early + p[at.LATE_LOSS] * late)
