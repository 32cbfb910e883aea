"""Recommendations for cases in a file or a data frame, and their evaluation."""

import logging
from collections.abc import Sequence
from contextlib import closing
from datetime import date
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fadecast.api.catalog_files import Sources
from fadecast.api.crew import Crew
from fadecast.api.ltb import day_of, load_catalog
from fadecast.api.supply import LARGE_READINGS_BYTES, measure_wear, take, take_supply
from fadecast.api.supply_files import read_cases
from fadecast.api.workers import are_large_files, other_process_if
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.supply.advice import advise
from fadecast.domain.supply.cases import KeptCase, group_of, learn
from fadecast.domain.supply.facts import names_in
from fadecast.domain.supply.ledger import Ledger
from fadecast.domain.supply.planner import Planner
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.errors import InputError
from fadecast.messages.frames import message_frame
from fadecast.messages.plans import encode
from fadecast.messages.supply import Recommendation
from fadecast.progress import Progress
from fadecast.spelling.text import fold
from fadecast.tables import ReadOptions, Source, read_table

log = logging.getLogger(__name__)

_CONFLICT_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(["case_id", "resolution", "other_case_id", "other_resolution"], pl.String),
    "similarity": pl.Float64,
    "differs_in": pl.List(pl.String),
}


class ResolutionEvaluation(NamedTuple):
    scores: pl.DataFrame
    """A row per method: means over the shuffles, and the spread of accuracy."""
    features: pl.DataFrame
    """Each feature's importance and rank by both methods, and its rank in the ranking given."""
    agreement: pl.DataFrame
    """How far each method's ranking agrees with the one given. Empty without one."""
    conflicts: pl.DataFrame
    """Alike cases that were decided differently."""


