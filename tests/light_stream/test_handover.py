"""Growing the number of partitions, with the processors talking to each other directly."""

import json
import random
from collections import deque
from itertools import count as count_from

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fadecast.messages.outputs import Message, Outputs
from fadecast.models.light.model import builtin_model
from fadecast.models.light.simulator import simulate_fleet
from fadecast.streams.kafka.partitioning import destination_of, partition_for
from fadecast.streams.state.stored import RECORD_BYTES
from fadecast.tables import read_table
from tests.light_stream.streams import WEEK, Stream, moment, reading, wearing

FLEET = [
    json.loads(value) | {"unit_id": f"unit-{key[-1] % 3}"}
    for key, value in read_table(pl.DataFrame(simulate_fleet(30, 40).readings), "readings").messages()
]
OTHER_MODEL = builtin_model().changed(generic=False, period_hours=100.0).to_json()


class Partitions:
    def __init__(self, count, **policy):
        self.count, self.policy = count, policy
        self.streams = [Stream(partition=n, partitions=count, **policy) for n in range(count)]

    def send(self, readings):
        for number, stream in enumerate(self.streams):
            stream.send([each for each in readings if partition_for(each["device_id"].encode(), self.count) == number])

    def grow(self, count, seed=0, restarts=0.0, mail_lost_at=None):
        """Each partition begins, and takes its mail, at a moment of its own. Some are restarted on the way."""
        chance = random.Random(seed)
        self.streams += [Stream(partition=n, partitions=self.count, **self.policy) for n in range(self.count, count)]
        self.count, mail, begun = count, [deque() for _ in self.streams], set()
        turns = count_from()
        while busy := [n for n in range(count) if mail[n] or n not in begun]:
            number = chance.choice(busy)
            stream = self.streams[number]
            if next(turns) == mail_lost_at:
                outputs = Outputs()
                for each, box in zip(self.streams, mail, strict=True):
                    box.clear()
                    outputs.extend(each.processor.input_replaced("routed"))
            elif number not in begun and (not mail[number] or chance.random() < 0.5):
                begun.add(number)
                outputs = stream.processor.grow(count)
            else:
                outputs = stream.processor.process("routed", [mail[number].popleft()])
            for key, value in outputs.messages["routed"]:
                assert len(value) <= RECORD_BYTES
                mail[destination_of(key, count)].append(Message(key, value))
            if chance.random() < restarts:
                stream.restart()
        assert {tuple(map(str, stream.processor.spread())) for stream in self.streams} == {(str(count), "[]")}

    def published(self, kind):
        return sorted(value for stream in self.streams for _, value in stream.outputs.messages[kind])

    def newest(self, kind, hours):
        """After a tick, by key."""
        for stream in self.streams:
            stream.tick(hours)
        return {key: value for stream in self.streams for key, value in stream.outputs.messages[kind]}


@settings(max_examples=12)
@given(
    counts=st.lists(st.integers(1, 7), min_size=2, max_size=3, unique=True).map(sorted),
    seed=st.integers(0, 1000),
    policy=st.sampled_from([{}, {"mode": "progressing"}]),
)
def test_growing_changes_no_forecast_and_no_alert(counts, seed, policy):
    grown, steady = Partitions(counts[0], **policy), Partitions(1, **policy)
    steady.send(FLEET)
    size = len(FLEET) // len(counts)
    for place, count in enumerate(counts):
        if place:
            grown.grow(count, seed, restarts=0.2)
        grown.send(FLEET[place * size : (place + 1) * size])
    assert grown.published("forecasts") == steady.published("forecasts")
    assert grown.published("alerts") == steady.published("alerts") != []


@given(seed=st.integers(0, 1000), turn=st.integers(0, 35))
def test_a_handover_ends_even_if_its_messages_go_with_a_deleted_topic(seed, turn):
    partitions = Partitions(3)
    partitions.grow(5, seed, mail_lost_at=turn)
    assert not any(stream.processor.spread().awaits for stream in partitions.streams)


