"""The messages of the `parts` and `ltb` topics. The key of both is the part number.

On `ltb` it is `number@maker` where two makers share a number.
"""

import json
import re
from datetime import date
from functools import lru_cache
from sys import intern
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fadecast import limits
from fadecast.models.ltb.parts import Part, Stage, speaks_of_a_seller, stage_of, tells_stage, withdraws_notice
from fadecast.spelling.dates import parse_date
from fadecast.spelling.text import BETWEEN_NUMBERS, BLANKS, fold, snake

Source = Literal["forecast", "announced", "ended", "withheld"]
DATE_FIELDS = ("introduced", "ltb_date", "snapshot_date")

# Databases write a date far away where they mean that there is none.
_REAL_YEARS = range(1901, 2099)
_CORE = ("manufacturer", "family", "status", "introduced", "ltb_date", "same_as")
_SWITCHES = {"replace": "replacement", "exact_number": "exact_part_number"}  # and the names of catalogs' own columns
_ORDERING_CODES = re.compile(
    r"(opn|ordering(code|number|partnumber)|order(code|number)|orderable(part|device)(number|no)?|alias(es)?"
    r"|(dk|digikey|mouser|farnell|newark|lcsc|rs|arrow|distributor)(partnumber|partno|pn|no|stockno))s?"
)
# These sell what makers have ended, and distributors list their stock as Active.
_AFTERMARKET = ("rochester", "flipelectronics", "lansdale")


@lru_cache(maxsize=4096)
def _field(name: str) -> str | None:
    """The one spelling of a field's name, or None for what is no part of the part, such as a collector's stamp."""
    if name.startswith("_") or snake(name) == "time":
        return None
    return "ordering_codes" if _ORDERING_CODES.fullmatch(fold(name)) else snake(name)


def _text(value: Any) -> str | None:
    text = value.strip() if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return None if text in BLANKS else intern(text)  # a catalog says the same few things of most of its parts


def _name(value: Any) -> str | None:
    if isinstance(value, (bool, list, dict)):
        raise ValueError("must be text")
    return _text(value)


def _day(value: Any) -> date | None:
    day = value if type(value) is date else parse_date(value[:100] if isinstance(value, str) else value)
    return day if day and day.year in _REAL_YEARS else None


def _codes(value: Any) -> list[str]:
    texts = map(_name, value if isinstance(value, list | tuple) else [value])
    return [code for text in texts if text for code in map(_text, BETWEEN_NUMBERS.split(text)) if code]


_Name = Annotated[Annotated[str, Field(max_length=limits.ID_LENGTH)] | None, BeforeValidator(_name)]
_Day = Annotated[date | None, BeforeValidator(_day)]


