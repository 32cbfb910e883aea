"""Words, numbers and dates as people write them, one value at a time. Nothing here imports a heavy library."""
