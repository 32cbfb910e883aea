"""The topics through which light models reach running workers: `models` from the user, and `learned` from the learner.

A key is a part number, a slash, and the model's version or the word "learned".
"""

import logging
from collections.abc import Iterable

from aiokafka import ConsumerRecord

from fadecast.errors import InputError
from fadecast.models.light.model import LightModel, builtin_model
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.runner import LEARNER, LIGHT, Role
from fadecast.streams.light.models import LEARNED, SENT

log = logging.getLogger(__name__)


def model_message(model: LightModel, part_number: str = "") -> tuple[bytes, bytes]:
    return f"{part_number}/{model.version}".encode(), model.to_json()


class CurrentModels:
    """The newest model of each part number, as JSON, named as `Processor.configure` takes them."""

    def __init__(self, options: KafkaOptions) -> None:
        self.sent: dict[str, str] = {}
        self.learned: dict[str, str] = {}
        self._learned_topic = options.topic("learned")

    def take(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            try:
                model = LightModel.from_json(record.value or b"").to_json().decode()
                part_number = (record.key or b"/").decode().rsplit("/", 1)[0]
            except (InputError, UnicodeDecodeError) as error:
                log.error("ignoring the message at offset %d of %s: %s", record.offset, record.topic, error)
                continue
            if record.topic == self._learned_topic:
                self.learned[LEARNED + part_number] = model
            else:
                self.sent[SENT + part_number] = model

    def config(self, role: Role, generic: bool) -> dict[str, str]:
        """What a role needs of them. `generic` turns learning off, and makes the built-in model the default."""
        builtin = {SENT: builtin_model().to_json().decode()}
        sent = self.sent | builtin if generic else builtin | self.sent
        if role is LIGHT:
            return sent if generic else sent | self.learned
        if role is LEARNER:
            return sent | {"learning": "off" if generic else "on"}
        return {}
