"""How a part is sold: its prices, and the sizes that an order can have."""

import math
from typing import NamedTuple

import numpy as np

from fadecast.models.periods import YEAR_DAYS
from fadecast.models.planner.counts import Floats, scalar


class Terms(NamedTuple):
    """What is held of a part, and how it is bought."""

    held: float
    quantities: Floats  # ascending, from 0: the smallest order at each price
    prices: Floats
    new_price: float  # of the part that takes over, or NaN where it costs the same
    minimum_order: float
    order_multiple: float
    lead_days: float
    shelf_days: float
    holding_rate: float
    daily_gap_cost: float
    on_sale: bool
    order_now: bool  # the LTB is so near that the next order is the last. It is delivered as needed until the LTB

    def shared(self, share: float) -> "Terms":
        """The terms of a product that has this share of the part's demand."""
        return self._replace(
            held=self.held * share,
            quantities=self.quantities * share,
            minimum_order=self.minimum_order * share,
            order_multiple=max(self.order_multiple * share, 1.0),
            daily_gap_cost=self.daily_gap_cost * share,
        )


@scalar
def order_size(terms: Terms, wanted: float, stored_days: float) -> float:
    """An order for at least `wanted` units. It is raised to a price break where that pays for storing the surplus."""
    if wanted <= 0:
        return 0.0
    storage = terms.holding_rate * min(stored_days, terms.shelf_days) / YEAR_DAYS
    best, least = 0.0, math.inf
    for quantity in terms.quantities:
        order = rounded_up(terms, max(wanted, quantity))
        cost = price_at(terms, order) * (order + storage * (order - wanted))
        if cost < least:
            best, least = order, cost
    return best


@scalar
def price_at(terms: Terms, units: float) -> float:
    place = len(terms.quantities) - 1
    while place > 0 and terms.quantities[place] > units:
        place -= 1
    return terms.prices[place]


@scalar
def rounded_up(terms: Terms, units: float) -> float:
    return np.ceil(max(units, terms.minimum_order) / terms.order_multiple) * terms.order_multiple
