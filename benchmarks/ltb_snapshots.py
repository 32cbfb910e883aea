"""How well dated snapshots forecast the ends that follow them, beside plain baselines. One JSON line per setting.

`python benchmarks/ltb_snapshots.py` uses simulated catalogs. Given a maker's exports, oldest first and each with its
month in its name, it learns from the earlier ones and is judged by the last.
"""

import json
import sys
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from fadecast.api.catalog_files import read_catalog
from fadecast.models.ltb.leaks import find_leaks
from fadecast.models.ltb.lives import in_years
from fadecast.models.ltb.outlook import LEVELS, Outlook
from fadecast.models.ltb.parts import Part, stage_of
from fadecast.models.ltb.simulate import simulate_catalog
from fadecast.models.ltb.snapshots import SnapshotModel
from fadecast.models.ltb.spells import Spell, spells_in
from fadecast.models.periods import YEAR_DAYS

TODAY = date(2027, 1, 1)
FIRST_SEED = 1000
HALF_YEAR = timedelta(183)
STATUSES = {"active": "Active", "declining": "NRND", "last_buy": "Last Time Buy", "ended": "Obsolete"}
FEATURES = ("grade", "package", "voltage", "current")
PURGES_A_YEAR, PURGED_SHARE = 0.7, 0.7
FOLDS = 5


def simulate_snapshots(
    size: int, seed: int, snapshots: int = 4, with_ages: bool = False, purges: bool = False
) -> tuple[list[Part], dict[str, date]]:
    """Parts as exports six months apart show them, the last on TODAY, and the day of each one's last-buy notice.

    Lives are those of `simulate_catalog`. Two parts in five are NRND for their last years, and a few for no reason. In
    a purge, most parts of one package or voltage get their notice on one day.
    """
    rows, true_ltb = simulate_catalog(size, seed, TODAY)
    random = np.random.default_rng([seed, 1])
    notices = {number: ltb - HALF_YEAR for number, ltb in true_ltb.items()}
    for years in random.uniform(-5, 5, random.poisson(10 * PURGES_A_YEAR * purges)):
        day, column = TODAY + timedelta(years * YEAR_DAYS), random.choice(["package", "voltage"])
        value = rows[random.integers(size)][column]
        for row in rows:
            if row[column] == value and row["introduced"] < day.isoformat() and random.random() < PURGED_SHARE:
                notices[row["part_number"]] = min(notices[row["part_number"]], day)

    parts = []
    for row in rows:
        introduced, notice = date.fromisoformat(row["introduced"]), notices[row["part_number"]]
        nrnd_years = random.choice([0, random.uniform(0.5, 4), 100], p=[0.56, 0.4, 0.04])
        starts = {"active": introduced, "declining": notice - timedelta(nrnd_years * YEAR_DAYS)}
        starts |= {"last_buy": notice, "ended": notice + HALF_YEAR}
        part = Part(row["part_number"], row["manufacturer"], row["family"], features={f: row[f] for f in FEATURES})
        for day in (TODAY - back * HALF_YEAR for back in reversed(range(snapshots))):
            if day >= introduced:
                stage = [stage for stage, start in starts.items() if start <= day][-1]
                part = part.seen_at(stage, day)._replace(status=STATUSES[stage])
        parts.append(part._replace(introduced=introduced if with_ages else None))
    return parts, notices


def forecast(spells: Sequence[Spell], parts: Sequence[Part], today: date) -> Outlook:
    ages = in_years(today) - np.array([in_years(part.introduced) for part in parts])
    return SnapshotModel(spells, find_leaks([spell.part for spell in spells])).predict(parts, ages)


def baselines(spells: Sequence[Spell], parts: Sequence[Part], years: float) -> dict[str, np.ndarray]:
    """The chances of an end within `years` at the past rate: of all parts, and of those with the same status."""

    def chance(some: Sequence[Spell]) -> float:
        watched = sum((one.stop - one.start + ((one.ended_by or one.stop) - one.stop) / 2).days for one in some)
        return 1 - np.exp(-sum(one.ended_by is not None for one in some) * years * YEAR_DAYS / max(watched, 1))

    nrnd = np.array([stage_of(part.status) == "declining" for part in parts])
    if_active, if_nrnd = (chance([one for one in spells if one.nrnd == side]) for side in (False, True))
    return {"one_rate": np.full(len(parts), chance(spells)), "by_status": np.where(nrnd, if_nrnd, if_active)}


