"""Run the forecasts over a history, each from what was known at the time."""

import math

import numpy as np

from fadecast.jit import jit
from fadecast.models.light import asm, fleet_law, wear
from fadecast.models.light import layout as at
from fadecast.models.light.clock import moment_of
from fadecast.models.light.history import Flags, History
from fadecast.models.light.layout import Floats, Ints
from fadecast.models.light.state import (
    CURRENT,
    FREEDOM,
    NOISE_LEVEL,
    STATE_SIZE,
    TEMPERATURE,
)


def states(p: Floats, history: History) -> Floats:
    """The filter's state after each row."""
    out = np.empty((len(history.rows), STATE_SIZE))
    _states(p, history.rows, history.ranks, history.steps, out)
    return out


def damage_forecasts(p: Floats, history: History, after: Floats, origins: Ints, targets: Ints) -> Floats:
    """By the fleet's law alone: the damage expected and found, its t law's scale and freedom, and the band's sigma."""
    out = np.empty((5, len(origins)))
    _damage_forecasts(p, history.rows, after, origins, targets, out)
    return out


def filter_forecasts(p: Floats, history: History, after: Floats, origins: Ints, targets: Ints) -> Floats:
    """The filter's median, low and high output for each pair, given the stress that came between."""
    out = np.empty((3, len(origins)))
    _filter_forecasts(p, after, origins, targets, out)
    return out


def asm_forecasts(p: Floats, history: History, origins: Ints, targets: Ints) -> Floats:
    """The published method's output for each pair, in back-to-original mode."""
    distinct, rows = np.unique(origins, return_inverse=True)
    adapted = asm.adapt(p, *history.rings(distinct, at.WINDOW))
    return asm.outputs(p, adapted, history.rows[targets, None], rows)[:, 0]


def blended(p: Floats, filtered: Floats, published: Floats) -> Floats:
    """The default forecast's median, low and high."""
    out = filtered.copy()
    _blend(p, out, published)
    return out


def interval_scores(bands: Floats, truth: Floats) -> Floats:
    """Each 90% interval's width, plus 20 times how far the truth lies outside it. An honest one scores lowest."""
    _, low, high = bands
    return high - low + 20 * (np.maximum(low - truth, 0) + np.maximum(truth - high, 0))


@jit
def _states(p: Floats, rows: Floats, ranks: Ints, steps: Flags, out: Floats) -> None:
    s = np.empty(STATE_SIZE)
    for i in range(len(rows)):
        if ranks[i] == 0:
            wear.start(p, s)
        hours, output = rows[i, at.AT_HOURS], rows[i, at.AT_OUTPUT]
        if steps[i]:
            wear.rebase(p, s, hours, output, rows[i, at.AT_TEMPERATURE], rows[i, at.AT_CURRENT])
        else:
            wear.observe(p, s, hours, output, rows[i, at.AT_TEMPERATURE], rows[i, at.AT_CURRENT])
        for k in range(STATE_SIZE):
            out[i, k] = s[k]


@jit
def _damage_forecasts(p: Floats, rows: Floats, after: Floats, origins: Ints, targets: Ints, out: Floats) -> None:
    for i in range(len(origins)):
        s, later = after[origins[i]], after[targets[i]]
        damage, variance = fleet_law.outlook(p, s, moment_of(p, s, later))
        scale = math.sqrt((variance + fleet_law.noise_variance(p, damage)) * s[NOISE_LEVEL])
        widening = wear.stress_widening(p, s, later[TEMPERATURE], later[CURRENT])
        out[0, i], out[1, i] = damage, fleet_law.damage_of(p, rows[targets[i], at.AT_OUTPUT])
        out[2, i], out[3, i] = scale, s[FREEDOM]
        out[4, i] = scale * p[at.WIDTH] * fleet_law.t_factor(s[FREEDOM]) * widening


@jit
def _filter_forecasts(p: Floats, after: Floats, origins: Ints, targets: Ints, out: Floats) -> None:
    for i in range(len(origins)):
        s, later = after[origins[i]], after[targets[i]]
        widening = wear.stress_widening(p, s, later[TEMPERATURE], later[CURRENT])
        out[0, i], out[1, i], out[2, i] = wear.band(p, wear.outlook(p, s, moment_of(p, s, later), widening))


@jit
def _blend(p: Floats, bands: Floats, published: Floats) -> None:
    for i in range(len(published)):
        bands[0, i], bands[1, i], bands[2, i] = wear.blend(p, bands[0, i], bands[1, i], bands[2, i], published[i])
