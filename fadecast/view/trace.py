"""A device's readings for its chart, in bounded memory."""

from array import array

MOST_POINTS = 128


class Trace:
    """The readings of one life. Past `MOST_POINTS` they are thinned evenly in hours, keeping the first and the last."""

    __slots__ = ("_spacing", "hours", "life", "outputs")

    def __init__(self, life: int | None = None) -> None:
        self.life = life
        self.hours = array("d")
        self.outputs = array("d")
        self._spacing = 0.0

    def add(self, hours: float, output: float) -> None:
        """Take the newest reading. It replaces those at the same hours or later, whose hours were wrong."""
        while self.hours and self.hours[-1] >= hours:
            self._drop_last()
        if len(self.hours) > 1 and self.hours[-1] - self.hours[-2] < self._spacing:
            self._drop_last()
        self.hours.append(hours)
        self.outputs.append(output)
        if len(self.hours) > MOST_POINTS:
            self._thin()

    def _drop_last(self) -> None:
        self.hours.pop()
        self.outputs.pop()

    def _thin(self) -> None:
        points = list(zip(self.hours, self.outputs, strict=True))
        self._spacing = (self.hours[-1] - self.hours[0]) / (MOST_POINTS // 2)
        self.hours, self.outputs = array("d"), array("d")
        for point in points:
            self.add(*point)
