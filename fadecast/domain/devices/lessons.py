"""What a fleet's paths teach: which parts learn together, from which lives. Files and the daemon both come here."""

from collections.abc import Collection, Iterable, Mapping
from hashlib import blake2b

import numpy as np
from numpy.typing import ArrayLike

from fadecast.domain.devices.records import AGE, CURRENT, OUTPUT, PATH_STEP, TEMPERATURE
from fadecast.messages.paths import LifePath
from fadecast.models.light.history import History
from fadecast.models.light.model import LightModel, builtin_model

MOST_LIVES = 256  # that one model learns from
OWN_MODEL_LIVES = 5  # the fewest that a model is learned from
MOST_OWN_MODELS = 16  # each takes a second or two
# A few old devices must not drown among many new ones, so they get this share of a sample if they can fill it.
OLD_SHARE = 0.75
OLD_RANK, OLD_FRACTION = 20, 0.25  # a life is old if it has reached this fraction of the age of the 20th oldest


def learning_groups(lives_by_part: Mapping[str, int]) -> list[tuple[str, ...]]:
    """The parts that share a model. The largest have one each, and all the others learn together."""
    largest = sorted(lives_by_part, key=lambda part: (-min(lives_by_part[part], MOST_LIVES), part))[:MOST_OWN_MODELS]
    own = {part for part in largest if lives_by_part[part] >= OWN_MODEL_LIVES}
    alone: list[tuple[str, ...]] = [(part,) for part in sorted(own)]
    pooled = tuple(sorted(lives_by_part.keys() - own))
    return [*alone, pooled] if pooled else alone


def sample_of(paths: Iterable[LifePath]) -> list[LifePath]:
    """At most MOST_LIVES of the paths. The choice and its order do not depend on the order in which they came."""
    shuffled = sorted(paths, key=digest)
    if len(shuffled) <= MOST_LIVES:
        return shuffled
    least = old_age([path.age for path in shuffled])
    old = [path for path in shuffled if path.age >= least]
    young = [path for path in shuffled if path.age < least]
    old = old[: max(round(OLD_SHARE * MOST_LIVES), MOST_LIVES - len(young))]
    return old + young[: MOST_LIVES - len(old)]


def old_age(ages: ArrayLike) -> float:
    """From which on a life counts as old among these."""
    return OLD_FRACTION * float(np.sort(ages)[-OLD_RANK])


def digest(path: LifePath) -> str:
    return digest_of_key(path.key)


def digest_of_key(key: str) -> str:
    return blake2b(key.encode(), digest_size=8).hexdigest()


def history_of(paths: Collection[LifePath]) -> History:
    points = np.concatenate([path.points for path in paths]).astype(np.float64)
    columns = {"hours": AGE, "temperature_c": TEMPERATURE, "current_ma": CURRENT, "relative_output": OUTPUT}
    lives = np.repeat(np.arange(len(paths)), [len(path.points) for path in paths])
    named = {name: points[:, column] for name, column in columns.items()}
    return History.of(named | {"device_id": lives, "step": points[:, PATH_STEP] > 0})


def better_model(sample: Collection[LifePath], incumbent: LightModel, lives_only: bool = False) -> LightModel | None:
    """A model learned from the sample, if it forecasts later hours better than the incumbent. It takes seconds."""
    from fadecast.models.light.learning import learn

    period_hours = float(np.median([path.gap for path in sample]))
    if period_hours <= 0:
        return None
    model = learn(history_of(sample), incumbent, period_hours, lives_only)
    if model is None:
        return None
    # The paths hold readings as the built-in model averages them, so the learned one must average them alike.
    return model.changed(merge_hours=builtin_model().merge_hours)
