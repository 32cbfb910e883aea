"""The models with which a file of readings is forecast: the user's, or else those that it teaches."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from fadecast.api.light_readings import FileReadings
from fadecast.api.model_files import load_model
from fadecast.domain.devices import lessons
from fadecast.domain.devices.engine import CHUNK
from fadecast.domain.devices.model_set import DEFAULT, ModelSet
from fadecast.domain.devices.records import PART_NUMBER, Array
from fadecast.messages.outputs import Outputs
from fadecast.messages.paths import LifePath
from fadecast.models.light.model import LightModel, builtin_model
from fadecast.progress import Progress

log = logging.getLogger(__name__)

ModelSource = LightModel | str | Path | None
MOST_NAMED = 5
CANDIDATES = 2 * lessons.MOST_LIVES  # old devices of a part whose histories are read for learning, and as many young
MOST_THREADS = 4  # a third of learning is Python, which runs in one thread at a time


def models_for(
    readings: FileReadings, model: ModelSource, progress: Progress | None = None, lives_only: bool = False
) -> ModelSet:
    """With `lives_only`, learned models are good for summaries of wear, and not for forecasts of output."""
    if model is None:
        return _learned_from(readings, progress, lives_only)
    return ModelSet().with_sent(DEFAULT, model if isinstance(model, LightModel) else load_model(model))


def _learned_from(readings: FileReadings, progress: Progress | None, lives_only: bool) -> ModelSet:
    samples, part_numbers = _samples_of(readings)
    learn = partial(lessons.better_model, incumbent=builtin_model(), lives_only=lives_only)
    models = ModelSet()
    with threadpool_limits(1), ThreadPoolExecutor(min(cpu_count(), MOST_THREADS)) as threads:
        taught = zip(samples, threads.map(learn, samples.values()), strict=True)
        for done, (parts, learned) in enumerate(taught, 1):
            if learned:
                log.info("Learned model %s from these readings, for %s", learned.version, _named(parts))
                models = models.changed({}, dict.fromkeys(parts, learned))
            if progress:
                progress(done, len(samples))

    if unlearned := sorted(part_numbers - models.learned.keys()):
        log.info(
            "The generic model serves %s: the readings are too few to learn from, or taught no better one",
            _named(unlearned),
        )
    return models


def _samples_of(readings: FileReadings) -> tuple[dict[tuple[str, ...], list[LifePath]], set[str]]:
    """The lives that each group of parts learns from, and all the devices' part numbers."""
    slots, cut_short = _candidates(readings)
    paths_of, part_numbers = _paths_in(readings.only(slots) if cut_short else readings)
    if any(len(paths_of[part]) < lessons.MOST_LIVES for part in cut_short):  # as where most were first seen in mid-life
        paths_of, part_numbers = _paths_in(readings)
    samples = {}
    for parts in lessons.learning_groups({part: len(paths) for part, paths in paths_of.items() if paths}):
        sample = lessons.sample_of(path for part in parts for path in paths_of[part])
        samples[parts] = [path._replace(points=path.points.copy()) for path in sample]  # a view would keep all paths
    return samples, part_numbers


def _candidates(readings: FileReadings) -> tuple[Array, list[str]]:
    """The slots of the devices that a sample could take, old and young, and the parts that have more than those."""
    columns, count = readings.columns, len(readings.device_ids)
    parts, hours = np.zeros(count, np.int64), np.zeros(count)
    named = columns["labels"][:, PART_NUMBER] > 0
    parts[columns["slot"][named]] = columns["labels"][named, PART_NUMBER]
    np.fmax.at(hours, columns["slot"], columns["hours"])

    chosen, cut_short = np.ones(count, bool), []
    for part in np.flatnonzero(np.bincount(parts) > 2 * CANDIDATES).tolist():
        slots = np.flatnonzero(parts == part)
        slots = slots[np.argsort([lessons.digest_of_key(f"{readings.device_ids[slot]}/1") for slot in slots.tolist()])]
        is_old = hours[slots] >= lessons.old_age(hours[slots])
        chosen[slots[is_old][CANDIDATES:]] = chosen[slots[~is_old][CANDIDATES:]] = False
        cut_short.append(readings.labels[part - 1] if part else "")
    return np.flatnonzero(chosen), cut_short


def _paths_in(readings: FileReadings) -> tuple[defaultdict[str, list[LifePath]], set[str]]:
    engine = readings.new_engine(ModelSet(), follow_all=True)
    for first in range(0, len(readings), CHUNK):
        for _ in engine.place(readings.records(slice(first, first + CHUNK)), Outputs()):
            pass
    paths_of: defaultdict[str, list[LifePath]] = defaultdict(list)
    for path in engine.paths.take_unsent(engine.table):
        paths_of[path.part_number].append(path)
    return paths_of, engine.part_numbers()


def _named(parts: Sequence[str]) -> str:
    names = [part or "the devices with no part number" for part in parts[:MOST_NAMED]]
    return ", ".join(names) + (f" and {len(parts) - MOST_NAMED:,} more parts" if len(parts) > MOST_NAMED else "")
