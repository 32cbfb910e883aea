"""What is kept of a plan beside its message. The whole plan would take more memory than all else about the part."""

from datetime import date
from typing import NamedTuple

from fadecast.messages.plans import Health, Plan, PlanStatus, Urgency, rank_of


class Gist(NamedTuple):
    id: str
    lifecycle: Health
    urgency: Urgency
    status: PlanStatus
    act_by: date | None
    chance_covered: float | None
    service_level: float
    rank: tuple[int, date, float, str, str]

    @classmethod
    def of(cls, plan: Plan) -> "Gist":
        """The plan must have its id."""
        chances = plan.chance_covered, plan.service_level
        return cls(plan.id, plan.lifecycle, plan.urgency, plan.status, plan.act_by, *chances, rank_of(vars(plan)))