def test_paths_and_demand_move_with_their_devices():
    grown, steady = Partitions(2), Partitions(5)
    for partitions in (grown, steady):
        partitions.send(FLEET[:600])
        partitions.newest("demand", 1)
    grown.grow(5)
    for partitions in (grown, steady):
        partitions.send(FLEET[600:])

    def demand(partitions):
        messages = {key: json.loads(value) for key, value in partitions.newest("demand", 2).items()}
        return {key: sorted(each["cohorts"]) for key, each in messages.items() if each["cohorts"]}

    assert demand(grown) == demand(steady) != {}
    for number in range(5):
        paths = [dict(partitions.streams[number].outputs.messages["paths"]) for partitions in (grown, steady)]
        assert paths[0].items() >= paths[1].items()


def test_a_partition_that_loses_every_device_withdraws_its_demand():
    name = next(name for name in "abcdefgh" if partition_for(name.encode(), 2) == 1)
    partitions = Partitions(1)
    partitions.send(wearing(10, device_id=name, part_number="P"))
    assert json.loads(partitions.newest("demand", 1)[b"P/0"])["cohorts"]
    partitions.grow(2)
    newest = partitions.newest("demand", 2)
    assert json.loads(newest[b"P/1"])["cohorts"] and not json.loads(newest[b"P/0"]).get("cohorts")


def test_a_held_reading_and_a_half_joined_one_move_too():
    def part(name, week, **value):
        return {"device_id": f"joined-{name}", "time": moment(week * WEEK).isoformat(), **value}

    before = [each for name in "abcdef" for each in [*wearing(10, device_id=name), reading(0, 1.0, device_id=name)]]
    before += [part(name, 0, hours=0.0) for name in "abcdef"]
    after = [reading(WEEK, 0.99, device_id=name) for name in "abcdef"]
    after += [each for name in "abcdef" for each in (part(name, 0, relative_output=1.0), part(name, 1, hours=WEEK))]
    grown, steady = Partitions(1), Partitions(1)
    steady.send(before + after)
    grown.send(before)
    grown.grow(3, restarts=1)
    grown.send(after)
    assert grown.newest("forecasts", 10 * WEEK) == steady.newest("forecasts", 10 * WEEK)
    assert len(steady.newest("forecasts", 10 * WEEK)) == 12
    assert grown.published("forecasts") == steady.published("forecasts")


def test_a_device_is_carried_over_to_the_model_of_its_new_partition():
    name = next(name for name in "abcdefgh" if partition_for(name.encode(), 2) == 1)
    readings = wearing(30, device_id=name, part_number="P")
    steady = Stream(readings[:20])
    steady.configure("model/P", OTHER_MODEL)
    steady.send(readings[20:])

    old, new = Stream(readings[:20]), Stream(partition=1)
    new.configure("model/P", OTHER_MODEL)
    new.processor.grow(2)
    mail = old.processor.process("routed", [Message(*each) for each in old.processor.grow(2).messages["routed"]])
    new.processor.process("routed", [Message(*each) for each in mail.messages["routed"] if destination_of(each[0], 2)])
    new.send(readings[20:])
    assert new.decoded("forecasts") == steady.decoded("forecasts")[20:]


@pytest.mark.parametrize("policy", [{}, {"mode": "progressing"}])
def test_parcels_fit_in_a_record_when_every_device_has_a_model_of_its_own(policy):
    partitions = Partitions(1, **policy)
    for number in range(600):
        model = builtin_model().changed(generic=False, devices=number + 1)
        partitions.streams[0].configure(f"model/P{number}", model.to_json())
    partitions.send([reading(0, 1.0, device_id=f"d{number}", part_number=f"P{number}") for number in range(600)])
    partitions.grow(2)
    assert sum(len(stream.processor._engine.table) for stream in partitions.streams) == 600
