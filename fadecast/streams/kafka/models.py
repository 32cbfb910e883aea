"""The models topic, through which a light model reaches running workers. A key is `<part number>/<version>`."""

import logging
from collections.abc import Iterable

from aiokafka import ConsumerRecord

from fadecast.errors import InputError
from fadecast.models.light.model import LightModel, builtin_model

log = logging.getLogger(__name__)


def model_message(model: LightModel, part_number: str = "") -> tuple[bytes, bytes]:
    return f"{part_number}/{model.version}".encode(), model.to_json()


class CurrentModels:
    """The newest model of each part number, named as `Processor.configure` takes them."""

    def __init__(self) -> None:
        self.current = {"model/": builtin_model().to_json().decode()}

    def take(self, records: Iterable[ConsumerRecord]) -> None:
        for record in records:
            key = record.key or b"/"
            try:
                model = LightModel.from_json(record.value or b"")
                part_number = key.decode().rsplit("/", 1)[0]
            except (InputError, UnicodeDecodeError) as error:
                log.error("ignoring the message at offset %d of %s: %s", record.offset, record.topic, error)
            else:
                self.current["model/" + part_number] = model.to_json().decode()
