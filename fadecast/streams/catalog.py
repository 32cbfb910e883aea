"""The parts catalog as a stream.

An update is scored at once by the model in hand. It also makes a retrain due, as a new day does, and the retrain scores
every part again. So once all is quiet, the published forecasts are those of `Forecaster` on the catalog and the date.
The model is never stored: it is fitted again after a restore.
"""

import json
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from typing import TypeVar, get_args

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from fadecast import limits
from fadecast.domain.catalog.alerts import MONTH_DAYS, SEVERITIES, PartStanding, Review, live_date
from fadecast.domain.catalog.forecaster import Forecaster
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.errors import explain
from fadecast.messages.envelopes import Refusal, unwrap
from fadecast.messages.outputs import Outputs, Record, Rejection, Series
from fadecast.messages.parts import LtbForecast, PartUpdate, Source
from fadecast.models.ltb.parts import Part, stage_of
from fadecast.streams.processor import Job, Processor

logger = logging.getLogger(__name__)

T = TypeVar("T")
_WATCH = TypeAdapter(PartStanding)
_PART = TypeAdapter(Part)
SETTLED_SHARE = 0.05  # a retrain is settled if no more of the catalog than this changed while it ran


@dataclass(frozen=True)
class _Retrained:
    forecaster: Forecaster
    moved: list[tuple[LtbForecast, bytes]]


