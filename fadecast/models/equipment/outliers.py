"""Which lots and sites stand out from their peers.

A value of each LED is the sum of its part's level, the effects of its stress, its lot's effect, its site's effect and
its own scatter. Ordinary lots and sites differ a little. The one that stands out most is set free of that assumption,
and the rest are judged again, until none stands out. So what a bad lot explains is not laid on its site as well.

The test asks whether a group differs by more than ordinary ones do. More readings therefore do not make a small
difference significant, and since an LED keeps its own scatter for life, looking again is nearly the same look.
"""

from collections.abc import Collection
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fadecast.models.light.layout import Floats

Numbers = NDArray[np.int64]
NO_GROUP = -1
FALSE_ALERTS = 0.01  # the chance, at one look, that any ordinary group is named
FEWEST_LEDS = 4
_STAYS_SIGMAS, _STAYS_SHARE = 1.5, 0.6  # a named group stays so while it keeps these, of its error and the least effect
_RIVAL_MARGIN = 6.0  # in squared sigmas: a rival that explains the data this nearly as well is not ruled out
_FREE, _FLAT = 30.0, 300.0  # the priors of a free group and of a part's level, in ordinary spreads
_FAVOUR = 1.02  # of two groups, the worse one is named rather than the better one excused
_OUTLYING_SIGMAS = 3.0
_PRIOR_LEDS = 4  # what the guess at the scatter is worth


class Sample(NamedTuple):
    """One entry for each LED. Groups are numbered together, lots first."""

    values: Floats
    variances: Floats  # of each value's own error, besides the scatter of LEDs
    parts: Numbers
    groups: Numbers  # (LEDs, 2): its lot and its site, or NO_GROUP
    units: Numbers  # or NO_GROUP
    stresses: Floats  # (LEDs, any number), scaled so that each one's effect has a standard normal prior

    def only(self, chosen: NDArray[np.bool_]) -> "Sample":
        return Sample(**{name: array[chosen] for name, array in self._asdict().items()})


class Spreads(NamedTuple):
    """Standard deviations among ordinary ones."""

    group: float
    unit: float
    led: float  # a first guess


class Comparison(NamedTuple):
    effects: Floats  # of each group against its peers, or NaN if it has none or no LEDs
    errors: Floats
    named: dict[int, int]  # the groups that stand out, each with a rival that would explain it too, or NO_GROUP
    stress_effects: Floats
    stress_errors: Floats


def compare(sample: Sample, groups: int, spreads: Spreads, least: float, named: Collection[int]) -> Comparison:
    """Name the groups whose effect is clear and at least `least`. Those `named` before are held to a lower bar."""
    fit = _Fit(sample, groups, spreads)
    sizes = np.bincount(sample.groups[sample.groups >= 0], minlength=groups)
    judged = sizes >= FEWEST_LEDS
    bar = NormalDist().inv_cdf(1 - FALSE_ALERTS / max(judged.sum(), 1))
    for group in named:
        fit.set_free(group, True)
    while True:
        effects, _, sigmas = fit.estimates()
        strength = np.where(sigmas > 0, sigmas * _FAVOUR, -sigmas) * (~fit.free & (np.abs(effects) >= least))
        if strength.max() < bar:
            break
        fit.set_free(int(strength.argmax()), True)

    effects, errors, sigmas = fit.estimates()
    stands_out = (sigmas >= bar) & (effects >= least)
    for group in named:
        stands_out[group] = sigmas[group] >= _STAYS_SIGMAS and effects[group] >= _STAYS_SHARE * least
    rivals = {group: _rival(fit, group) for group in np.flatnonzero(stands_out & judged & fit.free).tolist()}
    has_peers = (sizes > 0) & ((errors < _FREE / 3 * spreads.group) | stands_out)
    return Comparison(np.where(has_peers, effects, np.nan), errors, rivals, *fit.stress_effects())


def _rival(fit: "_Fit", group: int) -> int:
    """A group that stands out nearly as much while this one is taken for ordinary, and no longer once it is free."""
    beside = fit.estimates()[2]
    fit.set_free(group, False)
    instead = fit.estimates()[2]
    fit.set_free(group, True)
    rivals = ~fit.free & (instead > 2 * np.abs(beside)) & (instead**2 > instead[group] ** 2 - _RIVAL_MARGIN)
    rivals &= instead > _STAYS_SIGMAS
    return int(np.where(rivals, instead, 0).argmax()) if rivals.any() else NO_GROUP


