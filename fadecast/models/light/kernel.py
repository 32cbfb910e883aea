"""Backpropagation for many 3-3-3-1 sigmoid nets at once. Training and the online update both run on it.

Memory layout. LANES nets sit side by side, one in each vector lane. Arrays are flat float32 with the lane as their
fastest index, so row r of a net is at `net[r * LANES + lane]`. A net is seven units: 0-2 are the first hidden layer,
3-5 the second, and 6 the output. Its first 28 rows are their weights (three inputs, then the bias, for each), and
the last seven their outputs. A sample is five rows: three inputs, a target and a learning rate. A rate of zero pads
a short window, and leaves the weights as they are.

Only the lanes that are `used` are worked on. Lanes never mix, so every net goes through the same arithmetic, whatever
sits beside it. That makes results bit-identical however readings are batched.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from fadecast.jit import jit
from fadecast.models.light.layout import WEIGHTS, Floats

LANES = 64
VECTOR = 8  # lanes that one instruction serves
OUTPUT = WEIGHTS + 6
ROWS = OUTPUT + 1
FIELDS = 5
TARGET, RATE = 3, 4

Floats32 = NDArray[np.float32]
f32 = np.float32

_vectorised = partial(jit, fastmath={"contract", "nnan", "nsz"}, _nrt=False)
_inlined = partial(_vectorised, forceinline=True, no_cpython_wrapper=True)


@jit
def lanes_for(nets: int) -> int:
    """The lanes to use, in whole vectors. Rounding inside the loops' own functions would cost them their vectors."""
    return min(-(-nets // VECTOR) * VECTOR, LANES)


@_inlined
def _sigmoid(x: f32) -> f32:
    """Lambert's continued fraction for tanh, cut at the 7th degree. It errs by under 5e-5, and needs no exp."""
    x = min(max(x, f32(-9.9)), f32(9.9))
    q = x * x
    above = ((q * f32(1 / 256) + f32(378 / 64)) * q + f32(17325 / 16)) * q + f32(135135 / 4)
    below = ((q * f32(28 / 64) + f32(3150 / 16)) * q + f32(62370 / 4)) * q + f32(135135)
    return f32(0.5) + x * above / below


@_inlined
def _fire(net: Floats32, unit: int, lane: int, a: f32, b: f32, c: f32) -> None:
    at = 4 * unit * LANES + lane
    total = net[at + 3 * LANES] + net[at] * a + net[at + LANES] * b + net[at + 2 * LANES] * c
    net[(WEIGHTS + unit) * LANES + lane] = _sigmoid(total)


@_inlined
def _three(rows: Floats32, first: int, lane: int) -> tuple[f32, f32, f32]:
    return rows[first * LANES + lane], rows[(first + 1) * LANES + lane], rows[(first + 2) * LANES + lane]


@_inlined
def _learn(net: Floats32, unit: int, lane: int, blame: f32, a: f32, b: f32, c: f32) -> tuple[f32, f32, f32]:
    """Move one unit's weights against its blame, and return the share of it that falls on each input."""
    at = 4 * unit * LANES + lane
    output = net[(WEIGHTS + unit) * LANES + lane]
    delta = blame * (output - output * output)
    passed = delta * net[at], delta * net[at + LANES], delta * net[at + 2 * LANES]
    net[at] -= delta * a
    net[at + LANES] -= delta * b
    net[at + 2 * LANES] -= delta * c
    net[at + 3 * LANES] -= delta
    return passed


@_vectorised
def forward(net: Floats32, sample: Floats32, used: int) -> None:
    """Fire every unit on one sample's inputs. A loop per layer keeps each chain of dependent instructions short."""
    for lane in range(min(used, LANES)):
        a, b, c = _three(sample, 0, lane)
        _fire(net, 0, lane, a, b, c)
        _fire(net, 1, lane, a, b, c)
        _fire(net, 2, lane, a, b, c)
    for lane in range(min(used, LANES)):
        a, b, c = _three(net, WEIGHTS, lane)
        _fire(net, 3, lane, a, b, c)
        _fire(net, 4, lane, a, b, c)
        _fire(net, 5, lane, a, b, c)
    for lane in range(min(used, LANES)):
        a, b, c = _three(net, WEIGHTS + 3, lane)
        _fire(net, 6, lane, a, b, c)


@_inlined
def _backward(net: Floats32, sample: Floats32, used: int) -> None:
    for lane in range(min(used, LANES)):
        blame = sample[RATE * LANES + lane] * (net[OUTPUT * LANES + lane] - sample[TARGET * LANES + lane])
        a, b, c = _three(net, WEIGHTS + 3, lane)
        e0, e1, e2 = _learn(net, 6, lane, blame, a, b, c)
        a, b, c = _three(net, WEIGHTS, lane)
        a0, a1, a2 = _learn(net, 3, lane, e0, a, b, c)
        b0, b1, b2 = _learn(net, 4, lane, e1, a, b, c)
        c0, c1, c2 = _learn(net, 5, lane, e2, a, b, c)
        a, b, c = _three(sample, 0, lane)
        _learn(net, 0, lane, a0 + b0 + c0, a, b, c)
        _learn(net, 1, lane, a1 + b1 + c1, a, b, c)
        _learn(net, 2, lane, a2 + b2 + c2, a, b, c)


@_vectorised
def descend(net: Floats32, samples: Floats32, passes: int, used: int) -> None:
    """Pass over the samples in order, with one gradient step on ½(output − target)² after each."""
    for _ in range(passes):
        for i in range(len(samples)):  # iterating over the array itself would lose its contiguity, and the vectors
            forward(net, samples[i], used)
            _backward(net, samples[i], used)


def train(nets: Floats32, samples: Floats32, passes: int) -> tuple[Floats32, Floats]:
    """Train nets (n, WEIGHTS), and return them with their mean squared errors.

    `samples` is (m, FIELDS), shared by all the nets, or (m, FIELDS, n) for at most LANES nets.
    """
    count = len(nets)
    if samples.ndim == 2:
        lanes = np.repeat(samples.astype(f32)[:, :, None], LANES, axis=2)
    else:
        lanes = np.pad(samples.astype(f32), ((0, 0), (0, 0), (0, LANES - count)))
    padded = np.pad(nets.astype(f32), ((0, -count % LANES), (0, ROWS - WEIGHTS)))
    blocks = padded.reshape(-1, LANES, ROWS).transpose(0, 2, 1).copy()
    errors = np.zeros((len(blocks), LANES))
    for block, error in zip(blocks, errors, strict=True):
        _train_block(block.ravel(), lanes.reshape(len(lanes), -1), passes, lanes_for(count), error)
    return blocks.transpose(0, 2, 1).reshape(-1, ROWS)[:count, :WEIGHTS], errors.ravel()[:count] / len(lanes)


@jit
def _train_block(net: Floats32, samples: Floats32, passes: int, used: int, errors: Floats) -> None:
    descend(net, samples, passes, used)
    for i in range(len(samples)):
        sample = samples[i]
        forward(net, sample, used)
        for lane in range(LANES):
            errors[lane] += (net[OUTPUT * LANES + lane] - sample[TARGET * LANES + lane]) ** 2
