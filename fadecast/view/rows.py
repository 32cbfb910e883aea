"""The rows of the page's tables. Each is a few fields of a message, of which the first is its key.

They ask for little, so that the page also reads the frames of the file commands and the output of other releases.
A table's export has these fields.
"""

from datetime import date, datetime

from msgspec import Struct

from fadecast.messages.plans import Urgency


class Row(Struct, gc=False):
    """No row refers to another, so the garbage collector need not walk through a large fleet."""


class DeviceRow(Row):
    device_id: str
    hours: float
    site: str | None = None
    unit_id: str | None = None
    lot: str | None = None
    part_number: str | None = None
    health: str | None = None
    measured_output: float | None = None
    fouling_share: float | None = None
    remaining_hours_p10: float | None = None
    remaining_hours_p50: float | None = None
    remaining_hours_p90: float | None = None
    threshold_date_p10: date | None = None
    threshold_date_p50: date | None = None
    withheld: str | None = None
    flags: tuple[str, ...] | None = None
    time: datetime | None = None
    model_version: str | None = None


class UnitRow(Row):
    unit_id: str
    site: str | None = None
    devices: int | None = None
    health: str | None = None
    output: float | None = None
    output_if_cleaned: float | None = None
    limit: float | None = None
    remaining_hours_p10: float | None = None
    remaining_hours_p50: float | None = None
    remaining_hours_p90: float | None = None
    limit_date_p10: date | None = None
    limit_date_p50: date | None = None
    clean_by: date | None = None
    until: date | None = None
    replace_count: int | None = None
    replace: tuple[str, ...] | None = None
    replacing_suffices: bool | None = None
    withheld: str | None = None


class PartRow(Row, kw_only=True):
    key: str = ""  # the record's, which names the maker too where two makers share a number
    part_number: str
    manufacturer: str | None = None
    family: str | None = None
    stage: str | None = None
    source: str | None = None
    ltb_date: date | None = None
    earliest: date | None = None
    latest: date | None = None
    chance_1y: float | None = None


class PlanRow(Row, kw_only=True):
    key: str = ""  # likewise
    part_number: str
    mpn: str | None = None
    manufacturer: str | None = None
    description: str | None = None
    used_in: str | None = None
    match: str | None = None
    lifecycle: str | None = None
    urgency: Urgency | None = None
    status: str | None = None
    ltb_source: str | None = None
    ltb_date: date | None = None
    ltb_chance_1y: float | None = None
    act_by: date | None = None
    order_by: date | None = None
    last_buy_quantity: int | None = None
    unit_price: float | None = None
    order_value: float | None = None
    runs_out: date | None = None
    resolution: str | None = None
    reason: str | None = None


class ProductRow(Row):
    product: str
    parts: int | None = None
    lifecycles: dict[str, int | None] | None = None
    urgencies: dict[str, int | None] | None = None
    start_by: date | None = None
    redesign_date: date | None = None
    cost: float | None = None
    cost_part_by_part: float | None = None
    saving: float | None = None
    reason: str | None = None


class CaseRow(Row):
    case_id: str
    part_number: str | None = None
    state: str | None = None
    resolution: str | None = None
    probability: float | None = None
    unfamiliar: bool | None = None
    uncertain: bool | None = None


class AlertRow(Row):
    id: str
    kind: str
    state: str | None = None
    severity: str | None = None
    device_id: str | None = None
    part_number: str | None = None
    site: str | None = None
    unit_id: str | None = None
    lot: str | None = None
    time: datetime | None = None
    hours: float | None = None
    life: int | None = None
    message: str | None = None
    factor: float | None = None
    factor_low: float | None = None
    factor_high: float | None = None


ROWS: dict[str, type[Row]] = {
    "forecasts": DeviceRow,
    "units": UnitRow,
    "redesigns": ProductRow,
    "plans": PlanRow,
    "ltb": PartRow,
    "resolutions": CaseRow,
    "alerts": AlertRow,
}
"""By kind of topic."""


def key_text(key: bytes | None) -> str:
    """A record's key, as rows are named by it."""
    return (key or b"").decode(errors="replace")
