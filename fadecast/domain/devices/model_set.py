"""Which light model serves which part number."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fadecast.domain.devices.records import SPACING, Array
from fadecast.models.light.model import LightModel, builtin_model

DEFAULT = ""  # in place of a part number
Changes = Mapping[str, LightModel | None]  # by part number. None withdraws the part's model


@dataclass(frozen=True)
class ModelSet:
    """A part has the model that the user sent for it, or else the user's default, or else the one learned for it.

    The generic model serves the rest. It stands in `sent` as the default where the user gave none.
    """

    sent: Mapping[str, LightModel] = field(default_factory=dict)
    learned: Mapping[str, LightModel] = field(default_factory=dict)  # "" is for the devices that name no part

    def with_sent(self, part_number: str, model: LightModel) -> "ModelSet":
        return self.changed({part_number: model}, {})

    def changed(self, sent: Changes, learned: Changes) -> "ModelSet":
        return ModelSet(_with(self.sent, sent), _with(self.learned, learned))

    def sent_for(self, part_number: str) -> LightModel | None:
        """The user's own model for the part, if there is one."""
        choices = (self.sent.get(part_number), self.sent.get(DEFAULT))
        return next((model for model in choices if model and not model.generic), None)

    def model_for(self, part_number: str) -> LightModel:
        return self.sent_for(part_number) or self.learned.get(part_number) or self.sent.get(DEFAULT) or builtin_model()

    @cached_property
    def places(self) -> dict[LightModel, int]:
        """Each model's place in the arrays."""
        models = dict.fromkeys([builtin_model(), *self.sent.values(), *self.learned.values()])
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


def _with(models: Mapping[str, LightModel], changes: Changes) -> dict[str, LightModel]:
    changed = dict(models)
    for part_number, model in changes.items():
        if model:
            changed[part_number] = model
        else:
            changed.pop(part_number, None)
    return changed
