"""Readings to send, and a processor with its outputs decoded."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np

from fadecast.domain.devices.policy import LightPolicy
from fadecast.messages.outputs import Message, Outputs
from fadecast.streams.light.processor import LightProcessor

START = datetime(2026, 1, 5, tzinfo=UTC)
WEEK = 168.0


def moment(hours):
    return START + timedelta(hours=hours)


def reading(hours, output, at=None, device_id="d", **fields):
    """`at` is clock hours since START."""
    stamp = {} if at is None else {"time": moment(at).isoformat()}
    return {"device_id": device_id, "hours": hours, "relative_output": output, **stamp, **fields}


def wearing(count, first=0, rate=0.01, seed=0, noise=0.002, timed=False, since=0.0, duty=1.0, **fields):
    """Weekly readings of an LED that loses `rate` a week. The same seed gives the same LED, whatever `first` is."""
    errors = np.random.default_rng(seed).normal(0, noise, first + count)
    return [
        reading(
            week * WEEK,
            round(float(np.exp(-rate * week) + errors[week] * bool(week)), 5),
            since + week * WEEK / duty if timed else None,
            **fields,
        )
        for week in range(first, first + count)
    ]


def scaled(readings, factor):
    return [item | {"relative_output": item["relative_output"] * factor} for item in readings]


def record(item, received=0.0):
    value = item if isinstance(item, bytes) or item is None else json.dumps(item).encode()
    return Message(None, value, int(moment(received).timestamp() * 1000))


class Stream:
    def __init__(self, readings=(), partition=0, partitions=1, **policy):
        self.settings = {"policy": LightPolicy(**policy).model_dump_json().encode()}
        self.place, self.pieces, self.outputs = (partition, partitions), {}, Outputs()
        self.processor = self._started()
        self.send(readings)

    def _started(self):
        processor = LightProcessor(*self.place)
        for name, value in self.settings.items():
            processor.configure(name, value)
        return processor

    def send(self, readings, received=0.0, kind="readings"):
        outputs = self.processor.process(kind, [record(item, received) for item in readings])
        self.outputs.extend(outputs)
        return outputs

    def tick(self, hours):
        outputs = self.processor.tick(moment(hours))
        self.outputs.extend(outputs)
        return outputs

    def configure(self, name, value):
        self.settings[name] = value
        self.processor.configure(name, value)

    def state(self):
        self.pieces.update(self.processor.checkpoint())
        return dict(self.pieces)

    def whole_state(self):
        """The same however many checkpoints there have been."""
        self.pieces.update(whole := dict(self.processor.checkpoint(whole=True)))
        kept = {name: piece for name, piece in whole.items() if piece is not None}
        return {name: json.loads(piece) if name.startswith("waiting/") else piece for name, piece in kept.items()}

    def restart(self):
        pieces = self.state()
        self.processor = self._started()
        for name in sorted(pieces, reverse=True):
            if pieces[name] is not None:
                self.processor.restore(name, pieces[name])
        self.processor.restored()

    def decoded(self, kind):
        return [json.loads(value) for _, value in self.outputs.messages[kind]]

    @property
    def last(self):
        return json.loads(self.outputs.messages["forecasts"][-1][1])

    @property
    def outlook(self):
        """The last forecast's points, flattened."""
        return [value for point in self.last["forecast"] for value in point.values()]

    @property
    def next_output(self):
        return self.last["forecast"][0]["relative_output"]

    @property
    def outcomes(self):
        return Counter({label: count for (name, label), count in self.outputs.counts.items() if name == "readings"})

    def alerts(self, *kinds):
        """(id, state, hours) of the alerts of these kinds, or of all."""
        found = self.decoded("alerts")
        return [(alert["id"], alert["state"], alert["hours"]) for alert in found if not kinds or alert["kind"] in kinds]
