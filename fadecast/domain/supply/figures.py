"""One figure for each supply field, where several lines, rows or records of a part each give one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from fadecast.messages.supply import Supply

Rules = Mapping[str, Callable[[list[Any]], Any]]
_FIELDS = frozenset(Supply.model_fields)
_TEXTS = ("part_number", "manufacturer", "description", "used_in")
USE = ("yearly_use", "production_use", "in_service")

# Where nothing adds up, the figure that buys more is the safe one. That is the greatest, but for these.
_SAFEST: Rules = {"shelf_life_months": min, "mtbf_hours": min}
# Each line of a BOM has its own use, and repeats the part's stock.
BOM_LINES: Rules = {**_SAFEST, **dict.fromkeys(USE, sum), "stock": min, "on_order": min}
# Each row of an inventory has its own stock, and repeats the part's use.
LOTS: Rules = {**_SAFEST, "stock": sum, "on_order": sum}
# The records of a part's ordering codes each have their own of both.
ORDERING_CODES: Rules = {**LOTS, **dict.fromkeys(USE, sum)}


def combined(records: Iterable[Supply], rules: Rules) -> tuple[dict[str, Any], list[str]]:
    """The fields that any record gives, and the names of those in which they disagree."""
    stated = [_stated_in(record) for record in records]
    if len(stated) == 1:
        return stated[0], []
    given: dict[str, list[Any]] = {}
    for one in stated:
        for name, value in one.items():
            given.setdefault(name, []).append(value)
    fields, disputed = {}, []
    for name, values in given.items():
        fields[name] = values[0] if len(values) == 1 else _one_of(name, values, rules)
        if values.count(values[0]) < len(values) and name not in _TEXTS and rules.get(name) is not sum:
            disputed.append(name)
    return fields, sorted(disputed)


def _stated_in(record: Supply) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if value is not None and name in _FIELDS}


def _one_of(name: str, values: Sequence[Any], rules: Rules) -> Any:
    if name == "used_in":
        return "; ".join(dict.fromkeys(values))
    return values[0] if name in _TEXTS else rules.get(name, max)(list(values))
