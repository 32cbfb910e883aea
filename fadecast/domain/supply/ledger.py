"""The inputs that plans and recommendations rest on: cases, supply and demand."""

from collections import ChainMap, defaultdict
from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from fadecast.domain.supply.cases import KeptCase, by_plain_name, update_case
from fadecast.domain.supply.demand import wear_of
from fadecast.errors import InputError
from fadecast.messages.envelopes import unwrap
from fadecast.messages.outputs import Record
from fadecast.messages.supply import Demand, Supply
from fadecast.models.planner.wear import FleetWear

ENTRY_TYPES: dict[str, type[BaseModel]] = {"cases": KeptCase, "supply": Supply, "demand": Demand}


def update_supply(fields: Mapping[str, Any], known: Mapping[str, Supply]) -> Supply:
    """The part's supply after a message. Raises pydantic's ValidationError."""
    message = Supply.model_validate(fields)
    before = known.get(message.part_number)
    return before.model_copy(update=message.model_dump(exclude_unset=True)) if before else message


class Ledger:
    def __init__(self) -> None:
        self.cases: dict[str, KeptCase] = {}
        self.supply: dict[str, Supply] = {}
        self.demand: dict[str, Demand] = {}
        self.cases_of: defaultdict[str, set[str]] = defaultdict(set)
        self.demand_of: defaultdict[str, set[str]] = defaultdict(set)
        # What has changed since the processor last looked.
        self.stale_parts: set[str] = set()
        self.stale_cases: set[str] = set()
        self.stale_history = True

    def read(self, kind: str, record: Record) -> dict[str, Any]:
        """The new values by key, with None for a removal. It raises on a bad record, and changes nothing."""
        key = (record.key or b"").decode(errors="replace").strip()
        if record.value is None:
            if not key:
                raise InputError("a tombstone needs a key")
            return {key: None}
        changes: dict[str, Any] = {}
        for fields in map(by_plain_name, unwrap(record.value)):
            if kind == "cases":
                case = update_case(_keyed("case_id", key) | fields, ChainMap(changes, self.cases))
                changes[case.case_id] = case
            elif kind == "supply":
                supply = update_supply(_keyed("part_number", key) | fields, ChainMap(changes, self.supply))
                changes[supply.part_number] = supply
            else:
                demand = Demand.model_validate(fields)
                changes[f"{demand.part_number}/{demand.partition}"] = (
                    demand if demand.cohorts or demand.silent else None
                )
        return changes

    def put(self, kind: str, key: str, value: Any) -> bool:
        """Set one value, or remove it with None. Returns whether that changed anything."""
        values: dict[str, Any] = getattr(self, kind)
        before = values.get(key)
        if value == before:
            return False
        if value is None:
            del values[key]
        else:
            values[key] = value
        index = {"cases": self.cases_of, "demand": self.demand_of}.get(kind)
        for entry, present in ((before, False), (value, True)):
            if entry is None:
                continue
            if kind == "cases":
                self.stale_cases.add(key)
                self.stale_history |= entry.resolution is not None
            if part := entry.part_number:
                self.stale_parts.add(part)
                if index is not None:
                    (index[part].add if present else index[part].discard)(key)
                    if not index[part]:
                        del index[part]
        return True

    def is_planned(self, part_number: str) -> bool:
        return part_number in self.supply or part_number in self.demand_of

    def cohorts(self, part_number: str) -> FleetWear | None:
        keys = self.demand_of.get(part_number)
        return wear_of(self.demand[key] for key in keys) if keys else None


def _keyed(name: str, key: str) -> dict[str, Any]:
    return {name: key} if key else {}
