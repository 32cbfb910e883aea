"""The plans and recommendations as they stand, kept up to date with the catalog and the ledger.

Inputs only mark the ledger as stale. `publish` then has the planner work out what they changed, and sends each
answer whose id changed. The last message of a key therefore depends on the final inputs and the date alone, though
a batch that changes a part twice publishes it once. Models are never stored: they are fitted again after a restore.
"""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any, NamedTuple, cast

from pydantic import BaseModel

from fadecast.domain.catalog.catalog import Catalog, put_or_remove
from fadecast.domain.supply.advice import advise
from fadecast.domain.supply.cases import AUTOMATIC, KeptCase, Precedents, learn
from fadecast.domain.supply.gist import Gist
from fadecast.domain.supply.ledger import Ledger
from fadecast.domain.supply.planner import Planner
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.shortfall import PlanRecord, follow_shortfall
from fadecast.messages.alerts import SHORTFALL
from fadecast.messages.outputs import Outputs, Series
from fadecast.messages.plans import encode


class CaseRecord(BaseModel):
    """What was last published of a case."""

    id: str
    decided: bool


class ProductRecord(BaseModel):
    """What was last published of a product."""

    id: str


class Fitted(NamedTuple):
    """A job's result. `catalog` holds the catalog's own result, if it had a job."""

    catalog: tuple[object, ...]
    scored_on: date | None
    history: Precedents | None


