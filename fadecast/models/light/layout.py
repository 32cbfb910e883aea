"""Where each of a model's numbers sits in `LightModel.packed`, the flat array that compiled code reads."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

ROOTS = 4
WEIGHTS = 28
WINDOW = 3
MOST_KNOTS = 48

# Columns of a measurement.
AT_HOURS, AT_TEMPERATURE, AT_CURRENT, AT_OUTPUT = range(4)

# The wear filter's fitted numbers, in the order of `model.Wear`, which describes them.
(
    BEND,
    EARLY_LOSS,
    EARLY_POWER,
    LATE_LOSS,
    LATE_POWER,
    ACTIVATION,
    CURRENT_POWER,
    OFFSET_SD,
    EARLY_SD,
    LATE_SD,
    CORRELATION,
    SHAPE_POWER,
    EARLY_DRIFT,
    LATE_DRIFT,
    TIME_WALK,
    WEAR_WALK,
    WEAR_JITTER,
    TRANSIENT_SD,
    TRANSIENT_HOURS,
    NOISE_SD,
    NOISE_FADE,
    NOISE_SHARE,
    FREEDOM,
    RELEARNING,
    WIDTH,
    SOON_SIGMAS,
    LATE_SIGMAS,
    ASM_SHARE,
    CLOCK_HOURS,
    CLOCK_REACH,
) = range(30)

PERIOD, GENERIC, KNOT_COUNT = range(30, 33)
# Ranges seen in training. Each is the lowest, the typical and the highest value, or three NaNs if it was absent.
HOURS_RANGE, TEMPERATURE_RANGE, CURRENT_RANGE, LOSS_RANGE = range(33, 45, 3)
LOWEST, TYPICAL, HIGHEST = range(3)
KNOTS = 45
SHAPE = KNOTS + MOST_KNOTS
PATTERN = SHAPE + MOST_KNOTS
ROOT_WEIGHTS = PATTERN + MOST_KNOTS
SIZE = ROOT_WEIGHTS + ROOTS * WEIGHTS
