"""What a plan needs of a part's LTB forecast. The whole message takes five times the memory, and longer to make."""

from datetime import date
from typing import NamedTuple

from fadecast.messages.parts import Source
from fadecast.models.ltb.parts import Stage


class LtbBrief(NamedTuple):
    """Its fields are those of `LtbForecast`."""

    source: Source
    manufacturer: str | None = None
    description: str | None = None
    status: str | None = None
    stage: Stage | None = None
    ltb_date: date | None = None
    earliest: date | None = None
    latest: date | None = None
    chance_1y: float | None = None
    quantiles: tuple[date, ...] = ()
