"""The fleet page starts from digests and charts, and shows what it would have from the whole topics."""

import asyncio
import contextlib
import json
import random

import msgspec
import pytest

from fadecast.errors import BrokerError
from fadecast.messages.charts import Heartbeat, Inherited, RoundBegan
from fadecast.streams.kafka import clients, digests
from fadecast.view import reading
from fadecast.view.contents import Contents
from fadecast.view.devices import INHERITED
from fadecast.view.pulse import Pulse
from tests.daemon.admin import admin_of, ensure, options_of
from tools.broker import free_port
from tools.deployment import wait_for


def read(deployment, quiet_batches=1):
    """The records that the page takes before it is ready, or until so many batches have been empty."""

    async def collect():
        entries, quiet = [], 0
        async with contextlib.aclosing(reading.read_topics(options_of(deployment), Pulse())) as batches:
            while quiet < quiet_batches:
                entries += (batch := await anext(batches))
                quiet += not batch
        return entries

    return asyncio.run(collect())


def rows_of(entries):
    contents = Contents()
    contents.take(entries)
    return {kind: sorted(table["rows"], key=str) for kind, table in contents.overview({})["tables"].items()}


def send_changes(deployment, seed, sent):
    choose = random.Random(seed).choice
    for step in range(200):
        name = f"n{choose(range(30))}"
        alert = {"id": f"sudden_drop:{name}:1", "kind": "sudden_drop", "state": choose(["raised", "cleared"])}
        unit = choose([None, json.dumps({"unit_id": name, "devices": step}).encode()])
        sent += [("alerts", name.encode(), json.dumps(alert).encode()), ("units", name.encode(), unit)]
    for kind in ("alerts", "units"):
        deployment.send(kind, [entry[1:] for entry in sent[-400:] if entry[0] == kind])


@pytest.fixture
def topics(deployment):
    ensure(deployment, "forecasts", "charts", "digests", *digests.DIGESTED)
    return deployment


def test_digests_stand_in_for_their_topics_until_those_are_made_again(topics, monkeypatch):
    monkeypatch.setattr(digests, "LEAST_GROWTH", 100)
    monkeypatch.setattr(digests, "PIECE_BYTES", 300)
    keeper, sent = digests.DigestKeeper(options_of(topics)), []
    for seed in range(2):
        send_changes(topics, seed, sent)
        asyncio.run(keeper.renew())
    send_changes(topics, 2, sent)
    topics.send("digests", [("alerts/9", b"no digest")])
    entries = read(topics)
    assert rows_of(entries) == rows_of(sent)
    assert 400 < len(entries) <= 400 + 2 * 30

    admin, name = admin_of(topics), topics.prefix + "alerts"
    admin.delete_topics([name])[name].result()
    wait_for(lambda: name not in admin.list_topics(timeout=30).topics, "the deletion")
    ensure(topics, "alerts")
    assert rows_of(read(topics))["alerts"] == []


def test_only_forecasts_since_the_last_round_are_waited_for_and_inherited_ones_follow(topics, monkeypatch):
    monkeypatch.setattr(reading, "SHORT_TOPIC", 0)
    monkeypatch.setattr(reading, "LAST_FEW", 1)
    for second in (100, 200, 300, 400):
        topics.send("forecasts", [("a", {"hours": second})], timestamp=1000 * second)
    for note, second in ((Inherited(0, 1), 150), (RoundBegan(0, 1, round=9), 300), (Heartbeat(0, 1, finished=9), 360)):
        topics.send("charts", [(note.key, msgspec.json.encode(note))], timestamp=1000 * second)
    taken = [(kind, json.loads(value)["hours"]) for kind, _, value in read(topics, 2) if kind != "charts"]
    assert taken == [("forecasts", 300), ("forecasts", 400), (INHERITED, 100)]

    note = RoundBegan(0, 1, round=9)
    topics.send("charts", [(note.key, msgspec.json.encode(note))], timestamp=900_000)
    assert [json.loads(value) for kind, _, value in read(topics) if kind == "forecasts"] == [{"hours": 400}]


def test_a_broker_that_goes_while_the_topics_are_quiet_is_noticed(topics, monkeypatch):
    nowhere = options_of(topics, broker=f"127.0.0.1:{free_port()}")
    monkeypatch.setattr(reading, "QUIET_FETCHES", 1)
    monkeypatch.setattr(reading, "probe", lambda options: clients.probe(nowhere))
    with pytest.raises(BrokerError, match="cannot reach Kafka"):
        read(topics, quiet_batches=3)
