"""The work across devices: units, lots and sites, and the next visit. It is fed by summaries of devices."""
