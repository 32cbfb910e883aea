"""Where each of a model's numbers sits in `LightModel.packed`, the flat array that compiled code reads."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

ROOTS = 4
WEIGHTS = 28
WINDOW = 3
MOST_KNOTS = 48
LAWS = 4

# Columns of a measurement.
AT_HOURS, AT_TEMPERATURE, AT_CURRENT, AT_OUTPUT = range(4)

# The numbers of the fleet's law, in the order of `model.Wear`, which describes them.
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
    EARLY_ONSET,
    SHAPE_BY_CLOCK,
) = range(32)

PERIOD, GENERIC, KNOT_COUNT = range(32, 35)
EARLY_AT_0, EARLY_SCALE = range(35, 37)  # what makes the early term run from 0 to 1

# In the order of `model.Extrapolation`.
EXTRAPOLATION = 37
FASTER_SD, SLOWER_SD, ONSET_SD, UNSEEN_SCATTER, COLLAPSE_DISTANCE, RESPITE_DISTANCE = range(EXTRAPOLATION, 43)

# In the order of `model.Bank`.
BANK = 43
(
    BANK_SHARE,
    BANK_SHARE_BEYOND,
    BANK_FREEDOM,
    BANK_MEMORY,
    BANK_SWITCHING,
    BANK_RISE_FADE,
    BANK_JUMP,
    BANK_WIDTH,
    BANK_TAIL,
    BANK_DISAGREEMENT,
    BANK_BIAS_RATE,
    BANK_LAG,
    BANK_QUICKENING,
    LAW_PRIORS,
) = range(BANK, 57)
# Rows with an entry for each law, in the order of `model.Law`.
LAW_FIELDS = 9
(
    LAW_WEIGHT,
    LAW_NOISE_SD,
    LAW_OFFSET_SD,
    LAW_RATE,
    LAW_RATE_SD,
    LAW_DRIFT,
    LAW_NOISE_DRIFT,
    LAW_WALK,
    LAW_NOISE_WALK,
) = range(LAW_PRIORS, LAW_PRIORS + LAW_FIELDS * LAWS, LAWS)

# Ranges seen in training. Each is the lowest, the typical and the highest value, or three NaNs if it was absent.
HOURS_RANGE = LAW_PRIORS + LAWS * LAW_FIELDS
TEMPERATURE_RANGE, CURRENT_RANGE, LOSS_RANGE, KNOTS = range(HOURS_RANGE + 3, HOURS_RANGE + 15, 3)
LOWEST, TYPICAL, HIGHEST = range(3)
SHAPE = KNOTS + MOST_KNOTS
PATTERN = SHAPE + MOST_KNOTS
ROOT_WEIGHTS = PATTERN + MOST_KNOTS
SIZE = ROOT_WEIGHTS + ROOTS * WEIGHTS