def compare(chances: Sequence[dict[str, np.ndarray]], ended: np.ndarray) -> dict:
    pooled = {name: np.concatenate([one[name] for one in chances]) for name in chances[0]}
    figures = {"parts": len(ended), "ended": ended.mean(), "mean_chance": pooled["model"].mean()}
    figures |= {f"brier_{name}": ((chance - ended) ** 2).mean() for name, chance in pooled.items()}
    figures["auc"] = roc_auc_score(ended, pooled["model"])
    return {name: round(float(value), 4) for name, value in figures.items()}


def chance_within(outlook: Outlook, years: float) -> np.ndarray:
    ahead = [np.insert(quantiles, 0, 0) for quantiles in outlook.years_left[:, 3:]]
    return np.array([np.interp(years, quantiles, [0, *LEVELS[3:]]) for quantiles in ahead])


def measure(size: int, catalogs: int, years: float = 1, **setting: int) -> dict:
    """Pool the parts on sale in the last snapshot of several simulated catalogs."""
    chances, years_left, covered = [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + catalogs):
        parts, notices = simulate_snapshots(size, seed, **setting)
        spells, on_sale = spells_in(parts, TODAY), [part for part in parts if not part.is_ending()]
        outlook = forecast(spells, on_sale, TODAY)
        chances.append({"model": chance_within(outlook, years)} | baselines(spells, on_sale, years))
        truth = np.array([in_years(notices[part.part_number]) - in_years(TODAY) for part in on_sale])
        years_left += [*truth]
        covered += [*((outlook.years_left[:, 1] <= truth) & (truth <= outlook.years_left[:, 2]))]
    return compare(chances, np.array(years_left) <= years) | {"coverage_80": round(float(np.mean(covered)), 3)}


def judge_exports(exports: Sequence[Path], learned: int, other_parts: bool = False) -> dict:
    """Forecast the parts on sale in the last of the first `learned` exports, up to the last export of all.

    With `other_parts`, which is no forecast in time, the model also sees how the other four fifths of the parts fared.
    """
    then, later = read_catalog(exports[:learned]), read_catalog(exports)
    today, judged = (max(one.last for part in parts.values() for one in part.seen) for parts in (then, later))
    listed = [key for key, part in later.items() if any(one.last == judged for one in part.seen)]
    keys = [key for key in listed if key in then and not then[key].is_ending()]
    years, chances, ended = in_years(judged) - in_years(today), [], []
    for tested in [keys[fold::FOLDS] for fold in range(FOLDS)] if other_parts else [keys]:
        shown = [part for key, part in later.items() if key not in tested] if other_parts else [*then.values()]
        spells, parts = spells_in(shown, judged), [then[key] for key in tested]
        if not any(spell.ended_by for spell in spells):
            return {"ends_learned": 0}
        model = chance_within(forecast(spells, parts, today), years)
        chances.append({"model": model} | baselines(spells, parts, years))
        ended += [later[key].is_ending() for key in tested]
    return {"ends_learned": sum(spell.ended_by is not None for spell in spells)} | compare(chances, np.array(ended))


if __name__ == "__main__":
    if exports := [*map(Path, sys.argv[1:])]:
        for learned, other_parts in [*((count, False) for count in range(2, len(exports))), (1, True)]:
            setting = {"learned": learned, "other_parts": other_parts}
            print(json.dumps(setting | judge_exports(exports, **setting)), flush=True)
        sys.exit()
    for setting in [
        {"size": 500, "catalogs": 40},
        {"size": 3000, "catalogs": 20},
        {"size": 3000, "catalogs": 20, "years": 2},
        {"size": 3000, "catalogs": 20, "snapshots": 2},
        {"size": 3000, "catalogs": 20, "with_ages": True},
        {"size": 3000, "catalogs": 20, "purges": True},
        {"size": 3000, "catalogs": 20, "snapshots": 7, "years": 5},
    ]:
        print(json.dumps(setting | measure(**setting)), flush=True)
