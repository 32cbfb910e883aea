"""Last-time-buy dates from a catalog in a file or a data frame."""

import logging
from collections.abc import Collection, Iterable, Sequence
from contextlib import closing
from datetime import UTC, date, datetime
from functools import partial
from itertools import chain, product
from typing import TYPE_CHECKING, Any, NamedTuple

import polars as pl
from pydantic import ValidationError

from fadecast.api.catalog_files import Sources, read_catalog, revise_catalog
from fadecast.api.crew import Crew
from fadecast.domain.catalog.catalog import leak_warning
from fadecast.domain.catalog.forecaster import evidence_in, leaks_in
from fadecast.domain.catalog.listing import Listing
from fadecast.domain.catalog.policy import Learner, LtbPolicy
from fadecast.errors import InputError, explain
from fadecast.messages.frames import message_frame
from fadecast.messages.parts import LtbForecast
from fadecast.models.ltb.parts import Part, stage_of
from fadecast.progress import Progress
from fadecast.spelling.dates import parse_date
from fadecast.spelling.text import quoted
from fadecast.tables import ReadOptions

if TYPE_CHECKING:
    from fadecast.models.ltb.backtest import Split

log = logging.getLogger(__name__)

SPLITS = ("random", "family", "as-of")


class LtbEvaluation(NamedTuple):
    scores: pl.DataFrame
    """A row per split and method."""
    importance: pl.DataFrame
    """The rise in MRE when a column is shuffled, for the default model and for ADS with the first learner."""


