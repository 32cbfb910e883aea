"""Readings of LEDs with known outputs, and the daemon's two stages with no Kafka between them."""

import json
from zlib import crc32

import polars as pl

from fadecast.domain.equipment.policy import EquipmentPolicy
from fadecast.messages.outputs import Message, Outputs
from fadecast.streams.equipment import EquipmentProcessor
from tests.light_stream.streams import WEEK, Stream, moment, wearing


def leds(rates, weeks, first=0, unit_id="r1", **fields):
    """Weekly readings, in order of time, of LEDs named a, b and so on. Each loses its rate a week."""
    histories = [
        wearing(
            weeks, first, rate, seed, timed=True, device_id=f"{unit_id}-{chr(97 + seed)}", unit_id=unit_id, **fields
        )
        for seed, rate in enumerate(rates)
    ]
    return [reading for week in zip(*histories, strict=True) for reading in week]


def fouled(readings, weekly_share):
    """Behind a window that is cleaned every tenth week."""
    for each in readings:
        week = round(each["hours"] / WEEK)
        each["relative_output"] *= 1 - weekly_share * (week % 10)
        each["event"] = "cleaned" if week and week % 10 == 0 else None
    return readings


def table(readings):
    return pl.DataFrame(readings, infer_schema_length=None)


def as_messages(frame):
    return [json.loads(line) for line in frame.write_ndjson().splitlines()]


class Daemon:
    def __init__(self, partitions=3, **policy):
        self.streams = [Stream() for _ in range(partitions)]
        self.policy, self.pieces, self.outputs, self.hours = EquipmentPolicy(**policy), {}, Outputs(), 0.0
        self.restart()

    def send(self, readings):
        for number, stream in enumerate(self.streams):
            stream.send([each for each in readings if crc32(each["device_id"].encode()) % len(self.streams) == number])
        return self

    def tick(self, count=1, partitions=slice(None), step_hours=0.02):
        for _ in range(count):
            self.hours += step_hours
            for stream in self.streams[partitions]:
                summaries = stream.tick(self.hours).messages["summaries"]
                self.outputs.extend(self.processor.process("summaries", [Message(*pair) for pair in summaries]))
            self.outputs.extend(self.processor.tick(moment(self.hours)))
        assert not self.outputs.rejections
        return self

    def play(self, readings, weeks_at_once=1):
        times = sorted({each["time"] for each in readings})
        for first in range(0, len(times), weeks_at_once):
            self.hours += WEEK * weeks_at_once
            self.send([each for each in readings if each["time"] in times[first : first + weeks_at_once]]).tick()
        return self

    def state(self):
        self.pieces.update(self.processor.checkpoint())
        return {name: value for name, value in self.pieces.items() if value is not None}

    def restart(self):
        pieces = self.state() if hasattr(self, "processor") else {}
        self.processor = EquipmentProcessor()
        self.processor.configure("policy", self.policy.model_dump_json().encode())
        for name in sorted(pieces, reverse=True):
            self.processor.restore(name, pieces[name])
        self.processor.restored()
        for stream in self.streams:
            stream.restart()

    @property
    def units(self):
        return {key.decode(): value and json.loads(value) for key, value in self.outputs.messages["units"]}

    @property
    def alerts(self):
        return [json.loads(value) for _, value in self.outputs.messages["alerts"]]

    @property
    def episodes(self):
        return [(alert["id"], alert["state"]) for alert in self.alerts]
