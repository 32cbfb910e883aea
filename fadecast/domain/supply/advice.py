"""A recommendation for each case: from the history where that can speak, from the plan otherwise."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from fadecast.domain.supply.case_facts import facts_of
from fadecast.domain.supply.cases import KeptCase, Precedents
from fadecast.domain.supply.plans import rank_resolutions
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.messages.plans import Plan
from fadecast.messages.supply import Recommendation, SimilarCase
from fadecast.models.resolution import RESOLUTIONS, Resolution
from fadecast.spelling.text import quoted

if TYPE_CHECKING:
    from fadecast.models.resolution.recommender import Opinion, Recommender

LEAST_POSSIBLE_CHANCE = 0.05  # that the history must leave to the possible resolutions
MOST_REASONS = 3
MOST_FACTS = 12


def advise(
    cases: Sequence[KeptCase], plan_of: Callable[[KeptCase], Plan], history: Precedents, policy: PlanPolicy
) -> list[Recommendation]:
    """One answer per case, in order. A decided case gets its decision back."""
    asked = [case.evidence(policy) for case in cases if case.resolution is None]
    # Where the history shows that such a fact has not stopped a resolution, the model weighs it.
    overruled = {past.resolution for past in history.cases if asked and past.resolution in facts_of(past).ruled_out}
    opinions = iter(history.model.opinions(asked) if history.model else ())
    return [
        _decision(case)
        if case.resolution
        else _recommend(case, plan_of(case), next(opinions, None), history, overruled, policy)
        for case in cases
    ]


def _decision(case: KeptCase) -> Recommendation:
    """With the facts on which it was made."""
    return Recommendation(
        case_id=case.case_id,
        part_number=case.part_number,
        state="decided",
        resolution=case.resolution,
        source="decision",
        reasons=[f"{_fact(case, name)}." for name in list(case.features)[:MOST_FACTS]],
        ruled_out={name: why for name, why in facts_of(case).ruled_out.items() if name != case.resolution},
    )


def _recommend(
    case: KeptCase,
    plan: Plan,
    opinion: "Opinion | None",
    history: Precedents,
    overruled: set[Resolution],
    policy: PlanPolicy,
) -> Recommendation:
    answer = Recommendation(
        case_id=case.case_id,
        part_number=case.part_number,
        state="open",
        source="planner",
        ruled_out=plan.ruled_out,
    )
    if opinion is None or history.model is None:
        return _from_plan(answer, case, plan, history.why_not)

    answer.missing = list(opinion.missing)
    if opinion.blank and (plan.demand_from or not case.features):
        return _from_plan(answer, case, plan, "The case states too few of the facts that decided cases have")
    answer.similar = [
        SimilarCase(case_id=like.case_id, part_number=like.part_number, resolution=like.resolution, similarity=share)
        for like, share in ((history.cases[place], round(share, 3)) for place, share in opinion.neighbours)
        if like.resolution
    ]
    answer.unfamiliar = opinion.unfamiliar
    weighed = {name: why for name, why in facts_of(case).ruled_out.items() if name in overruled}
    answer.ruled_out = {name: why for name, why in plan.ruled_out.items() if weighed.get(name) != why}
    chances = dict(zip(RESOLUTIONS, opinion.probabilities.tolist(), strict=True))
    usual = max(chances, key=chances.__getitem__)
    possible = {name: 0.0 if name in answer.ruled_out else chance for name, chance in chances.items()}
    if (total := sum(possible.values())) < LEAST_POSSIBLE_CHANCE:
        answer = _from_plan(answer, case, plan, f"Like cases ended in {usual}, but {answer.ruled_out[usual]}")
        answer.uncertain = True
        return answer

    # Resolutions that the history cannot tell apart go in the planner's order.
    order = dict.fromkeys([*rank_resolutions(plan), *RESOLUTIONS])
    best = max(order, key=possible.__getitem__)
    answer.source, answer.resolution = "history", best
    answer.probabilities = {name: round(chance / total, 3) for name, chance in possible.items()}
    answer.probability = answer.probabilities[best]
    answer.uncertain = chances[best] < policy.uncertain_below
    if usual in answer.ruled_out:
        answer.reasons.append(f"Like cases ended in {usual}, but {answer.ruled_out[usual]}.")
    answer.reasons += _reasons(case, best, opinion, history.model) + _doubts(case, opinion)
    return answer


def _from_plan(answer: Recommendation, case: KeptCase, plan: Plan, why: str) -> Recommendation:
    facts, possible = facts_of(case), rank_resolutions(plan)
    has_costs = sum(name in plan.costs for name in possible) >= 2
    by_fact = None
    if facts.stock_suffices and "stock" not in plan.ruled_out:
        possible, by_fact = ["stock", *possible], f"{facts.stock_suffices.capitalize()}."
    elif facts.has_substitute and "substitution" in possible and possible[0] != "stock" and not has_costs:
        possible.sort(key=lambda name: name != "substitution")
        by_fact = "The case says that there is a substitute."
    answer.ruled_out = plan.ruled_out
    answer.resolution = possible[0] if possible else None
    answer.missing = list(dict.fromkeys(plan.missing + answer.missing))
    answer.reasons = [f"{why}, so this rests on the plan's feasibility and costs.", by_fact or plan.reason]
    costs = {name: plan.costs[name] for name in possible if name in plan.costs}
    if costs:
        answer.reasons.append("Costs: " + ", ".join(f"{name} {cost:,.0f}" for name, cost in costs.items()) + ".")
    if not possible:
        answer.reasons.append("Every resolution is ruled out.")
    elif not by_fact and possible[0] == "substitution" and "substitution" not in costs:
        answer.reasons.append("No substitute is known yet. Look for one first: it disrupts least.")
        answer.missing.append("substitute_exists")
    elif not by_fact and possible[0] != "stock" and len(costs) < 2:
        answer.reasons.append(f"With too few costs to compare, {possible[0]} is the least disruptive that is possible.")
    if possible and possible[0] != "stock":
        answer.missing += [f"{name}_cost" for name in possible if name not in ("stock", "last_buy", *costs)]
    answer.uncertain = not possible or (possible[0] != "stock" and (len(costs) < 2 or possible[0] not in costs))
    return answer


def _reasons(case: KeptCase, best: Resolution, opinion: "Opinion", model: "Recommender") -> list[str]:
    pulls = sorted(zip(-opinion.contributions[RESOLUTIONS.index(best)], model.columns, strict=True))
    named = [name for pull, name in pulls[:MOST_REASONS] if pull < -0.01]
    if not named:
        return [f"No feature stands out, and {best} is common among like cases."]
    return [f"{_fact(case, name)}, which points to {best}." for name in named]


def _doubts(case: KeptCase, opinion: "Opinion") -> list[str]:
    doubts = [f"{_fact(case, name)}, unlike any decided case." for name in opinion.novel[:MOST_REASONS]]
    if opinion.remote:
        doubts.append("No decided case is as near to this one as decided cases usually are to one another.")
    if opinion.blank:
        doubts.append("The case lacks most of the facts that the model relies on.")
    return doubts


def _fact(case: KeptCase, name: str) -> str:
    return f"{name} is {quoted(case.features[name]) if name in case.features else 'not given'}"
