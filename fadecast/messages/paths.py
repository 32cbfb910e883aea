"""The message of the internal paths topic, by which the readings partitions teach the learner."""

from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from pydantic_core import to_json

from fadecast import limits

MOST_POINTS = 256
_Number = Annotated[float, Field(ge=-1e9, le=1e9)]


class _Written(BaseModel):
    device_id: str = Field(max_length=limits.ID_LENGTH)
    life: int = Field(ge=0, le=2**16)
    part_number: str = Field(max_length=limits.ID_LENGTH)
    points: list[tuple[_Number, _Number | None, _Number | None, _Number, _Number]] = Field(max_length=MOST_POINTS)
    gap: _Number = 0.0


class LifePath(NamedTuple):
    """One life of one device, from its start. A later message for the same life replaces it."""

    device_id: str
    life: int
    part_number: str  # empty where the device names none
    points: NDArray[Any]
    """A row for each measurement: age in hours, temperature, current, output, and 1 if it follows a step."""
    gap: float = 0.0
    """The hours between the device's measurements. A fouling device's path has only the clean ones."""

    @property
    def key(self) -> str:
        return f"{self.device_id}/{self.life}"

    @property
    def age(self) -> float:
        return float(self.points[-1, 0]) if len(self.points) else 0.0

    def to_json(self) -> bytes:
        return to_json(self._asdict() | {"points": self.points.tolist()}, inf_nan_mode="null")

    @classmethod
    def from_json(cls, value: bytes) -> Self:
        """Raises pydantic's ValidationError."""
        written = _Written.model_validate_json(value)
        points = np.array(written.points, np.float32).reshape(-1, 5)
        return cls(written.device_id, written.life, written.part_number, points, written.gap)