class CatalogProcessor(Processor):
    def __init__(self) -> None:
        self.parts: dict[str, Part] = {}
        self.forecasts: dict[str, LtbForecast] = {}
        self.today: date | None = None
        self._policy = LtbPolicy()
        self._lead_months: dict[str, float] = {}
        self._watches: dict[str, PartStanding] = {}
        self._forecaster: Forecaster | None = None
        self._retrain_due = True
        self._since_snapshot: set[str] | None = None  # the parts updated while a retrain runs
        self._changed: set[str] = set()
        self._unsaved: set[tuple[str, str]] = set()
        self._at_risk: set[str] = set()
        self._tally: Counter[Series] = Counter()
        self._now_seconds = self._trained_seconds = 0.0

    @property
    def ready(self) -> bool:
        """Whether every part has its forecast, which takes one retrain after a start."""
        return self._forecaster is not None

    def forecast(self, part_number: str) -> LtbForecast | None:
        return self.forecasts.get(part_number)

    def lead_time(self, part_number: str) -> float:
        """In months."""
        return self._lead_months.get(part_number, self._policy.lead_time_months)

    def at_risk(self, part_number: str) -> bool:
        """Whether the part's LTB date is still to come, and within its lead time."""
        return part_number in self._at_risk

    def take_changed(self) -> set[str]:
        """The parts whose forecast, presence or risk has changed since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def set_lead_time(self, part_number: str, months: float | None) -> Outputs:
        outputs = Outputs()
        if months != self._lead_months.get(part_number):
            _put(self._lead_months, part_number, months)
            self._unsaved.add(("lead", part_number))
            if part_number in self.forecasts:
                self._review(part_number, self.parts[part_number], outputs)
        return outputs

    def configure(self, name: str, value: bytes) -> Outputs:
        if name == "policy" and (policy := LtbPolicy.model_validate_json(value)) != self._policy:
            self._policy, self._retrain_due = policy, True
        return Outputs()

    def tick(self, now: datetime) -> Outputs:
        self._now_seconds = now.timestamp()
        if now.date() != self.today:
            self.today, self._retrain_due = now.date(), True
            self._unsaved.add(("today", ""))
        return Outputs()

    def process(self, kind: str, records: Sequence[Record]) -> Outputs:
        outputs = Outputs()
        updates: list[tuple[str, Part | None]] = []
        for record in records:
            try:
                changes = self._read(record)
            except Refusal as refusal:
                outputs.rejections.append(Rejection(record, refusal.reason, str(refusal)))
            else:
                updates += [(number, part) for number, part in changes.items() if self._store(number, part)]
        self._score(updates, outputs)
        return outputs

    def job(self) -> Job | None:
        if not self._retrain_due or self.today is None:
            return None
        self._retrain_due, self._since_snapshot = False, set()
        return partial(_retrain, list(self.parts.values()), dict(self.forecasts), self.today, self._policy)

    def finish(self, result: object) -> Outputs:
        assert isinstance(result, _Retrained)
        outputs = Outputs(counts=Counter({("retrains", "ltb"): 1}))
        updated, self._since_snapshot = self._since_snapshot or set(), None
        first = self._forecaster is None
        for name in result.forecaster.leaks.keys() - (self._forecaster.leaks if self._forecaster else ()):
            logger.warning("the parts' field %r is left out: %s", name, result.forecaster.leaks[name])
        self._forecaster, self._trained_seconds = result.forecaster, self._now_seconds

        moved = set()
        for forecast, payload in result.moved:
            if forecast.part_number not in updated:  # or it has a newer forecast, and another retrain is due
                self._publish(forecast.part_number, forecast, outputs, payload)
                moved.add(forecast.part_number)
        settled = len(updated) <= SETTLED_SHARE * len(self.parts)
        for number, forecast in self.forecasts.items():
            if forecast.source != "ended" or number in moved:
                self._review(number, self.parts[number], outputs, settled)
        if first:
            unscored = (self.parts.keys() | self._watches.keys()) - moved
            self._score([(number, self.parts.get(number)) for number in sorted(unscored)], outputs)
        return outputs

    def checkpoint(self) -> Iterable[tuple[str, bytes | None]]:
        unsaved, self._unsaved = self._unsaved, set()
        return [(f"ltb/{kind}/{number}", self._piece(kind, number)) for kind, number in sorted(unsaved)]

    def restore(self, name: str, value: bytes | None) -> None:
        _, kind, number = name.split("/", 2)
        if kind == "part":
            _put(self.parts, number, _PART.validate_python(json.loads(value)) if value else None)
        elif kind == "watch":
            _put(self._watches, number, _WATCH.validate_json(value) if value else None)
        elif kind == "lead":
            _put(self._lead_months, number, json.loads(value) if value else None)
        elif kind == "today":
            self.today = date.fromisoformat(json.loads(value)) if value else None

    def restored(self) -> None:
        self._tally.update(("alerts_open", kind) for watch in self._watches.values() for kind in watch.open_since)

    def gauges(self) -> dict[Series, float]:
        series = [("parts", source) for source in get_args(Source)] + [("alerts_open", kind) for kind in SEVERITIES]
        gauges: dict[Series, float] = {one: self._tally[one] for one in series}
        gauges["parts_at_risk", ""] = len(self._at_risk)
        if self.ready and self._now_seconds:
            self._trained_seconds = gauges["model_timestamp_seconds", "ltb"] = (
                self._trained_seconds or self._now_seconds
            )
        return gauges

    def _read(self, record: Record) -> dict[str, Part | None]:
        """The parts as the record leaves them. It changes nothing, so a record is taken or refused whole."""
        key = ""
        with suppress(UnicodeDecodeError):  # such a key names no part, but the message still may
            key = (record.key or b"").decode().strip()
        if record.value is None:
            if not key:
                raise Refusal("invalid", "a tombstone needs the part number as its key")
            return {key: None}
        parts: dict[str, Part | None] = {}
        for fields in unwrap(record.value):
            try:
                update = PartUpdate.model_validate({"part_number": key} | fields if key else fields)
            except ValidationError as error:
                raise Refusal("invalid", explain(error)) from None
            number = update.part_number
            part = parts[number] = update.applied_to(parts.get(number) or self.parts.get(number))
            if len(_encode(part)) > limits.MESSAGE_BYTES:
                raise Refusal("too_large", f"the part's fields together would pass {limits.MESSAGE_BYTES:,} bytes")
        return parts

    def _store(self, number: str, part: Part | None) -> bool:
        before = self.parts.get(number)
        if part == before:
            return False
        _put(self.parts, number, part)
        self._unsaved.add(("part", number))
        if self._since_snapshot is not None:
            self._since_snapshot.add(number)
            self._retrain_due = True
        elif any(one and one.is_evidence(self.today or date.max) for one in (before, part)):
            self._retrain_due = True
        return True

    def _score(self, updates: Sequence[tuple[str, Part | None]], outputs: Outputs) -> None:
        if self._forecaster is None or self.today is None:
            return
        forecasts = iter(self._forecaster.forecasts([part for _, part in updates if part], self.today))
        for number, part in updates:
            self._publish(number, next(forecasts) if part else None, outputs)
            self._review(number, part, outputs)

    def _publish(self, number: str, forecast: LtbForecast | None, outputs: Outputs, payload: bytes = b"") -> None:
        if before := self.forecasts.get(number):
            self._tally["parts", before.source] -= 1
        if forecast:
            self._tally["parts", forecast.source] += 1
        _put(self.forecasts, number, forecast)
        self._changed.add(number)
        watch = self._watches.get(number) or self._watches.setdefault(number, PartStanding())
        if watch.published != (digest := forecast.id if forecast else None):
            watch.published = digest
            self._unsaved.add(("watch", number))
            value = (payload or forecast.model_dump_json().encode()) if forecast else None
            outputs.messages["ltb"].append((number.encode(), value))

    def _review(self, number: str, part: Part | None, outputs: Outputs, settled: bool = False) -> None:
        assert self.today
        forecast, watch = self.forecasts.get(number), self._watches[number]
        deadline = self.today + timedelta(round(min(self.lead_time(number), 1200) * MONTH_DAYS))
        day = live_date(forecast)
        if (day is not None and day <= deadline) != (number in self._at_risk):
            self._at_risk ^= {number}
            self._changed.add(number)

        expected, was_open = watch.expected, list(watch.open_since)
        review = Review(number, watch, self.today, outputs)
        given = part.ltb_date if part else None
        review.announcement(day is not None if given else bool(part and stage_of(part.status) == "last_buy"), given)
        review.lead_time(forecast, deadline)
        review.movement(forecast, self._policy.moved_earlier_months, settled)
        if watch.expected != expected or list(watch.open_since) != was_open:
            self._unsaved.add(("watch", number))
            self._tally.subtract(("alerts_open", kind) for kind in was_open)
            self._tally.update(("alerts_open", kind) for kind in watch.open_since)
        if part is None and not watch.episodes:  # a count of episodes is kept, so that no alert id is used twice
            del self._watches[number]

    def _piece(self, kind: str, number: str) -> bytes | None:
        if kind == "part":
            return _encode(self.parts[number]) if number in self.parts else None
        if kind == "watch":
            return _WATCH.dump_json(self._watches[number], exclude_defaults=True) if number in self._watches else None
        value = str(self.today) if kind == "today" else self._lead_months.get(number)
        return None if value is None else json.dumps(value).encode()


def _retrain(parts: list[Part], before: dict[str, LtbForecast], today: date, policy: LtbPolicy) -> _Retrained:
    parts.sort(key=lambda part: part.part_number)
    forecaster = Forecaster(parts, today, policy)
    moved = [one for one in forecaster.forecasts(parts, today) if one != before.get(one.part_number)]
    return _Retrained(forecaster, [(one, one.model_dump_json().encode()) for one in moved])


def _encode(part: Part) -> bytes:
    return to_json(part._asdict())


def _put(table: dict[str, T], name: str, value: T | None) -> None:
    if value is None:
        table.pop(name, None)
    else:
        table[name] = value
