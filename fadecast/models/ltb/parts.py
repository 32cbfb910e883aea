"""A part as the catalog describes it, and what that says about its life on a given day."""

from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

from fadecast.spelling.text import fold

Stage = Literal["active", "declining", "last_buy", "ended"]

_STATUSES: dict[Stage, str] = {
    "active": "active launched announced production inproduction massproduction fullproduction volumeproduction mp "
    "current available released new newproduct preview preliminary preproduction prerelease sampling mature "
    "recommended recommendedfornewdesigns onsale orderable shipping introduction growth maturity unknown unconfirmed",
    "declining": "nrnd nrfnd nfnd notfornewdesigns notfornewdesign notrecommended notrecommendedfornewdesigns "
    "notrecommendedfornewdesign activenrnd decline declining",
    "last_buy": "lasttimebuy ltb lastbuy lifebuy lifetimebuy lastorder eolannounced phaseout",
    "ended": "obsolete discontinued eol endoflife endofsale endofproduction inactive retired withdrawn ended "
    "nolongermanufactured endofservicinglifetime endofinteractivesupport",
}
_STAGES = {word: stage for stage, words in _STATUSES.items() for word in words.split()}
# "Discontinued at Digi-Key" speaks of a distributor, while the maker goes on.
_DROPPED_BY_SELLER = ("discontinuedat", "notstocked", "nolongerstocked", "outofstock", "instock")


@lru_cache(maxsize=1024)
def stage_of(status: str | None) -> Stage | None:
    """What a status means, or None if the word is not known."""
    word = fold(status or "active")
    return "active" if word.startswith(_DROPPED_BY_SELLER) else _STAGES.get(word)


class Part(NamedTuple):
    part_number: str
    manufacturer: str | None = None
    family: str | None = None
    status: str | None = None
    introduced: date | None = None
    ltb_date: date | None = None
    features: Mapping[str, str] = {}

    def is_evidence(self, today: date, observed_since: date | None = None) -> bool:
        """Whether anything can be learned from this part about how long parts live."""
        if self.introduced is None or self.introduced >= today:
            return False
        if self.ltb_date is None:
            return stage_of(self.status) is not None
        return self.ltb_date > self.introduced and self.ltb_date >= (observed_since or date.min)

    def is_ending(self) -> bool:
        """Whether its LTB has passed or is announced, with or without a date."""
        return self.ltb_date is not None or stage_of(self.status) in ("last_buy", "ended")
