"""Where each number sits in one device's state of the wear filter, and the decorators for code that reads it."""

from functools import partial

from fadecast.jit import jit

HOURS, COUNT, TEMPERATURE, CURRENT = range(4)
# The clock and the terms as they stand at HOURS. GEAR is the speed to the shape's power.
SPEED, GEAR, CLOCK, EARLY_TERM, LATE_TERM, SHAPE_TERM, PATTERN_TERM = range(4, 11)
NOISE_LEVEL, FREEDOM, BIAS, MEAN = range(11, 15)  # BIAS is a running mean of the misses, in sigmas
DAMAGE, EARLY, LATE, FOLLOW, PASSING = range(5)
COVARIANCE = MEAN + 5  # the lower triangle, row by row
STATE_SIZE = COVARIANCE + 15

# These allocate nothing, so they skip reference counting. Only a leaf can be called from Python.
leaf = partial(jit, _nrt=False)
inner = partial(leaf, no_cpython_wrapper=True)
inlined = partial(inner, forceinline=True)


@inlined
def cell(i: int, j: int) -> int:
    """Where the covariance of two of the five states is."""
    row = max(i, j)
    return COVARIANCE + (row * (row + 1) >> 1) + min(i, j)
