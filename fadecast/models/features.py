"""Features from raw columns of text: numbers with units, categories and gaps.

Numbers become normal scores, so that neither units nor outliers matter. A value never seen in fitting sets no
indicator, and a column never seen is ignored. The encoding does not depend on the order of rows or columns.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, groupby

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from fadecast.models.quantities import read_quantity

Row = Mapping[str, str]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]

NUMERIC_SHARE = 0.8
MOST_KNOTS = 64
CATEGORY_SCALE = 2**0.5  # two categories then lie as far apart as numbers two deviations apart


@dataclass
class Column:
    """A column's distinct values, and each row's place among them. Place 0 is the gap, written ""."""

    values: list[str]
    codes: Ints

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.values))

    def numbers(self) -> Floats:
        """The low and high end of each value, shape (values, 2). NaN where it is no quantity."""
        return self._numbers

    @cached_property
    def _numbers(self) -> Floats:
        return np.array([read_quantity(value) or (np.nan, np.nan) for value in self.values])

    @cached_property
    def words(self) -> NDArray[np.object_]:
        return np.array([canonical(value) for value in self.values], dtype=object)

    def is_numeric(self, numbers: Floats) -> bool:
        return bool(self.counts[~np.isnan(numbers[:, 0])].sum() >= NUMERIC_SHARE * max(self.counts[1:].sum(), 1))


def gather(rows: Sequence[Row], name: str) -> Column:
    cells = [row.get(name, "") for row in rows]
    values = sorted({"", *cells})
    places = {value: place for place, value in enumerate(values)}
    return Column(values, np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)))


def column_names(rows: Sequence[Row], most: int = 400) -> list[str]:
    """The names of the best filled columns, sorted."""
    filled = Counter(chain.from_iterable(rows))
    return sorted(sorted(filled, key=lambda name: (-filled[name], name))[:most])


@lru_cache(maxsize=2**15)
def canonical(value: str) -> str:
    return " ".join(value.casefold().split())


@dataclass(frozen=True)
class Feature:
    """One column of the matrix: an end of a number, or whether the cell holds one category ("" is the gap)."""

    column: str
    category: str | None = None
    share: float = 0.0
    end: int = 0
    knots: tuple[Floats, Floats] | None = None

    def of(self, column: Column) -> Floats:
        if self.knots:
            return np.nan_to_num(np.interp(column.numbers()[:, self.end], *self.knots))[column.codes]
        return (((column.words == self.category) - self.share) * CATEGORY_SCALE)[column.codes]


@dataclass(frozen=True)
class Encoder:
    features: list[Feature]

    @classmethod
    def fit(
        cls,
        rows: Sequence[Row],
        most_features: int = 256,
        left_out: Collection[str] = (),
        most_categories: int = 24,
        target: Floats | None = None,
    ) -> "Encoder":
        """Learn the encoding. Of too many features, those stay that best follow `target`, or else that vary most."""
        found, merits = [], []
        for name in sorted({*column_names(rows)} - {*left_out}):
            column = gather(rows, name)
            for feature in _features(name, column, most_categories):
                cells = feature.of(column)
                found.append(feature)
                merits.append(cells.var() if target is None else np.cov(cells, target)[0, 1] ** 2 / cells.var())
        kept = np.argsort(-np.round(merits, 12), kind="stable")[:most_features]
        return cls([found[place] for place in sorted(kept)])

    @property
    def columns(self) -> list[str]:
        """The raw column behind each feature."""
        return [feature.column for feature in self.features]

    def transform(self, rows: Sequence[Row]) -> Floats:
        """Centred features, shape (rows, features)."""
        matrix = np.zeros((len(rows), len(self.features)))
        for name, features in groupby(enumerate(self.features), lambda item: item[1].column):
            column = gather(rows, name)
            for place, feature in features:
                matrix[:, place] = feature.of(column)
        return matrix


def _features(name: str, column: Column, most_categories: int) -> list[Feature]:
    counts, numbers, rows = column.counts, column.numbers(), len(column.codes)
    features = []
    tally: Counter[str] = Counter()
    if column.is_numeric(numbers):
        known = ~np.isnan(numbers[:, 0])
        is_range = (numbers[known, 0] != numbers[known, 1]).any()
        for end in range(2 if is_range else 1):
            if knots := _normal_scores(numbers[known, end], counts[known]):
                features.append(Feature(name, end=end, knots=knots))
        tally[""] = int(counts[0])
    else:
        for word, count in zip(column.words, counts.tolist(), strict=True):
            tally[word] += count
    common = tally.most_common(most_categories)
    return features + [Feature(name, word, count / rows) for word, count in common if 2 <= count <= rows - 2]


def _normal_scores(numbers: Floats, counts: Ints) -> tuple[Floats, Floats] | None:
    distinct, places = np.unique(numbers, return_inverse=True)
    if len(distinct) < 2:
        return None
    weights = np.bincount(places, counts)
    scores = ndtri((weights.cumsum() - weights / 2) / weights.sum())
    kept = np.unique(np.linspace(0, len(distinct) - 1, MOST_KNOTS).round().astype(int))
    return distinct[kept], scores[kept]
