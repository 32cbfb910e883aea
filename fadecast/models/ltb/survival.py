"""The default LTB model.

A life is turned into a normal score through the catalog's own survival curve (`marginal`). The scores get a mixed
model with effects for features, maker, family and launch (`mixed`). A forecast is that model's survival curve given the
age reached, averaged with the Kaplan–Meier curve of the most similar parts (`similar`).
"""

from collections.abc import Collection, Hashable, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

from fadecast.models.features import Encoder, Floats, Ints
from fadecast.models.ltb.drivers import FAMILY_RECORD, name_drivers, quote_feature
from fadecast.models.ltb.lineage import family_of, launch_of, maker_of, numbered
from fadecast.models.ltb.lives import Lives, in_years, observe
from fadecast.models.ltb.marginal import Marginal
from fadecast.models.ltb.mixed import fit_mixed, without_site
from fadecast.models.ltb.omissions import dates_mislead, dropped_before, poorly_dated, with_notice
from fadecast.models.ltb.outlook import AHEAD_YEARS, NRND_RATIO, Outlook
from fadecast.models.ltb.parts import Part, stage_of
from fadecast.models.ltb.similar import SimilarParts

OUTLIER_SHARE = 0.15  # of parts that go their own way, whatever their features and family say
SIMILAR_SHARE = 0.4
LEAST_DRIVE = 0.1  # in normal scores
INTRODUCED, LAG = "introduced", "years after the family's first part"
LEVELS = (maker_of, family_of, launch_of)


class Drift(NamedTuple):
    """How features move with the introduction date, as a process node does. Left in, they would stand for that date."""

    mean_year: float
    year_range: tuple[float, float]
    slopes: Floats

    @classmethod
    def fit(cls, years: Floats, features: Floats) -> "Drift":
        slopes = np.linalg.lstsq((years - years.mean()).round(6)[:, None], features)[0][0]
        return cls(years.mean(), (years.min(), years.max()), slopes)

    def at(self, years: Floats) -> Floats:
        return np.outer(np.clip(years, *self.year_range) - self.mean_year, self.slopes)