def recommend_resolutions(
    cases: Source,
    history: Source | None = None,
    *,
    catalog: Sources | None = None,
    supply: Source | None = None,
    readings: Source | None = None,
    as_of: date | str | None = None,
    model: str | Path | None = None,
    with_precedents: bool = False,
    policy: PlanPolicy | None = None,
    ltb_policy: LtbPolicy | None = None,
    light_policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """A row per case, with the fields of the `resolutions` topic. A decided case keeps its decision, and teaches.

    `catalog`, `supply` and `readings` tell what is impossible, and what to recommend when the history is too short.
    `with_precedents` adds the history's cases that are named as similar, and a column `precedent` that marks them.
    """
    plan_policy = policy or PlanPolicy()
    asked = read_cases(read_table(cases, "cases", options))
    past = {} if history is None else _read_history(history, options)
    same = {key for key, case in asked.items() if key in past and _is_same_case(case, past[key])}
    for key in same:
        asked[key] = asked[key].model_copy(update={"resolution": asked[key].resolution or past[key].resolution})
    learned = learn([*(case for key, case in past.items() if key not in same), *asked.values()], plan_policy)
    if learned.model is None:
        log.warning("%s, so the recommendations rest on the plans' feasibility and costs", learned.why_not)
    elif asked and (absent := set(learned.model.usual).difference(*(case.features for case in asked.values()))):
        log.warning("Features of the history that no case gives: %s", ", ".join(sorted(absent)))
    today, ledger = day_of(as_of), Ledger()
    with closing(other_process_if(are_large_files([readings], LARGE_READINGS_BYTES))) as worker:
        wear_messages = measure_wear(worker, readings, today, model, light_policy, options, progress)
        if supply is not None:
            take_supply(ledger, supply, options)
        listing = load_catalog([] if catalog is None else catalog, as_of=today, policy=ltb_policy, options=options)
        take(ledger, "demand", wear_messages())
    asked_of = [(case.part_number, None) for case in asked.values() if case.part_number]
    listing.look_up([*names_in(ledger), *asked_of], progress)
    planner = Planner(ledger, listing)
    planner.gather(catalog_changed=True)
    planner.plan(plan_policy, only=[])  # the cases' own plans are all that is needed
    answers = advise(list(asked.values()), planner.plan_for, learned, plan_policy)
    named = {like.case_id for answer in answers for like in answer.similar if with_precedents} - asked.keys()
    precedents = advise([past[key] for key in sorted(named)], planner.plan_for, learned, plan_policy)
    messages = (encode(answer, answer.case_id) for answer in [*answers, *precedents])
    frame = message_frame(Recommendation, messages).drop("automatic")  # only the daemon opens cases by itself
    return frame.with_columns(precedent=pl.int_range(pl.len()) >= len(answers)) if with_precedents else frame


def evaluate_resolutions(
    history: Source,
    *,
    shuffles: int = 5,
    ranking: Sequence[str] = (),
    seed: int = 0,
    policy: PlanPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> ResolutionEvaluation:
    """Cross-validate the default and the published method, in five folds by part number, `shuffles` times over.

    `ranking` is your own list of the features that matter, the most important first.
    """
    if shuffles < 1:
        raise InputError("shuffles must be at least 1")
    with closing(Crew("fadecast.models.resolution.evaluation")) as crew:
        return _evaluate(
            history, range(seed, seed + shuffles), ranking, policy or PlanPolicy(), options, crew, progress
        )


def _evaluate(
    history: Source,
    shuffles: range,
    ranking: Sequence[str],
    policy: PlanPolicy,
    options: ReadOptions | None,
    crew: Crew,
    progress: Progress | None,
) -> ResolutionEvaluation:
    from fadecast.models.resolution import evaluation

    cases = list(_read_history(history, options).values())
    learned = learn(cases, policy.model_copy(update={"method": "forest"}))
    published = learn(cases, policy.model_copy(update={"method": "pca-tree"}))
    if learned.model is None or published.model is None:
        raise InputError(f"nothing to evaluate. {learned.why_not}")
    cases = learned.cases
    rows, groups = [case.evidence(policy) for case in cases], [group_of(case) for case in cases]
    decided = [case.resolution for case in cases if case.resolution]
    names = sorted({name for row in rows for name in row})
    features = _features(names, {"forest": learned.model.importance, "pca_tree": published.model.importance}, ranking)

    runs = list(product([*evaluation.CLASSIFIERS, evaluation.BASELINE], shuffles))
    jobs = [partial(evaluation.cross_validate, method, rows, decided, groups, shuffle) for method, shuffle in runs]
    scores = [
        {"method": method} | evaluation.score(*answers, decided, policy.uncertain_below)
        for (method, _), answers in zip(runs, crew.do(jobs, progress), strict=True)
    ]
    conflicts = [
        (cases[one].case_id, decided[one], cases[other].case_id, decided[other], round(similarity, 3), differing)
        for one, other, similarity in evaluation.conflicts(learned.model, rows, decided)
        for differing in [[name for name in names if rows[one].get(name) != rows[other].get(name)]]
    ]
    return ResolutionEvaluation(
        _summary(pl.DataFrame(scores)),
        features,
        _agreement(features, len(ranking)),
        pl.DataFrame(conflicts, _CONFLICT_SCHEMA, orient="row"),
    )


def _read_history(source: Source, options: ReadOptions | None) -> dict[str, KeptCase]:
    cases = read_cases(read_table(source, "cases", options))
    decided = {key: case for key, case in cases.items() if case.resolution}
    if len(decided) < len(cases):
        hint = "" if decided else ". If a column holds them, name it: --column resolution=HEADER"
        log.warning(
            "Cases of the history with no resolution, which teach nothing: %d%s", len(cases) - len(decided), hint
        )
    return decided


def _is_same_case(case: KeptCase, past: KeptCase) -> bool:
    """Two files may each number their cases from 1, so an id alone proves nothing."""
    return case.part_number == past.part_number and (case.part_number is not None or case.features == past.features)


def _summary(scores: pl.DataFrame) -> pl.DataFrame:
    accuracy = pl.col("accuracy")
    summary = scores.group_by("method", maintain_order=True).agg(
        accuracy.mean(),
        accuracy.std().alias("accuracy_sd"),
        accuracy.min().alias("accuracy_min"),
        accuracy.max().alias("accuracy_max"),
        pl.exclude("method", "accuracy").fill_nan(None).mean(),
    )
    return summary.with_columns(pl.col(pl.Float64).round(4))


def _features(names: list[str], importances: dict[str, dict[str, float]], ranking: Sequence[str]) -> pl.DataFrame:
    known = {fold(name): name for name in names}
    if unknown := [name for name in ranking if fold(name) not in known]:
        raise InputError(f"the ranking names {unknown[0]!r}, which is not a feature. They are {', '.join(names[:40])}")
    given = {known[fold(name)]: rank for rank, name in enumerate(ranking, 1)}
    if len(given) < len(ranking):
        raise InputError("the ranking names a feature twice")
    frame = pl.DataFrame({"feature": names})
    for method, importance in importances.items():
        shares = pl.Series(f"{method}_importance", [round(importance.get(name, 0.0), 4) for name in names])
        frame = frame.with_columns(shares, shares.rank("min", descending=True).alias(f"{method}_rank"))
    frame = frame.with_columns(given_rank=pl.Series([given.get(name) for name in names], dtype=pl.UInt32))
    return frame.sort("forest_rank", "feature")


def _agreement(features: pl.DataFrame, named: int) -> pl.DataFrame:
    """Features that the ranking leaves out tie for its last place."""
    given = pl.col("given_rank")
    rows = [
        features.select(
            method=pl.lit(method),
            spearman=pl.corr(given.fill_null(named + 1), rank, method="spearman").fill_nan(None).round(3),
            named=pl.lit(named),
            among_its_top=(given.is_not_null() & (pl.col(rank) <= named)).sum(),
        )
        for method, rank in (("forest", "forest_rank"), ("pca-tree", "pca_tree_rank"))
    ]
    return pl.concat(rows).head(len(rows) if named else 0)
