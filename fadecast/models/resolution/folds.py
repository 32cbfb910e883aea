"""Cross-validation folds that keep each part's cases together, since those are near copies of one another."""

import numpy as np
from numpy.typing import NDArray


def group_folds(groups: NDArray, count: int, seed: int = 0) -> list[NDArray[np.bool_]]:
    """The held-out cases of each fold, as masks. With only one group, its cases are dealt out singly."""
    names, group = np.unique(groups, return_inverse=True)
    if len(names) == 1:
        group = np.arange(len(groups))
    fold = np.random.default_rng(seed).permutation(group.max() + 1)[group] % count
    return [fold == number for number in np.unique(fold)]
