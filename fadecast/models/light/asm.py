"""The online half of the adaptive surrogate model: four root nets, each retrained on a device's last measurements.

Functions take a batch, and no row's result depends on what else is in it. A ring is a device's recent measurements,
oldest first, with the columns hours, temperature, current and output; its count says how many rows are filled.
"""

import math
from typing import NamedTuple

import numpy as np

from fadecast.jit import jit
from fadecast.models.light import layout as at
from fadecast.models.light.kernel import (
    FIELDS,
    LANES,
    OUTPUT,
    RATE,
    ROWS,
    TARGET,
    Floats32,
    descend,
    forward,
    lanes_for,
)
from fadecast.models.light.layout import ROOTS, WEIGHTS, WINDOW, Floats, Ints

PASSES = 20  # 40 score about alike
LEARNING_RATE = 0.5
ERROR_FLOOR = 1e-3  # on the nets' scale; keeps one root's perfect fit from taking all the weight
WEIGHT_FLOOR = 0.1  # keeps a weight near zero from dominating the change ratio
_BLOCK = LANES // ROOTS


class Adapted(NamedTuple):
    weights: Floats32  # (n, ROOTS, WEIGHTS)
    root_weights: Floats  # (n, ROOTS), summing to 1
    change_ratio: Floats  # (n,)

    @classmethod
    def blank(cls, n: int) -> "Adapted":
        return cls(np.zeros((n, ROOTS, WEIGHTS), np.float32), np.zeros((n, ROOTS)), np.zeros(n))

    def put(self, rows: Ints, other: "Adapted") -> None:
        self.weights[rows], self.root_weights[rows], self.change_ratio[rows] = other


def root_start(p: Floats) -> Floats32:
    """The roots as trained, (ROOTS, WEIGHTS)."""
    return p[at.ROOT_WEIGHTS : at.SIZE].astype(np.float32).reshape(ROOTS, WEIGHTS)


def adapt(
    p: Floats, rings: Floats, counts: Ints, start: Floats32 | None = None, follows: Ints | None = None
) -> Adapted:
    """Backpropagate each root on the last three measurements of each ring.

    With no `start`, every row begins from the roots (back-to-original). Otherwise (progressing) row i begins from
    the result of the earlier row `follows[i]`, or from `start[i]` where that is -1.
    """
    n = len(rings)
    weights = np.empty((n, ROOTS, WEIGHTS), np.float32)
    weights[:] = root_start(p) if start is None else start
    if follows is None:
        follows, order = np.full(n, -1), np.arange(n)
    else:
        follows = np.ascontiguousarray(follows, np.int64)
        order = np.argsort(_depths(follows), kind="stable")
    adapted = Adapted(weights, np.empty((n, ROOTS)), np.empty(n))
    _adapt(p, np.ascontiguousarray(rings, np.float64), np.ascontiguousarray(counts, np.int64), follows, order, *adapted)
    return adapted


def outputs(p: Floats, adapted: Adapted, points: Floats, rows: Ints | None = None) -> Floats:
    """The ASM's output (m, k) at points (m, k, hours/temperature/current). `rows` picks each one's adapted row."""
    rows = np.arange(len(points)) if rows is None else np.ascontiguousarray(rows, np.int64)
    out = np.empty(points.shape[:2])
    _outputs(p, adapted.weights, adapted.root_weights, np.ascontiguousarray(points, np.float64), rows, out)
    return out


@jit
def pc_p(rings: Floats, counts: Ints, fitted: Floats, limit: float) -> Floats:
    """The hours spanned by the newest run of measurements that the updated model fits within `limit`."""
    spans = np.empty(len(rings))
    for i in range(len(rings)):
        newest = oldest = counts[i] - 1
        for j in range(newest, -1, -1):
            if abs(fitted[i, j] - rings[i, j, at.AT_OUTPUT]) > limit:
                break
            oldest = j
        spans[i] = rings[i, newest, at.AT_HOURS] - rings[i, oldest, at.AT_HOURS]
    return spans


def scaled(p: Floats, rows: Floats) -> Floats:
    """Measurements (n, 4) as the nets see them: temperature, current, hours and target."""
    out = np.empty((len(rows), 4))
    _scale_all(p, np.ascontiguousarray(rows), out)
    return out


@jit(forceinline=True, no_cpython_wrapper=True)
def _unit(p: Floats, span: int, value: float) -> float:
    """Scale the trained range to ±1. An input that training never varied tells the nets nothing, and stays at 0."""
    low, high = p[span + at.LOWEST], p[span + at.HIGHEST]
    if not high > low:
        return 0.0
    known = p[span + at.TYPICAL] if math.isnan(value) else value
    return min(max(2 * (known - low) / (high - low) - 1, -8.0), 8.0)


@jit(forceinline=True, no_cpython_wrapper=True)
def _inputs(p: Floats, hours: float, temperature: float, current: float) -> tuple[float, float, float]:
    return (
        _unit(p, at.TEMPERATURE_RANGE, temperature),
        _unit(p, at.CURRENT_RANGE, current),
        _unit(p, at.HOURS_RANGE, hours),
    )


@jit(forceinline=True, no_cpython_wrapper=True)
def _target(p: Floats, output: float) -> float:
    return min(max(0.5 + 0.3 * _unit(p, at.LOSS_RANGE, 1 - output), 0.0), 1.0)


