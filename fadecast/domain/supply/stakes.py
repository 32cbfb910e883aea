"""What a product has at stake in one of its parts."""

import math
from datetime import date
from typing import NamedTuple

from fadecast.domain.supply.situation import CHANGES, Situation
from fadecast.messages.bom import Product
from fadecast.models.planner.courses import Change, Outlook, least_cost
from fadecast.models.resolution import Resolution

REDESIGNS = CHANGES[1:]


class Stake(NamedTuple):
    """What one product's share in an exposed part costs."""

    cost_alone: float  # infinite where no course is open
    resolution: Resolution | None  # by which a redesign could replace the part
    change: Change
    last_day: float  # of the product's need
    last_delivery_day: float | None  # where the LTB has just one date
    most_redesigns: int  # of the part's products. A decision for a last buy or a substitution keeps it in one


class Share(NamedTuple):
    """All that a product's advice needs to know of one of its parts."""

    support_until: date | None
    stake: Stake | None  # None if the part is not exposed, or its cost is not known
    is_uncosted: bool  # whether it has no stake, though it may end too soon

    def without_redesign(self) -> "Share":
        return self._replace(stake=self.stake and self.stake._replace(resolution=None))


def share_in(part: Situation, product: Product) -> tuple[Share, Outlook | None]:
    """With the outlook for the product's own demand, if it has a stake."""
    support_until = next(use.support_until for use in part.uses if use.product == product.product)
    if found := _stake_in(part, product):
        return Share(support_until, found[0], False), found[1]
    return Share(support_until, None, _may_be_exposed(part)), None


def _stake_in(part: Situation, product: Product) -> tuple[Stake, Outlook] | None:
    if not (part.is_exposed and part.evidence and part.outlook and product.product in part.evidence.draws):
        return None
    outlook, courses = part.outlook, part.courses
    if len(part.evidence.draws) > 1:
        need = part.evidence.need([product.product])
        share = float(need.cumulative.mean[-1] / max(outlook.line.used[-1], 1e-9))
        outlook = part.outlook_on(need, share)
        courses = part.courses_on(outlook, share)
    possible = part.open_courses(courses)
    if "last_buy" in possible and not part.is_priced:
        return None
    cost_alone = least_cost(possible.values())

    # What a case decided for the part serves only the products that no redesign takes it out of.
    is_kept = part.decided in possible and part.decided not in REDESIGNS
    most_redesigns = len(part.evidence.draws) - is_kept
    decided = None if is_kept and most_redesigns else part.decided
    names = [name for name in REDESIGNS if name not in part.ruled_out and decided in (None, name)]
    priced = {name: cost for name in names if (cost := part.one_off(name)) is not None}
    resolution = min(priced, key=priced.__getitem__, default=None)
    if resolution is None and product.redesign_cost is not None:
        resolution = next(iter(names), None)
    cost = max(priced.get(resolution, 0.0) if resolution else 0.0, product.redesign_cost or 0.0)
    if not possible and resolution is None:
        return None
    if decided and resolution and not priced:
        cost_alone = math.inf  # the decision stands, and only the product says what it costs
    announced = float(outlook.ltb_days[0]) + outlook.terms.lead_days if len(outlook.ltb_days) == 1 else None
    change = Change(cost, part.redesign_days(product))
    return Stake(float(cost_alone), resolution, change, outlook.end, announced, most_redesigns), outlook


def _may_be_exposed(part: Situation) -> bool:
    is_ending = bool(part.ending.dates) and not part.outlasts_support and part.support_until > part.today
    return is_ending and (part.outlook is None or part.shortfall > 0)
