"""The names under which a processor is configured with light models."""

from functools import lru_cache

from fadecast.domain.devices.model_set import ModelSet
from fadecast.models.light.model import LightModel

SENT, LEARNED = "model/", "learned/"  # before a part number

_read_model = lru_cache(maxsize=1024)(LightModel.from_json)  # so that a worker's partitions share each model


def configured(models: ModelSet, name: str, value: bytes) -> ModelSet:
    """The models after one is set, or is withdrawn by an empty value."""
    model = _read_model(value) if value else None
    if name.startswith(LEARNED):
        return models.with_learned(name.removeprefix(LEARNED), model)
    if name.startswith(SENT):
        return models.with_sent(name.removeprefix(SENT), model)
    raise ValueError("this release knows no such setting")
