"""Which light model serves which part number."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fadecast.domain.devices.records import SPACING, Array
from fadecast.models.light.model import LightModel, builtin_model

DEFAULT = ""  # in place of a part number


@dataclass(frozen=True)
class ModelSet:
    """A part has the model that the user sent for it, or else the user's default, or else the built-in one."""

    sent: Mapping[str, LightModel] = field(default_factory=dict)

    def with_sent(self, part_number: str, model: LightModel | None) -> "ModelSet":
        """None withdraws the part's model."""
        return replace(self, sent=_with(self.sent, part_number, model))

    def model_for(self, part_number: str) -> LightModel:
        return self.sent.get(part_number) or self.sent.get(DEFAULT) or builtin_model()

    @cached_property
    def places(self) -> dict[LightModel, int]:
        """Each model's place in the arrays."""
        models = dict.fromkeys([builtin_model(), *self.sent.values()])
        return {model: place for place, model in enumerate(models)}

    @cached_property
    def models(self) -> list[LightModel]:
        return list(self.places)

    @cached_property
    def packed(self) -> Array:
        return np.stack([model.packed for model in self.models])

    @cached_property
    def spacings(self) -> Array:
        return np.array([(model.period_hours, model.merge_hours, model.asm_spread) for model in self.models], SPACING)


def _with(models: Mapping[str, LightModel], part_number: str, model: LightModel | None) -> dict[str, LightModel]:
    changed = dict(models)
    changed.pop(part_number, None)
    return changed | {part_number: model} if model else changed
