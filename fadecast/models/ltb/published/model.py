"""A published method applied to a catalog."""

from collections.abc import Collection, Sequence
from copy import copy

import numpy as np

from fadecast.models.features import Encoder, Floats
from fadecast.models.ltb.lives import in_years
from fadecast.models.ltb.outlook import Outlook
from fadecast.models.ltb.parts import Part
from fadecast.models.ltb.published.selection import AdsRegressor, KMeansRegressor, PlainRegressor

SELECTIONS = {"plain": PlainRegressor, "kmeans": KMeansRegressor, "ads": AdsRegressor}
OWN_COLUMNS = ("manufacturer", "family", "introduced")
MOST_FEATURES = 128


class PublishedModel:
    """Learns from those `parts` that have an LTB date. It ignores age, so its dates can lie in the past."""

    def __init__(self, parts: Sequence[Part], method: str, learner: str, left_out: Collection[str] = ()) -> None:
        ended = [part for part in parts if part.ltb_date]
        self._encoder = Encoder.fit(_describe(ended), MOST_FEATURES, left_out, most_categories=MOST_FEATURES)
        self.columns = [name for name in dict.fromkeys(self._encoder.columns) if name not in OWN_COLUMNS]
        lives = np.array([in_years(part.ltb_date) - in_years(part.introduced) for part in ended]).round(9)
        self._examples = self._features(ended), lives
        self.regressor = SELECTIONS[method](learner).fit(*self._examples)

    def with_learner(self, learner: str) -> "PublishedModel":
        other = copy(self)
        other.regressor = self.regressor.with_learner(learner, *self._examples)
        return other

    def predict(self, parts: Sequence[Part], ages: Floats, explained: bool = True) -> Outlook:
        return Outlook.from_points(np.clip(self.regressor.predict(self._features(parts)), 0, 300) - ages)

    def _features(self, parts: Sequence[Part]) -> Floats:
        return self._encoder.transform(_describe(parts)) if self._encoder.features else np.zeros((len(parts), 1))


def _describe(parts: Sequence[Part]) -> list[dict[str, str]]:
    return [
        {
            **part.features,
            "manufacturer": f"of {part.manufacturer}",  # the word keeps a name such as "7400" from reading as a number
            "family": f"of {part.family}",
            "introduced": f"{in_years(part.introduced):.2f}",
        }
        for part in parts
    ]
