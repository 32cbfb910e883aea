"""One file of readings, run once for all the questions that a command and its report ask of it."""

from functools import cached_property

from fadecast.api.light_models import ModelSource, models_for
from fadecast.api.light_readings import FileReadings
from fadecast.api.light_run import FileRun
from fadecast.domain.devices.engine import Engine
from fadecast.domain.devices.model_set import ModelSet
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.progress import Progress
from fadecast.tables import ReadOptions, Source


class Survey:
    """The file is read at once. Models are learned and devices are run when first needed, after a question's checks."""

    def __init__(
        self,
        readings: Source,
        model: ModelSource = None,
        equipment: EquipmentPolicy | None = None,
        policy: LightPolicy | None = None,
        options: ReadOptions | None = None,
        progress: Progress | None = None,
        with_forecasts: bool = True,
    ) -> None:
        """Units, lots and visits need no device's own forecast, and are quicker without `with_forecasts`."""
        self.readings = FileReadings(readings, policy, options)
        self.equipment = equipment or EquipmentPolicy()
        self._model, self._progress, self._with_forecasts = model, progress, with_forecasts

    @cached_property
    def models(self) -> ModelSet:
        return models_for(self.readings, self._model, self._progress, lives_only=not self._with_forecasts)

    @cached_property
    def run(self) -> FileRun:
        return FileRun(self.readings, self.models, self._progress)

    @cached_property
    def engine(self) -> Engine:
        """It has every device's history."""
        return self.run.engine if self._with_forecasts else self.readings.placed(self.models, self._progress)
