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

from fadecast.domain.catalog.alerts import PartStanding, Review, is_due
from fadecast.domain.catalog.forecaster import Forecaster
from fadecast.domain.catalog.identity import plain_number
from fadecast.domain.catalog.matching import CatalogIndex, CatalogMatch
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.messages.alerts import CATALOG_ALERTS
from fadecast.messages.outputs import Outputs, Series
from fadecast.messages.parts import LtbForecast, Source
from fadecast.models.ltb.parts import Part
from fadecast.models.periods import MONTH_DAYS
from fadecast.spelling.text import quoted

logger = logging.getLogger(__name__)

T = TypeVar("T")
LONGEST_LEAD_MONTHS = 1200
SETTLED_SHARE = 0.05  # a retrain is settled if no more of the catalog than this changed while it ran


@dataclass(frozen=True)
class _Retrained:
    forecaster: Forecaster
    moved: list[tuple[str, LtbForecast, bytes]]


class Catalog:
    """Everything is held by the part's key, which `identity` describes."""

    def __init__(self, warn: Callable[[str], None] = logger.warning) -> None:
        self._warn = warn
        self.parts: dict[str, Part] = {}
        self.namesakes: dict[str, dict[str, Part]] = {}
        self._index = CatalogIndex(self.parts, self.namesakes)
        self.forecasts: dict[str, LtbForecast] = {}
        self.today: date | None = None
        self._policy = LtbPolicy()
        self.lead_months: dict[str, float] = {}
        self.standings: dict[str, PartStanding] = {}
        self._forecaster: Forecaster | None = None
        self._retrain_due = True
        self._since_snapshot: set[str] | None = None  # the parts updated while a retrain runs
        self._changed: set[str] = set()
        self.unsaved: set[tuple[str, str]] = set()  # a kind of entry (part, watch, lead or today), and its key
        self._at_risk: set[str] = set()
        self._tally: Counter[Series] = Counter()
        self._now_seconds = self._trained_seconds = 0.0

    @property
    def ready(self) -> bool:
        """Whether every part has its forecast, which takes one retrain after a start."""
        return self._forecaster is not None

    def find(self, part_number: str, manufacturer: str | None = None) -> CatalogMatch:
        """The part that a BOM means by this number and maker."""
        match = self._index.find(part_number, manufacturer, self.today or date.min)
        return match._replace(forecast=self.forecasts.get(match.key)) if match.key else match

    def forecast(self, key: str) -> LtbForecast | None:
        return self.forecasts.get(key)

    def lead_time(self, key: str) -> float:
        """In months."""
        return self.lead_months.get(key, self._policy.lead_time_months)

    def at_risk(self, key: str) -> bool:
        """Whether the part's LTB date is still to come and within its lead time, or is announced with no date."""
        return key in self._at_risk

    def take_changed(self) -> set[str]:
        """The keys of the parts whose forecast, facts, presence or risk have changed since the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def set_lead_time(self, key: str, months: float | None) -> Outputs:
        outputs = Outputs()
        if months != self.lead_months.get(key):
            put_or_remove(self.lead_months, key, months)
            self.unsaved.add(("lead", key))
            if key in self.forecasts:
                self._review(key, self.parts[key], outputs)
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
        return partial(_retrain, dict(self.parts), dict(self.forecasts), self.today, self._policy)

    def finish(self, result: object) -> Outputs:
        assert isinstance(result, _Retrained)
        outputs = Outputs(counts=Counter({("retrains", "ltb"): 1}))
        updated, self._since_snapshot = self._since_snapshot or set(), None
        first = self._forecaster is None
        known = warnings_of(self._forecaster) if self._forecaster else []
        self._forecaster, self._trained_seconds = result.forecaster, self._now_seconds
        for warning in warnings_of(result.forecaster):
            if warning not in known:
                self._warn(warning)

        moved = set()
        for key, forecast, payload in result.moved:
            if key not in updated:  # or it has a newer forecast, and another retrain is due
                self._publish(key, forecast, outputs, payload)
                moved.add(key)
        settled = len(updated) <= SETTLED_SHARE * len(self.parts)
        for key, forecast in self.forecasts.items():
            if forecast.source != "ended" or key in moved or self.standings[key].open_since:
                self._review(key, self.parts[key], outputs, settled)
        if first:
            unscored = (self.parts.keys() | self.standings.keys()) - moved
            self.score([(key, self.parts.get(key)) for key in sorted(unscored)], outputs)
        return outputs

    def restored(self) -> None:
        for key, part in self.parts.items():
            self._file(key, None, part)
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

    def put(self, key: str, part: Part | None) -> bool:
        """Set a part, or remove it with None. Returns whether that changed anything, and so needs a `score`."""
        before = self.parts.get(key)
        if part == before:
            return False
        put_or_remove(self.parts, key, part)
        self._file(key, before, part)
        self._changed.add(key)
        self.unsaved.add(("part", key))
        if self._since_snapshot is not None:
            self._since_snapshot.add(key)
            self._retrain_due = True
        elif any(one and (one.seen or one.is_evidence(self.today or date.max)) for one in (before, part)):
            self._retrain_due = True
        return True

    def score(self, updates: Sequence[tuple[str, Part | None]], outputs: Outputs) -> None:
        if self._forecaster is None or self.today is None:
            return
        updates = [(key, None if part and part.is_alias else part) for key, part in updates]
        forecasts = iter(self._forecaster.forecasts([part for _, part in updates if part], self.today))
        for key, part in updates:
            self._publish(key, next(forecasts) if part else None, outputs)
            self._review(key, part, outputs)

    def _file(self, key: str, before: Part | None, part: Part | None) -> None:
        """Keep the ways to find a part in step with it."""
        either = part or before
        assert either
        plain = plain_number(either.part_number)
        namesakes = self.namesakes.get(plain, {})
        put_or_remove(namesakes, key, part)
        put_or_remove(self.namesakes, plain, namesakes or None)
        self._index.outdate(key)

    def _publish(self, key: str, forecast: LtbForecast | None, outputs: Outputs, payload: bytes = b"") -> None:
        if before := self.forecasts.get(key):
            self._tally["parts", before.source] -= 1
        if forecast:
            self._tally["parts", forecast.source] += 1
        put_or_remove(self.forecasts, key, forecast)
        self._changed.add(key)
        standing = self.standings.get(key) or self.standings.setdefault(key, PartStanding())
        if standing.published != (digest := forecast.id if forecast else None):
            standing.published = digest
            self.unsaved.add(("watch", key))
            value = (payload or forecast.model_dump_json().encode()) if forecast else None
            outputs.messages["ltb"].append((key.encode(), value))

    def _review(self, key: str, part: Part | None, outputs: Outputs, settled: bool = False) -> None:
        assert self.today
        forecast, standing = self.forecasts.get(key), self.standings[key]
        deadline = self.today + timedelta(round(min(self.lead_time(key), LONGEST_LEAD_MONTHS) * MONTH_DAYS))
        if is_due(forecast, deadline) != (key in self._at_risk):
            self._at_risk ^= {key}
            self._changed.add(key)

        was, was_open = (standing.expected, standing.on_sale), list(standing.open_since)
        standing.part_number = part.part_number if part and part.part_number != key else standing.part_number
        review = Review(key, standing, self.today, outputs)
        review.announcement(forecast)
        review.lead_time(forecast, deadline)
        review.movement(forecast, self._policy.moved_earlier_months, settled)
        if (standing.expected, standing.on_sale) != was or list(standing.open_since) != was_open:
            self.unsaved.add(("watch", key))
            self._tally.subtract(("alerts_open", kind) for kind in was_open)
            self._tally.update(("alerts_open", kind) for kind in standing.open_since)
        if part is None and not standing.episodes:  # a count of episodes is kept, so that no alert id is used twice
            del self.standings[key]


def _retrain(parts: dict[str, Part], before: dict[str, LtbForecast], today: date, policy: LtbPolicy) -> _Retrained:
    keys = sorted(key for key, part in parts.items() if not part.is_alias)
    in_order = [parts[key] for key in keys]
    forecaster = Forecaster(in_order, today, policy)
    forecasts = zip(keys, forecaster.forecasts(in_order, today), strict=True)
    moved = [(key, one, one.model_dump_json().encode()) for key, one in forecasts if one != before.get(key)]
    return _Retrained(forecaster, moved)


def warnings_of(forecaster: Forecaster) -> list[str]:
    return [*map(leak_warning, forecaster.leaks.items()), *forecaster.warnings]


def leak_warning(leak: tuple[str, str]) -> str:
    column, reason = leak
    return f"the column {quoted(column)} is left out: {reason}. --keep-column would use it"


def put_or_remove(table: dict[str, T], name: str, value: T | None) -> None:
    if value is None:
        table.pop(name, None)
    else:
        table[name] = value
