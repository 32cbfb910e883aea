"""The offline half of the adaptive surrogate model: group the units, and train a root net on each pair of groups."""

from collections.abc import Callable
from itertools import permutations

import numpy as np

from fadecast.models.light import asm, kernel
from fadecast.models.light import layout as at
from fadecast.models.light.history import Flags, History
from fadecast.models.light.kernel import Floats32
from fadecast.models.light.layout import WEIGHTS, Floats, Ints

POPULATION = 2_000
PARENTS = 5
RUNS = 4
SETTLED = 0.1
FINAL_PASSES, FINAL_RATE = 10_000, 0.3
_OFFSPRING = 2 * kernel.LANES
_GENERATIONS = 12
_SEARCH_PASSES, _SEARCH_RATE, _SEARCH_SAMPLES = 30, 2.0, 32
_FINAL_SAMPLES = 96
_OUTLIER_SIGMAS = 3.5


def group_units(history: History, departures: Floats) -> list[Flags]:
    """The units of each root: b1+c1, b2+c2, b1+c2 and b2+c1.

    `departures` says how much more each unit wore than the fleet does at its stress. Outliers are set aside.
    Family b holds the units stressed more by current, and c those stressed more by temperature; where the history
    has no such two tests, alike units are dealt to both. Each family's less worn half is its group 1.
    """
    centred = departures - np.median(departures)
    kept = np.abs(centred) <= _OUTLIER_SIGMAS * max(1.4826 * np.median(np.abs(centred)), 1e-9)
    heat, drive = (_stress_share(history, column) for column in (at.AT_TEMPERATURE, at.AT_CURRENT))
    by_current = drive > heat
    if not (heat.any() and drive.any() and 0.25 <= by_current[kept].mean() <= 0.75):
        by_current = np.argsort(np.lexsort((departures, heat.round(1), drive.round(1), kept))) % 2 == 0
    conditions = np.unique(np.column_stack([heat, drive]).round(1), axis=0, return_inverse=True)[1]
    b1, b2 = _halves(kept & by_current, departures, conditions)
    c1, c2 = _halves(kept & ~by_current, departures, conditions)
    return [units if units.any() else kept for units in (b1 | c1, b2 | c2, b1 | c2, b2 | c1)]


def _stress_share(history: History, column: int) -> Floats:
    """Where each unit's highest stress lies between the fleet's lowest (0) and highest (1)."""
    values = history.rows[:, column]
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not high > low:
        return np.zeros(history.size)
    return np.nan_to_num((np.fmax.reduceat(values, history.starts[:-1]) - low) / (high - low))


def _halves(family: Flags, departures: Floats, conditions: Ints) -> tuple[Flags, Flags]:
    """Split within each stress condition, so that both halves see all of them. A middle unit goes to both."""
    lower, upper = np.zeros_like(family), np.zeros_like(family)
    for condition in np.unique(conditions[family]):
        alike = family & (conditions == condition)
        middle = np.median(departures[alike if alike.sum() > 1 else family])
        lower |= alike & (departures <= middle)
        upper |= alike & (departures >= middle)
    return lower, upper


def train_roots(p: Floats, histories: list[History], seed: int, advance: Callable[[], None]) -> Floats32:
    """A root for each history: genetic searches, their kernel PCA merge, and a long backpropagation."""
    rng = np.random.default_rng(seed)
    merged, final = [], []
    for history in histories:
        points = asm.scaled(p, history.rows)
        samples = _condensed(points, _SEARCH_SAMPLES, _SEARCH_RATE, rng)
        winners = sorted((_search(samples, rng) for _ in range(RUNS)), key=lambda winner: winner[1])
        merged.append(merge(np.array([align(net, winners[0][0]) for net, _ in winners])))
        final.append(np.resize(_condensed(points, _FINAL_SAMPLES, FINAL_RATE, rng), (_FINAL_SAMPLES, kernel.FIELDS)))
        advance()
    return kernel.train(np.array(merged), np.stack(final, axis=2), FINAL_PASSES)[0]


