"""The topics through which light models reach running workers: `models` from the user, and `learned` from the learner.

A key is a part number, a slash, and the model's version or the word "learned" or "withdrawn". A part's newest
message counts. A tombstone takes back the message with its key, as compaction will.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable

from fadecast.errors import InputError
from fadecast.limits import ID_LENGTH
from fadecast.models.light.model import LightModel, builtin_model
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.kafka.runner import LEARNER, LIGHT, Role
from fadecast.streams.light.models import LEARNED, SENT

log = logging.getLogger(__name__)

WITHDRAWN = "withdrawn"


def model_message(model: LightModel, part_number: str = "") -> tuple[bytes, bytes]:
    return f"{part_number}/{model.version}".encode(), model.to_json()


def withdrawal_message(part_number: str = "") -> tuple[bytes, bytes]:
    """It is no tombstone, since compaction would remove that, and the part's older versions would come back."""
    return f"{part_number}/{WITHDRAWN}".encode(), b'{"withdrawn": true}'


class CurrentModels:
    """The newest model of each part number, as JSON, named as `Processor.configure` takes them."""

    def __init__(self, options: KafkaOptions) -> None:
        self.sent: dict[str, str] = {}
        """An empty text stands for a model that was withdrawn."""
        self.learned: dict[str, str] = {}
        self._versions: defaultdict[str, dict[str, str]] = defaultdict(dict)  # by name, oldest first
        self._learned_topic = options.topic("learned")

    def take(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            try:
                part_number, version, model = _read(record)
            except (InputError, UnicodeDecodeError) as error:
                log.error("ignoring the message at offset %d of %s: %s", record.offset, record.topic, error)
                continue
            models, prefix = (self.learned, LEARNED) if record.topic == self._learned_topic else (self.sent, SENT)
            versions = self._versions[prefix + part_number]
            versions.pop(version, None)
            if model is not None:
                versions[version] = model
            models[prefix + part_number] = next(reversed(versions.values()), "")

    def config(self, role: Role, generic: bool) -> dict[str, str]:
        """What a role needs of them. `generic` turns learning off, and makes the built-in model the default."""
        sent = {SENT: ""} | self.sent
        if generic or not sent[SENT]:
            sent[SENT] = builtin_model().to_json().decode()
        if role is LIGHT:
            return sent if generic else sent | self.learned
        if role is LEARNER:
            return sent | {"learning": "off" if generic else "on"}
        return {}


def _read(record: ConsumerRecord) -> tuple[str, str, str | None]:
    """The part number, the version, and the model's JSON, which is empty if withdrawn and None for a tombstone."""
    key = (record.key or b"").decode()
    part_number, version = key.rsplit("/", 1) if "/" in key else (key, "")
    if len(part_number) > ID_LENGTH:
        raise InputError(f"its part number is longer than {ID_LENGTH} characters")
    if record.value is None:
        return part_number, version, None
    return part_number, version, "" if version == WITHDRAWN else LightModel.from_json(record.value).to_json().decode()
