"""The LTB model for catalogs that have statuses on several days, and no dates.

A part on sale ends at a steady rate, which its maker, family, features, age and NRND status multiply. It ends when it
is first shown as a last buy or as gone, at some time between two snapshots. An active part may become NRND on the way.
"""

from collections.abc import Collection, Hashable, Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import exprel

from fadecast.models.features import Bools, Encoder, Floats
from fadecast.models.ltb.drivers import FAMILY_RECORD, name_drivers, quote_feature
from fadecast.models.ltb.lineage import family_of, maker_of, numbered
from fadecast.models.ltb.lives import in_years
from fadecast.models.ltb.outlook import AHEAD_YEARS, NRND_RATIO, Outlook
from fadecast.models.ltb.parts import Part, stage_of
from fadecast.models.ltb.spells import Spell

# The variances of effects on the logarithm of the rate, before the data.
NRND_VARIANCE = 0.3
MAKER_VARIANCE = 0.2
FAMILY_VARIANCE = 0.1
AGE_VARIANCE = 0.2
FEATURES_VARIANCE = 0.2  # of all columns together
BASE_VARIANCE = 100.0

PLAIN_SHARE = 0.6  # of the forecast that goes by status alone, since the next wave of ends may pick other parts
MOST_FEATURES = 64
LEAST_DRIVE = 0.15
AGE, MAKER_RECORD = "its age", "its maker's record"
_BASE, _NRND = 0, 1


class SnapshotModel:
    """Fitted to `spells`, of which at least one must have ended."""

    def __init__(self, spells: Sequence[Spell], left_out: Collection[str] = ()) -> None:
        parts = [spell.part for spell in spells]
        nrnd = np.array([spell.nrnd for spell in spells])
        start, stop, ended_by = np.array([[*map(in_years, (one.start, one.stop, one.ended_by))] for one in spells]).T
        survived, gap = stop - start, ended_by - stop
        self._nrnd_rate = sum(spell.became_nrnd for spell in spells) / max(survived[~nrnd].sum(), 1.0)

        # A part's age is taken halfway through the snapshots, and not through its spell, whose length is the answer.
        halfway = (start + np.nanmax([stop, ended_by])) / 2
        described = _describe(parts, halfway - np.array([in_years(part.introduced) for part in parts]))
        self._encoder = Encoder.fit(described, MOST_FEATURES, left_out, target=np.isfinite(gap).astype(float))
        self.columns = [name for name in dict.fromkeys(self._encoder.columns) if name != AGE]
        self._makers = numbered([maker_of(part) for part in parts])
        self._families = numbered([family_of(part) for part in parts if part.family])

        feature_variance = FEATURES_VARIANCE / max(len(self.columns), 4)
        effects = [
            *((name, AGE_VARIANCE if name == AGE else feature_variance) for name in self._encoder.columns),
            *[(MAKER_RECORD, MAKER_VARIANCE)] * len(self._makers),
            *[(FAMILY_RECORD, FAMILY_VARIANCE)] * len(self._families),
        ]
        self._names = list(dict.fromkeys(name for name, _ in effects))
        self._by_name = _indicators([name for name, _ in effects], numbered(self._names))

        statuses = sparse.csr_array(np.column_stack([np.ones(len(spells)), nrnd]))
        design = sparse.hstack([statuses, self._design(parts, described)], format="csr")
        self._plain = _fit_rates(statuses, [], survived, gap)
        self._weights = _fit_rates(design, [variance for _, variance in effects], survived, gap)

    @property
    def nrnd_ratio(self) -> float:
        """How many times faster an NRND part ends than an active one that is otherwise like it."""
        return float(np.exp(self._weights[_NRND]))

    def predict(self, parts: Sequence[Part], ages: Floats, explained: bool = True) -> Outlook:
        """An age is NaN where the part has no introduction date."""
        effects = self._weights[_NRND + 1 :]
        pushes = (self._design(parts, _describe(parts, ages)).multiply(effects) @ self._by_name).toarray()
        nrnd = np.array([stage_of(part.status) == "declining" for part in parts])
        own = self._survival(self._weights, pushes.sum(axis=1), nrnd)
        plain = self._survival(self._plain, np.zeros(len(parts)), nrnd)
        outlook = Outlook.from_survival((1 - PLAIN_SHARE) * own + PLAIN_SHARE * plain)
        if not explained:
            return outlook
        drivers = name_drivers(parts, -pushes, self._names, LEAST_DRIVE, _quote)
        return outlook._replace(drivers=drivers, similar=[()] * len(parts))

    def _survival(self, weights: Floats, pushes: Floats, nrnd: Bools) -> Floats:
        """The chance of still being on sale, as active or as NRND, at AHEAD_YEARS."""
        ends_active = np.exp(weights[_BASE] + pushes)[:, None]
        ends_nrnd = ends_active * np.exp(weights[_NRND])
        leaves_active = ends_active + self._nrnd_rate
        slower, difference = np.minimum(leaves_active, ends_nrnd), np.abs(leaves_active - ends_nrnd)
        turned_nrnd = self._nrnd_rate * AHEAD_YEARS * np.exp(-slower * AHEAD_YEARS) * exprel(-difference * AHEAD_YEARS)
        from_active = np.exp(-leaves_active * AHEAD_YEARS) + turned_nrnd
        return np.where(nrnd[:, None], np.exp(-ends_nrnd * AHEAD_YEARS), from_active)

    def _design(self, parts: Sequence[Part], described: list[dict[str, str]]) -> sparse.csr_array:
        features = sparse.csr_array(self._encoder.transform(described))
        makers = _indicators([maker_of(part) for part in parts], self._makers)
        families = _indicators([family_of(part) for part in parts], self._families)
        return sparse.hstack([features, makers, families], format="csr")


def _fit_rates(design: sparse.csr_array, effect_variances: list[float], survived: Floats, gap: Floats) -> Floats:
    """The likeliest weights of the log rate. A row survived so many years, then ended within its `gap`, if any."""
    ended = np.isfinite(gap)
    variances = np.array([BASE_VARIANCE, NRND_VARIANCE, *effect_variances])
    prior = np.zeros(len(variances))
    prior[_BASE] = np.log(ended.sum() / (survived.sum() + gap[ended].sum()))
    prior[_NRND] = np.log(NRND_RATIO)

    def loss(weights: Floats) -> tuple[float, Floats]:
        rates = np.exp(design @ weights)
        in_gap = rates[ended] * gap[ended]
        slopes = rates * survived
        slopes[ended] -= 1 / exprel(in_gap)
        pull = (weights - prior) / variances
        value = rates @ survived - np.log(-np.expm1(-in_gap)).sum() + pull @ (weights - prior) / 2
        return value, slopes @ design + pull

    return minimize(loss, prior, jac=True, method="L-BFGS-B").x


def _describe(parts: Sequence[Part], ages: Floats) -> list[dict[str, str]]:
    return [
        {**part.features, AGE: f"{age:.1f}" if part.introduced else ""}
        for part, age in zip(parts, ages.tolist(), strict=True)
    ]


def _indicators(keys: Sequence[Hashable], numbers: dict[Hashable, int]) -> sparse.csr_array:
    """A row for each key, with a one in the column of its number, if it has one."""
    rows = [row for row, key in enumerate(keys) if key in numbers]
    columns = [numbers[keys[row]] for row in rows]
    return sparse.csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(keys), len(numbers)))


def _quote(part: Part, name: str) -> str:
    return name if name in (AGE, MAKER_RECORD, FAMILY_RECORD) else quote_feature(part, name)
