"""Rebuild the built-in model from the simulators: `python -m fadecast.models.light.generic`. It takes a minute or two.

Its default forecast is the bank of laws alone, fitted so that it does well on every product, not on their average.
"""

from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from fadecast.models.constants import NORMAL_90
from fadecast.models.light import backtest
from fadecast.models.light import layout as at
from fadecast.models.light.history import History
from fadecast.models.light.layout import Floats
from fadecast.models.light.model import Bank, Extrapolation, Law, LightModel
from fadecast.models.light.products import simulate_tests
from fadecast.models.light.simulator import simulate_products
from fadecast.models.light.training import rounded, train_model

# One device shows less of its law than a fleet does, and none of the wear that is still to begin.
EXTRAPOLATION = Extrapolation(
    faster_sd=1.5, slower_sd=0.3, onset_sd=0.04, unseen_scatter=0.0, collapse_distance=1.7, respite_distance=3.0
)
_WEAR = {"bend": 0.67, "asm_share": 0.0, "soon_sigmas": NORMAL_90, "late_sigmas": NORMAL_90}
_LEADS = np.array([1, 3, 7, 16, 32])
_INTERVAL_WEIGHT, _SHORTFALL_WEIGHT, _PRIOR_WEIGHT = 0.3, 4.0, 3e-4
_MOST_MISSED = 0.12  # a product whose interval misses more readings than this is a shortfall
_ITERATIONS = 40


def _first_law(standing_out: float) -> Law:
    """A first guess at a law whose wear stands out from the noise so many times."""
    return Law(
        weight=0.25,
        noise_sd=0.005 / standing_out**0.6,
        offset_sd=2.0,
        rate=0.003 * standing_out**0.7,
        rate_sd=standing_out,
        drift=0.3,
        noise_drift=0.3,
        walk=0.1,
        noise_walk=1.0,
    )


FIRST_GUESS = Bank(
    share=1.0,
    share_beyond=1.0,
    freedom=0.5,
    memory=12.0,
    switching=0.03,
    rise_fade=1.0,
    jump=4.0,
    width=1.0,
    tail=0.4,
    disagreement=1.0,
    bias_rate=0.15,
    lag=0.5,
    quickening=2.0,
    laws=tuple(map(_first_law, (3.0, 50.0, 5.0, 30.0))),
)


class BankScore:
    """How badly a packed model forecasts simulated products. Each product counts alike, whatever its scale."""

    def __init__(self, products: int = 600, seed: int = 0) -> None:
        self._history, product_of = simulate_tests(products, seed=seed)
        self._origins, self._targets = self._history.pairs(_LEADS, seen=3)
        self._products = product_of[self._history.units[self._targets]]

    def __call__(self, p: Floats) -> float:
        after = backtest.states(p, self._history)
        bands = backtest.filter_forecasts(p, self._history, after, self._origins, self._targets)
        truth = self._history.rows[self._targets, at.AT_OUTPUT]
        mid, low, high = bands
        outside = np.square(np.square(np.square((truth - mid) / (np.where(truth < mid, mid - low, high - mid) + 1e-9))))
        missed = self._by_product(outside / (1 + outside))  # counted smoothly, so that it has a slope
        error = np.log(self._by_product(np.abs(truth - mid))).mean()
        interval = np.log(self._by_product(backtest.interval_scores(bands, truth))).mean()
        shortfall = np.mean(np.maximum(missed - _MOST_MISSED, 0) ** 2)
        return float(error + _INTERVAL_WEIGHT * interval + _SHORTFALL_WEIGHT * shortfall)

    def _by_product(self, values: Floats) -> Floats:
        return np.bincount(self._products, values) / np.bincount(self._products)


def fit_bank(base: Floats, score: BankScore, iterations: int = _ITERATIONS) -> Bank:
    """The bank that scores best in the packed model `base`. The search moves the logarithm of each number."""
    first, p = FIRST_GUESS.packed(), base.copy()
    shares = at.BANK_FREEDOM - at.BANK  # these come first, and stay

    def moved(logs: Floats) -> Floats:
        values = first * np.exp(np.pad(logs, (shares, 0)))
        weights = values[at.LAW_WEIGHT - at.BANK :][: at.LAWS]
        weights /= weights.sum()
        return values

    def cost(logs: Floats) -> float:
        p[at.BANK : at.HOURS_RANGE] = moved(logs)
        return score(p) + _PRIOR_WEIGHT * float(logs @ logs)

    options = {"maxiter": iterations, "eps": 1e-4}
    values = rounded(moved(minimize(cost, np.zeros(len(first) - shares), method="L-BFGS-B", options=options).x))
    priors = np.reshape(values[at.LAW_PRIORS - at.BANK :], (at.LAW_FIELDS, at.LAWS)).T.tolist()
    laws = [dict(zip(Law.model_fields, prior, strict=True)) for prior in priors]
    return Bank.model_validate(dict(zip(Bank.model_fields, [*values[: at.LAW_PRIORS - at.BANK], laws], strict=True)))


def train_generic() -> LightModel:
    trained = train_model(History.of(simulate_products()), period_hours=168.0, generic=True)
    base = trained.changed(wear=trained.wear.model_copy(update=_WEAR), extrapolation=EXTRAPOLATION)
    return base.changed(bank=fit_bank(base.packed, BankScore()))


if __name__ == "__main__":
    model = train_generic()
    Path(__file__).with_name("generic.json").write_bytes(model.to_json() + b"\n")
    print(f"wrote {model.version}")
