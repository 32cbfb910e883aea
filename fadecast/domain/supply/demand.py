"""The message by which each readings partition tells the planner how its devices of one part are wearing."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from fadecast.messages.supply import Demand
from fadecast.models.planner.wear import FleetWear, add_wear, summarise_wear


def demand_message(part_number: str, partition: int, *arrays: ArrayLike, silent: int = 0) -> tuple[bytes, bytes]:
    """The demand topic's key and value, from the arrays of `summarise_wear`. Empty ones withdraw the part."""
    demand = Demand.of(part_number, partition, summarise_wear(*arrays)._replace(silent=silent))
    return f"{part_number}/{partition}".encode(), demand.model_dump_json().encode()


def wear_of(demands: Iterable[Demand]) -> FleetWear:
    """A part's wear, from the messages of one or more partitions."""
    return add_wear(demand.fleet() for demand in demands)
