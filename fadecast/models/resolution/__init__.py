"""Which resolution suits an obsolescence case, learned from the cases already decided."""

from typing import Literal, get_args

Resolution = Literal["stock", "last_buy", "substitution", "minor_redesign", "major_redesign"]
RESOLUTIONS: tuple[Resolution, ...] = get_args(Resolution)  # from the least disruptive to the most
