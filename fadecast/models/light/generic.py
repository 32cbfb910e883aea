"""Rebuild the built-in model from the simulator: `python -m fadecast.models.light.generic`."""

from pathlib import Path

from fadecast.models.light.history import History
from fadecast.models.light.model import LightModel
from fadecast.models.light.simulator import simulate_products
from fadecast.models.light.training import train_model


def train_generic() -> LightModel:
    return train_model(History.of(simulate_products()), period_hours=168.0, generic=True)


if __name__ == "__main__":
    model = train_generic()
    Path(__file__).with_name("generic.json").write_bytes(model.to_json() + b"\n")
    print(f"wrote {model.version}")
