"""The processor of the readings topic, with its decoder and encoder."""
