"""The parts catalog as it changes, with the forecasts and alerts that follow.

An update is scored at once by the model in hand. It also makes a retrain due, as a new day does, and the retrain scores
every part again. So once all is quiet, the published forecasts are those of `Forecaster` on the catalog and the date.
The model is never stored: it is fitted again after a restore.
"""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from typing import TypeVar, get_args

from fadecast.domain.catalog.alerts import MONTH_DAYS, PartStanding, Review, live_date
from fadecast.domain.catalog.forecaster import Forecaster
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.messages.alerts import CATALOG_ALERTS
from fadecast.messages.outputs import Outputs, Series
from fadecast.messages.parts import LtbForecast, Source
from fadecast.models.ltb.parts import Part, stage_of

logger = logging.getLogger(__name__)

T = TypeVar("T")
LONGEST_LEAD_MONTHS = 1200
SETTLED_SHARE = 0.05  # a retrain is settled if no more of the catalog than this changed while it ran


@dataclass(frozen=True)
class _Retrained:
    forecaster: Forecaster
    moved: list[tuple[LtbForecast, bytes]]


class Catalog:
    def __init__(self) -> None:
        self.parts: dict[str, Part] = {}
        self.forecasts: dict[str, LtbForecast] = {}
        self.today: date | None = None
        self._policy = LtbPolicy()
        self.lead_months: dict[str, float] = {}
        self.standings: dict[str, PartStanding] = {}
        self._forecaster: Forecaster | None = None
        self._retrain_due = True
        self._since_snapshot: set[str] | None = None  # the parts updated while a retrain runs
        self._changed: set[str] = set()
        self.unsaved: set[tuple[str, str]] = set()  # a kind of entry (part, watch, lead or today), and its part number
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
        return self.lead_months.get(part_number, self._policy.lead_time_months)

    def at_risk(self, part_number: str) -> bool:
        """Whether the part's LTB date is still to come, and within its lead time."""
        return part_number in self._at_risk

    def take_changed(self) -> set[str]:
        """The parts whose forecast, presence or risk has changed since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def set_lead_time(self, part_number: str, months: float | None) -> Outputs:
        outputs = Outputs()
        if months != self.lead_months.get(part_number):
            put_or_remove(self.lead_months, part_number, months)
            self.unsaved.add(("lead", part_number))
            if part_number in self.forecasts:
                self._review(part_number, self.parts[part_number], outputs)
        return outputs

    def set_policy(self, policy: LtbPolicy) -> None:
        if policy != self._policy:
            self._policy, self._retrain_due = policy, True

    def set_time(self, now: datetime) -> None:
        self._now_seconds = now.timestamp()
        if now.date() != self.today:
            self.today, self._retrain_due = now.date(), True
            self.unsaved.add(("today", ""))

    def job(self) -> Callable[[], object] | None:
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
            unscored = (self.parts.keys() | self.standings.keys()) - moved
            self.score([(number, self.parts.get(number)) for number in sorted(unscored)], outputs)
        return outputs

    def restored(self) -> None:
        self._tally.update(
            ("alerts_open", kind) for standing in self.standings.values() for kind in standing.open_since
        )

    def gauges(self) -> dict[Series, float]:
        series = [("parts", source) for source in get_args(Source)] + [
            ("alerts_open", kind.name) for kind in CATALOG_ALERTS
        ]
        gauges: dict[Series, float] = {one: self._tally[one] for one in series}
        gauges["parts_at_risk", ""] = len(self._at_risk)
        if self.ready and self._now_seconds:
            self._trained_seconds = gauges["model_timestamp_seconds", "ltb"] = (
                self._trained_seconds or self._now_seconds
            )
        return gauges

    def put(self, number: str, part: Part | None) -> bool:
        """Set a part, or remove it with None. Returns whether that changed anything, and so needs a `score`."""
        before = self.parts.get(number)
        if part == before:
            return False
        put_or_remove(self.parts, number, part)
        self.unsaved.add(("part", number))
        if self._since_snapshot is not None:
            self._since_snapshot.add(number)
            self._retrain_due = True
        elif any(one and one.is_evidence(self.today or date.max) for one in (before, part)):
            self._retrain_due = True
        return True

    def score(self, updates: Sequence[tuple[str, Part | None]], outputs: Outputs) -> None:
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
        put_or_remove(self.forecasts, number, forecast)
        self._changed.add(number)
        standing = self.standings.get(number) or self.standings.setdefault(number, PartStanding())
        if standing.published != (digest := forecast.id if forecast else None):
            standing.published = digest
            self.unsaved.add(("watch", number))
            value = (payload or forecast.model_dump_json().encode()) if forecast else None
            outputs.messages["ltb"].append((number.encode(), value))

    def _review(self, number: str, part: Part | None, outputs: Outputs, settled: bool = False) -> None:
        assert self.today
        forecast, standing = self.forecasts.get(number), self.standings[number]
        deadline = self.today + timedelta(round(min(self.lead_time(number), LONGEST_LEAD_MONTHS) * MONTH_DAYS))
        day = live_date(forecast)
        if (day is not None and day <= deadline) != (number in self._at_risk):
            self._at_risk ^= {number}
            self._changed.add(number)

        expected, was_open = standing.expected, list(standing.open_since)
        review = Review(number, standing, self.today, outputs)
        given = part.ltb_date if part else None
        review.announcement(day is not None if given else bool(part and stage_of(part.status) == "last_buy"), given)
        review.lead_time(forecast, deadline)
        review.movement(forecast, self._policy.moved_earlier_months, settled)
        if standing.expected != expected or list(standing.open_since) != was_open:
            self.unsaved.add(("watch", number))
            self._tally.subtract(("alerts_open", kind) for kind in was_open)
            self._tally.update(("alerts_open", kind) for kind in standing.open_since)
        if part is None and not standing.episodes:  # a count of episodes is kept, so that no alert id is used twice
            del self.standings[number]


def _retrain(parts: list[Part], before: dict[str, LtbForecast], today: date, policy: LtbPolicy) -> _Retrained:
    parts.sort(key=lambda part: part.part_number)
    forecaster = Forecaster(parts, today, policy)
    moved = [one for one in forecaster.forecasts(parts, today) if one != before.get(one.part_number)]
    return _Retrained(forecaster, [(one, one.model_dump_json().encode()) for one in moved])


def put_or_remove(table: dict[str, T], name: str, value: T | None) -> None:
    if value is None:
        table.pop(name, None)
    else:
        table[name] = value