class _Fit:
    """The normal posterior of all effects: the groups', then the stresses', then the parts'."""

    def __init__(self, sample: Sample, groups: int, spreads: Spreads) -> None:
        from scipy import sparse

        def indicators(numbers: Numbers, count: int) -> sparse.csr_array:
            rows = np.flatnonzero(numbers >= 0)
            return sparse.csr_array((np.ones(len(rows)), (rows, numbers[rows])), shape=(len(numbers), count))

        self.free, self._spread = np.zeros(groups, bool), spreads.group
        self._stresses = slice(groups, groups + sample.stresses.shape[1])
        parts = _numbered(sample.parts)
        values, variances = _without_outliers(sample, spreads)
        values = values - (np.bincount(parts, values) / np.bincount(parts))[parts]
        in_groups = indicators(sample.groups[:, 0], groups) + indicators(sample.groups[:, 1], groups)
        design = sparse.hstack([in_groups, sparse.csr_array(sample.stresses), indicators(parts, parts.max() + 1)])
        weighted = design.T @ sparse.diags_array(1 / variances)

        self._priors = np.full(design.shape[1], (_FLAT * spreads.group) ** -2)  # as precisions
        self._priors[:groups], self._priors[self._stresses] = spreads.group**-2, 1.0
        self._covariance = np.linalg.inv((weighted @ design).toarray() + np.diag(self._priors))
        self._means = self._covariance @ (weighted @ values)

    def set_free(self, group: int, free: bool) -> None:
        prior = (self._spread * (_FREE if free else 1)) ** -2
        change, column = prior - self._priors[group], self._covariance[group].copy()
        gain = change / (1 + change * column[group])
        self._means -= gain * self._means[group] * column
        self._covariance -= gain * np.outer(column, column)
        self._priors[group], self.free[group] = prior, free

    def estimates(self) -> tuple[Floats, Floats, Floats]:
        """Each group's effect with no prior of its own, its error, and how many sigmas it is from ordinary."""
        groups = len(self.free)
        variances = self._covariance.diagonal()[:groups]
        precisions = np.maximum(1 / variances - self._priors[:groups], (_FLAT * self._spread) ** -2)
        effects = self._means[:groups] / variances / precisions
        return effects, precisions**-0.5, effects / np.sqrt(1 / precisions + self._spread**2)

    def stress_effects(self) -> tuple[Floats, Floats]:
        return self._means[self._stresses], np.sqrt(self._covariance.diagonal()[self._stresses])


def _without_outliers(sample: Sample, spreads: Spreads) -> tuple[Floats, Floats]:
    """The values, with single failures drawn in toward the LEDs of the same part, lot and site; and their variances."""
    from scipy import ndimage

    cells = _numbered(np.column_stack([sample.parts, sample.groups]))
    sizes = np.bincount(cells)
    middles = np.asarray(ndimage.median(sample.values, cells, np.arange(len(sizes))))[cells]
    misses = sample.values - middles
    accompanied = sizes[cells] > 2
    robust_sd = np.median(np.abs(misses[accompanied])) / NormalDist().inv_cdf(0.75) if accompanied.any() else 0.0
    furthest = _OUTLYING_SIGMAS * max(robust_sd, spreads.led)
    values = middles + np.clip(misses, -furthest, furthest)

    squares = ((values - (np.bincount(cells, values) / sizes)[cells]) ** 2).sum()
    freedom = len(values) - len(sizes) + _PRIOR_LEDS
    scatter = (squares + _PRIOR_LEDS * spreads.led**2) / freedom * (1 + 5 / freedom)  # the last factor stands for t
    # LEDs of one unit share its window, driver and cooling, so together they count for fewer.
    units = _numbered(np.column_stack([cells, sample.units]))
    unit_mates = np.where(sample.units >= 0, np.bincount(units)[units], 0)
    return values, scatter + sample.variances + unit_mates * spreads.unit**2


def _numbered(keys: Numbers) -> Numbers:
    """The same number, from 0, for equal rows."""
    return np.unique(keys, axis=0, return_inverse=True)[1].ravel()
