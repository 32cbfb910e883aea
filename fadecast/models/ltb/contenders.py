"""The models that a backtest compares."""

from collections.abc import Collection, Iterator, Sequence
from datetime import date
from typing import NamedTuple

from fadecast.models.ltb.backtest import Split, importances, score
from fadecast.models.ltb.baselines import KaplanMeier, TrainingMedian
from fadecast.models.ltb.lives import observe
from fadecast.models.ltb.outlook import LifeModel
from fadecast.models.ltb.published.model import SELECTIONS, PublishedModel
from fadecast.models.ltb.survival import SurvivalModel

OWN = "own"  # the default model and the two baselines
GROUPS = (*reversed(SELECTIONS), OWN)  # of models that share their work, the slowest first


class Trial(NamedTuple):
    """One model on one split."""

    method: str
    learner: str | None
    scores: dict[str, float | None]
    rises: list[tuple[str, float]]  # in MRE, by column. Only the default model and the first of ADS have them


def try_group(
    group: str, split: Split, learners: Sequence[str], since: date | None, left_out: Collection[str], seed: int
) -> list[Trial]:
    trials = []
    for method, learner, model in fit_contenders(group, split, learners, since, left_out):
        is_explained = method == "survival" or (method == "ads" and learner == learners[0])
        rises = list(importances(model, split, seed)) if is_explained else []
        trials.append(Trial(method, learner, score(model, split), rises))
    return trials


def fit_contenders(
    group: str, split: Split, learners: Sequence[str], observed_since: date | None, left_out: Collection[str]
) -> Iterator[tuple[str, str | None, LifeModel]]:
    """Each method and learner with its model. The learners of one published method share its division of the parts."""
    if group != OWN:
        divided = PublishedModel(split.training, group, "naive", left_out)
        yield from ((group, learner, divided.with_learner(learner)) for learner in learners)
        return
    if not split.observed_years:
        # Held-out parts passed the same window as the rest and are forecast as new, so no window is sought.
        observed_since = observed_since or date.min
    survival = SurvivalModel(split.training, split.today, observed_since, left_out)
    yield "survival", None, survival
    lives = observe(split.training, split.today, observed_since or survival.dropped_before)
    yield "training median", None, TrainingMedian(lives)
    yield "Kaplan-Meier", None, KaplanMeier(lives)
