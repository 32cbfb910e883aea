"""The fault campaign: `python -m tools.faults --help`."""
