"""The messages of the `parts` and `ltb` topics. The key of both is the part number."""

import json
from datetime import date
from functools import lru_cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fadecast import limits
from fadecast.models.ltb.parts import Part, stage_of
from fadecast.spelling.dates import parse_date
from fadecast.spelling.text import BLANKS, snake

Source = Literal["forecast", "announced", "ended", "withheld"]

# Databases write a date far away where they mean that there is none.
_REAL_YEARS = range(1901, 2099)
_CORE = ("manufacturer", "family", "status", "introduced", "ltb_date")
_read_date = lru_cache(maxsize=2**15)(parse_date)


@lru_cache(maxsize=4096)
def _field(name: str) -> str | None:
    """The one spelling of a field's name, or None for what is no part of the part, such as a collector's stamp."""
    return None if name.startswith("_") or snake(name) == "time" else snake(name)


def _text(value: Any) -> str | None:
    text = value.strip() if isinstance(value, str) else json.dumps(value, sort_keys=True)
    return None if text in BLANKS else text


def _name(value: Any) -> str | None:
    if isinstance(value, bool | list | dict):
        raise ValueError("must be text")
    return _text(value)


def _day(value: Any) -> date | None:
    day = value if type(value) is date else _read_date(value[:100]) if isinstance(value, str) else parse_date(value)
    return day if day and day.year in _REAL_YEARS else None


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
    manufacturer: _Name = None
    family: _Name = Field(None, description="Parts that are made, and tend to end, together")
    status: _Name = Field(None, description="Such as Active, NRND, Last Time Buy or Obsolete. None means active")
    introduced: _Day = None
    ltb_date: _Day = Field(None, description="The date announced, or passed. Null withdraws a notice")
    replace: bool = Field(False, description="This is the whole part: clear the fields that it leaves out")

    @model_validator(mode="before")
    @classmethod
    def _spell_fields(cls, given: dict[str, Any]) -> dict[str, Any]:
        fields = {}
        for name, value in given.items():
            field = _field(name)
            if field == "replace" and str(value).lower() not in ("true", "false"):
                field = "replacement"  # a catalog's own column
            if field and (field == name or field not in given):
                fields[field] = value
        return fields

    def applied_to(self, before: Part | None) -> Part:
        part = Part(self.part_number) if before is None or self.replace else before
        given = {name: getattr(self, name) for name in _CORE if name in self.model_fields_set}
        if part.ltb_date and given.get("ltb_date", True) is None and stage_of(part.status) == "last_buy":
            given.setdefault("status", None)  # the status came with the notice, and goes with it
        changes = {name: None if value is None else _text(value) for name, value in (self.model_extra or {}).items()}
        features = {name: value for name, value in {**part.features, **changes}.items() if value is not None}
        return part._replace(**given, features=features)


class LtbForecast(BaseModel):
    """When a part can last be bought, and how that is known. A tombstone follows a part's removal from the catalog."""

    model_config = ConfigDict(frozen=True)

    id: str = Field("", description="A digest of the other fields, so it changes exactly when they do")
    part_number: str
    manufacturer: str | None = None
    family: str | None = None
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