class Answers:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.ledger = Ledger()
        self.planner = Planner(self.ledger, catalog)
        self.policy = PlanPolicy()
        self._history: Precedents | None = None
        self.plans: dict[str, PlanRecord] = {}
        self.products: dict[str, ProductRecord] = {}
        self.cases: dict[str, CaseRecord] = {}
        self.unsaved: dict[str, BaseModel | None] = {}  # by `<kind of topic>/<key>`
        self._waiting: set[str] = set()  # open cases that came before the model that they need
        self._stale_parts: set[str] = set()  # by name: see PartFacts.name
        self._plans_due = True
        self._keys: dict[str, str] = {}  # of the plans, by the part's name
        self._cases_of: dict[str, list[KeptCase]] = {}  # by the part's name
        self._learning = False
        self._now: datetime | None = None
        self._learned_at: datetime | None = None
        self._scored_on: date | None = None  # the date as of which the catalog's forecasts stand
        self._planned_on: date | None = None

    def set_policy(self, policy: PlanPolicy) -> None:
        self.policy = policy
        self.ledger.stale_history, self._planned_on = True, None

    def set_time(self, now: datetime) -> None:
        self._now = now
        self._learned_at = self._learned_at or now
        self.catalog.set_time(now)

    def put(self, kind: str, key: str, value: Any) -> None:
        """Set an entry of the ledger, or remove it with None."""
        if self.ledger.put(kind, key, value):
            self.unsaved[f"{kind}/{key}"] = value

    def job(self) -> Callable[[], object] | None:
        rescore, today, policy = self.catalog.job(), self.catalog.today, self.policy
        cases = list(self.ledger.cases.values()) if self.ledger.stale_history else None
        if rescore is None and cases is None:
            return None
        self.ledger.stale_history, self._learning = False, cases is not None
        return lambda: Fitted((rescore(),) if rescore else (), today, None if cases is None else learn(cases, policy))

    def finish(self, result: object) -> Outputs:
        fitted, outputs = cast(Fitted, result), Outputs()
        if fitted.catalog:
            outputs.extend(self.catalog.finish(*fitted.catalog))
            self._scored_on = fitted.scored_on
        if fitted.history is not None:
            self._history, self._learning, self._learned_at = fitted.history, False, self._now
            self.ledger.stale_cases |= self._waiting | {key for key, last in self.cases.items() if not last.decided}
            self._waiting.clear()
            if fitted.history.model:
                outputs.counts["retrains", "resolution"] += 1
        return self.publish(outputs)

    def gauges(self) -> dict[Series, float]:
        decided = sum(answer.decided for answer in self.cases.values())
        gauges: dict[Series, float] = {
            ("parts_short", ""): sum(record.short for record in self.plans.values()),
            ("alerts_open", SHORTFALL.name): sum(record.alert_open for record in self.plans.values()),
            ("cases", "open"): len(self.cases) - decided,
            ("cases", "decided"): decided,
        }
        if self._learned_at and self._history and self._history.model:
            gauges["model_timestamp_seconds", "resolution"] = self._learned_at.timestamp()
        return self.catalog.gauges() | gauges

    def publish(self, outputs: Outputs) -> Outputs:
        self._gather(outputs)
        ledger, today = self.ledger, self.catalog.today
        if today is None or today != self._scored_on:
            return outputs
        if today != self._planned_on:
            self._planned_on, self._plans_due = today, True
            self._stale_parts.update(self.catalog.forecasts)
            ledger.stale_cases.update(self.cases, ledger.cases)
        if self._plans_due:
            self._publish_plans(today, outputs)
            self._publish_products(outputs)
        for name in self._stale_parts:
            ledger.stale_cases.update((case.case_id for case in self._cases_of.get(name, ())), [AUTOMATIC + name])
        if ledger.stale_cases:
            self._publish_answers(sorted(ledger.stale_cases), outputs)
        self._stale_parts, ledger.stale_cases, self._plans_due = set(), set(), False
        return outputs

    def _gather(self, outputs: Outputs) -> None:
        """Group the ledger by part, and tell the catalog the parts' qualification times."""
        changed = self.catalog.take_changed()
        if not changed and not self.ledger.stale:
            return
        self.planner.gather(catalog_changed=bool(changed))
        self.ledger.stale, self._plans_due = False, True
        parts = self.planner.facts.all
        months = {part.name: months for part in parts if (months := part.qualification_months) is not None}
        for name in sorted({name for name, _ in months.items() ^ self.catalog.lead_months.items()}):
            outputs.extend(self.catalog.set_lead_time(name, months.get(name)))
        before, self._cases_of = self._cases_of, {part.name: part.cases for part in parts if part.cases}
        self._stale_parts |= changed | self.catalog.take_changed()
        self._stale_parts.update(
            name for name in {*before, *self._cases_of} if before.get(name) != self._cases_of.get(name)
        )

    def _publish_plans(self, today: date, outputs: Outputs) -> None:
        planner = self.planner
        changed = planner.plan(self.policy) | (self.plans.keys() - planner.parts.keys())
        before, self._keys = self._keys, {part.facts.name: key for key, part in planner.parts.items()}
        self._stale_parts.update(name for name, key in (*before.items(), *self._keys.items()) if key in changed)
        for key, plan in planner.ranked(changed):
            self._publish_plan(key, plan, planner.message_of(key), today, outputs)
        for key in sorted(changed - planner.parts.keys()):
            self._publish_plan(key, None, None, today, outputs)

    def _publish_plan(self, part: str, plan: Gist | None, value: bytes | None, today: date, outputs: Outputs) -> None:
        last = self.plans.get(part) or PlanRecord()
        record = last.model_copy(update={"id": plan and plan.id, "short": plan is not None and plan.status == "short"})
        follow_shortfall(record, part, plan, today, self._now, outputs)
        if record.id != last.id:
            outputs.messages["plans"].append((part.encode(), value))
        if record != last:
            kept = self.unsaved[f"plans/{part}"] = record if plan or record.episode else None
            put_or_remove(self.plans, part, kept)

    def _publish_products(self, outputs: Outputs) -> None:
        for name in sorted({*self.products, *self.planner.products}):
            planned = self.planner.products.get(name)
            record = ProductRecord(id=planned.plan.id) if planned and planned.plan else None
            if record != self.products.get(name):
                self.unsaved[f"redesigns/{name}"] = record
                put_or_remove(self.products, name, record)
                outputs.messages["redesigns"].append((name.encode(), planned.message if planned else None))

    def _publish_answers(self, keys: list[str], outputs: Outputs) -> None:
        # An answer from the planner, replaced a moment later by the first model's, would only mislead.
        about_to_learn = self.ledger.stale_history or self._learning
        must_wait = self._history is None or (self._history.model is None and about_to_learn)
        cases = []
        for key in keys:
            case = self.ledger.cases.get(key) or self._automatic_case(key)
            if case and must_wait and case.resolution is None:
                self._waiting.add(key)
            elif case:
                cases.append(case)
            elif self.cases.pop(key, None):
                self.unsaved[f"resolutions/{key}"] = None
                outputs.messages["resolutions"].append((key.encode(), None))
        for answer in advise(cases, self.planner.plan_for, self._history or Precedents([]), self.policy):
            key = answer.case_id
            answer.automatic = key not in self.ledger.cases
            value = encode(answer, key)
            record = CaseRecord(id=answer.id, decided=answer.state == "decided")
            if record != self.cases.get(key):
                self.unsaved[f"resolutions/{key}"] = self.cases[key] = record
                outputs.messages["resolutions"].append((key.encode(), value))

    def _automatic_case(self, key: str) -> KeptCase | None:
        """The case of a part that is ending, or has ended with too few held, while the part has no case of its own."""
        name = key.removeprefix(AUTOMATIC)
        if name == key or name in self._cases_of:
            return None
        plan_key = self._keys.get(name)
        due = self.catalog.at_risk(name) or (plan_key in self.plans and self.plans[plan_key].short)
        return KeptCase(case_id=key, part_number=name) if due else None
