"""What keeps a busy fleet's topics small, on real Kafka."""

import asyncio
import signal
import time

import pytest
from aiokafka.errors import for_code

from fadecast.errors import BrokerError
from fadecast.streams.kafka.clients import BrokerAwayError, explained
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.pauses import CALM_SECONDS, LONGEST_WAIT_SECONDS, REPLAY_SECONDS, Pauses
from fadecast.streams.kafka.poison import PoisonRecords
from fadecast.streams.kafka.record import PlainRecord
from fadecast.streams.kafka.recorder import Recorder
from fadecast.streams.kafka.runner import LIGHT, Runner
from fadecast.streams.kafka.topics import ensure_topics
from fadecast.streams.state.stored import Position
from tests.daemon.support import by_id, undisturbed
from tools.deployment import wait_for

DEVICES = 20


def by_the_minute(first, last):
    return [
        (f"d{n}".encode(), {"device_id": f"d{n}", "hours": minute / 60, "relative_output": 1 - minute * 1e-6})
        for minute in range(first, last)
        for n in range(DEVICES)
    ]


def stored_bytes(kafka, deployment, kind):
    return sum(file.stat().st_size for file in (kafka.folder / "data").glob(f"{deployment.prefix}{kind}-*/*.log"))


def test_readings_that_are_no_news_are_committed_and_survive_a_crash(deployment):
    worker = deployment.start().wait_ready()
    deployment.send("readings", by_the_minute(0, 130))
    deployment.read("forecasts", at_least=3 * DEVICES)
    deployment.send("readings", by_the_minute(130, 140))  # which bring no output at all
    wait_for(lambda: worker.metric("fadecast_messages_consumed_total", topic="readings") == 140 * DEVICES, "a commit")
    deployment.send("readings", by_the_minute(140, 150))
    worker.end(signal.SIGKILL)

    deployment.start()
    deployment.send("readings", by_the_minute(150, 300))
    expected = undisturbed(by_the_minute(0, 300))
    assert len(expected) == 6 * DEVICES
    assert by_id(deployment.read("forecasts", at_least=len(expected))) == expected


def test_a_backlog_with_few_outputs_takes_few_commits_and_loses_none(deployment):
    readings = by_the_minute(0, 5000)  # a fetch brings about 5,000
    asyncio.run(ensure_topics(KafkaOptions(broker=deployment.broker, prefix=deployment.prefix, partitions=2)))
    deployment.send("readings", readings)
    worker = deployment.start(model="generic")
    expected = undisturbed(readings)
    assert by_id(deployment.read("forecasts", at_least=len(expected))) == expected
    wait_for(lambda: worker.metric("fadecast_messages_consumed_total", topic="readings") == len(readings), "a commit")
    commits = {(record.partition(), record.timestamp()) for record in deployment.records("forecasts")}
    assert len(commits) < len(readings) / 5000


@pytest.mark.parametrize(("compression", "least", "most"), [(None, 0, 300), ("none", 1000, 2000)])
def test_forecasts_are_compressed_unless_a_setting_says_not(kafka, deployment, compression, least, most):
    worker = deployment.start(compression=compression, light__refresh_hours=0).wait_ready()
    deployment.send("readings", readings := by_the_minute(0, 100))
    deployment.read("forecasts", at_least=len(readings))
    worker.end()
    assert least < stored_bytes(kafka, deployment, "forecasts") / len(readings) < most


@pytest.mark.parametrize("code", [43, 76])
def test_a_broker_that_refuses_the_codec_is_not_waited_for(code):
    with pytest.raises(BrokerError, match="set `compression` to gzip") as raised, explained(KafkaOptions()):
        raise for_code(code)
    assert not isinstance(raised.value, BrokerAwayError)


def test_the_partition_with_the_longest_replay_takes_the_checkpoint_once_the_worker_s_is_too_long():
    first, second = (Recorder(Runner(LIGHT, n, 2), Position(), KafkaOptions(), PoisonRecords()) for n in range(2))
    pauses = Pauses()
    with pauses.including(first):
        with pauses.including(second):
            first.runner.busy_seconds, second.runner.busy_seconds = 0.6 * REPLAY_SECONDS, 0.3 * REPLAY_SECONDS
            assert not pauses.needs_checkpoint(first)
            second.runner.busy_seconds = 0.5 * REPLAY_SECONDS
            assert [pauses.needs_checkpoint(each) for each in (first, second)] == [True, False]
        assert not pauses.needs_checkpoint(first)


def test_a_training_waits_until_the_large_partitions_have_had_their_pauses_but_not_for_ever(monkeypatch):
    pauses, now = Pauses(), time.monotonic()
    assert pauses.allows_training(now)
    with pauses.taking(Recorder(Runner(LIGHT, 0, 1), Position(), KafkaOptions(), PoisonRecords())):
        assert not pauses.allows_training(now)
        assert pauses.allows_training(now - LONGEST_WAIT_SECONDS - 1)
    later = time.monotonic() + CALM_SECONDS + 1
    assert not pauses.allows_training(now)
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert pauses.allows_training(now)


def test_only_the_records_around_a_failure_are_taken_one_by_one():
    def batch(first, last):
        return [PlainRecord(offset, 0, 0, None, b"", []) for offset in (first, last)]

    poison = PoisonRecords()
    with pytest.raises(ZeroDivisionError), poison.processing("readings", batch(100, 199)):
        raise ZeroDivisionError
    batches = batch(0, 99), batch(50, 100), batch(0, 300), batch(199, 300), batch(200, 300)
    assert [poison.is_suspected("readings", each) for each in batches] == [False, True, True, True, False]
