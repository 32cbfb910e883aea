"""The messages on the cases, supply, demand, resolutions and plans topics."""

import hashlib
import json
import re
from datetime import date
from typing import Annotated, Literal

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator
from typing_extensions import TypedDict

from fadecast import limits
from fadecast.models.planner import wear
from fadecast.models.resolution import Resolution
from fadecast.spelling.dates import parse_date
from fadecast.spelling.text import fold, is_missing

SPELLINGS: dict[Resolution, str] = {
    "stock": "stock existingstock usestock",
    "last_buy": "lastbuy lasttimebuy lifetimebuy lastbuyorder ltb lbo",
    "substitution": "substitution substitute",
    "minor_redesign": "minorredesign redesignminor redesignmineur",
    "major_redesign": "majorredesign redesignmajor redesignmajeur",
}
_BY_SPELLING = {word: name for name, words in SPELLINGS.items() for word in words.split()}


def _resolution(value: object) -> object:
    if not isinstance(value, str):
        return value
    return None if is_missing(value) or fold(value) in ("open", "undecided") else _BY_SPELLING.get(fold(value), value)


def _resolutions(value: object) -> object:
    words = re.split("[;,]", value) if isinstance(value, str) else value or []
    return [name for name in map(_resolution, words) if name is not None] if isinstance(words, list) else value


def _date(value: object) -> object:
    return parse_date(str(value)) if isinstance(value, str | int) else value


def _identifier(value: object) -> object:
    return str(value).strip() if type(value) in (str, int) else value