@jit
def _scale_all(p: Floats, rows: Floats, out: Floats) -> None:
    for i in range(len(rows)):
        out[i, 0], out[i, 1], out[i, 2] = _inputs(p, rows[i, 0], rows[i, 1], rows[i, 2])
        out[i, 3] = _target(p, rows[i, at.AT_OUTPUT])


@jit
def _depths(follows: Ints) -> Ints:
    depths = np.empty(len(follows), np.int64)
    for i in range(len(follows)):
        depths[i] = depths[follows[i]] + 1 if follows[i] >= 0 else 0
    return depths


@jit(forceinline=True, no_cpython_wrapper=True)
def _put(rows: Floats32, row: int, slot: int, value: float) -> None:
    """Give all four roots of a block's slot the same value."""
    for root in range(ROOTS):
        rows[row * LANES + slot * ROOTS + root] = value


@jit(forceinline=True, no_cpython_wrapper=True)
def _put_point(p: Floats, sample: Floats32, slot: int, points: Floats, i: int, k: int) -> None:
    a, b, c = _inputs(p, points[i, k, at.AT_HOURS], points[i, k, at.AT_TEMPERATURE], points[i, k, at.AT_CURRENT])
    _put(sample, 0, slot, a)
    _put(sample, 1, slot, b)
    _put(sample, 2, slot, c)


@jit(forceinline=True, no_cpython_wrapper=True)
def _load(net: Floats32, slot: int, weights: Floats32, row: int) -> None:
    for root in range(ROOTS):
        for k in range(WEIGHTS):
            net[k * LANES + slot * ROOTS + root] = weights[row, root, k]


@jit
def _adapt(
    p: Floats,
    rings: Floats,
    counts: Ints,
    follows: Ints,
    order: Ints,
    weights: Floats32,
    shares: Floats,
    change: Floats,
) -> None:
    net = np.zeros(ROWS * LANES, np.float32)
    samples = np.zeros((WINDOW, FIELDS * LANES), np.float32)
    change[:] = -1.0  # until the row is done
    first = 0
    while first < len(order):
        size = 0
        while size < _BLOCK and first + size < len(order):
            i = order[first + size]
            if follows[i] >= 0 and change[follows[i]] < 0:
                break
            _load(net, size, weights, follows[i] if follows[i] >= 0 else i)
            for j in range(WINDOW):
                k = counts[i] - WINDOW + j
                _put_point(p, samples[j], size, rings, i, max(k, 0))
                _put(samples[j], TARGET, size, _target(p, rings[i, max(k, 0), at.AT_OUTPUT]))
                _put(samples[j], RATE, size, LEARNING_RATE if k >= 0 else 0.0)
            size += 1
        if size == 0:
            raise ValueError("a row must follow an earlier row")
        _train_block(net, samples, counts, order[first : first + size], weights, shares, change)
        first += size


@jit(no_cpython_wrapper=True)
def _train_block(
    net: Floats32, samples: Floats32, counts: Ints, rows: Ints, weights: Floats32, shares: Floats, change: Floats
) -> None:
    before, used = net.copy(), lanes_for(len(rows) * ROOTS)
    descend(net, samples, PASSES, used)
    moved, missed = np.zeros(LANES, np.float32), np.zeros(LANES, np.float32)
    for k in range(WEIGHTS):
        for lane in range(LANES):
            was = before[k * LANES + lane]
            ratio = (net[k * LANES + lane] - was) / max(abs(was), np.float32(WEIGHT_FLOOR))
            moved[lane] += ratio * ratio
    for j in range(WINDOW):
        forward(net, samples[j], used)
        for lane in range(LANES):
            if samples[j, RATE * LANES + lane] > 0:
                miss = net[OUTPUT * LANES + lane] - samples[j, TARGET * LANES + lane]
                missed[lane] += miss * miss
    for slot in range(len(rows)):
        i = rows[slot]
        total = squares = 0.0
        for root in range(ROOTS):
            lane = slot * ROOTS + root
            shares[i, root] = 1 / max(math.sqrt(missed[lane] / min(counts[i], WINDOW)), ERROR_FLOOR)
            total += shares[i, root]
            squares += moved[lane]
            for k in range(WEIGHTS):
                weights[i, root, k] = net[k * LANES + lane]
        for root in range(ROOTS):
            shares[i, root] /= total
        change[i] = math.sqrt(squares / (ROOTS * WEIGHTS))


@jit
def _outputs(p: Floats, weights: Floats32, shares: Floats, points: Floats, rows: Ints, out: Floats) -> None:
    net = np.zeros(ROWS * LANES, np.float32)
    sample = np.zeros(FIELDS * LANES, np.float32)
    low, high = p[at.LOSS_RANGE + at.LOWEST], p[at.LOSS_RANGE + at.HIGHEST]
    for first in range(0, len(rows), _BLOCK):
        size = min(_BLOCK, len(rows) - first)
        for slot in range(size):
            _load(net, slot, weights, rows[first + slot])
        for k in range(points.shape[1]):
            for slot in range(size):
                _put_point(p, sample, slot, points, first + slot, k)
            forward(net, sample, lanes_for(size * ROOTS))
            for slot in range(size):
                value = 0.0
                for root in range(ROOTS):
                    value += shares[rows[first + slot], root] * net[OUTPUT * LANES + slot * ROOTS + root]
                out[first + slot, k] = max(1 - low - (value - 0.2) * (high - low) / 0.6, 0.0)
