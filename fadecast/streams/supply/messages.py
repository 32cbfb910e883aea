"""The messages on the cases, supply, demand, resolutions and plans topics."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from fadecast import limits
from fadecast.models.planner.wear import CELLS, WIDTH
from fadecast.models.resolution import Resolution

Id = Annotated[str, Field(min_length=1, max_length=limits.ID_LENGTH)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Sum = Annotated[int, Field(ge=0, le=2**48)]


class Case(BaseModel):
    """An obsolescence case, keyed by `case_id`. Any other field is a feature."""

    model_config = ConfigDict(extra="allow")

    case_id: Id
    part_number: Id | None = None
    resolution: Resolution | None = Field(None, description="The decision. A case without one is open")


class Supply(BaseModel):
    """What you hold and use of a part, keyed by `part_number`. Absent fields keep their value, and null clears one."""

    model_config = ConfigDict(allow_inf_nan=False)

    part_number: Id
    stock: Amount | None = Field(None, description="Units on the shelf")
    on_order: Amount | None = Field(None, description="Units ordered and not yet received")
    yearly_use: Amount | None = Field(None, description="Units used a year, beside measured wear and `failure_rate`")
    failure_rate: Amount | None = Field(None, description="Random failures a year per unit in service")
    in_service: Amount | None = Field(None, description="Units in service, monitored or not")
    hours_per_day: float | None = Field(None, gt=0, le=24, description="Of devices whose readings carry no time")
    support_until: date | None = Field(None, description="The last day on which spares are needed")
    qualification_months: float | None = Field(None, ge=0, le=600, description="Time to qualify a replacement part")
    order_multiple: int | None = Field(None, ge=1, le=10**9)
    unit_cost: Amount | None = None
    holding_rate: float | None = Field(None, ge=0, le=1, description="A year's storage, as a share of `unit_cost`")
    substitution_cost: Amount | None = Field(None, description="One-off cost of qualifying a substitute")
    substitute_unit_cost: Amount | None = Field(None, description="Of the part that takes over. Default: `unit_cost`")
    minor_redesign_cost: Amount | None = Field(None, description="One-off cost")
    major_redesign_cost: Amount | None = Field(None, description="One-off cost")
    used_in: str | None = Field(None, description="The products that use the part")


class Demand(BaseModel):
    """How one readings partition's devices of one part are wearing. The key is `<part_number>/<partition>`."""

    part_number: Id
    partition: int = Field(ge=0)
    cohorts: list[Annotated[list[Sum], Field(min_length=WIDTH, max_length=WIDTH)]] = Field(
        max_length=CELLS,
        description="Per cohort of like devices: its cell, its devices, then their sums of age, median remaining "
        "hours, ln(P50/P10) and ln(P90/P50) of whole life, duty cycle (these three times 10,000) and hours unseen",
    )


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


class Quarter(BaseModel):
    """Demand from today to the end of a calendar quarter, or of support."""

    until: date
    expected: float = Field(description="Units in this quarter alone")
    cumulative: float = Field(description="Units since today")
    cumulative_high: int = Field(description="Units since today, at the service level")


PlanStatus = Literal["short", "watch", "covered", "unplanned"]


class Plan(BaseModel):
    """How many of a part to buy, and by when. Keyed by `part_number`; a tombstone withdraws the plan."""

    id: str = Field("", description="`<part_number>:<digest of the other fields>`")
    part_number: str
    status: PlanStatus = Field(
        description="short: supply is ending, and stock and orders are too few. watch: too few, with time in hand. "
        "covered: enough, or on sale until support ends. unplanned: demand is not known"
    )
    reason: str = Field(description="The plan in a sentence")
    act_by: date | None = Field(None, description="The earliest likely LTB date, less the qualification time")
    last_buy_quantity: int | None = Field(
        None,
        description="Units to order, rounded up to the order multiple. With a forecast date, it is the final order, "
        "after routine ones until that date. Absent once the part has ended",
    )
    shortfall: int | None = Field(None, description="`demand_high` less stock and orders")
    runs_out: date | None = Field(None, description="When stock and orders are gone, at even odds")
    runs_out_earliest: date | None = Field(None, description="Until when they last, at the service level")
    chance_covered: float | None = Field(None, description="That stock and orders reach the end of support")
    resolution: Resolution | None = Field(None, description="The cheapest that is possible, or the least disruptive")
    costs: dict[Resolution, float] = Field({}, description="Of each possible resolution whose costs were given")
    ruled_out: dict[Resolution, str] = Field({}, description="Each impossible resolution, and why")
    ltb_source: Literal["forecast", "announced", "ended", "withheld", "unlisted"]
    ltb_date: date | None = None
    ltb_earliest: date | None = None
    ltb_latest: date | None = None
    support_until: date
    service_level: float
    stock: int = 0
    on_order: int = 0
    devices: int = Field(0, description="Monitored devices")
    demand_from: list[Literal["wear", "failure_rate", "yearly_use"]] = []
    demand_expected: float | None = Field(None, description="Units from today to the end of support")
    demand_high: int | None = Field(None, description="The same, at the service level")
    quarters: list[Quarter] = []
    used_in: str | None = None
    missing: list[str] = Field([], description="Supply fields that were not given, and that matter to this plan")
    notes: list[str] = Field([], description="What the plan had to assume")