class SurvivalModel:
    """Fitted to `parts` as they stand `today`. Each must be evidence, and at least one must have an LTB date."""

    def __init__(
        self,
        parts: Sequence[Part],
        today: date,
        observed_since: date | None = None,
        left_out: Collection[str] = (),
        nrnd_ratio: float = NRND_RATIO,
    ) -> None:
        self.dropped_before = None if observed_since else dropped_before(parts, today)
        self._since = since = observed_since or self.dropped_before or date.min
        if self.dropped_before:
            parts = [part for part in parts if _is_sure_to_have_reached(part, since)]
        self._numbers = [part.part_number for part in parts]
        self._rows = {(part.part_number, part.manufacturer): row for row, part in enumerate(parts)}
        self._codes, self._groups = _numbered_groups(parts)
        groups = self._groups
        makers, families, launches = groups.T
        lives = observe(parts, today, since)
        if lives.entry.any():
            lives = with_notice(lives, since, today)
        self._family_starts = np.full(families.max() + 2, np.inf)  # the last place serves unseen families
        np.minimum.at(self._family_starts, families, lives.introduced)
        # A family's record says little when most of it lies before the catalog's window.
        self._outlier_share = max(OUTLIER_SHARE, lives.entry.sum() / lives.low.sum() if lives.entry.any() else 0)
        self._active_pace, self._nrnd_pace = _paces(parts, nrnd_ratio)

        dated, doubtful = lives.known, poorly_dated(lives, makers)
        self.dates_set_aside = dates_mislead(lives.take(doubtful), launches[doubtful])
        if self.dates_set_aside:
            lives = lives.without_dates(doubtful)

        self._marginal = Marginal.fit(lives, np.bincount(launches)[launches])
        low, high = (self._marginal.score(years, lives.entry) for years in (lives.low, lives.high))

        # The cost of a round grows with rows × features², so a large catalog keeps fewer features.
        most_features = int(np.clip(3e4 / np.sqrt(len(parts)), 64, 256))
        # Statuses cannot tell "old parts have ended" from "newer parts live longer", so a trend needs dates.
        trend_is_known = doubtful.mean() < 0.5
        left_out = left_out if trend_is_known else {*left_out, INTRODUCED}
        described = self._describe(parts, groups)
        self._encoder = Encoder.fit(described, most_features, left_out, target=ndtr(low) + ndtr(high))
        encoded = self._encoder.transform(described)
        self._drift = None if trend_is_known else Drift.fit(lives.introduced, encoded)
        features = self._features(parts, encoded)
        del described, encoded
        self._columns = list(dict.fromkeys(self._encoder.columns))
        self.columns = [name for name in self._columns if name not in (INTRODUCED, LAG)]
        self._column_of = np.array([0, *(self._columns.index(name) + 1 for name in self._encoder.columns)])

        self._posterior = fit_mixed(features, self._column_of, groups, low, high)
        filled = self._fill_undated(lives, low, high, *self._belief(parts, features, groups))
        self._similar = SimilarParts(self._weighted(features), families, launches, filled, dated)

    def predict(self, parts: Sequence[Part], ages: Floats, explained: bool = True) -> Outlook:
        groups = self._locate(parts)
        features = self._features(parts, self._encoder.transform(self._describe(parts, groups)))
        mean, deviation = self._belief(parts, features, groups)
        entry = np.clip(in_years(self._since) - _introduced(parts), 0, ages)
        scores = self._marginal.score(ages[:, None] + AHEAD_YEARS, entry[:, None])
        anyone = ndtr(-scores)
        like_its_kin = ndtr((mean[:, None] - scores) / deviation[:, None])
        own = (1 - self._outlier_share) * like_its_kin + self._outlier_share * anyone
        weighted, families = self._weighted(features), groups[:, 1]
        alike = self._similar.survival(weighted, families, ages, AHEAD_YEARS, anyone)
        survival = (1 - SIMILAR_SHARE) * own / own[:, :1] + SIMILAR_SHARE * alike
        pace = [[self._nrnd_pace if stage_of(part.status) == "declining" else self._active_pace] for part in parts]
        outlook = Outlook.from_survival(survival ** np.array(pace))
        if not explained:
            return outlook
        return outlook._replace(
            drivers=self._drivers(parts, features, mean),
            similar=[tuple(self._numbers[row] for row in rows) for rows in self._similar.closest(weighted, families)],
        )

    def _belief(self, parts: Sequence[Part], features: Floats, groups: Ints) -> tuple[Floats, Floats]:
        """The mean and deviation of each part's score, leaving out what the fit learned from that very part."""
        posterior = self._posterior
        rows = np.array([self._rows.get((part.part_number, part.manufacturer), -1) for part in parts])
        fitted = (rows >= 0) & (self._groups[rows, -1] == groups[:, -1])
        sites = posterior.site_precision[rows] * fitted, posterior.site_shift[rows] * fitted
        mean, variance = without_site(*posterior.predict(features, groups), *sites)
        return mean, np.sqrt(variance + posterior.noise)

    def _fill_undated(self, lives: Lives, low: Floats, high: Floats, mean: Floats, deviation: Floats) -> Lives:
        """Spread the parts that ended on an unknown date over the lives that the model finds plausible for them."""
        undated = ~lives.known & np.isfinite(lives.high)
        start, end = ndtr((low - mean) / deviation), ndtr((high - mean) / deviation)
        evenly = (0.5 + undated.cumsum() * (5**0.5 - 1) / 2) % 1
        drawn = self._marginal.years(mean + deviation * ndtri(start + evenly * (end - start)), lives.entry)
        drawn = np.clip(drawn, lives.low, lives.high)
        return lives._replace(low=np.where(undated, drawn, lives.low), high=np.where(undated, drawn, lives.high))

    def _drivers(self, parts: Sequence[Part], features: Floats, mean: Floats) -> list[tuple[str, ...]]:
        starts = np.searchsorted(self._column_of, np.arange(len(self._columns) + 1))
        pushes = np.add.reduceat(features * self._posterior.weights, starts, axis=1)
        pushes[:, 0] = mean - pushes.sum(axis=1) - self._posterior.levels[0].effect(self._posterior.weights).mean()
        return name_drivers(parts, pushes, [FAMILY_RECORD, *self._columns], LEAST_DRIVE, _quote)

    def _locate(self, parts: Sequence[Part]) -> Ints:
        levels = zip(self._codes, LEVELS, strict=True)
        return np.column_stack([[codes.get(level(part), -1) for part in parts] for codes, level in levels])

    def _describe(self, parts: Sequence[Part], groups: Ints) -> list[dict[str, str]]:
        introduced = _introduced(parts)
        lags = np.maximum(introduced - self._family_starts[groups[:, 1]], 0)
        return [
            {**part.features, INTRODUCED: year, LAG: lag}
            for part, year, lag in zip(parts, _written(introduced), _written(lags), strict=True)
        ]

    def _features(self, parts: Sequence[Part], encoded: Floats) -> Floats:
        if self._drift:
            encoded = encoded - self._drift.at(_introduced(parts))
        return np.column_stack([np.ones(len(parts)), encoded])

    def _weighted(self, features: Floats) -> Floats:
        return features * np.sqrt(self._posterior.priors)


def _numbered_groups(parts: Sequence[Part]) -> tuple[list[dict[Hashable, int]], Ints]:
    """For each level, its groups' numbers; and each part's number at each level."""
    codes, columns = [], []
    for level in LEVELS:
        groups = list(map(level, parts))
        codes.append(numbered(groups))
        columns.append(np.fromiter(map(codes[-1].__getitem__, groups), np.intp))
    return codes, np.column_stack(columns)


def _introduced(parts: Sequence[Part]) -> Floats:
    return np.array([in_years(part.introduced) for part in parts])


def _written(years: Floats) -> list[str]:
    distinct, places = np.unique(years, return_inverse=True)
    return np.array([f"{year:.2f}" for year in distinct.tolist()], object)[places].tolist()


def _is_sure_to_have_reached(part: Part, day: date) -> bool:
    if part.ltb_date:
        return part.ltb_date >= day
    return stage_of(part.status) != "ended" or (part.introduced or day) >= day


def _paces(parts: Sequence[Part], nrnd_ratio: float) -> tuple[float, float]:
    """How fast active and NRND parts end beside the model's curve, which was learned from both together."""
    stages = [stage_of(part.status) for part in parts if not part.is_ending()]
    nrnd_share = stages.count("declining") / max(len(stages), 1)
    active_pace = 1 / (1 - nrnd_share + nrnd_share * nrnd_ratio)
    return active_pace, active_pace * nrnd_ratio


def _quote(part: Part, name: str) -> str:
    if name == FAMILY_RECORD:
        return name if part.family else "parts launched with it"
    if name == INTRODUCED:
        return f"introduced on {part.introduced}"
    if name == LAG:
        return "its place in the family's order of launch"
    return quote_feature(part, name)