def forecast_ltb(
    catalog: Sources,
    *,
    as_of: date | str | None = None,
    policy: LtbPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """Learn from a catalog as it stands on `as_of` (today by default), and give each part a date or a reason.

    The columns are the fields of the `ltb` topic. Last buys with no date come first, then the soonest dates, then the
    parts with no date, and last those whose date has passed. A list of catalogs is laid one over the other.
    """
    forecasts = forecast_catalog(catalog, as_of=as_of, policy=policy, options=options, progress=progress)
    if forecasts and not any(one.ltb_date or one.source == "forecast" for one in forecasts.values()):
        log.info(
            "no part has a forecast, which takes a history of ended parts: in dated exports, or with their dates. If "
            "the catalog has dates, name them with --column introduced=HEADER and --column ltb_date=HEADER"
        )
    return forecast_frame(forecasts.values())


def forecast_catalog(
    catalog: Sources,
    *,
    as_of: date | str | None = None,
    policy: LtbPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> dict[str, LtbForecast]:
    """The messages behind `forecast_ltb`, with their quantiles, by their key on the `ltb` topic."""
    return load_catalog(catalog, as_of=as_of, policy=policy, options=options).forecasts(progress)


def load_catalog(
    sources: Sources,
    *,
    as_of: date | str | None = None,
    policy: LtbPolicy | None = None,
    options: ReadOptions | None = None,
) -> Listing:
    """The catalog with its model fitted, as the daemon would hold it after being sent these files in turn."""
    policy = policy or LtbPolicy()
    revision = revise_catalog(sources, options)
    _note_unknown(revision.parts().values(), policy)
    listing = Listing(revision.namesakes, day_of(as_of), policy)
    for warning in listing.warnings:
        log.warning(warning)
    return listing


def forecast_frame(forecasts: Iterable[LtbForecast]) -> pl.DataFrame:
    frame = message_frame(LtbForecast, (forecast.model_dump_json().encode() for forecast in forecasts))
    stage, is_given = pl.col("stage"), pl.col("source") == "announced"
    urgency = (
        pl.when((stage == "last_buy") & ~is_given)
        .then(0)
        .when(pl.col("ltb_date").is_not_null())
        .then(pl.when(stage == "ended").then(5).otherwise(1))
        .otherwise(stage.replace_strict({"ended": 2, "declining": 3}, default=4))
    )
    return frame.sort(urgency, "ltb_date", -pl.col("chance_1y"), "part_number", "manufacturer", nulls_last=True)


def evaluate_ltb(
    catalog: Sources,
    *,
    as_of: date | str | None = None,
    splits: Sequence[str] = SPLITS,
    cuts: Sequence[date | str] = (),
    learners: Sequence[Learner] = ("forest", "tree", "naive"),
    seed: int = 0,
    policy: LtbPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> LtbEvaluation:
    """Backtest the default model, the published methods with these `learners`, and two baselines.

    The as-of split shows the catalog as it stood at each of `cuts`, or else when half its dated parts had ended.
    """
    policy, today = policy or LtbPolicy(), day_of(as_of)
    try:
        learners = [LtbPolicy(learner=learner).learner for learner in learners]
    except ValidationError as error:
        raise InputError(explain(error)) from None
    with closing(Crew("fadecast.models.ltb.contenders")) as crew:
        from fadecast.models.ltb.contenders import GROUPS, OWN, try_group
        from fadecast.models.ltb.published.model import SELECTIONS

        parts = evidence_in(read_catalog(catalog, options).values(), today, policy)
        chosen = _splits(parts, today, splits, [day_of(cut) for cut in cuts], policy, seed)
        # A leak shows only against today's statuses, and would flatter every split.
        leaks = leaks_in(parts, policy)
        for leak in leaks.items():
            log.warning(leak_warning(leak))
        given = learners, policy.observed_since, {*leaks, *policy.ignore_columns}, seed
        runs = list(product(GROUPS if learners else [OWN], range(len(chosen))))
        jobs = [partial(try_group, group, chosen[place], *given) for group, place in runs]
        found = dict(zip(runs, crew.do(jobs, progress), strict=True))

    scores: list[dict[str, Any]] = []
    rises: list[tuple[str, str, str, float]] = []
    for place, split in enumerate(chosen):
        by_learner = zip(*(found.get((method, place), []) for method in SELECTIONS), strict=True)
        for trial in chain(found[OWN, place], *by_learner):
            scores.append({"split": split.name, "method": trial.method, "learner": trial.learner} | trial.scores)
            rises += [(split.name, trial.method, column, round(rise, 4) + 0.0) for column, rise in trial.rises]
    importance = pl.DataFrame(rises, ["split", "method", "column", "mre_increase"], orient="row")
    return LtbEvaluation(
        pl.DataFrame(scores, infer_schema_length=None).with_columns(pl.col(pl.Float64).round(4)),
        importance.sort("mre_increase", descending=True, maintain_order=True),
    )


def _note_unknown(parts: Collection[Part], policy: LtbPolicy) -> None:
    columns = {name for part in parts for name in part.features}
    for name in {*policy.ignore_columns, *policy.keep_columns} - columns:
        log.warning("the settings name the column %s, but the catalog has no such feature", quoted(name))
    if unknown := sorted({part.status or "" for part in parts if not part.ltb_date and not stage_of(part.status)}):
        log.warning("parts whose status is not known get no forecast: %s", ", ".join(map(quoted, unknown[:5])))


def _splits(
    parts: list[Part], today: date, names: Sequence[str], cuts: list[date], policy: LtbPolicy, seed: int
) -> list["Split"]:
    from fadecast.models.ltb import backtest

    if wrong := set(names) - set(SPLITS):
        raise InputError(f"{quoted(wrong.pop())} is not a split. The splits are {', '.join(SPLITS)}")
    if not any(part.ltb_date for part in parts):
        raise InputError("the catalog has no part with both dates, introduced and ltb_date, so nothing can be scored")
    splits = [backtest.held_out(name, parts, today, policy.observed_since, seed) for name in names if name != "as-of"]
    if "as-of" in names:
        splits += [backtest.as_of(cut, parts, today, seed) for cut in cuts or [backtest.usual_cut(parts)]]
        if undated := sum(part.is_ending() and not part.ltb_date for part in parts):
            log.warning("the as-of split leaves out %s parts that ended on an unknown date", f"{undated:,}")
    usable = []
    for split in splits:
        if sum(part.ltb_date is not None for part in split.training) < policy.min_ended_parts:
            log.warning("the split %r is skipped: it leaves too few ended parts to learn from", split.name)
        elif not split.dated.any():
            log.warning("the split %r is skipped: it leaves no part with a date to score", split.name)
        else:
            usable.append(split)
    if not usable:
        raise InputError("the catalog has too little history for a backtest")
    return usable


def day_of(given: date | str | None) -> date:
    return parse_date(given) or datetime.now(UTC).date()
