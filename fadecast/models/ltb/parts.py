"""A part as the catalog describes it, and what that says about its life on a given day."""

import re
from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from typing import Literal, NamedTuple

from fadecast.spelling.text import fold

Stage = Literal["active", "declining", "last_buy", "ended"]
STAGES: tuple[Stage, ...] = ("active", "declining", "last_buy", "ended")

# At a distributor these say that the end is announced. Some makers also use them for parts that are long gone.
_END_OF_LIFE = "eol endoflife"
_STATUSES: dict[Stage, str] = {
    "active": "active launched announced production inproduction massproduction fullproduction volumeproduction mp "
    "current available released new newproduct preview preliminary preproduction prerelease sampling mature "
    "recommended recommendedfornewdesigns recommendedfornewdesign onsale orderable shipping introduction growth "
    "maturity unknown unconfirmed activeandpreferred activepreferred preferred onrequest comingsoon development "
    "indevelopment underdevelopment proposal target evaluation qualification samples samplesavailable prototype "
    "engineeringsample futureproduct releasedtoproduction productionready factoryspecialorder specialorder",
    "declining": "nrnd nrfnd nfnd nnd notfornewdesigns notfornewdesign notfordesignin notrecommended notrec "
    "notrecommendedfornewdesigns notrecommendedfornewdesign notrecommendedfordesign notrecommendedfordesigns "
    "activenrnd notpreferred nonpreferred decline declining legacy maintenance",
    "last_buy": "lasttimebuy ltb lastbuy lifebuy lifetimebuy lifetime lastorder lasttimeorder finalbuy eolannounced "
    "endoflifeannounced phaseout phasingout tobediscontinued scheduledforobsolescence pendingobsolescence "
    f"plannedobsolescence eolpending pendingeol pdnissued {_END_OF_LIFE}",
    "ended": "obsolete obsoleted obs discontinued endofsale endofproduction inactive notactive retired withdrawn ended "
    "discontinuedbymanufacturer discontinuedatmanufacturer "
    "nolongermanufactured outofproduction notinproduction terminated phasedout lastshipments "
    "lasttimeship ltbexpired endofservicinglifetime endofinteractivesupport",
}
_STAGES = {word: stage for stage, words in _STATUSES.items() for word in words.split()}
_CLAUSES = re.compile(r"[,;:/()\[\]]| [-–] ")
# "Discontinued at Digi-Key" and "New at Mouser" speak of a seller, whatever the maker does.
_OF_A_SELLER = re.compile(
    r"(discontinued|active|new)(at|by)(?!(the)?(manufacturer|maker|mfr|mfg|factory))."
    r"|notstocked|nolongerstocked|nonstock|outofstock|instock"
)
_WITHDRAWAL = re.compile(r"(notice|ltb|lasttimebuy|eol|pdn|pcn)(withdrawn|cancell?ed|rescinded)|reinstated|reactivated")
_DESCRIPTIONS = ("description", "part_description", "product_description", "short_description", "desc")


@lru_cache(maxsize=1024)
def stage_of(status: str | None) -> Stage | None:
    """What a status means, or None if its words are not known. Of several, as in "Active, Not Rec", the last stage."""
    if not status or speaks_of_a_seller(status) or withdraws_notice(status):
        return "active"
    if whole := _STAGES.get(fold(status)):
        return whole
    stages = [_STAGES.get(fold(clause)) for clause in _CLAUSES.split(status) if fold(clause)]
    furthest = max(filter(None, stages), key=STAGES.index, default=None)
    # The unknown words of "Active (until June)" may be the ones that matter.
    return None if furthest == "active" and None in stages else furthest


@lru_cache(maxsize=1024)
def speaks_of_a_seller(status: str) -> bool:
    return bool(_OF_A_SELLER.match(fold(status)))


@lru_cache(maxsize=1024)
def withdraws_notice(status: str) -> bool:
    return bool(_WITHDRAWAL.fullmatch(fold(status)))


@lru_cache(maxsize=1024)
def tells_stage(status: str | None) -> bool:
    """Whether a status is evidence of where the maker stands, and not just taken for active."""
    if not status or speaks_of_a_seller(status) or fold(status) in ("unknown", "unconfirmed"):
        return False
    return stage_of(status) is not None


def rank_of_stage(stage: Stage | None) -> int:
    """Higher for a stage that is nearer the end. Any stage is above none."""
    return STAGES.index(stage) if stage else -1


def may_have_ended(status: str | None) -> bool:
    """Whether a status of the stage `last_buy` is also used for parts that ended long ago."""
    return fold(status or "") in _END_OF_LIFE.split()


class Sighting(NamedTuple):
    """The dates of the first and the last snapshot that showed a part at one stage."""

    stage: Stage
    first: date
    last: date


class Part(NamedTuple):
    part_number: str
    manufacturer: str | None = None
    family: str | None = None
    status: str | None = None
    introduced: date | None = None
    ltb_date: date | None = None
    features: Mapping[str, str] = {}
    seen: tuple[Sighting, ...] = ()
    """At most one for each stage, the earliest first."""
    ordering_codes: tuple[str, ...] = ()
    same_as: str | None = None

    @property
    def description(self) -> str | None:
        return next((self.features[name] for name in _DESCRIPTIONS if name in self.features), None)

    @property
    def is_alias(self) -> bool:
        """Whether this is only another name for a part, with no life of its own."""
        return self.same_as is not None and not (self.status or self.introduced or self.ltb_date)

    def stage(self, today: date) -> Stage | None:
        """A date overrides the status. None if the status is not known, or if nothing at all is said of its life."""
        if self.ltb_date:
            return "last_buy" if self.ltb_date >= today else "ended"
        return stage_of(self.status) if self.status or self.introduced else None

    def seen_at(self, stage: Stage, day: date) -> "Part":
        """The part with one more snapshot in its history. The order in which snapshots come makes no difference."""
        by_stage = {sighting.stage: sighting for sighting in self.seen}
        known = by_stage.get(stage, Sighting(stage, day, day))
        by_stage[stage] = Sighting(stage, min(known.first, day), max(known.last, day))
        return self._replace(
            seen=tuple(sorted(by_stage.values(), key=lambda one: (one.first, STAGES.index(one.stage))))
        )

    def is_evidence(self, today: date, observed_since: date | None = None) -> bool:
        """Whether anything can be learned from this part's dates about how long parts live."""
        if self.introduced is None or self.introduced >= today:
            return False
        if self.ltb_date is None:
            return stage_of(self.status) is not None
        return self.ltb_date > self.introduced and self.ltb_date >= (observed_since or date.min)

    def is_ending(self) -> bool:
        """Whether its LTB has passed or is announced, with or without a date."""
        return self.ltb_date is not None or stage_of(self.status) in ("last_buy", "ended")
