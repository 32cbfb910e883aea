"""The message by which each readings partition tells the planner how its devices of one part are wearing."""

import math

from numpy.typing import ArrayLike

from fadecast.messages.supply import Demand
from fadecast.models.planner.wear import summarise_wear


def demand_message(
    part_number: str,
    partition: int,
    age_hours: ArrayLike,
    remaining_hours: ArrayLike,
    duty_cycle: ArrayLike,
    unseen_hours: ArrayLike = 0.0,
    former_life_hours: ArrayLike = math.nan,
) -> tuple[bytes, bytes]:
    """The demand topic's key and value, from the arrays of `summarise_wear`. Empty ones withdraw the part."""
    cohorts = summarise_wear(age_hours, remaining_hours, duty_cycle, unseen_hours, former_life_hours)
    demand = Demand.model_construct(part_number=part_number, partition=partition, cohorts=cohorts.tolist())
    return f"{part_number}/{partition}".encode(), demand.model_dump_json().encode()
