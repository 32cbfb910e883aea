"""Cross-validation of the recommenders, and what a history says about itself."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from fadecast.models.features import Row
from fadecast.models.resolution import RESOLUTIONS, Resolution
from fadecast.models.resolution.folds import group_folds
from fadecast.models.resolution.published import PAPER_ALPHA, PAPER_COMPONENTS, PcaTree
from fadecast.models.resolution.recommender import Recommender

FOLDS = 5
CLASSIFIERS: dict[str, Callable[[], PcaTree | None]] = {
    "forest": lambda: None,
    "pca-tree": PcaTree,
    f"pca-tree (α {PAPER_ALPHA}, ℓ {PAPER_COMPONENTS})": lambda: PcaTree(PAPER_ALPHA, PAPER_COMPONENTS),
}
BASELINE = "most common"
ALIKE = 0.05  # the greatest distance at which two cases ought to end in the same way


def cross_validate(
    method: str, rows: Sequence[Row], resolutions: Sequence[Resolution], groups: Sequence[str], seed: int
) -> tuple[NDArray, NDArray[np.bool_]]:
    """Each case's probabilities, and whether it was unfamiliar, from a model that saw no case of its group."""
    probabilities, unfamiliar = np.zeros((len(rows), len(RESOLUTIONS))), np.zeros(len(rows), bool)
    for held in group_folds(np.array(groups), FOLDS, seed):
        kept = np.flatnonzero(~held).tolist()
        known = [resolutions[case] for case in kept]
        counts = Counter(known)
        probabilities[held] = [counts[name] / len(known) for name in RESOLUTIONS]
        if method == BASELINE:
            continue
        model = Recommender(
            [rows[case] for case in kept], known, [groups[case] for case in kept], CLASSIFIERS[method]()
        )
        if model.columns:
            opinions = model.opinions([rows[case] for case in np.flatnonzero(held).tolist()], explained=False)
            probabilities[held] = [opinion.probabilities for opinion in opinions]
            unfamiliar[held] = [opinion.unfamiliar for opinion in opinions]
    return probabilities, unfamiliar


def score(
    probabilities: NDArray, unfamiliar: NDArray[np.bool_], resolutions: Sequence[Resolution], uncertain_below: float
) -> dict[str, float]:
    truth = np.array([RESOLUTIONS.index(name) for name in resolutions])
    right, confidence = probabilities.argmax(axis=1) == truth, probabilities.max(axis=1)
    flagged = unfamiliar | (confidence < uncertain_below)
    tenth = np.minimum(confidence * 10, 9).astype(int)
    return {
        "accuracy": right.mean(),
        "balanced_accuracy": float(np.mean([right[truth == code].mean() for code in np.unique(truth)])),
        "brier": ((probabilities - np.eye(len(RESOLUTIONS))[truth]) ** 2).sum(axis=1).mean(),
        "calibration_error": np.abs(np.bincount(tenth, confidence - right)).sum() / len(truth),
        "flagged": flagged.mean(),
        "wrong_flagged": flagged[~right].mean() if not right.all() else np.nan,
    }


def conflicts(
    model: Recommender, rows: Sequence[Row], resolutions: Sequence[Resolution]
) -> list[tuple[int, int, float]]:
    """Alike cases that were decided differently, with their similarity, the most alike first.

    A pair is listed when each is the other's nearest such case, so one odd decision does not fill the list.
    """
    decided = np.array(resolutions)
    nearest = []
    for case, apart in enumerate(model.likeness.distances(model.encoder.transform(rows))):
        apart = np.where(decided == decided[case], np.inf, apart)
        nearest.append((int(apart.argmin()), float(apart.min())))
    pairs = {
        (min(case, other), max(case, other), 1 - distance)
        for case, (other, distance) in enumerate(nearest)
        if distance <= ALIKE and distance <= nearest[other][1] + 1e-9
    }
    return sorted(pairs, key=lambda pair: (-pair[2], pair))