Id = Annotated[str, Field(min_length=1, max_length=limits.ID_LENGTH), BeforeValidator(_identifier)]
Day = Annotated[date | None, BeforeValidator(_date)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Count = Annotated[float, Field(ge=0, le=1e10)]
Sum = Annotated[int, Field(ge=0, le=2**48)]


class Case(BaseModel):
    """An obsolescence case, keyed by `case_id`. Any other field is a feature, and a supply field also feeds its plan.

    Absent fields keep their value, and null clears one. Only another decision, or a tombstone, undoes a decision.
    """

    model_config = ConfigDict(extra="allow")

    case_id: Id
    part_number: Id | None = None
    resolution: Annotated[Resolution | None, BeforeValidator(_resolution)] = Field(
        None, description="The decision. A case without one is open"
    )
    ltb_date: Day = Field(None, description="The announced LTB date, where the catalog does not have it")
    ruled_out: Annotated[list[Resolution], BeforeValidator(_resolutions)] = Field(
        [], description="Resolutions that you know to be impossible"
    )


class Supply(BaseModel):
    """What you hold and use of a part, keyed by `part_number`. Absent fields keep their value, and null clears one."""

    model_config = ConfigDict(allow_inf_nan=False)

    part_number: Id
    stock: Count | None = Field(None, description="Units on the shelf")
    on_order: Count | None = Field(None, description="Units ordered and not yet received")
    yearly_use: Count | None = Field(
        None, description="Spares used a year, where neither wear nor a failure rate is known"
    )
    production_use: Count | None = Field(None, description="Units built into new products a year, on top of spares")
    failure_rate: float | None = Field(
        None, ge=0, le=100, description="Failures a year per unit in service. Measured wear adds to them"
    )
    in_service: Count | None = Field(None, description="Units in service, monitored or not")
    hours_per_day: float | None = Field(None, gt=0, le=24, description="Of devices whose readings carry no time")
    support_until: Day = Field(None, description="The last day on which spares are needed")
    qualification_months: float | None = Field(None, ge=0, le=600, description="Time to qualify a replacement part")
    order_multiple: int | None = Field(None, ge=1, le=10**9)
    unit_cost: Amount | None = None
    holding_rate: float | None = Field(None, ge=0, le=1, description="A year's storage, as a share of `unit_cost`")
    substitution_cost: Amount | None = Field(None, description="One-off cost of qualifying a substitute")
    substitute_unit_cost: Amount | None = Field(None, description="Of the part that takes over. Default: `unit_cost`")
    minor_redesign_cost: Amount | None = Field(None, description="One-off cost")
    major_redesign_cost: Amount | None = Field(None, description="One-off cost")
    used_in: str | None = Field(None, max_length=50_000, description="The products that use the part")

    @field_validator("*", mode="before")
    @classmethod
    def _is_no_yes_or_no(cls, value: object) -> object:
        if isinstance(value, bool):
            raise ValueError("must not be true or false")
        return value


class Demand(BaseModel):
    """How one readings partition's devices of one part are wearing. The key is `<part_number>/<partition>`."""

    part_number: Id
    partition: int = Field(ge=0)
    cohorts: list[Annotated[list[Sum], Field(min_length=wear.SHARED, max_length=wear.SHARED)]] = Field(
        max_length=wear.CELLS,
        description="Per cohort of like devices: its cell, its devices, then their sums of age, median remaining "
        "hours, ln(P50/P10) and ln(P90/P50) of whole life, duty cycle (these three times 10,000) and hours unseen",
    )
    shared: list[tuple[Sum, Sum]] = Field(
        [],
        max_length=wear.CELLS,
        description="Per cohort, if known: the sum of the share of a forecast's variance that all devices have in "
        "common (times 10,000), and the devices in that sum",
    )
    ended: list[tuple[Annotated[int, Field(ge=0, lt=len(wear.ENDED_HOURS))], Sum]] = Field(
        [],
        max_length=len(wear.ENDED_HOURS),
        description="Lives that wore out: a bin n, for lives of about 100 × 2^(n/8) hours, and how many are in it",
    )
    watched_hours: Sum = Field(0, description="Clock hours since the first of those lives ended")
    silent: Sum = Field(0, description="Devices that are left out, because they have long been silent")

    @classmethod
    def of(cls, part_number: str, partition: int, fleet: wear.FleetWear) -> "Demand":
        return cls.model_construct(
            part_number=part_number,
            partition=partition,
            cohorts=fleet.cohorts[:, : wear.SHARED].tolist(),
            shared=list(map(tuple, fleet.cohorts[:, wear.SHARED :].tolist())),
            ended=[(place, count) for place, count in enumerate(fleet.ended.tolist()) if count],
            watched_hours=fleet.watched_hours,
            silent=fleet.silent,
        )

    def fleet(self) -> wear.FleetWear:
        shared = self.shared or [(0, 0)] * len(self.cohorts)
        cohorts = np.array([[*cohort, *more] for cohort, more in zip(self.cohorts, shared, strict=True)], np.int64)
        ended = np.zeros(len(wear.ENDED_HOURS), np.int64)
        for place, count in self.ended:
            ended[place] += count
        return wear.FleetWear(cohorts.reshape(-1, wear.WIDTH), ended, self.watched_hours, self.silent)

    @model_validator(mode="after")
    def _are_sums_over_devices(self) -> "Demand":
        if len(self.shared) not in (0, len(self.cohorts)) or not wear.is_possible(self.fleet()):
            raise ValueError("these cohorts are not the sums of any set of devices")
        return self


class SimilarCase(BaseModel):
    case_id: str
    part_number: str | None = None
    resolution: Resolution
    similarity: float = Field(description="1 for the same features, falling to 0")


class Recommendation(BaseModel):
    """What to do about a case, or what was decided. Keyed by `case_id`; a tombstone withdraws the case."""

    id: str = Field("", description="`<case_id>:<digest of the other fields>`")
    case_id: str
    part_number: str | None = None
    state: Literal["open", "decided"]
    resolution: Resolution | None = Field(None, description="Absent where nothing is known to recommend from")
    source: Literal["decision", "history", "planner"] = Field(description="What the resolution rests on")
    probability: float | None = Field(None, description="The chance that you would decide so, when from history")
    probabilities: dict[Resolution, float] | None = None
    unfamiliar: bool = Field(False, description="The case is unlike the decided ones")
    uncertain: bool = Field(False, description="No resolution is clearly ahead")
    reasons: list[str] = []
    similar: list[SimilarCase] = Field([], description="The most similar decided cases")
    ruled_out: dict[Resolution, str] = Field({}, description="Each impossible resolution, and why")
    missing: list[str] = Field([], description="Facts that would improve the answer")
    automatic: bool = Field(False, description="Opened because the part's LTB date is within its lead time")


class Quarter(TypedDict):
    """Demand from today to the end of a calendar quarter, or of support."""

    until: date
    expected: Annotated[float, Field(description="Units in this quarter alone")]
    cumulative: Annotated[float, Field(description="Units since today")]
    cumulative_high: Annotated[int, Field(description="Units since today, at the service level")]


DemandSource = Literal["wear", "failure_rate", "yearly_use", "production_use"]
PlanStatus = Literal["short", "watch", "covered", "unplanned"]


class Plan(BaseModel):
    """How many of a part to buy, and by when. Keyed by `part_number`; a tombstone withdraws the plan."""

    id: str = Field("", description="`<part_number>:<digest of the other fields>`")
    part_number: str
    status: PlanStatus = Field(
        description="short: supply is ending, and stock and orders are too few. watch: too few, but the LTB "
        "date is not announced or within the lead time. "
        "covered: enough, or on sale until support ends. unplanned: demand is not known"
    )
    reason: str = Field(description="The plan in a sentence")
    act_by: date | None = Field(None, description="The earliest likely LTB date, less the qualification time")
    last_buy_quantity: int | None = Field(
        None,
        description="Units to order, rounded up to the order multiple. With a forecast date, it is the final order "
        "after routine ones, and allows for an early date. Absent once the part has ended",
    )
    shortfall: int | None = Field(None, description="`demand_high` less stock and orders")
    runs_out: date | None = Field(None, description="When stock and orders are gone, at even odds")
    runs_out_earliest: date | None = Field(None, description="Until when they last, at the service level")
    chance_covered: float | None = Field(None, description="That stock and orders reach the end of support")
    resolution: Resolution | None = Field(None, description="The cheapest that is possible, or the least disruptive")
    costs: dict[Resolution, float] = Field(
        default_factory=dict, description="Of each possible resolution whose costs were given"
    )
    ruled_out: dict[Resolution, str] = Field(default_factory=dict, description="Each impossible resolution, and why")
    ltb_source: Literal["forecast", "announced", "ended", "withheld", "unlisted"]
    ltb_date: date | None = None
    ltb_earliest: date | None = None
    ltb_latest: date | None = None
    support_until: date
    service_level: float
    stock: int = 0
    on_order: int = 0
    devices: int = Field(0, description="Monitored devices")
    demand_from: list[DemandSource] = Field(default_factory=list)
    demand_expected: float | None = Field(None, description="Units from today to the end of support")
    demand_high: int | None = Field(None, description="The same, at the service level")
    quarters: list[Quarter] = Field(default_factory=list)
    used_in: str | None = None
    missing: list[str] = Field(
        default_factory=list, description="Supply fields that were not given, and that matter to this plan"
    )
    notes: list[str] = Field(default_factory=list, description="What the plan had to assume")


def encode(message: Plan | Recommendation, key: str) -> bytes:
    """The message's JSON. This sets its id, which therefore changes exactly when the message does."""
    body = message.model_dump_json(exclude={"id"}, exclude_none=True).encode()
    message.id = f"{key}:{hashlib.blake2b(body, digest_size=8).hexdigest()}"
    return b'{"id":%b,%b' % (json.dumps(message.id).encode(), body[1:])
