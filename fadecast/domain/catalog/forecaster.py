"""From a catalog and a date to a message per part. The file commands and the daemon both come through here."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from fadecast.domain.catalog.brief import LtbBrief
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.messages.parts import LtbForecast
from fadecast.models.ltb.outlook import HORIZONS_YEARS, NRND_RATIO, LifeModel
from fadecast.models.ltb.parts import Part, stage_of
from fadecast.models.periods import YEAR_DAYS
from fadecast.progress import Progress
from fadecast.spelling.text import quoted

if TYPE_CHECKING:
    from fadecast.models.ltb.survival import SurvivalModel

CHUNK = 512
THREADS = 2
REACH_PER_YEAR_WATCHED = 2  # a forecast may look twice as far ahead as the data looks back
LEAST_END_DATES = 3  # ends on fewer days than this are a notice or two, and no law
CHANCES = {f"chance_{years}y": years for years in HORIZONS_YEARS}

Fields = dict[str, Any]
T = TypeVar("T")


class _Fitted(NamedTuple):
    model: LifeModel
    watched_days: int
    reason: str
    longest_life_days: float = np.inf

    @property
    def reach_years(self) -> float:
        """How far ahead it may speak. Snapshots are dated by the month, so the time watched is rounded to months."""
        return REACH_PER_YEAR_WATCHED * _in_months(self.watched_days) / 12


class Forecaster:
    """Fits the models, which may take many seconds. The result does not depend on the order of `parts`.

    A part with an introduction date is forecast from the catalog's dates, if there are enough. Any other is forecast
    from the changes of status between dated snapshots, if there are enough of those.
    """

    def __init__(self, parts: Iterable[Part], today: date, policy: LtbPolicy) -> None:
        self._policy = policy
        self.leaks: dict[str, str] = {}
        self.warnings: list[str] = []
        self._from_dates: _Fitted | None = None
        self._from_snapshots: _Fitted | None = None
        self._snapshots_lack = ""
        self._nrnd_ratio = NRND_RATIO
        parts = _in_order(parts)
        if policy.method == "survival" and any(part.seen for part in parts):
            self._learn_from_snapshots([part for part in parts if part.seen], today)
        self._learn_from_dates(evidence_in(parts, today, policy), today)

    def forecasts(self, parts: Sequence[Part], today: date, progress: Progress | None = None) -> list[LtbForecast]:
        """One message per part, in order."""
        return _in_chunks(lambda some: list(map(_message, self._fields(some, today, explained=True))), parts, progress)

    def briefs(self, parts: Sequence[Part], today: date, progress: Progress | None = None) -> list[LtbBrief]:
        """The same forecasts, as far as plans read them."""
        return _in_chunks(lambda some: list(map(_brief, self._fields(some, today, explained=False))), parts, progress)

    def _fields(self, parts: Sequence[Part], today: date, explained: bool) -> list[Fields]:
        fields = [self._facts(part, today) for part in parts]
        for fitted in filter(None, (self._from_dates, self._from_snapshots)):
            rows = [row for row, part in enumerate(parts) if not fields[row] and self._model_for(part) is fitted]
            modelled = _modelled(fitted, [parts[row] for row in rows], today, explained)
            for row, said in zip(rows, modelled, strict=True):
                fields[row] = said
        return [said | _described(part, today) for part, said in zip(parts, fields, strict=True)]

    def _learn_from_snapshots(self, parts: list[Part], today: date) -> None:
        from fadecast.models.ltb.snapshots import SnapshotModel
        from fadecast.models.ltb.spells import days_watched, spells_in

        needed = self._policy.min_ended_parts
        spells = spells_in(parts, today)
        ends = sum(spell.ended_by is not None for spell in spells)
        if ends < needed:
            self._snapshots_lack = f" The snapshots show fewer than the {needed} ends that it takes to learn from them."
            return
        model = SnapshotModel(spells, self._left_out([spell.part for spell in spells]))
        days = _reached_by(needed, days_watched(spells))
        reason = f"Forecast from {_in_months(days)} months of snapshots, as the time until a last buy is listed."
        fitted = _Fitted(model, days, reason)
        self._nrnd_ratio = model.nrnd_ratio
        if fitted.reach_years >= min(HORIZONS_YEARS):
            self._from_snapshots = fitted
        else:
            self._snapshots_lack = " The snapshots span less than the six months that a one-year chance takes."

    def _learn_from_dates(self, evidence: list[Part], today: date) -> None:
        policy = self._policy
        ends = [part.ltb_date for part in evidence if part.ltb_date]
        if len(ends) < policy.min_ended_parts or len(set(ends)) < LEAST_END_DATES:
            return
        from fadecast.models.ltb.survival import SurvivalModel

        model = fit_model(evidence, today, policy, self._left_out(evidence), self._nrnd_ratio)
        reason = f"The published method ({policy.method}, {policy.learner}), which ignores age."
        if isinstance(model, SurvivalModel):
            reason = "Forecast from its age, family and features, and from similar parts."
            self.warnings += _omissions(model)
        days = _reached_by(policy.min_ended_parts, [(today - p.introduced).days for p in evidence if p.introduced])
        longest = max((p.ltb_date - p.introduced).days for p in evidence if p.ltb_date and p.introduced)
        self._from_dates = _Fitted(model, days, reason, longest)

    def _left_out(self, parts: Sequence[Part]) -> set[str]:
        self.leaks |= leaks_in(parts, self._policy)
        return {*self.leaks, *self._policy.ignore_columns}

    def _model_for(self, part: Part) -> _Fitted | None:
        if part.introduced and self._from_dates:
            return self._from_dates
        return self._from_snapshots if part.status or part.introduced else None

    def _facts(self, part: Part, today: date) -> Fields:
        """The message's fields where no model has a say, and otherwise none."""
        stage = stage_of(part.status)
        if part.ltb_date:
            return _dated(part, part.ltb_date, today)
        if stage == "ended":
            return {"source": "ended", "reason": f"Its status is {quoted(part.status)}, and no LTB date is given."}
        if stage == "last_buy":
            return _withheld(
                f"Its status is {quoted(part.status)}, so it may still be bought, but no date is given: "
                "ask the maker now, and give it as ltb_date."
            )
        if stage is None:
            return _withheld(
                f"The status {quoted(part.status)} is not known: use Active, NRND, Last Time Buy or Obsolete."
            )
        if self._model_for(part):
            return {}
        lack = "It has no introduction date."
        if part.introduced:
            lack = (
                f"Too little history: it takes {self._policy.min_ended_parts} parts with both dates to learn from, "
                f"which end on at least {LEAST_END_DATES} different days."
            )
        if _is_nrnd(part):
            lack = f"It is not recommended for new designs. {lack}"
        return _withheld(lack + self._snapshots_lack)


