"""Light output: the adaptive surrogate model (ASM), the wear filters, their training, and a fleet simulator."""