def _condensed(points: Floats, most: int, rate: float, rng: np.random.Generator) -> Floats32:
    """At most `most` shuffled samples, each the mean of nearby points, so that training time hardly grows."""
    cells, spreads = [points], [_spread(points)]
    while len(cells) < most:
        widest, axis = np.unravel_index(np.argmax(spreads), (len(cells), 3))
        if spreads[widest][axis] < 1e-12:
            break
        cell = cells.pop(widest)
        spreads.pop(widest)
        below = cell[:, axis] <= cell[:, axis].mean()
        cells += [cell[below], cell[~below]]
        spreads += [_spread(cell[below]), _spread(cell[~below])]
    sizes = np.sqrt([len(cell) for cell in cells])
    means = np.array([cell.mean(axis=0) for cell in cells])
    return rng.permutation(np.column_stack([means, rate * sizes / sizes.mean()])).astype(np.float32)


def _spread(points: Floats) -> Floats:
    """The points' sum of squares along each input. Hours count most, since output follows them most closely."""
    return points[:, :3].var(axis=0) * len(points) * [1, 1, 4]


def _search(samples: Floats32, rng: np.random.Generator) -> tuple[Floats32, float]:
    """One genetic search. Returns its winner and the winner's error."""
    nets = rng.normal(0, 1.5, (POPULATION, WEIGHTS)).astype(np.float32)
    best = None
    for generation in range(_GENERATIONS):
        nets, errors = kernel.train(nets, samples, _SEARCH_PASSES)
        ranked = np.argsort(errors, kind="stable")[:PARENTS]
        moved = np.inf if best is None else np.linalg.norm(nets[ranked[0]] - best)
        best, error = nets[ranked[0]], float(errors[ranked[0]])
        if moved < SETTLED:
            break
        parents = np.array([align(net, best) for net in nets[ranked]])
        # Each child takes whole units from one of two parents, and mutates less as the search goes on.
        couples = rng.integers(PARENTS, size=(_OFFSPRING, 2))
        donors = np.where(rng.random((_OFFSPRING, WEIGHTS // 4)) < 0.5, couples[:, :1], couples[:, 1:]).repeat(
            4, axis=1
        )
        nets = parents[donors, np.arange(WEIGHTS)] + rng.normal(0, 0.5 * 0.7**generation, donors.shape).astype(
            np.float32
        )
        nets[:PARENTS] = parents
    assert best is not None
    return best, error


def align(net: Floats32, reference: Floats32) -> Floats32:
    """The same function, with its hidden units reordered and mirrored to lie nearest to `reference`."""
    units, wanted = net.reshape(7, 4).copy(), reference.reshape(7, 4)
    orders = np.array(list(permutations(range(3))))
    for layer, readers in ((slice(0, 3), slice(3, 6)), (slice(3, 6), slice(6, 7))):
        likeness = wanted[layer] @ units[layer].T
        order = orders[np.abs(likeness[range(3), orders]).sum(axis=1).argmax()]
        signs = np.where(likeness[range(3), order] < 0, -1, 1)
        units[layer] = units[layer][order] * signs[:, None]
        # σ(−x) = 1 − σ(x), so whatever reads a mirrored unit moves that weight into its bias.
        incoming = units[readers, :3][:, order]
        units[readers, 3] += incoming @ (signs < 0)
        units[readers, :3] = incoming * signs
    return units.ravel()


def merge(nets: Floats32) -> Floats32:
    """One net from several: the pre-image of their first kernel principal component, for K = exp(−‖x − x'‖²/2).

    The kernel matrix is not centred, so the component points at what the nets share. Where they share nothing,
    the first net is the answer: pass the best one first.
    """

    def similarity(to: Floats) -> Floats:
        return np.exp(-np.sum((nets - to) ** 2, axis=-1) / 2)

    gram = similarity(nets[:, None].astype(float)) + np.diag(1e-6 / np.arange(1, len(nets) + 1))
    component = np.abs(np.linalg.eigh(gram)[1][:, -1])
    point = nets[component.argmax()].astype(float)
    for _ in range(50):
        shares = component * similarity(point)
        point = shares @ nets / shares.sum()
    return point.astype(np.float32)
