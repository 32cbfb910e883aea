"""The messages of the internal charts topic, from which the fleet page starts.

Under a device's id stands its `Chart`. The other keys begin with a byte that no id has, and tell how far each readings
partition has come. A partition charts all its devices in rounds. So once a round has finished, the charts show every
forecast that was published before its `RoundBegan`, whose Kafka timestamp says when that was.
"""

from collections.abc import Iterator

import msgspec

PROGRESS_KEY = b"\xff"

# A point is 32 bits, little-endian. From the top: 16 of age, 13 of output, and 3 of its mark.
POINT_BYTES, AGE_SHIFT, LEVEL_SHIFT = 4, 16, 3
OLDEST, HIGHEST_LEVEL, MARK_BITS = 2**16 - 1, 2**13 - 1, 2**3 - 1
LEVELS_PER_OUTPUT = 4000
MARKS = ("", "late", "corrected", "cleaned", "step", "dropped")  # stored by their place, so add a new one at the end


class StoredTrace(msgspec.Struct, gc=False):
    """A device's present life, thinned."""

    life: int
    start_hours: float  # the meter when that life began
    unit_hours: float  # of the points' ages
    points: bytes
    scored: int  # forecasts that the next reading was compared with, in all lives
    covered: int  # those whose 90% interval held it

    def unpacked(self) -> Iterator[tuple[float, float, str]]:
        """Each point's hours on the meter, output and mark."""
        for at in range(0, len(self.points), POINT_BYTES):
            point = int.from_bytes(self.points[at : at + POINT_BYTES], "little")
            hours = self.start_hours + (point >> AGE_SHIFT) * self.unit_hours
            output = (point >> LEVEL_SHIFT & HIGHEST_LEVEL) / LEVELS_PER_OUTPUT
            yield hours, output, _MARK_NAMES.get(point & MARK_BITS, "")


_MARK_NAMES = dict(enumerate(MARKS))


class Chart(msgspec.Struct, gc=False):
    """A tombstone follows the device's retirement."""

    number: int  # of the forecast
    trace: StoredTrace
    forecast: msgspec.Raw  # a `Forecast` for the device as it stands, which may never have been published


class _Progress(msgspec.Struct, tag=True):
    partition: int
    partitions: int

    def _key(self, name: str) -> bytes:
        """What was said before the partitions grew is kept, since it holds until all have finished a round again."""
        return PROGRESS_KEY + f"{self.partitions}/{self.partition}/{name}".encode()


class RoundBegan(_Progress):
    round: int

    @property
    def key(self) -> bytes:
        """The next round's must not replace this one, which counts until that has finished."""
        return self._key(f"began/{self.round % 2}")


class Heartbeat(_Progress):
    """Written at every tick."""

    finished: int | None  # the last whole round

    @property
    def key(self) -> bytes:
        return self._key("heartbeat")


class Inherited(_Progress):
    """The partition has devices from a release that kept no traces. Their past is in the forecasts before this."""

    @property
    def key(self) -> bytes:
        return self._key("inherited")


ProgressNote = RoundBegan | Heartbeat | Inherited
