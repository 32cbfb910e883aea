"""What the plan and resolution functions share: supply, catalog and wear from files."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.domain.devices.policy import LightPolicy
from fadecast.errors import InputError, explain
from fadecast.messages.parts import LtbForecast
from fadecast.messages.supply import Demand, Supply
from fadecast.models.planner.wear import FleetWear
from fadecast.spelling.dates import parse_date
from fadecast.tables import ReadOptions, Source, Table, read_table

log = logging.getLogger(__name__)

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Facts:
    """What the daemon would hold, had it been sent the files."""

    today: date
    lead_months: float
    ltb: dict[str, LtbForecast]
    supply: dict[str, Supply]
    wear: dict[str, FleetWear]


def read_facts(
    catalog: Source | None,
    supply: Source | None,
    readings: Source | None,
    *,
    as_of: date | str | None,
    model: str | Path | None,
    ltb_policy: LtbPolicy | None,
    light_policy: LightPolicy | None,
    options: ReadOptions | None,
    progress: Progress | None,
) -> Facts:
    today = parse_date(as_of) or datetime.now(UTC).date()
    facts = Facts(today, (ltb_policy or LtbPolicy()).lead_time_months, {}, {}, {})
    if supply is not None:
        facts.supply.update(_read_supply(read_table(supply, "supply", options)))
    if catalog is not None:
        from fadecast.api.ltb import forecast_catalog

        facts.ltb.update(forecast_catalog(catalog, as_of=today, policy=ltb_policy, options=options, progress=progress))
    if readings is not None:
        from fadecast.api.light import demand

        values = demand(readings, as_of=today, model=model, policy=light_policy, options=options, progress=progress)
        for summary in map(Demand.model_validate_json, values):
            facts.wear[summary.part_number] = summary.fleet()
        if not facts.wear:
            raise InputError("no reading names its part, so none can be planned for: add a part_number column")
    return facts


def _read_supply(table: Table) -> dict[str, Supply]:
    supplies: dict[str, Supply] = {}
    first_rows: dict[str, int] = {}
    for row in table.frame.select(*Supply.model_fields, "_row").iter_rows(named=True):
        with naming_row(table, row):
            supply = Supply.model_validate(row)
            if supplies.setdefault(supply.part_number, supply) != supply:
                first = first_rows[supply.part_number]
                raise InputError(f"{supply.part_number!r} has other figures on row {first}. Give each part one row")
            first_rows.setdefault(supply.part_number, row["_row"])
    return supplies


@contextmanager
def naming_row(table: Table, row: Mapping[str, Any]) -> Iterator[None]:
    """Raise a row's fault as an InputError that says where it is."""
    try:
        yield
    except (ValidationError, InputError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise InputError(f"{table.name}, row {row['_row']}: {cause}") from None
