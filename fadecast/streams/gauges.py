"""The gauges of the roles that work across the fleet. `streams.metrics` describes each."""

from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any, get_args

from fadecast.messages.alerts import RUNS_HOT, WEARS_FAST
from fadecast.messages.equipment import UnitHealth
from fadecast.messages.outputs import Series
from fadecast.messages.plans import Health, ProductPlan, Urgency
from fadecast.streams.metrics import DUE_BOUNDS_DAYS, bound_label

if TYPE_CHECKING:  # each role loads only its own rules
    from fadecast.domain.devices.learner import Learner
    from fadecast.domain.equipment.watch import Watch
    from fadecast.domain.supply.answers import Answers

Gauges = dict[Series, float]


def of_equipment(watch: "Watch") -> Gauges:
    briefs = [state.brief for state in watch.units.values() if state.brief]
    today = watch.progress.now.date() if watch.progress.now else None
    findings = WEARS_FAST.name, RUNS_HOT.name
    gauges = _counted("units", get_args(UnitHealth), (brief.health for brief in briefs))
    gauges |= _due("units_by_limit_date", today, (brief.limit_date for brief in briefs))
    gauges |= _due("units_by_cleaning_date", today, (brief.clean_by for brief in briefs))
    gauges["devices_to_replace", ""] = sum(brief.replace_count for brief in briefs)
    gauges["units_to_service", ""] = sum(brief.replace_count > 0 for brief in briefs)
    for kind in ("lot", "site"):
        standing = (episodes.open for group, episodes in watch.groups.items() if group.kind == kind)
        gauges |= _counted(f"{kind}s_standing_out", findings, (name for names in standing for name in names))
    return gauges


def of_products(answers: "Answers") -> Gauges:
    planner = answers.planner
    plans = [part.gist for part in planner.parts.values() if part.gist]
    in_products = [part.gist for part in planner.parts.values() if part.gist and part.facts.placings]
    products = [product.plan for product in planner.products.values() if product.plan]
    gauges = _counted("plans", get_args(Urgency), (plan.urgency for plan in plans))
    gauges |= _counted("bom_parts", get_args(Health), (plan.lifecycle for plan in in_products))
    gauges |= _counted("products", get_args(Urgency), map(_most_urgent, products))
    gauges |= _due("redesigns_by_start_date", answers.catalog.today, (product.start_by for product in products))
    gauges["redesign_saving", ""] = sum(product.saving or 0 for product in products)
    return gauges


def of_learning(learner: "Learner") -> Gauges:
    parts = {path.part_number for path in learner.paths.values()}
    sources = (_model_source(learner, part) for part in parts)
    gauges = _counted("led_types", ("learned", "sent", "generic"), sources)
    gauges["lives_followed", ""] = len(learner.paths)
    gauges["lives_studied", ""] = sum(len(study.ages) for study in learner.studies.values())
    return gauges


def _model_source(learner: "Learner", part_number: str) -> str:
    if learner.models.sent_for(part_number):
        return "sent"
    study = learner.studies.get(part_number)
    return "learned" if learner.learns and study and study.model else "generic"


def _most_urgent(product: ProductPlan) -> Urgency:
    return next((urgency for urgency in get_args(Urgency) if product.urgencies.get(urgency)), "none")


def _counted(name: str, labels: Iterable[str], values: Iterable[Any]) -> Gauges:
    counts = Counter(values)
    return {(name, label): counts[label] for label in labels}


def _due(name: str, today: date | None, dates: Iterable[date | None]) -> Gauges:
    """Cumulative counts of the dates, by how soon they come. Those that have passed are in all."""
    if today is None:
        return {}
    waits = [(day - today) / timedelta(days=1) for day in dates if day]
    return {(name, bound_label(24 * days)): sum(wait <= days for wait in waits) for days in DUE_BOUNDS_DAYS}
