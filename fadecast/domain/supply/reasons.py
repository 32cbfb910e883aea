"""A plan in a few sentences."""

from fadecast.domain.supply.situation import LONGEST_SUPPORT_YEARS, Situation
from fadecast.messages.plans import Plan
from fadecast.spelling.text import quoted


def reason_for(plan: Plan, part: Situation) -> str:
    if part.support_until <= part.today:
        return f"Support ends on {plan.support_until}, so no more spares are needed."
    if plan.shortfall == 0:
        return f"Stock and orders last until support ends on {plan.support_until}."
    sentences = [_ending(plan, part), *_obstacle(plan, part), *_purchase(plan, part), *_change(plan, part)]
    if plan.gap_months:
        months = f"{plan.gap_months:.0f}" if plan.gap_months >= 2 else f"{plan.gap_months:g}"
        sentences.append(f"Expect {months} months with no parts.")
    return " ".join(sentences)


def _ending(plan: Plan, part: Situation) -> str:
    status = quoted(plan.lifecycle_status)
    if plan.ltb_source == "ended":
        return "The part is no longer sold."
    if plan.ltb_source == "announced":
        return f"The LTB is announced for {plan.ltb_date}."
    if plan.ltb_date:
        sooner = f", and may come by {plan.ltb_earliest}" if plan.ltb_earliest else ""
        return f"The LTB is forecast for {plan.ltb_date}{sooner}."
    if plan.lifecycle == "last_buy":
        return f"Its status is {status}, with no date: it may still be bought, so ask the maker for the date now."
    if plan.lifecycle == "declining":
        return "The part is not recommended for new designs, and has no LTB date yet."
    if plan.lifecycle == "active":
        return "The part is on sale, with no LTB date."
    if plan.match == "ambiguous":
        return "Its life cycle is not known until you confirm its match in the catalog."
    if plan.lifecycle_status:
        return f"The status {status} is not known."
    return (
        "The part is not in the catalog." if plan.ltb_source == "unlisted" else "The catalog gives no status or date."
    )


def _obstacle(plan: Plan, part: Situation) -> list[str]:
    if part.problem:
        return [f"Its supply cannot be used: {part.problem}."]
    if part.is_too_far:
        return [f"support_until is more than {LONGEST_SUPPORT_YEARS} years ahead: give the real end of support."]
    if plan.status == "unplanned":
        return ["Demand is not known: give builds_per_year, readings, yearly_use, or failure_rate and in_service."]
    if part.decision and not part.decided:
        return [f"Case {part.decision.case_id} decided on {_words(part.decision.resolution)}, which no longer works."]
    return []


def _purchase(plan: Plan, part: Situation) -> list[str]:
    if plan.status == "unplanned":
        return []
    if part.outlasts_support:
        return ["That is after its last use, so routine orders will do."]
    if not part.is_exposed:
        return ["Order as usual."]
    lack = f"Stock and orders are {plan.shortfall:,} short of {plan.support_until}"
    if part.supply.stock is None and not plan.on_order:
        lack = f"With no stock given, {plan.shortfall:,} are needed until {plan.support_until}"
        if plan.last_buy_quantity is None:
            return [f"{lack}."]
    if plan.last_buy_quantity is None:
        return [f"{lack}, and may run out on {plan.runs_out_earliest or plan.support_until}."]
    if not plan.last_buy_quantity:
        enough = "Routine orders" if plan.routine_quantity else "Stock and orders"
        return [f"{enough} will do until {plan.switch_date or plan.support_until}."]
    order = "a last buy" if plan.switch_date is None else f"a bridge buy until {plan.switch_date}"
    if plan.routine_quantity is None:
        return [f"{lack}, so {order} takes {plan.last_buy_quantity:,} from today."]
    about = "up to " * (plan.ltb_source == "forecast")
    return [f"{lack}. Order as usual until the LTB, when {order} takes {about}{plan.last_buy_quantity:,}."]


def _change(plan: Plan, part: Situation) -> list[str]:
    products = ", ".join(map(quoted, plan.redesigned_in))
    is_redesigned = plan.resolution in ("minor_redesign", "major_redesign")
    sentences = [f"That allows for the redesign of {products}."] if products and not is_redesigned else []
    if plan.decided_in:
        return [*sentences, f"Case {plan.decided_in} decided on {_words(plan.resolution)}."]
    if products and is_redesigned:
        if part.evidence and len(plan.redesigned_in) == len(part.evidence.draws):
            return [f"The redesign of {products} replaces it."]
        by = f" by {plan.switch_date}" if plan.switch_date else ""
        return [f"Other products use it, so besides the redesign of {products} it needs {_words(plan.resolution)}{by}."]
    if plan.resolution == "substitution" and part.alternate:
        return [*sentences, f"Its alternate, {part.alternate}, is in production."]
    if plan.resolution not in (None, "last_buy"):
        advice = f"{'when it ends, ' * (plan.ltb_source == 'forecast')}{_words(plan.resolution)} costs least."
        return [*sentences, advice.capitalize()]
    if plan.resolution is None and "last_buy" in plan.ruled_out:
        why = "" if plan.ltb_source == "ended" else f"No last buy for life, since {plan.ruled_out['last_buy']}. "
        what = "a redesign" if "substitution" in plan.ruled_out else "a substitute or a redesign"
        return [*sentences, f"{why}It needs {what}."]
    return sentences


def _words(resolution: str | None) -> str:
    return "stock" if resolution == "stock" else f"a {str(resolution).replace('_', ' ')}"
