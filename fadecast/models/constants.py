"""Numbers of physics and statistics."""

ZERO_CELSIUS_K = 273.15
BOLTZMANN_EV = 8.617333e-5  # per kelvin
NORMAL_90 = 1.2815516  # the 90th percentile of a standard normal
