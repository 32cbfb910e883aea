"""How long work tells its caller how far it has come."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""It is called with the count that is done, and the total."""
