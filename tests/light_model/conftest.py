import pytest

from fadecast.models.light.history import History
from fadecast.models.light.simulator import simulate_fleet
from fadecast.models.light.training import train_model


@pytest.fixture(scope="session")
def trained():
    """A model of the simulated fleet."""
    return train_model(History.of(simulate_fleet(48, 40, seed=1).readings))
