"""Ways to hold parts out, and the paper's measures of error on them."""

from collections.abc import Iterator, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fadecast.models.features import Bools, Floats, Ints
from fadecast.models.ltb.lives import in_years, observe
from fadecast.models.ltb.outlook import HORIZONS_YEARS, LifeModel
from fadecast.models.ltb.parts import Part

HELD_SHARE = 0.2
MOST_TESTED = 4000
MOST_PERMUTED = 40_000
REPEATS = 5
BRIER_YEARS = 2


class Split(NamedTuple):
    name: str
    today: date
    training: list[Part]
    tested: list[Part]  # with their LTB dates hidden
    ages: Floats
    lives: Floats  # NaN for a part that is still on sale
    observed_years: float = 0.0  # how long after `today` the outcomes are known

    @property
    def dated(self) -> Bools:
        return ~np.isnan(self.lives)


def held_out(name: str, parts: Sequence[Part], today: date, since: date | None, seed: int) -> Split:
    """Hold out a fifth of the dated parts ("random") or of their families ("family"), and forecast them as new."""
    groups = [(part.manufacturer, part.family) if name == "family" else part.part_number for part in parts]
    dated = list(dict.fromkeys(group for group, part in zip(groups, parts, strict=True) if part.ltb_date))
    drawn = np.random.default_rng(seed).permutation(len(dated))[: max(round(HELD_SHARE * len(dated)), 1)]
    held = {dated[place] for place in drawn}
    tested = _sample([p for group, p in zip(groups, parts, strict=True) if group in held and p.ltb_date], seed)
    training = [part for group, part in zip(groups, parts, strict=True) if group not in held]
    truth = observe(tested, today, since)
    return Split(name, today, training, _hidden(tested), truth.entry, truth.low)


def as_of(cut: date, parts: Sequence[Part], today: date, seed: int) -> Split:
    """Show the catalog as it stood at `cut`, and test the parts then on sale. Undated ends cannot be placed."""
    known = [part for part in parts if part.is_evidence(cut) and (part.ltb_date or not part.is_ending())]
    on_sale = [part for part in known if (part.ltb_date or date.max) > cut]
    training = [part for part in known if (part.ltb_date or date.max) <= cut] + _hidden(on_sale)
    tested = _sample(on_sale, seed)
    introduced = np.array([in_years(part.introduced) for part in tested])
    lives = np.array([in_years(part.ltb_date) for part in tested]) - introduced
    observed = in_years(today) - in_years(cut)
    return Split(f"as of {cut}", cut, training, _hidden(tested), in_years(cut) - introduced, lives, observed)


def usual_cut(parts: Sequence[Part]) -> date:
    """The day by which half of the dated parts had ended."""
    ends = sorted(part.ltb_date for part in parts if part.ltb_date)
    return ends[len(ends) // 2]


def score(model: LifeModel, split: Split) -> dict[str, float | None]:
    """Errors of the life on the dated parts, and a Brier score that counts the parts still on sale too."""
    outlook, dated = model.predict(split.tested, split.ages), split.dated
    lives, guesses = split.lives[dated], (split.ages[:, None] + outlook.years_left)[dated]
    relative = np.abs(guesses[:, 0] - lives) / lives
    launches = np.unique([f"{part.family}/{part.introduced}" for part in split.tested], return_inverse=True)[1][dated]
    scores: dict[str, float | None] = {"parts": int(dated.sum())}
    for name, power in ("mre", 1), ("rmsre", 2):
        for suffix, value in zip(("", "_low", "_high"), _mean_and_bounds(relative**power, launches), strict=True):
            scores[name + suffix] = None if value is None else value ** (1 / power)
    scores["mae_months"] = 12 * np.abs(guesses[:, 0] - lives).mean()
    scores["coverage_80"] = (
        ((guesses[:, 1] <= lives) & (lives <= guesses[:, 2])).mean() if outlook.has_interval else None
    )
    scores["dated_in_the_past"] = (outlook.years_left[:, 0] < 0).mean()
    misses = outlook.chances[:, HORIZONS_YEARS.index(BRIER_YEARS)] - (split.lives - split.ages <= BRIER_YEARS)
    scores["brier_2y"] = (misses**2).mean() if split.observed_years >= BRIER_YEARS else None
    return scores


def importances(model: LifeModel, split: Split, seed: int) -> Iterator[tuple[str, float]]:
    """How much the MRE rises when each column is shuffled among the tested parts."""
    columns = ["manufacturer", "family", "introduced", *model.columns]
    rows = np.flatnonzero(split.dated)[: max(MOST_PERMUTED // REPEATS // len(columns), 20)]
    parts, ages, lives = [split.tested[row] for row in rows], split.ages[rows], split.lives[rows]
    random = np.random.default_rng(seed)
    donors = [parts[row] for _ in range(REPEATS) for row in random.permutation(len(parts))]

    def error(shown: list[Part]) -> float:
        years_left = (
            model.predict(shown, np.resize(ages, len(shown)), explained=False).years_left[:, 0].reshape(-1, len(parts))
        )
        return float(np.mean(np.abs(ages + years_left - lives) / lives))

    usual = error(parts)
    for column in columns:
        yield column, error([_with(column, *pair) for pair in zip(parts * REPEATS, donors, strict=True)]) - usual


def _with(column: str, part: Part, donor: Part) -> Part:
    if column in ("manufacturer", "family", "introduced"):
        return part._replace(**{column: getattr(donor, column)})
    return part._replace(features={**part.features, column: donor.features.get(column, "")})


def _mean_and_bounds(values: Floats, groups: Ints) -> tuple[float, float | None, float | None]:
    """With a 95% interval that treats each group as one observation, since siblings err together."""
    mean, count = float(values.mean()), len(np.unique(groups))
    if count < 2:
        return mean, None, None
    error = np.linalg.norm(np.bincount(groups, values - mean)) * np.sqrt(count / (count - 1)) / len(values)
    reach = float(stdtrit(count - 1, 0.975) * error)
    return mean, max(mean - reach, 0), mean + reach


def _hidden(parts: Sequence[Part]) -> list[Part]:
    return [part._replace(ltb_date=None, status=None, seen=()) for part in parts]


def _sample(parts: list[Part], seed: int) -> list[Part]:
    return [parts[row] for row in np.random.default_rng(seed).permutation(len(parts))[:MOST_TESTED]]
