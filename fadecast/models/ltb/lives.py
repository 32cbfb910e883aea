"""What is known of parts' lives on one day, as arrays. A life runs from introduction to LTB, in years."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from fadecast.models.features import Bools, Floats
from fadecast.models.ltb.parts import Part, stage_of

YEAR_DAYS = 365.25
LONGEST_NOTICE_YEARS = 1.0


class Lives(NamedTuple):
    introduced: Floats  # in years since year 1
    low: Floats  # the life lies between `low` and `high`, which are equal where it is known
    high: Floats
    entry: Floats  # a part with a shorter life than this would not be in the catalog

    @property
    def known(self) -> Bools:
        return self.low == self.high


def in_years(day: date | None) -> float:
    return day.toordinal() / YEAR_DAYS if day else np.nan


def observe(parts: Sequence[Part], today: date, observed_since: date | None = None) -> Lives:
    introduced = np.array([in_years(part.introduced) for part in parts])
    life = np.array([in_years(part.ltb_date) for part in parts]) - introduced
    stages = np.array([stage_of(part.status) for part in parts], dtype=object)
    age = np.maximum(in_years(today) - introduced, 0)
    entry = np.minimum(np.maximum(in_years(observed_since or date.min) - introduced, 0), age)
    low = np.where(stages == "ended", entry, age)
    high = np.select([stages == "ended", stages == "last_buy"], [age, age + LONGEST_NOTICE_YEARS], np.inf)
    known = ~np.isnan(life)
    return Lives(introduced, np.where(known, life, low), np.where(known, life, high), entry)
