import json

import polars as pl

from fadecast.domain.devices.policy import LightPolicy
from fadecast.messages.outputs import Message
from fadecast.models.light.simulator import simulate_fleet
from fadecast.streams.light.processor import LightProcessor
from fadecast.tables import read_table


def simulated(devices=20, periods=20):
    return list(read_table(pl.DataFrame(simulate_fleet(devices, periods).readings), "readings").messages())


def reading(device, week, **fields):
    return device, {"device_id": device, "hours": 168 * week, "relative_output": 1 - 0.004 * week, **fields}


def by_id(messages):
    return sorted(messages, key=lambda message: (message["id"], message.get("state") != "raised"))


def undisturbed(readings, kind="forecasts", models=None):
    """What one processor publishes with no Kafka at all."""
    processor = LightProcessor()
    processor.configure("policy", LightPolicy().model_dump_json().encode())
    for part_number, model in (models or {}).items():
        processor.configure(f"model/{part_number}", model)
    records = [
        Message(None, value if isinstance(value, bytes) else json.dumps(value).encode()) for _, value in readings
    ]
    return by_id(json.loads(value) for _, value in processor.process("readings", records).messages[kind])


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def without_nulls(message):
    return {name: value for name, value in message.items() if value is not None and value != []}
