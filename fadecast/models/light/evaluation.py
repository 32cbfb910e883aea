"""Score a model on a history that it has not seen, beside the baselines.

From each unit's third measurement on, every method forecasts the rest of the unit's path from what was known then.
Those scores say how well a model that knows whole lives serves other devices. The forward scores say how well it
foresees ages that no device had reached: they cut every path short, and ask about all that followed.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fadecast.models.light import asm, backtest, life, tm21
from fadecast.models.light.history import Flags, History
from fadecast.models.light.layout import AT_OUTPUT, Floats, Ints
from fadecast.models.light.model import LightModel

AHEAD = 6
SEEN = 3
LIFE_SHARES = (0.25, 0.5, 0.75)  # lambda
LIFE_MARGIN = 0.2  # alpha
FORWARD_SHARES = (0.25, 0.5, 0.75)  # of each unit's hours
_LEAST_WEAR = 0.01  # a fleet that has lost less has no life to score
_FURTHEST = 200  # measurements for which a promise is followed
_MOST_PAIRS = 1_000_000


class Score(NamedTuple):
    measure: str
    method: str
    at: str
    value: float | None
    cases: int


class Evaluation:
    """Gathers outcomes over folds. Each score is the mean of its outcomes."""

    def __init__(self, tolerance: float = 0.02, ring: int = 12) -> None:
        self._tolerance, self._ring = tolerance, ring
        self._totals: defaultdict[tuple[str, str, str], list[float]] = defaultdict(lambda: [0.0, 0])

    def scores(self) -> list[Score]:
        return [Score(*key, total / n if n else None, int(n)) for key, (total, n) in self._totals.items()]

    def add(self, model: LightModel, history: History, thresholds: float | Floats = 0.7) -> None:
        """Score the model on these units. `thresholds` may have one entry for each."""
        limits = np.broadcast_to(thresholds, history.size)
        history = history.averaged(model.period_hours, model.merge_hours)
        for units in _batches(history):
            part = history.only(units[history.units])
            after = backtest.states(model.packed, part)
            self._outputs(model, part, after)
            self._lives(model.packed, part, after, limits[units])

    def add_forward(self, model: LightModel, history: History, share: float, thresholds: float | Floats = 0.7) -> None:
        """Score the forecasts that were made when each unit had run this share of its hours."""
        history = history.averaged(model.period_hours, model.merge_hours)
        p, at = model.packed, f"{share:.0%}"
        seen = seen_by(history, share)
        newest = np.maximum.reduceat(np.where(seen, np.arange(len(seen)), -1), history.starts[:-1])
        origins, targets = history.onward(newest)
        if not len(targets):
            return
        truth = history.rows[targets, AT_OUTPUT]
        after = backtest.states(p, history)
        published = backtest.asm_forecasts(p, history, origins, targets)
        mid, low, high = backtest.blended(p, backtest.filter_forecasts(p, history, after, origins, targets), published)
        for method, forecast in {
            "default": mid,
            "asm": published,
            "last_value": history.rows[origins, AT_OUTPUT],
        }.items():
            self._note("forward_mean_error", method, at, np.abs(forecast - truth))
        self._note("forward_coverage_90", "default", at, (low <= truth) & (truth <= high))

        # Few devices of a young fleet have ended. So a life runs to the output that half of them fell below.
        halfway = np.median(np.minimum.reduceat(history.rows[:, AT_OUTPUT], history.starts[:-1]))
        limits = np.maximum(np.broadcast_to(thresholds, history.size), halfway)
        left = crossings(history, limits) - history.hours[newest]
        followed = history.hours[history.starts[1:] - 1] - history.hours[newest]
        units = np.flatnonzero((followed > 0) & ~(left <= 0) & (halfway < 1 - _LEAST_WEAR))
        p10, _, p90 = np.reshape([life.raw_life(p, after[newest[unit]], limits[unit]) for unit in units], (-1, 3)).T
        self._note("forward_ended_before_p10", "default", at, left[units] < p10)
        self._note("forward_outlived_p90", "default", at, np.fmin(left, followed)[units] > p90)

    def _note(self, measure: str, method: str, at: str, outcomes: Floats | Flags) -> None:
        totals = self._totals[measure, method, at]
        totals[0] += float(outcomes.sum())
        totals[1] += len(outcomes)

    def _outputs(self, model: LightModel, history: History, after: Floats) -> None:
        p = model.packed
        origins, targets = history.pairs(np.arange(1, min(history.ranks.max(), _FURTHEST) + 1), SEEN)
        if not len(origins):
            return
        truth, hours, leads = history.rows[targets, AT_OUTPUT], history.hours, targets - origins
        published = backtest.asm_forecasts(p, history, origins, targets)
        mid, low, high = backtest.blended(p, backtest.filter_forecasts(p, history, after, origins, targets), published)
        decay, initial = tm21.device_fits(history)
        forecasts = {
            "default": mid,
            "asm": published,
            "tm21": initial[origins] * np.exp(np.minimum(-decay[origins] * hours[targets], 50)),
            "last_value": history.rows[origins, AT_OUTPUT],
        }
        covered = {"default": (low <= truth) & (truth <= high), "asm": np.abs(published - truth) <= model.asm_spread}
        horizons = {str(lead): leads == lead for lead in range(1, AHEAD + 1)} | {f"1-{AHEAD}": leads <= AHEAD}
        for at, chosen in horizons.items():
            for method, forecast in forecasts.items():
                self._note("mean_error", method, at, np.abs(forecast - truth)[chosen])
            for method, inside in covered.items():
                self._note("coverage_90", method, at, inside[chosen])

        distinct, firsts, owners = np.unique(origins, return_index=True, return_inverse=True)
        rings, counts = history.rings(distinct, self._ring)
        promises = {
            "default": np.array([life.trusted_span(p, after[origin], self._tolerance) for origin in distinct]),
            "asm": asm.pc_p(rings, counts, asm.outputs(p, asm.adapt(p, rings, counts), rings), self._tolerance),
        }
        spans = hours[targets] - hours[origins]
        for method, promised_hours in promises.items():
            held = _held(np.abs(forecasts[method] - truth) <= self._tolerance, firsts, owners)
            promised = spans <= promised_hours[owners]
            made, broken = np.bincount(owners, promised) > 0, np.bincount(owners, promised & ~held) > 0
            self._note("promised_hours", method, "", promised_hours)
            self._note("held_hours", method, "", np.maximum.reduceat(spans * held, firsts))
            self._note("promises_kept", method, "", ~broken[made])
            self._note("horizon_claimed", method, "", promised[held])

    def _lives(self, p: Floats, history: History, after: Floats, thresholds: Floats) -> None:
        ends = crossings(history, thresholds)
        decay, initial = tm21.device_fits(history)
        for share in LIFE_SHARES:
            early = (history.hours <= share * ends[history.units]) & (history.ranks >= SEEN - 1)
            rows = np.maximum.reduceat(np.where(early, np.arange(len(early)), -1), history.starts[:-1])
            rows = rows[rows >= 0]
            limits, left = thresholds[history.units[rows]], ends[history.units[rows]] - history.hours[rows]
            lives = [life.remaining_life(p, after[row], limit)[:3] for row, limit in zip(rows, limits, strict=True)]
            p10, p50, p90 = np.reshape(lives, (-1, 3)).T
            fitted = np.log(initial[rows] / limits) / np.maximum(decay[rows], 1e-300) - history.hours[rows]
            at, given = f"{share:.0%}", ~np.isnan(p50)
            self._note("life_within_20_percent", "default", at, np.abs(p50 - left) <= LIFE_MARGIN * left)
            self._note("life_within_20_percent", "tm21", at, np.abs(fitted - left) <= LIFE_MARGIN * left)
            self._note("life_in_p10_p90", "default", at, ((p10 <= left) & ~(left > p90))[given])
            self._note("life_withheld", "default", at, ~given)


def seen_by(history: History, share: float) -> Flags:
    """The rows that were known when each unit had run a share of its hours, and at least its first few."""
    last_hours = history.hours[history.starts[1:] - 1]
    return (history.hours <= share * last_hours[history.units]) | (history.ranks < SEEN)


def crossings(history: History, thresholds: Floats) -> Floats:
    """When each unit's path first falls below its threshold, or NaN if it does not, or does so by a step."""
    output, hours = history.rows[:, AT_OUTPUT], history.hours
    below = np.flatnonzero(output < thresholds[history.units])
    firsts = below[np.unique(history.units[below], return_index=True)[1]]
    firsts = firsts[(history.ranks[firsts] > 0) & ~history.steps[firsts]]
    share = (output[firsts - 1] - thresholds[history.units[firsts]]) / (output[firsts - 1] - output[firsts])
    ends = np.full(history.size, np.nan)
    ends[history.units[firsts]] = hours[firsts - 1] + share * (hours[firsts] - hours[firsts - 1])
    return ends


def _held(within: Flags, firsts: Ints, owners: Ints) -> Flags:
    """Whether each forecast, and all the nearer ones from the same origin, were within the tolerance."""
    misses = np.cumsum(~within)
    return misses == (misses - ~within)[firsts][owners]


def _batches(history: History) -> Iterator[Flags]:
    """Groups of units that are small enough to score at once."""
    lengths = np.diff(history.starts)
    groups = np.cumsum(lengths * np.minimum(lengths, _FURTHEST)) // _MOST_PAIRS
    return (groups == group for group in np.unique(groups))
