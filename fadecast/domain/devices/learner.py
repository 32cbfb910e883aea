"""The daemon's learner. It gathers paths from every partition, and studies a part again whenever they have grown.

A part with no model from the user gets a learned one, where that forecasts better. A model that the user sent stays
in force, and is only checked against the fleet.
"""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from pydantic import BaseModel

from fadecast.domain.devices import lessons
from fadecast.domain.devices.model_set import ModelSet
from fadecast.messages.alerts import MODEL_OUTGROWN
from fadecast.messages.outputs import Outputs
from fadecast.messages.paths import LifePath
from fadecast.models.light.model import LightModel, builtin_model

if TYPE_CHECKING:
    from fadecast.models.light.learning import Departure

GROWTH = 0.1  # a study is due when this share of a sample's hours is new
MOST_HELD = 2 * lessons.MOST_LIVES  # paths of one part, before they are cut back to a sample


class PartStudy(BaseModel):
    """What the last study of a part found. It is stored, so a renamed field needs a migration."""

    ages: dict[str, float] = {}  # of the lives that it saw, by their digests
    checked: str = ""  # the version of the user's model, if it checked one
    model: str = ""  # the JSON of the last model that was learned
    episode: int = 0
    alert_open: bool = False


class Finding(NamedTuple):
    parts: tuple[str, ...]
    sample: list[LifePath]
    checked: str
    learned: LightModel | None = None
    departure: "Departure | None" = None


class Learner:
    def __init__(self) -> None:
        self.models = ModelSet()  # the user's
        self.learns = True
        self.now: datetime | None = None
        self.paths: dict[str, LifePath] = {}
        self.studies: defaultdict[str, PartStudy] = defaultdict(PartStudy)
        self.unsaved_paths: set[str] = set()
        self.unsaved_studies: set[str] = set()
        self._paths_of: defaultdict[str, dict[str, LifePath]] = defaultdict(dict)
        self._changed_parts: set[str] = set()

    def configure(self, models: ModelSet, learns: bool) -> None:
        self.models, self.learns = models, learns
        self._changed_parts.update(self._paths_of)

    def add(self, path: LifePath) -> None:
        self._remove(path.key)
        if len(path.points):
            self.hold(path)
        held = self._paths_of.get(path.part_number, {})
        if len(held) > MOST_HELD:
            for key in held.keys() - {kept.key for kept in lessons.sample_of(held.values())}:
                self._remove(key)

    def hold(self, path: LifePath) -> None:
        self.paths[path.key] = self._paths_of[path.part_number][path.key] = path
        self._changed_parts.add(path.part_number)

    def job(self) -> Callable[[], Finding] | None:
        """One study that is due."""
        if not self._changed_parts:
            return None
        for parts in self._groups():
            if self._changed_parts.isdisjoint(parts):
                continue
            self._changed_parts.difference_update(parts)
            sample = lessons.sample_of(path for part in parts for path in self._paths_of[part].values())
            sent = self.models.sent_for(parts[0])
            if not self._is_due(parts, sample, sent.version if sent else ""):
                continue
            if sent:
                return partial(_check, parts, sample, sent)
            return partial(_learn, parts, sample, self._incumbent(parts) if self.learns else None)
        self._changed_parts.clear()
        return None

    def finish(self, finding: Finding) -> Outputs:
        outputs = Outputs()
        for part in finding.parts:
            study = self.studies[part]
            study.ages = {lessons.digest(path): path.age for path in finding.sample if path.part_number == part}
            study.checked = finding.checked
            self.unsaved_studies.add(part)
            if finding.learned:
                study.model = finding.learned.to_json().decode()
                outputs.messages["learned"].append((f"{part}/learned".encode(), finding.learned.to_json()))
            self._follow_departure(part, finding, outputs)
        if finding.learned:
            outputs.counts["retrains", "light"] += 1
        return outputs

    def _remove(self, key: str) -> None:
        self.unsaved_paths.add(key)
        if path := self.paths.pop(key, None):
            del self._paths_of[path.part_number][key]

    def _groups(self) -> list[tuple[str, ...]]:
        """A part with the user's model is checked alone."""
        lives = {part: len(paths) for part, paths in self._paths_of.items() if paths}
        checked = sorted(part for part in lives if self.models.sent_for(part))
        learning = {part: lives[part] for part in lives.keys() - set(checked)}
        return [*((part,) for part in checked), *lessons.learning_groups(learning)]

    def _is_due(self, parts: tuple[str, ...], sample: list[LifePath], checked: str) -> bool:
        if any(self.studies[part].checked != checked for part in parts):
            return True
        if not (checked or self.learns):
            return False
        seen = (self.studies[path.part_number].ages.get(lessons.digest(path), 0) for path in sample)
        new_hours = sum(max(path.age - age, 0) for path, age in zip(sample, seen, strict=True))
        return new_hours > GROWTH * sum(path.age for path in sample)

    def _incumbent(self, parts: tuple[str, ...]) -> LightModel:
        """The model that these parts share, or else the built-in one."""
        models = {self.studies[part].model for part in parts}
        shared = models.pop() if len(models) == 1 else ""
        return LightModel.from_json(shared.encode()) if shared else builtin_model()

    def _follow_departure(self, part: str, finding: Finding, outputs: Outputs) -> None:
        study, departure = self.studies[part], finding.departure
        if bool(departure) == study.alert_open:
            return
        study.alert_open = bool(departure)
        study.episode += study.alert_open
        if departure:
            message = (
                f"The fleet has left model {finding.checked}: its 90% intervals held {departure.coverage:.0%} of the "
                f"recent measurements of {departure.devices:,} devices, which were {abs(departure.mean_miss):.1%} "
                f"{'darker' if departure.mean_miss < 0 else 'brighter'} than forecast. Train and send a new one"
            )
        else:
            message = "The model in force fits the fleet"
        subject = {"part_number": part or None, "time": self.now}
        MODEL_OUTGROWN.publish(outputs, study.episode, raised=study.alert_open, message=message, **subject)


def _learn(parts: tuple[str, ...], sample: list[LifePath], incumbent: LightModel | None) -> Finding:
    if incumbent is None:  # learning is off, and the study only ends the check of a model that is no longer in force
        return Finding(parts, [], "")
    return Finding(parts, sample, "", learned=lessons.better_model(sample, incumbent))


def _check(parts: tuple[str, ...], sample: list[LifePath], model: LightModel) -> Finding:
    from fadecast.models.light.learning import has_left

    return Finding(parts, sample, model.version, departure=has_left(lessons.history_of(sample), model))
