"""How alike cases are, and whether a case is like any that was decided."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import ndtr

from fadecast.models.features import Encoder, Row, canonical, gather
from fadecast.models.quantities import read_quantity

FAMILIAR_SHARE = 0.95  # of decided cases lie this near to a case of another part
LEAST_RADIUS = 0.02
MOST_PROBES = 1000
CASES_AT_ONCE = 256


class Likeness:
    """Gower's distance, from 0 to 1, with numbers compared by rank. `weights` has one entry per raw column."""

    def __init__(self, encoder: Encoder, rows: Sequence[Row], groups: NDArray, weights: dict[str, float]) -> None:
        self._numeric = np.array([feature.knots is not None for feature in encoder.features])
        ranks = self._ranks(encoder.transform(rows))
        # Two cases that differ in a category differ in two of its indicators.
        shares = np.array([weights[name] for name in encoder.columns]) * np.where(self._numeric, 1, 0.5)
        self._scale = shares / np.maximum(np.ptp(ranks, axis=0), 1e-9)
        self._points = ranks * self._scale
        self._ranges: dict[str, tuple[float, float]] = {}
        self._words: dict[str, set[str]] = {}
        for name in weights:
            self._learn_values(name, rows)

        probes = np.random.default_rng(0).permutation(len(rows))[:MOST_PROBES]
        apart = cdist(self._points[probes], self._points, "cityblock")
        others = groups[probes, None] != groups if len(set(groups)) > 1 else probes[:, None] != np.arange(len(rows))
        self.radius = max(float(np.quantile(np.where(others, apart, 1).min(axis=1), FAMILIAR_SHARE)), LEAST_RADIUS)

    def distances(self, features: NDArray) -> Iterator[NDArray]:
        """For each case, its distance to every decided case."""
        points = self._ranks(features) * self._scale
        for start in range(0, len(points), CASES_AT_ONCE):
            yield from cdist(points[start : start + CASES_AT_ONCE], self._points, "cityblock")

    def novelties(self, row: Row) -> list[str]:
        """The columns in which the case has a word never seen, or a number far outside those seen."""
        novel = [name for name, words in self._words.items() if name in row and canonical(row[name]) not in words]
        for name, (low, high) in self._ranges.items():
            if name in row and not ((number := read_quantity(row[name])) and low <= number[0] <= high):
                novel.append(name)
        return sorted(novel)

    def _ranks(self, features: NDArray) -> NDArray:
        return np.where(self._numeric, ndtr(features), features)

    def _learn_values(self, name: str, rows: Sequence[Row]) -> None:
        column = gather(rows, name)
        if column.is_numeric(numbers := column.numbers()):
            low, high = np.nanmin(numbers), np.nanmax(numbers)
            self._ranges[name] = (low - (high - low) / 2, high + (high - low) / 2)
            return
        seen = Counter(canonical(row[name]) for row in rows if name in row)
        if sum(count == 1 for count in seen.values()) <= (1 - FAMILIAR_SHARE) * seen.total():
            self._words[name] = set(seen)  # otherwise a new word is nothing unusual
