"""A device's chart: the readings that forecasts have shown, in bounded memory, over the trace that the daemon keeps."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from typing import Any

from fadecast.messages.charts import LEVELS_PER_OUTPUT, StoredTrace

MOST_POINTS = 128
SPANS = 28  # of equal hours, of which thinning keeps the first, the last, the lowest and the highest reading
OUTPUT_DECIMALS = 4

Point = tuple[float, float]  # the hours and the output


class Trace:
    """The readings of one life. Past `MOST_POINTS` they are thinned, keeping the ends and the extremes."""

    __slots__ = ("hours", "life", "outputs", "start_hours")

    def __init__(self, life: int | None = None, start_hours: float | None = None) -> None:
        """`start_hours` is the meter when the life began, where that is known."""
        self.life = life
        self.start_hours = 0.0 if life in (None, 1) else start_hours
        self.hours = array("d")
        self.outputs = array("d")

    def add(self, hours: float, output: float) -> None:
        """Take the newest reading. It replaces those at the same hours or later, whose hours were wrong."""
        while self.hours and self.hours[-1] >= hours:
            self.hours.pop()
            self.outputs.pop()
        self.hours.append(hours)
        self.outputs.append(output)
        if len(self.hours) > MOST_POINTS:
            self._thin()

    def _thin(self) -> None:
        hours, outputs = self.hours, self.outputs
        width = (hours[-1] - hours[0]) / SPANS
        kept, first = set(), 0
        for span in range(1, SPANS + 1):
            end = bisect_left(hours, hours[0] + span * width) if span < SPANS else len(hours)
            if within := outputs[first:end]:
                kept |= {first, end - 1, first + within.index(min(within)), first + within.index(max(within))}
            first = end
        self.hours = array("d", map(hours.__getitem__, sorted(kept)))
        self.outputs = array("d", map(outputs.__getitem__, sorted(kept)))

    def chart(self, stored: StoredTrace | None = None) -> dict[str, Any]:
        """What the page draws. `stored` is laid under these readings, unless it is of another life."""
        points, marks, start_hours = list(zip(self.hours, self.outputs, strict=True)), [], self.start_hours
        if stored and self.life in (stored.life, None):
            start_hours = stored.start_hours
            marks = _lay_under(points, stored)
        life = stored.life if stored and self.life is None else self.life
        if start_hours and points and points[0][0] < start_hours:  # the meter restarted after the replacement
            start_hours = 0.0
        if life and life > 1 and start_hours is not None:
            marks.insert(0, {"kind": "replaced", "hours": start_hours, "output": None})
        return {
            "life": life,
            "start_hours": start_hours,
            "hours": [hours for hours, _ in points],
            "outputs": [round(output, OUTPUT_DECIMALS) for _, output in points],
            "marks": marks,
            "scored": stored.scored if stored else 0,
            "covered": stored.covered if stored else 0,
        }


def chart_of(
    hours: Iterable[float], outputs: Iterable[float], life: int | None = None, stored: StoredTrace | None = None
) -> dict[str, Any]:
    """The chart of one life's readings, which are in the order of their hours."""
    trace = Trace(life)
    for point in zip(hours, outputs, strict=True):
        trace.add(*point)
    return trace.chart(stored)


def _lay_under(points: list[Point], stored: StoredTrace) -> list[dict[str, Any]]:
    """Add the stored points that `points` lacks, and give their marks. Stored figures are coarser, so they give way."""
    exact, marks = list(points), []
    for hours, output, mark in stored.unpacked():
        first = bisect_left(exact, (hours - stored.unit_hours / 2,))
        near = exact[first : bisect_right(exact, (hours + stored.unit_hours,))]
        point = next((each for each in near if abs(each[1] - output) <= 1 / LEVELS_PER_OUTPUT), None)
        if point is None:
            if mark == "corrected" and near and near[0] in points:
                points.remove(near[0])
            points.append(point := (hours, output))
        if mark:
            marks.append({"kind": mark, "hours": point[0], "output": round(point[1], OUTPUT_DECIMALS)})
    points.sort(key=lambda point: point[0])
    return marks
