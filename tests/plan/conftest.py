import json
from collections import defaultdict
from datetime import UTC, datetime

import pytest

from fadecast.messages.outputs import Message
from fadecast.streams.supply import SupplyProcessor

NOW = datetime(2027, 1, 1, 8, tzinfo=UTC)


class Desk:
    """A SupplyProcessor driven as the Kafka loop drives it, with its topics and its stored state."""

    def __init__(self, **plan):
        self.policy = json.dumps({"ltb": {}, "plan": plan}).encode()
        self.topics, self.rejections, self.stored = defaultdict(list), [], {}
        self.restart()
        self.tick(NOW)

    def restart(self):
        self.processor = SupplyProcessor()
        self.processor.configure("policy", self.policy)
        for name, value in sorted(self.stored.items(), reverse=True):
            self.processor.restore(name, value)
        self.processor.restored()
        self.settle()

    def commit(self, outputs):
        for kind, messages in outputs.messages.items():
            self.topics[kind] += [(key.decode(), value and json.loads(value)) for key, value in messages]
        self.rejections += outputs.rejections
        self.stored.update(self.processor.checkpoint())
        self.stored = {name: value for name, value in self.stored.items() if value is not None}

    def settle(self):
        while job := self.processor.job():
            self.commit(self.processor.finish(job()))

    def tick(self, now):
        self.commit(self.processor.tick(now))
        self.settle()

    def send(self, kind, *messages, settle=True):
        """Each message is a dict of fields, or a key and a value."""
        pairs = [(None, json.dumps(one, default=str).encode()) if isinstance(one, dict) else one for one in messages]
        self.commit(self.processor.process(kind, [Message(*pair) for pair in pairs]))
        if settle:
            self.settle()

    def last(self, kind):
        return {key: value for key, value in dict(self.topics[kind]).items() if value}

    def shortfalls(self):
        return [(alert["id"], alert["state"]) for _, alert in self.topics["alerts"] if alert["kind"] == "shortfall"]


@pytest.fixture(scope="session")
def new_desk():
    return Desk


@pytest.fixture
def desk():
    return Desk()
