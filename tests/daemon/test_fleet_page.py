"""The fleet page in a browser, on real Kafka beside a real worker."""

import json
import signal

from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource
from playwright.sync_api import expect

from fadecast.messages.charts import PROGRESS_KEY
from fadecast.settings import Settings
from fadecast.streams.kafka import follow
from fadecast.view import pulse, reading, server
from tests.daemon.admin import admin_of
from tests.monitoring.servers import get_json, running
from tests.view.browser import viewing
from tests.view.conftest import browser, page  # noqa: F401
from tests.view.using import listed
from tools.broker import free_port
from tools.deployment import FADECAST, Deployment, wait_for

# A year of days near 0.91, a drop, and a recovery.
OUTPUTS = [0.91 + day % 3 / 1000 for day in range(365)] + [0.6] + [0.86] * 20
DRAWS_THE_DROP = "document.getElementById('chart')?.data?.some(line => line.y?.includes(0.6))"


def send(deployment, device, outputs):
    readings = [{"device_id": device, "hours": 24 * day, "relative_output": y} for day, y in enumerate(outputs)]
    deployment.send("readings", [(device, each) for each in readings])


def settings_of(deployment):
    return Settings(broker=deployment.broker, prefix=deployment.prefix)


def is_charted(deployment, device, number):
    charts = {record.key(): record.value() for record in deployment.records("charts")}
    beats = [json.loads(value) for key, value in charts.items() if key[:1] == PROGRESS_KEY and b"heartbeat" in key]
    return len(beats) == 2 and json.loads(charts.get(device.encode(), "{}")).get("number", 0) >= number


def compact(deployment, kind):
    """Have Kafka compact a topic as it would in time."""
    soon = {"min.compaction.lag.ms": "0", "segment.ms": "1", "min.cleanable.dirty.ratio": "0"}
    entries = [ConfigEntry(*setting, incremental_operation=AlterConfigOpType.SET) for setting in soon.items()]
    admin, resource = (
        admin_of(deployment),
        ConfigResource("topic", deployment.prefix + kind, incremental_configs=entries),
    )
    admin.incremental_alter_configs([resource])[resource].result()

    def is_compacted():
        for where in deployment.partitions(kind):  # only a write closes a segment
            deployment.send(kind, [("nobody", None)], partition=where.partition)
        keys = [record.key() for record in deployment.records(kind) if record.value()]
        return len(keys) == len(set(keys))

    wait_for(is_compacted, f"{kind} to be compacted", every=0.5)


def test_the_page_keeps_whole_lives_through_compaction_and_follows_a_stop_and_a_deletion(
    deployment,
    page,  # noqa: F811
    monkeypatch,
):
    monkeypatch.setattr(follow, "WATCH_SECONDS", 0.2)
    monkeypatch.setattr(server, "RETRY_SECONDS", 0.2)
    monkeypatch.setattr(pulse, "PATIENCE_SECONDS", 3)
    monkeypatch.setattr(reading, "SHORT_TOPIC", 0)
    worker = deployment.start(tick_seconds=0.3).wait_ready()
    send(deployment, "dropped", OUTPUTS)
    send(deployment, "worn", [1, 0.9, 0.8, 0.6, 0.5])
    wait_for(lambda: is_charted(deployment, "dropped", OUTPUTS.index(0.6) + 1), "its chart")
    deployment.read("forecasts", at_least=len(OUTPUTS) + 5)
    compact(deployment, "forecasts")

    with viewing(settings_of(deployment)) as url:
        page.goto(url)
        listed(page).to_have_text(["worn", "dropped"])
        page.locator("#rows a", has_text="dropped").first.click()
        expect(page.locator("#detail h2")).to_contain_text("dropped")
        wait_for(lambda: page.evaluate(DRAWS_THE_DROP), "the chart")
        chart = get_json(url + "detail", kind="forecasts", key="dropped")["chart"]
        assert (chart["hours"][0], chart["hours"][-1]) == (0, 24 * (len(OUTPUTS) - 1))
        assert {"kind": "dropped", "hours": 24 * 365, "output": 0.6} in chart["marks"]
        assert get_json(url + "overview")["tables"]["alerts"]["rows"]
        expect(page.locator("#status")).to_contain_text("Live")

        worker.end(signal.SIGKILL)
        expect(page.locator("#status")).to_contain_text("stopped")
        listed(page).to_have_count(2)

        admin = admin_of(deployment)
        names = [name for name in admin.list_topics(timeout=30).topics if name.startswith(deployment.prefix)]
        for deleted in admin.delete_topics(names).values():
            deleted.result()
        expect(page.locator("#notice")).to_contain_text("there is no topic")
        expect(page.locator("#rows a:visible")).to_have_count(0)
        assert get_json(url + "overview")["tables"]["alerts"]["rows"] == []


def test_the_page_works_over_tls_with_a_readers_rights_alone(secured, tmp_path, page):  # noqa: F811
    with Deployment(secured.address, tmp_path, model="generic") as deployment:
        worker = deployment.start(tick_seconds=0.3)
        secured.grant(deployment.prefix + "state", topic={"DESCRIBE"})
        for kind in ("forecasts", "alerts", "charts"):
            secured.grant(deployment.prefix + kind, topic={"READ"})
        worker.wait_ready()
        send(deployment, "led", [1, 0.99])
        port = free_port()
        with running(*FADECAST, "view", f"--port={port}", env=deployment.environment(**secured.settings("limited"))):
            wait_for(lambda: get_json(f"http://127.0.0.1:{port}/status"), "the server")
            page.goto(f"http://127.0.0.1:{port}/")
            listed(page).to_have_text(["led"])
            expect(page.locator("#status")).to_contain_text("Live")


def test_a_clean_stop_shows_without_waiting_for_silence(deployment, monkeypatch):
    counts, count = [], pulse.Pulse.count
    monkeypatch.setattr(pulse.Pulse, "count", lambda self, workers: (count(self, workers), counts.append(workers)))
    monkeypatch.setattr(follow, "WATCH_SECONDS", 0.2)
    monkeypatch.setattr(pulse, "PATIENCE_SECONDS", 3600)
    worker = deployment.start().wait_ready()
    with viewing(settings_of(deployment)) as url:
        wait_for(lambda: 1 in counts and get_json(url + "status")["daemon"] == "running", "the worker")
        worker.end(signal.SIGTERM)
        wait_for(lambda: get_json(url + "status")["daemon"] == "stopped", "the stop")
