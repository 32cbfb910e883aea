import asyncio
import time

import pytest

from fadecast.daemon.settings_watch import SettingsWatch
from fadecast.errors import BrokerError
from fadecast.streams.kafka import clients, cluster, follow, topics
from fadecast.streams.kafka.topic_table import DAY_MS, TOPICS
from fadecast.streams.state import stored
from tests.daemon.admin import admin_of, config_of, create, ensure, options_of, replicas_of
from tests.daemon.secured import RIGHTS
from tests.daemon.support import reading
from tools import broker
from tools.deployment import Deployment, wait_for

AS_IN_FIRST_RELEASE = {"cleanup.policy": "delete", "retention.ms": str(90 * DAY_MS)}


def test_new_topics_follow_a_readings_topic_that_exists(deployment):
    create(deployment, "readings", 5, {})
    made = ensure(deployment, partitions=None)
    assert [made.partitions[kind] for kind in ("state", "journal", "forecasts", "parts")] == [5, 5, 5, 1]
    assert made.created == set(TOPICS) - {"readings"}
    assert len(set(made.ids.values())) == len(TOPICS)


def test_a_setting_that_the_operator_chose_is_named_and_left_alone(deployment):
    create(deployment, "parts", 1, {"retention.ms": "-1", "retention.bytes": "5000000"})
    with pytest.raises(
        BrokerError, match=r"parts has retention.bytes=5000000, .*: set retention.bytes=-1.*accept_risks"
    ):
        ensure(deployment, "parts")
    ensure(deployment, "parts", accept_risks="retention.bytes")
    assert config_of(deployment, "parts")["retention.bytes"] == "5000000"


def test_input_of_the_first_release_is_mended_so_that_no_clock_matters(deployment):
    create(deployment, "readings", 2, AS_IN_FIRST_RELEASE)
    ensure(deployment, "readings")
    wait_for(lambda: config_of(deployment, "readings")["message.timestamp.type"] == "LogAppendTime", "the mending")
    assert config_of(deployment, "readings").items() >= AS_IN_FIRST_RELEASE.items()
    now_ms = int(time.time() * 1000)
    for days in (-400, 400):
        deployment.send("readings", [reading("a", 1)], timestamp=now_ms + days * DAY_MS)
    assert [abs(record.timestamp()[1] - now_ms) < DAY_MS for record in deployment.records("readings")] == [True, True]


def test_a_change_for_the_worse_is_noticed_while_running(deployment, caplog):
    ensure(deployment, "readings")
    watch = SettingsWatch(options_of(deployment))
    asyncio.run(watch.check())
    assert watch.gauges == {("unsafe_topic_settings", ""): 0}
    create(deployment, "alerts", 1, {"retention.ms": "60000"})
    asyncio.run(watch.check())
    assert watch.gauges == {("unsafe_topic_settings", ""): 1}
    assert "alerts has retention.ms=60000" in caplog.text


def test_a_follower_learns_that_its_topic_was_made_again(deployment, monkeypatch):
    async def follow_past_the_change():
        async with asyncio.timeout(60):
            batches = follow.follow_records(options_of(deployment, fetch_wait_ms=50), ["models"])
            await anext(batches)
            admin, name = admin_of(deployment), deployment.prefix + "models"
            admin.delete_topics([name])[name].result()
            create(deployment, "models", 1, {})
            async for _ in batches:
                pass

    ensure(deployment, "models")
    monkeypatch.setattr(follow, "WATCH_SECONDS", 0.1)
    with pytest.raises(BrokerError, match="models has been deleted and made again"):
        asyncio.run(follow_past_the_change())


def test_without_the_right_to_mend_the_remedy_is_named(secured, tmp_path):
    deployment = Deployment(secured.address, tmp_path)
    secured.grant(deployment.prefix, topic=RIGHTS["topic"] - {"ALTER_CONFIGS"})
    create(deployment, "readings", 2, AS_IN_FIRST_RELEASE)
    with pytest.raises(BrokerError, match=r"set message.timestamp.type=LogAppendTime \(or grant AlterConfigs"):
        ensure(deployment, "readings", **secured.settings("limited"))


def test_settings_that_a_service_forbids_are_left_out(secured, tmp_path):
    deployment = Deployment(secured.address, tmp_path)
    deployment.prefix = "managed" + deployment.prefix
    ensure(deployment)
    state, readings = config_of(deployment, "state"), config_of(deployment, "readings")
    assert (state["cleanup.policy"], state["segment.ms"]) == ("compact", str(7 * DAY_MS))
    assert (readings["message.timestamp.type"], readings["retention.ms"]) == ("LogAppendTime", str(90 * DAY_MS))


def test_a_forbidden_setting_is_not_left_out_where_that_would_lose_data(secured, tmp_path):
    deployment = Deployment(secured.address, tmp_path)
    deployment.prefix = "capped" + deployment.prefix
    secured.grant(deployment.prefix, topic={"CREATE", "DESCRIBE_CONFIGS", "READ"})
    with pytest.raises(BrokerError, match=f"parts has retention.ms={7 * DAY_MS}, too short"):
        ensure(deployment, "parts", **secured.settings("limited"))


def test_a_broker_that_cannot_hold_transactions_is_named_with_the_remedy(tmp_path, monkeypatch):
    defaults = {"transaction.state.log.replication.factor": 3, "transaction.state.log.min.isr": 2}
    with broker.Broker(tmp_path, defaults) as lone:
        deployment = Deployment(lone.address, tmp_path)
        remedy = "transaction.state.log.replication.factor=1 and transaction.state.log.min.isr=1"
        with pytest.raises(BrokerError, match=f"with one broker it cannot create __transaction_state: .* {remedy}"):
            ensure(deployment)
        assert replicas_of(deployment) == set()  # the other brokers may be on their way

        # As for a user who may not read the broker's settings.
        monkeypatch.setattr(cluster, "_broker_config", lambda *_: asyncio.sleep(0, {}))
        monkeypatch.setattr(topics, "COORDINATOR_SECONDS", 1)
        with pytest.raises(BrokerError, match=r"no coordinator .* transaction\.state\.log\.replication\.factor=1"):
            ensure(deployment)
        assert replicas_of(deployment) == set()


def test_a_broker_that_advertises_an_address_out_of_reach_is_named(secured, tmp_path):
    with pytest.raises(BrokerError, match=rf"addresses it gives \({secured.nowhere}\); check advertised.listeners"):
        ensure(Deployment(secured.addresses["MISLED"], tmp_path))


def test_a_limit_on_transactions_that_none_of_ours_meets_is_named(secured, tmp_path, monkeypatch):
    async def start_producer():
        async with clients.open_producer(options_of(Deployment(secured.address, tmp_path)), "any"):
            pass

    asyncio.run(start_producer())
    monkeypatch.setattr(clients, "TRANSACTION_TIMEOUTS_MS", (300_000, 60_000))
    with pytest.raises(BrokerError, match=r"transaction\.max\.timeout\.ms under 60000"):
        asyncio.run(start_producer())


def test_state_of_a_newer_format_is_refused_and_left_alone(deployment):
    ensure(deployment)
    deployment.send("state", [("v99/position", b"{}")], partition=0)
    done = deployment.command("run", check=False, http_port=0)
    assert done.returncode == 1
    assert "a newer fadecast wrote it, in format v99" in done.stderr.splitlines()[-1]
    assert stored.key_of(stored.CHECKPOINT) not in {
        record.key() for record in deployment.records("state") if record.partition() == 0
    }