class PartUpdate(BaseModel):
    """A part, or a change to one. Fields left out keep their values, null clears one, and a tombstone removes the part.

    Any other field is a feature, such as `"package": "SOT-23"` or `"voltage": "3.3 V"`. In a field's name, letter
    case does not count, and spaces, hyphens and underscores are alike.
    """

    model_config = ConfigDict(extra="allow")

    part_number: Annotated[str, Field(max_length=limits.ID_LENGTH), BeforeValidator(_name)] = Field(
        description="The record's key serves if this is left out"
    )
    manufacturer: _Name = Field(None, description="Another maker's part with the same number is another part")
    family: _Name = Field(None, description="Parts that are made, and tend to end, together")
    status: _Name = Field(None, description="Such as Active, NRND, Last Time Buy or Obsolete. None means active")
    introduced: _Day = None
    ltb_date: _Day = Field(None, description="The date announced, or passed. Null withdraws a notice")
    snapshot_date: _Day = Field(None, description="The day on which the status stood so. The model learns from these")
    ordering_codes: Annotated[tuple[str, ...], BeforeValidator(_codes)] = Field(
        (), description="Other numbers under which the part is ordered. They add up, and an empty list clears them"
    )
    same_as: _Name = Field(None, description="The part that this number stands for, as a number or `number@maker`")
    replace: bool = Field(False, description="This is the whole part: clear the fields that it leaves out")
    exact_number: bool = Field(False, description="A number that differs in letter case or spaces is another part")

    @model_validator(mode="before")
    @classmethod
    def _spell_fields(cls, given: dict[str, Any]) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for name, value in given.items():
            field = _field(name)
            if field in _SWITCHES and str(value).lower() not in ("true", "false"):
                field = _SWITCHES[field]
            if field == "ordering_codes":
                if value is not None or name == field:
                    fields[field] = [*fields.get(field, ()), *_codes(value)]
            elif field and (field == name or field not in given):
                fields[field] = value
        return fields

    def applied_to(self, before: Part | None) -> Part:
        part = before or Part(self.part_number)
        if self.replace:  # which part it is, and what earlier snapshots showed, stay true
            part = Part(part.part_number, part.manufacturer, seen=part.seen)
        stated = self.model_fields_set
        given = {name: getattr(self, name) for name in _CORE if name in stated}
        if status := self._status():
            given["status"] = status
            if withdraws_notice(status):
                given["ltb_date"] = None
            elif speaks_of_a_seller(status) and tells_stage(part.status):
                del given["status"]  # the maker's word stands
        if part.ltb_date and given.get("ltb_date", True) is None and stage_of(part.status) == "last_buy":
            given.setdefault("status", None)  # the status came with the notice, and goes with it
        if "ordering_codes" in stated:
            codes = {*part.ordering_codes, *self.ordering_codes} if self.ordering_codes else ()
            given["ordering_codes"] = tuple(sorted(codes))
        features = {**part.features}
        for name, value in (self.__pydantic_extra__ or {}).items():
            if value is None or (text := _text(value)) is None:
                features.pop(name, None)
            else:
                features[name] = text
        part = part._replace(**given, features=features)
        if self.snapshot_date and tells_stage(status) and (stage := stage_of(status)):
            return part.seen_at(stage, self.snapshot_date)
        return part

    def _status(self) -> str | None:
        seller = (self.model_extra or {}).get("supplier")
        if isinstance(seller, str) and fold(seller).startswith(_AFTERMARKET) and fold(self.status or "") == "active":
            return f"Active at {seller[: limits.ID_LENGTH]}"
        return self.status


def manufacturer_in(fields: dict[str, Any]) -> str | None:
    """The maker in a record's key, or in a row that was deleted."""
    return next((_text(value) for name, value in fields.items() if _field(name) == "manufacturer"), None)


class LtbForecast(BaseModel):
    """When a part can last be bought, and how that is known. A tombstone follows a part's removal from the catalog."""

    model_config = ConfigDict(frozen=True)

    id: str = Field("", description="A digest of the other fields, so it changes exactly when they do")
    part_number: str
    manufacturer: str | None = None
    family: str | None = None
    description: str | None = None
    status: str | None = Field(None, description="As the catalog writes it")
    stage: Stage | None = Field(None, description="What the status means, or the date if one is given. Null if unknown")
    source: Source = Field(description="Announced dates are still ahead; a part that has ended may have no date")
    ltb_date: date | None = Field(None, description="The date given, or the forecast's median, to the nearest month")
    earliest: date | None = Field(None, description="The start of the 80% interval; a date given is its own interval")
    latest: date | None = Field(None, description="The end of the 80% interval")
    chance_1y: float | None = Field(None, description="The chance of an LTB within a year from now")
    chance_2y: float | None = Field(None, description="The same, within two years")
    chance_5y: float | None = Field(None, description="The same, within five years")
    reason: str = Field(description="Where the date comes from, or why there is none")
    drivers: tuple[str, ...] = Field((), description="The features that move this part's forecast most, and which way")
    similar_parts: tuple[str, ...] = Field((), description="The most similar parts whose LTB date is known")
    quantiles: tuple[date, ...] = Field((), exclude=True, description="Equally likely dates, for the planner only")
