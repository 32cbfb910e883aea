"""When a part's supply ends, from its catalog, its BOM lines and its cases; and which alternate could follow it."""

import re
from datetime import date
from typing import Literal, NamedTuple

from fadecast.domain.catalog.brief import LtbBrief
from fadecast.domain.catalog.identity import plain_number
from fadecast.domain.supply.facts import PartFacts
from fadecast.messages.parts import LtbForecast, Source
from fadecast.models.ltb.parts import Stage, rank_of_stage, stage_of, tells_stage
from fadecast.spelling.text import fold, quoted

_NOT_YET_SOLD = re.compile(
    "preview|prelim|preprod|prerelease|sampl|proto|develop|propos|target|evaluation|qualification|coming|announced"
)


class Ending(NamedTuple):
    source: Source | Literal["unlisted"]
    stage: Stage | None = None
    status: str | None = None
    ltb_date: date | None = None
    earliest: date | None = None
    latest: date | None = None
    dates: tuple[date, ...] = ()
    """Equally likely LTB dates. A part that is on sale with no end in sight has none."""
    chance_1y: float | None = None
    note: str | None = None
    is_disputed: bool = False


def ending_of(facts: PartFacts, today: date) -> Ending:
    """The catalog's, unless a BOM or a case knows more: a date where it has none, or a status that is further on."""
    ending = _listed(facts.found.forecast)
    lines = [line for _, line in facts.placings]
    statuses = sorted({line.status for line in lines if line.status and tells_stage(line.status)})
    if status := max(statuses, key=lambda status: rank_of_stage(stage_of(status)), default=None):
        ending = _with_status(ending, status)
    stated = [line.ltb_date for line in lines if line.ltb_date]
    is_sooner = ending.source == "announced" and any(day < (ending.ltb_date or day) for day in stated)
    note = f"The BOM's LTB date is used. The catalog has {ending.ltb_date}." if is_sooner else None
    stated += [case.ltb_date for case in facts.cases if case.ltb_date]
    has_passed = any(case.ltb_date and case.ltb_date < today for case in facts.cases)
    has_passed |= ending.ltb_date is None and any(day < today for day in stated)
    if stated and (has_passed or is_sooner or ending.source not in ("announced", "ended")):
        day = min(stated)
        source, stage = ("announced", "last_buy") if day >= today else ("ended", "ended")
        ending = Ending(source, stage, ending.status, day, day, day, (day,), note=note)  # type: ignore[arg-type]
    if ending.source == "announced" and "ended" in map(stage_of, (ending.status, status)):
        note = "A status says that the part has ended, though its LTB date is ahead: ask the maker which is right."
        return ending._replace(is_disputed=True, note=note)
    if not ending.dates and ending.stage in ("last_buy", "ended"):
        return ending._replace(dates=(today,))  # it may be any day
    return ending


def _listed(forecast: LtbForecast | LtbBrief | None) -> Ending:
    if forecast is None:
        return Ending("unlisted")
    dates = forecast.ltb_date, forecast.earliest, forecast.latest, tuple(forecast.quantiles)
    chance = forecast.chance_1y if forecast.source == "forecast" else None
    return Ending(forecast.source, forecast.stage, forecast.status, *dates, chance)


def _with_status(ending: Ending, status: str) -> Ending:
    stage = stage_of(status)
    if rank_of_stage(stage) <= rank_of_stage(ending.stage):
        return ending._replace(status=ending.status or (status if stage == ending.stage else None))
    if ending.source == "announced":
        return ending
    note = ending.status and f"The BOM's status is used. The catalog has {quoted(ending.status)}."
    if stage in ("last_buy", "ended"):
        return Ending("ended" if stage == "ended" else "withheld", stage, status, note=note)
    return ending._replace(stage=stage, status=status, note=note)


def alternates_of(facts: PartFacts) -> tuple[list[str], str | None]:
    """Each alternate with its status, and the first that is in production and approved wherever the part is used."""
    described: dict[str, str] = {}
    in_production = []
    for alternate, found in facts.alternates:
        ending = _listed(found.forecast)
        if alternate.status and tells_stage(alternate.status):
            ending = _with_status(ending, alternate.status)
        number = plain_number(alternate.part_number)
        said = ending.status or (f"LTB {ending.ltb_date}" if ending.stage == "last_buy" else ending.stage)
        described.setdefault(number, f"{alternate.part_number} ({said or 'status not known'})")
        everywhere = all(
            any(plain_number(one.part_number) == number for one in line.alternates) for _, line in facts.placings
        )
        if everywhere and ending.stage == "active" and not _NOT_YET_SOLD.search(fold(ending.status or "")):
            in_production.append(alternate.part_number)
    return list(described.values()), next(iter(in_production), None)
