"""In progressing mode, where each ASM update starts.

A device's weights move on once a measurement, with the reading that opens it. Readings that are averaged into it all
start from there, so a busy device neither trains on one measurement again and again nor waits on itself.
"""

import numpy as np

from fadecast.domain.devices.records import Array
from fadecast.jit import jit
from fadecast.models.light.wear import inner, leaf

_SCATTERING = 40503  # spreads neighbouring slots over a hash table


@jit
def starts(rows: Array, roots: Array, stored: Array) -> tuple[Array, Array]:
    """The `start` and `follows` of `asm.adapt`."""
    start, follows = np.empty((len(rows), *stored.shape[1:]), np.float32), np.empty(len(rows), np.int64)
    # The last row that opened a measurement, for each device: a hash table with open addressing.
    openers = np.full(2 * len(rows) + 1, -1)
    for index in range(len(rows)):
        row = rows[index]
        slot = int(row.slot)
        place = slot * _SCATTERING % len(openers)
        while openers[place] >= 0 and rows[openers[place]].slot != slot:
            place = (place + 1) % len(openers)
        follows[index] = openers[place] if row.has_own_weights else -1
        _copy(stored[slot] if row.has_own_weights else roots, start[index])
        if row.opened:
            openers[place] = index
    return start, follows


@leaf
def keep(rows: Array, weights: Array, stored: Array) -> None:
    for index in range(len(rows)):
        if rows[index].opened:
            _copy(weights[index], stored[int(rows[index].slot)])


@inner
def _copy(source: Array, target: Array) -> None:
    for root in range(source.shape[0]):
        for weight in range(source.shape[1]):
            target[root, weight] = source[root, weight]
