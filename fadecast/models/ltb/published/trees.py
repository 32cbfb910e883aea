"""Trees that are grown once and then read under many settings.

A tree with a limit on its depth, its leaves or the rows that it may split is the top of the tree without that limit.
So one growth serves most of a grid.
"""

import heapq

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from fadecast.models.features import Bools, Floats


class GrownTree:
    """A fitted tree, and the way that each row of `x` takes through it."""

    def __init__(self, model: DecisionTreeRegressor, x: Floats) -> None:
        self._tree = model.tree_
        paths = self._tree.decision_path(np.ascontiguousarray(x, np.float32))
        self._steps, self._roots = paths.indices, paths.indptr[:-1]

    def predict(
        self, min_samples_split: int = 2, max_depth: int | None = None, max_leaf_nodes: int | None = None
    ) -> Floats:
        """What the tree would predict if it had been grown with these limits."""
        tree = self._tree
        splits = (tree.children_left >= 0) & (tree.n_node_samples >= min_samples_split)
        if max_depth:
            splits &= tree.compute_node_depths() <= max_depth  # the root's is 1
        if max_leaf_nodes and splits.sum() >= max_leaf_nodes:
            splits = self._best_first(splits, max_leaf_nodes - 1)
        # Each of these limits that stops a node stops all below it, so a row goes as many steps as it meets splits.
        depths = np.add.reduceat(splits[self._steps], self._roots, dtype=np.intp)
        return tree.value[self._steps[self._roots + depths], 0, 0]

    def _best_first(self, allowed: Bools, count: int) -> Bools:
        """The splits made by always taking the one that lowers the squared error most."""
        tree = self._tree
        left, right, errors = tree.children_left, tree.children_right, tree.impurity * tree.weighted_n_node_samples
        changes = errors[left] + errors[right] - errors
        made, waiting = np.zeros_like(allowed), [(changes[0], 0)]
        for _ in range(count):
            _, node = heapq.heappop(waiting)
            made[node] = True
            for child in left[node], right[node]:
                if allowed[child]:
                    heapq.heappush(waiting, (changes[child], child))
        return made
