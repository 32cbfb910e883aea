"""How well a learned model's intervals hold. It has seen the whole file, whose readings would flatter it."""

from collections import defaultdict

import numpy as np

from fadecast.domain.devices import lessons
from fadecast.domain.devices.engine import Engine
from fadecast.messages.paths import LifePath
from fadecast.models.light import backtest
from fadecast.models.light.evaluation import seen_by
from fadecast.models.light.layout import AT_OUTPUT
from fadecast.models.light.learning import learn
from fadecast.models.light.model import LightModel, builtin_model

EARLIER_SHARE = 0.7  # of each life's hours


def trial_scores(engine: Engine) -> dict[str, tuple[int, int]]:
    """For each part with a learned model: how many later measurements were forecast, and how many were held.

    The forecasts come from what the earlier hours alone teach, each from the measurement before.
    """
    paths_of: defaultdict[LightModel, list[LifePath]] = defaultdict(list)
    for path in engine.paths.take_unsent(engine.table):
        if (model := engine.models.learned.get(path.part_number)) and len(path.points):
            paths_of[model].append(path)
    scores = dict.fromkeys(engine.models.learned, (0, 0))
    for model, paths in paths_of.items():
        scores |= _scores(lessons.sample_of(paths), model.period_hours)
    return scores


def _scores(sample: list[LifePath], period_hours: float) -> dict[str, tuple[int, int]]:
    history = lessons.history_of(sample)
    earlier = seen_by(history, EARLIER_SHARE)
    packed = (learn(history.only(earlier), builtin_model(), period_hours, lives_only=True) or builtin_model()).packed
    origins, targets = history.pairs(np.array([1]))
    origins, targets = origins[~earlier[targets]], targets[~earlier[targets]]
    filtered = backtest.filter_forecasts(packed, history, backtest.states(packed, history), origins, targets)
    outputs = history.rows[targets, AT_OUTPUT]
    held = (filtered[1] <= outputs) & (outputs <= filtered[2])
    parts = np.array([path.part_number for path in sample])[history.units[targets]]
    return {part: (int((parts == part).sum()), int(held[parts == part].sum())) for part in set(parts.tolist())}
