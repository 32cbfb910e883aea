"""The processor of the parts, bom, supply, demand and cases topics. One worker runs it for the whole deployment."""

import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from pydantic import BaseModel, ValidationError

from fadecast.domain.supply.answers import Answers, CaseRecord, ProductRecord
from fadecast.domain.supply.ledger import ENTRY_TYPES
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.domain.supply.shortfall import PlanRecord
from fadecast.errors import InputError, explain
from fadecast.messages.outputs import Outputs, Record, Rejection, Series
from fadecast.streams.catalog import CatalogProcessor
from fadecast.streams.gauges import of_products
from fadecast.streams.processor import Job, Processor


class SupplyProcessor(Processor):
    """A piece is the catalog's, or else is named `<kind of entry>/<key>`."""

    def __init__(self) -> None:
        self._parts = CatalogProcessor()
        self.answers = Answers(self._parts.catalog)

    def configure(self, name: str, value: bytes) -> Outputs:
        if name != "policy":
            return Outputs()
        sections = json.loads(value)
        self.answers.set_policy(PlanPolicy.model_validate(sections.get("plan", {})))
        return self._parts.configure(name, json.dumps(sections.get("ltb", {})).encode())

    def process(self, kind: str, records: Sequence[Record]) -> Outputs:
        if kind == "parts":
            return self.answers.publish(self._parts.process(kind, records))
        outputs = Outputs()
        for record in records:
            try:
                changes = self.answers.ledger.read(kind, record)
            except ValidationError as error:
                outputs.rejections.append(Rejection(record, "invalid", explain(error)))
            except InputError as error:
                outputs.rejections.append(Rejection(record, getattr(error, "reason", "invalid"), str(error)))
            else:
                for (entry, key), value in changes.items():
                    self.answers.put(entry, key, value)
        return self.answers.publish(outputs)

    def tick(self, now: datetime) -> Outputs:
        self.answers.set_time(now)
        return self.answers.publish(Outputs())

    def job(self) -> Job | None:
        return self.answers.job()

    def finish(self, result: object) -> Outputs:
        return self.answers.finish(result)

    def checkpoint(self, whole: bool = False) -> Iterable[tuple[str, bytes | None]]:
        answers = self.answers
        unsaved, answers.unsaved = answers.unsaved, {}
        if whole:
            tables: dict[str, Mapping[str, BaseModel]] = {kind: getattr(answers.ledger, kind) for kind in ENTRY_TYPES}
            tables |= {"plans": answers.plans, "redesigns": answers.products, "resolutions": answers.cases}
            unsaved = {f"{kind}/{key}": value for kind, table in tables.items() for key, value in table.items()}
        pieces = [(name, None if value is None else _stored(value)) for name, value in unsaved.items()]
        return [*self._parts.checkpoint(whole), *pieces]

    def restore(self, name: str, value: bytes) -> None:
        kind, _, key = name.partition("/")
        if kind in ENTRY_TYPES:
            self.answers.ledger.put(kind, key, ENTRY_TYPES[kind].model_validate_json(value))
        elif kind == "plans":
            self.answers.plans[key] = PlanRecord.model_validate_json(value)
        elif kind == "redesigns":
            self.answers.products[key] = ProductRecord.model_validate_json(value)
        elif kind == "resolutions":
            self.answers.cases[key] = CaseRecord.model_validate_json(value)
        else:
            self._parts.restore(name, value)

    def restored(self) -> None:
        self._parts.restored()

    def gauges(self) -> dict[Series, float]:
        return self.answers.gauges() | of_products(self.answers)


def _stored(value: BaseModel) -> bytes:
    return value.model_dump_json(exclude_defaults=True).encode()
