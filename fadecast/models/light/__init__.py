"""Light output: the adaptive surrogate model (ASM), the wear filter, their training, and a fleet simulator."""
