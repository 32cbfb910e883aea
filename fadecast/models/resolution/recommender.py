"""A classifier of decided cases, with what is needed to explain it: reasons, neighbours and unfamiliarity."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fadecast.models.features import Encoder, Row
from fadecast.models.resolution import RESOLUTIONS, Resolution
from fadecast.models.resolution.forest import CalibratedForest
from fadecast.models.resolution.likeness import CASES_AT_ONCE, Likeness
from fadecast.models.resolution.published import PcaTree

NEIGHBOURS = 3
LEAST_KNOWN_SHARE = 0.5


class Opinion(NamedTuple):
    """What the history says of one case."""

    probabilities: NDArray  # in the order of RESOLUTIONS
    contributions: NDArray  # shape (resolutions, columns)
    neighbours: list[tuple[int, float]]  # the place of a decided case, and its similarity
    remote: bool  # farther from every decided case than those are from one another
    novel: list[str]  # columns with a value unlike any seen
    missing: list[str]  # columns that decided cases usually have, the most important first
    blank: bool  # those hold most of the model's importance

    @property
    def unfamiliar(self) -> bool:
        return self.remote or self.blank or bool(self.novel)


class Recommender:
    """Fitted on construction, with the default forest unless a `published` classifier is given.

    The same cases in the same order give the same model.
    """

    def __init__(
        self,
        rows: Sequence[Row],
        resolutions: Sequence[Resolution],
        groups: Sequence[str],
        published: PcaTree | None = None,
    ) -> None:
        self.encoder = Encoder.fit(rows)
        self.columns = sorted(set(self.encoder.columns))
        self.importance: dict[str, float] = {}
        if not self.columns:
            return
        self._by_column = np.array(self.encoder.columns)[:, None] == np.array(self.columns)
        _, group = np.unique(groups, return_inverse=True)
        self.classifier = published or CalibratedForest()
        self.classifier.fit(self.encoder.transform(rows), np.array([*map(RESOLUTIONS.index, resolutions)]), group)
        importance = self.classifier.feature_importances_ @ self._by_column
        if not importance.any():
            importance += 1 / len(self.columns)
        self.importance = dict(sorted(zip(self.columns, importance.tolist(), strict=True), key=lambda pair: -pair[1]))
        # A column that the trees never needed can still show that a case is of another kind.
        weights = {name: (share + 1 / len(self.columns)) / 2 for name, share in self.importance.items()}
        self.likeness = Likeness(self.encoder, rows, group, weights)
        self.usual = [name for name in self.importance if sum(name in row for row in rows) > len(rows) / 2]
        # However clean the history, the next part may be the first to be decided in another way.
        self._doubt = 0.0 if published else 1 / (group.max() + 1 + len(RESOLUTIONS))

    def opinions(self, rows: Sequence[Row], explained: bool = True) -> list[Opinion]:
        """Each depends on its row alone. The model must have `columns`. Only `explained` ones have contributions."""
        chunks = (rows[start : start + CASES_AT_ONCE] for start in range(0, len(rows), CASES_AT_ONCE))
        return [opinion for chunk in chunks for opinion in self._opinions(chunk, explained)]

    def _opinions(self, rows: Sequence[Row], explained: bool) -> list[Opinion]:
        features = self.encoder.transform(rows)
        seen = self.classifier.classes_
        probabilities = np.full((len(rows), len(RESOLUTIONS)), self._doubt / len(RESOLUTIONS))
        probabilities[:, seen] += (1 - self._doubt) * self.classifier.predict_proba(features)
        contributions = np.zeros((len(rows), len(RESOLUTIONS), features.shape[1]))
        if explained and isinstance(self.classifier, CalibratedForest):
            contributions[:, seen] = self.classifier.contributions(features)
        elif explained:
            contributions[:] = self.classifier.feature_importances_
        opinions = []
        for place, (row, apart) in enumerate(zip(rows, self.likeness.distances(features), strict=True)):
            near = np.flatnonzero(apart <= np.partition(apart, NEIGHBOURS - 1)[NEIGHBOURS - 1])
            nearest = near[np.argsort(apart[near], kind="stable")[:NEIGHBOURS]]
            missing = [name for name in self.usual if name not in row]
            opinions.append(
                Opinion(
                    probabilities[place],
                    contributions[place] @ self._by_column,
                    [(int(case), max(1 - float(apart[case]), 0)) for case in nearest],
                    remote=bool(apart[nearest[0]] > self.likeness.radius + 1e-9),
                    novel=self.likeness.novelties(row),
                    missing=missing,
                    blank=not row or 1 - sum(self.importance[name] for name in missing) < LEAST_KNOWN_SHARE,
                )
            )
        return opinions
