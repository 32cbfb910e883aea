"""The models with which a file of readings is forecast: the user's, or else those that it teaches."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from fadecast.api.light_readings import FileReadings, Progress
from fadecast.api.model_files import load_model
from fadecast.domain.devices import lessons
from fadecast.domain.devices.model_set import DEFAULT, ModelSet
from fadecast.messages.outputs import Outputs
from fadecast.messages.paths import LifePath
from fadecast.models.light.model import LightModel, builtin_model

log = logging.getLogger(__name__)

ModelSource = LightModel | str | Path | None
MOST_NAMED = 5


def models_for(readings: FileReadings, model: ModelSource, progress: Progress | None = None) -> ModelSet:
    if model is None:
        return _learned_from(readings, progress)
    return ModelSet().with_sent(DEFAULT, model if isinstance(model, LightModel) else load_model(model))


def _learned_from(readings: FileReadings, progress: Progress | None) -> ModelSet:
    engine = readings.new_engine(ModelSet(), follow_all=True)
    for _ in engine.place(readings.records, Outputs()):
        pass
    paths_of: defaultdict[str, list[LifePath]] = defaultdict(list)
    for path in engine.paths.take_unsent(engine.table):
        paths_of[path.part_number].append(path)

    models = ModelSet()
    groups = lessons.learning_groups({part: len(paths) for part, paths in paths_of.items()})
    for done, parts in enumerate(groups, 1):
        sample = lessons.sample_of(path for part in parts for path in paths_of[part])
        if learned := lessons.better_model(sample, builtin_model()):
            log.info("Learned model %s from these readings, for %s", learned.version, _named(parts))
            for part in parts:
                models = models.with_learned(part, learned)
        if progress:
            progress(done, len(groups))

    if unlearned := sorted(engine.part_numbers() - models.learned.keys()):
        log.info(
            "The generic model serves %s: the readings are too few to learn from, or taught no better one",
            _named(unlearned),
        )
    return models


def _named(parts: Sequence[str]) -> str:
    names = [part or "the devices with no part number" for part in parts[:MOST_NAMED]]
    return ", ".join(names) + (f" and {len(parts) - MOST_NAMED:,} more parts" if len(parts) > MOST_NAMED else "")
