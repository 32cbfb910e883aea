"""The processor of the paths topic. One worker runs it for the whole deployment."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import cast

from pydantic import ValidationError

from fadecast.domain.devices.learner import Finding, Learner, PartStudy
from fadecast.errors import explain
from fadecast.messages.alerts import MODEL_OUTGROWN
from fadecast.messages.outputs import Outputs, Record, Rejection, Series
from fadecast.messages.paths import LifePath
from fadecast.streams.gauges import of_learning
from fadecast.streams.light.models import ModelChanges
from fadecast.streams.processor import Job, Processor


class LearnerProcessor(Processor):
    """Emits `learned` and `alerts`. Its pieces are `path/<device>/<life>` and `study/<part number>`."""

    def __init__(self) -> None:
        self._learner = Learner()

    def process(self, kind: str, records: Sequence[Record]) -> Outputs:
        outputs = Outputs()
        for record in records:
            try:
                self._learner.add(LifePath.from_json(record.value or b""))
            except ValidationError as error:
                outputs.rejections.append(Rejection(record, "invalid", explain(error)))
        return outputs

    def configure(self, name: str, value: bytes) -> Outputs:
        learner = self._learner
        if name == "learning":
            learner.configure(learner.models, learns=value == b"on")
        else:
            changes = ModelChanges()
            changes.add(name, value)
            learner.configure(changes.apply_to(learner.models), learner.learns)
        return Outputs()

    def tick(self, now: datetime) -> Outputs:
        self._learner.now = now
        return Outputs()

    def job(self) -> Job | None:
        return self._learner.job()

    def finish(self, result: object) -> Outputs:
        return self._learner.finish(cast(Finding, result))

    def checkpoint(self, whole: bool = False) -> Iterable[tuple[str, bytes | None]]:
        learner = self._learner
        keys, parts = (learner.paths, learner.studies) if whole else (learner.unsaved_paths, learner.unsaved_studies)
        learner.unsaved_paths, learner.unsaved_studies = set(), set()
        for key in sorted(keys):
            yield f"path/{key}", learner.paths[key].to_json() if key in learner.paths else None
        for part in sorted(parts):
            yield f"study/{part}", learner.studies[part].model_dump_json().encode()

    def restore(self, name: str, value: bytes) -> None:
        match name.split("/", 1):
            case "path", _:
                self._learner.hold(LifePath.from_json(value))
            case "study", part:
                self._learner.studies[part] = PartStudy.model_validate_json(value)
            case _:
                raise ValueError("this release knows no such piece")

    def gauges(self) -> dict[Series, float]:
        outgrown = sum(study.alert_open for study in self._learner.studies.values())
        return {("alerts_open", MODEL_OUTGROWN.name): outgrown} | of_learning(self._learner)
