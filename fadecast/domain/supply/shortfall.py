"""The shortfall alert: one episode for as long as a part is ending and too few are held."""

from datetime import date, datetime

from pydantic import BaseModel

from fadecast.domain.supply.gist import Gist
from fadecast.messages.alerts import SHORTFALL
from fadecast.messages.outputs import Outputs

# These hold no figure, since an alert is not sent again when its plan changes.
RAISED = "Supply of the part is ending, and stock and orders will not last until the end of support. See its plan."
CLEARED = "The part's plan no longer shows a shortfall."


class PlanRecord(BaseModel):
    """What was last published of a part. It outlives the plan, so that an episode's number is never used twice."""

    id: str | None = None
    short: bool = False
    episode: int = 0
    alert_open: bool = False


def follow_shortfall(
    record: PlanRecord, part_number: str, plan: Gist | None, today: date, now: datetime | None, outputs: Outputs
) -> None:
    """Raise or clear the part's alert, and note that in `record`."""
    is_open = plan is not None and (_lasts(plan, today) if record.alert_open else _begins(plan, record))
    if is_open == record.alert_open:
        return
    record.episode += is_open
    record.alert_open = is_open
    message = RAISED if is_open else CLEARED
    SHORTFALL.publish(outputs, record.episode, raised=is_open, message=message, part_number=part_number, time=now)


def _begins(plan: Gist, record: PlanRecord) -> bool:
    # Someone who bought just what the plan said is not alerted again for one more unit, but when the risk has doubled.
    doubled = 1 - (plan.chance_covered or 0) > 2 * (1 - plan.service_level)
    return plan.status == "short" and (doubled or not record.episode)


def _lasts(plan: Gist, today: date) -> bool:
    # A forecast date that drifts just past the lead time ends nothing while the date to act is still behind us.
    return plan.status == "short" or (plan.status == "watch" and plan.act_by is not None and plan.act_by <= today)
