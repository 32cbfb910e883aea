"""Where each number sits in one device's state, and the decorators for code that reads it."""

from functools import partial

from fadecast.jit import jit
from fadecast.models.light.layout import LAWS

HOURS, COUNT, TEMPERATURE, CURRENT = range(4)
# The clock and the terms as they stand at HOURS. GEAR is the speed to the shape's power.
SPEED, GEAR, CLOCK, EARLY_TERM, LATE_TERM, SHAPE_TERM, PATTERN_TERM = range(4, 11)

# The filter of the fleet's law.
NOISE_LEVEL, FREEDOM, BIAS, MEAN = range(11, 15)  # BIAS is a running mean of the misses, in sigmas
DAMAGE, EARLY, LATE, FOLLOW, PASSING = range(5)
COVARIANCE = MEAN + 5  # the lower triangle, row by row

# The bank of laws. A model without a bank leaves all of this at 0, so a shorter, older state is padded with zeros.
BANK_BIAS, BANK_FREEDOM = range(COVARIANCE + 15, COVARIANCE + 17)
STATE_SIZE = BANK_FREEDOM + 1 + 7 * LAWS
# Each of these is a row with an entry for each law, so that the processor can work on all the laws at once.
LEVEL, RATE, LEVEL_VARIANCE, LEVEL_RATE_COVARIANCE, RATE_VARIANCE, NOISE, WEIGHT = range(
    BANK_FREEDOM + 1, STATE_SIZE, LAWS
)

# These allocate nothing, so they skip reference counting. Only a leaf can be called from Python.
leaf = partial(jit, _nrt=False)
inner = partial(leaf, no_cpython_wrapper=True)
inlined = partial(inner, forceinline=True)


@inlined
def cell(i: int, j: int) -> int:
    """Where the covariance of two of the five states is."""
    row = max(i, j)
    return COVARIANCE + (row * (row + 1) >> 1) + min(i, j)
