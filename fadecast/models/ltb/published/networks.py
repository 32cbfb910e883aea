"""The paper's DNN and RNN. Importing this module needs torch."""

from typing import Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fadecast.models.features import Floats

EPOCHS = 150
LEARNING_RATE = 0.01
STEPS = 4


class NetworkRegressor(RegressorMixin, BaseEstimator):
    """Two hidden layers. In the recurrent net the first is an RNN, which reads the features in four steps."""

    def __init__(
        self,
        recurrent: bool = False,
        units: int = 32,
        optimizer: str = "Adam",
        dropout: float = 0.0,
        random_state: int = 0,
    ) -> None:
        self.recurrent = recurrent
        self.units = units
        self.optimizer = optimizer
        self.dropout = dropout
        self.random_state = random_state

    def fit(self, X: Floats, y: Floats) -> Self:
        X, y = validate_data(self, X, y, y_numeric=True)
        self.centre_, self.scale_ = float(y.mean()), float(y.std()) or 1.0
        inputs, targets = torch.tensor(X, dtype=torch.float64), torch.tensor((y - self.centre_) / self.scale_)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.random_state)
            first = _Recurrent if self.recurrent else torch.nn.Linear
            self.network_ = torch.nn.Sequential(
                *(first(X.shape[1], self.units), torch.nn.ReLU(), torch.nn.Dropout(self.dropout)),
                *(torch.nn.Linear(self.units, self.units), torch.nn.ReLU(), torch.nn.Linear(self.units, 1)),
            ).double()
            optimizer = getattr(torch.optim, self.optimizer)(self.network_.parameters(), lr=LEARNING_RATE)
            for _ in range(EPOCHS):
                optimizer.zero_grad()
                torch.nn.functional.mse_loss(self.network_(inputs)[:, 0], targets.double()).backward()
                optimizer.step()
        self.network_.eval()
        return self

    def predict(self, X: Floats) -> Floats:
        check_is_fitted(self)
        inputs = torch.tensor(validate_data(self, X, reset=False), dtype=torch.float64)
        with torch.no_grad():
            return self.centre_ + self.scale_ * np.asarray(self.network_(inputs)[:, 0].numpy())


class _Recurrent(torch.nn.Module):
    def __init__(self, features: int, units: int) -> None:
        super().__init__()
        self.padding = -features % STEPS
        self.cell = torch.nn.RNN((features + self.padding) // STEPS, units, batch_first=True)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        steps = torch.nn.functional.pad(inputs, (0, self.padding)).reshape(len(inputs), STEPS, -1)
        return self.cell(steps)[1][0]