def _in_chunks(work: Callable[[Sequence[Part]], list[T]], parts: Sequence[Part], progress: Progress | None) -> list[T]:
    chunks = [parts[start : start + CHUNK] for start in range(0, len(parts), CHUNK)]
    results: list[T] = []
    with ThreadPoolExecutor(THREADS) as threads:  # much of the time goes to searching for similar parts
        for some in (threads.map if len(chunks) > 1 else map)(work, chunks):
            results += some
            if progress:
                progress(len(results), len(parts))
    return results


def _modelled(fitted: _Fitted, parts: Sequence[Part], today: date, explained: bool) -> Iterator[Fields]:
    if not parts:
        return
    introduced = np.array([part.introduced.toordinal() if part.introduced else np.nan for part in parts])
    start = np.fmax(introduced, today.toordinal())
    outlook = fitted.model.predict(parts, (start - introduced) / YEAR_DAYS, explained)
    days = (start[:, None] + (outlook.years_left * YEAR_DAYS).round()).astype(int)
    if not outlook.has_interval:
        for day in map(_nearest_month, days[:, 0].tolist()):
            yield {"source": "forecast", "ltb_date": day, "reason": fitted.reason, "quantiles": (day,)}
        return
    days = np.maximum(days, start[:, None].astype(int) + 15)  # so that no date rounds into the past
    chances, horizons = outlook.chances, np.array(HORIZONS_YEARS)
    for row in np.flatnonzero(introduced > today.toordinal()).tolist():  # not yet on sale
        wait = (introduced[row] - today.toordinal()) / YEAR_DAYS
        chances[row] = np.interp(horizons - wait, [0, *horizons], [0, *chances[row]])

    # Plans buy by the whole spread of dates, so a model that cannot see five years ahead must see the interval's end.
    reach = fitted.reach_years
    median_years, latest_years = outlook.years_left[:, 0], outlook.years_left[:, 2]
    datable = (median_years if reach >= horizons.max() else latest_years) <= reach
    unheard_of = datable & (days[:, 0] - introduced > fitted.longest_life_days)
    supported = [name for name, years in CHANCES.items() if years <= reach]
    for row, (part, ordinals, chance) in enumerate(zip(parts, days.tolist(), chances.round(2).tolist(), strict=True)):
        fields = {
            "source": "forecast",
            **dict(zip(supported, chance, strict=False)),
            "reason": _reason(fitted.reason, _is_nrnd(part), bool(datable[row]), bool(unheard_of[row])),
        }
        if explained:
            fields |= {"drivers": outlook.drivers[row], "similar_parts": outlook.similar[row]}
        if datable[row]:
            median, earliest, latest, *quantiles = map(_nearest_month, ordinals)
            fields |= {"ltb_date": median, "earliest": earliest, "latest": latest, "quantiles": tuple(quantiles)}
        yield fields if supported or datable[row] else _withheld("Too little history: it covers under six months.")


