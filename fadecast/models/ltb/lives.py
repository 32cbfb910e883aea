"""What is known of parts' lives on one day, as arrays. A life runs from introduction to LTB, in years."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from fadecast.models.features import Bools, Floats, Ints
from fadecast.models.ltb.parts import Part, may_have_ended, stage_of
from fadecast.models.periods import YEAR_DAYS

LONGEST_NOTICE_YEARS = 1.0


class Lives(NamedTuple):
    introduced: Floats  # in years since year 1
    low: Floats  # the life lies between `low` and `high`, which are equal where it is known
    high: Floats
    entry: Floats  # a part with a shorter life than this would not be in the catalog
    age: Floats

    @property
    def known(self) -> Bools:
        return self.low == self.high

    @property
    def ended(self) -> Bools:
        return np.isfinite(self.high) & (self.low < self.age)

    def take(self, rows: Bools | Ints) -> "Lives":
        return Lives(*(column[rows] for column in self))

    def without_dates(self, rows: Bools) -> "Lives":
        """As if all that were known of the dated ends among `rows` were that they have passed."""
        hidden = rows & self.ended & self.known
        return self._replace(low=np.where(hidden, self.entry, self.low), high=np.where(hidden, self.age, self.high))


def in_years(day: date | None) -> float:
    return day.toordinal() / YEAR_DAYS if day else np.nan


def observe(parts: Sequence[Part], today: date, observed_since: date | None = None) -> Lives:
    introduced = np.array([in_years(part.introduced) for part in parts])
    earliest, latest = np.array([_ltb_bounds(part, today) for part in parts]).reshape(-1, 2).T
    age = np.maximum(in_years(today) - introduced, 0)
    entry = np.clip(in_years(observed_since or date.min) - introduced, 0, age)
    low = np.maximum(earliest - introduced, entry)
    return Lives(introduced, low, np.maximum(latest - introduced, low), entry, age)


def _ltb_bounds(part: Part, today: date) -> tuple[float, float]:
    """The times between which the part's LTB lies. A snapshot speaks for its own day, and a bare status for today."""
    if part.ltb_date:
        return in_years(part.ltb_date), in_years(part.ltb_date)
    stage = stage_of(part.status)
    seen = {sighting.stage: sighting for sighting in part.seen if sighting.last <= today}
    last_offered = max((seen[one].last for one in ("active", "declining") if one in seen), default=date.min)
    if stage == "ended":
        first_gone = seen[stage].first if stage in seen and seen[stage].first > last_offered else today
        return in_years(last_offered), in_years(first_gone)
    status_time = in_years(seen[stage].last if stage in seen else today)
    if stage == "last_buy":
        earliest = in_years(last_offered) if may_have_ended(part.status) else status_time
        return earliest, status_time + LONGEST_NOTICE_YEARS
    return status_time, np.inf