def evidence_in(parts: Iterable[Part], today: date, policy: LtbPolicy) -> list[Part]:
    return _in_order(part for part in parts if part.is_evidence(today, policy.observed_since))


def leaks_in(evidence: Sequence[Part], policy: LtbPolicy) -> dict[str, str]:
    from fadecast.models.ltb.leaks import find_leaks

    decided = {*policy.keep_columns, *policy.ignore_columns}
    return {name: reason for name, reason in find_leaks(evidence).items() if name not in decided}


def fit_model(
    evidence: Sequence[Part], today: date, policy: LtbPolicy, left_out: set[str], nrnd_ratio: float = NRND_RATIO
) -> LifeModel:
    if policy.method == "survival":
        from fadecast.models.ltb.survival import SurvivalModel

        return SurvivalModel(evidence, today, policy.observed_since, left_out, nrnd_ratio)
    from fadecast.models.ltb.published.model import PublishedModel

    return PublishedModel(evidence, policy.method, policy.learner, left_out)


def _dated(part: Part, day: date, today: date) -> Fields:
    source, reason = ("announced", "The date is announced.") if day >= today else ("ended", "The LTB date has passed.")
    if part.introduced and day <= part.introduced:
        reason += " It is not after the introduction date, so one of them is wrong."
    return {"source": source, "ltb_date": day, "earliest": day, "latest": day, "reason": reason, "quantiles": (day,)}


def _withheld(reason: str) -> Fields:
    return {"source": "withheld", "reason": reason}


def _is_nrnd(part: Part) -> bool:
    return stage_of(part.status) == "declining"


@cache
def _reason(basis: str, nrnd: bool, datable: bool, unheard_of: bool) -> str:
    sentences = [basis]
    if nrnd:
        sentences.append("It is not recommended for new designs, which raises its chances.")
    if not datable:
        sentences.append("The history is too short to give a date.")
    if unheard_of:
        sentences.append("No part is known to have ended at such an age, so the date is an extrapolation.")
    return " ".join(sentences)


def _omissions(model: "SurvivalModel") -> Iterator[str]:
    if model.dropped_before:
        yield (
            f"the catalog seems to have dropped the parts that ended before {model.dropped_before}, and the forecasts "
            "allow for that. If it is another day, give it as --observed-since, or a day before its first part if none"
        )
    if model.dates_set_aside:
        yield (
            "many ended parts have no LTB date, and those that have one are unlike the rest. The forecasts learn from "
            "which parts have ended, and not from those dates"
        )


def _in_order(parts: Iterable[Part]) -> list[Part]:
    return sorted(parts, key=lambda part: (part.part_number, part.manufacturer or ""))


def _reached_by(count: int, days: list[int]) -> int:
    """The most days that `count` of the parts have reached, so that one stray date does not stretch a forecast."""
    return sorted(days)[-count]


def _in_months(days: int) -> int:
    return round(12 * days / YEAR_DAYS)


@cache
def _nearest_month(ordinal: int) -> date:
    """The nearest first of a month. Finer dates would claim too much, and would be published again every day."""
    return date.fromordinal(ordinal + 15).replace(day=1)


def _described(part: Part, today: date) -> Fields:
    named = {"part_number": part.part_number, "manufacturer": part.manufacturer, "family": part.family}
    return named | {"status": part.status, "stage": part.stage(today), "description": part.description}


def _brief(fields: Fields) -> LtbBrief:
    return LtbBrief(**{name: fields[name] for name in LtbBrief._fields if name in fields})


def _message(fields: Fields) -> LtbForecast:
    said = repr([value for name, value in fields.items() if name != "quantiles"])
    return LtbForecast(id=hashlib.blake2b(said.encode(), digest_size=10).hexdigest(), **fields)
