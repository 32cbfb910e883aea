import subprocess

import pytest
from prometheus_client.parser import text_string_to_metric_families

from fadecast.daemon.metrics import Metrics
from fadecast.streams.metrics import COUNTERS, GAUGES
from tests.conftest import need_program


def samples(metrics):
    families = text_string_to_metric_families(metrics.render().decode())
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


def test_promtool_accepts_every_metric():
    metrics = Metrics(lambda: {(name, "x" if metric.label else ""): 1 for name, metric in GAUGES.items()})
    metrics.count({(name, "x" if metric.label else ""): 1 for name, metric in COUNTERS.items()})
    command = [need_program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=metrics.render(), capture_output=True)
    assert (result.returncode, result.stdout + result.stderr) == (0, b"")


def test_counters_start_at_zero_and_add_up():
    metrics = Metrics(dict)
    assert samples(metrics)["fadecast_messages_rejected_total", "malformed"] == 0
    assert samples(metrics)["fadecast_alerts_raised_total", "sudden_drop"] == 0
    for _ in range(2):
        metrics.count({("messages_rejected", "malformed"): 2, ("restore_seconds", ""): 0.25})
    assert samples(metrics)["fadecast_messages_rejected_total", "malformed"] == 4
    assert samples(metrics)["fadecast_restore_seconds_total",] == 0.5
    assert samples(Metrics(dict))["fadecast_restore_seconds_total",] == 0


def test_gauges_are_read_at_each_scrape_and_go_with_their_partition():
    gauges = {("devices", "healthy"): 7, ("parts_short", ""): 1}
    metrics = Metrics(lambda: gauges)
    assert samples(metrics)["fadecast_devices", "healthy"] == 7
    assert samples(metrics)["fadecast_parts_short",] == 1
    del gauges["parts_short", ""]
    assert ("fadecast_parts_short",) not in samples(metrics)


def test_a_timestamp_from_the_future_is_no_negative_latency():
    metrics = Metrics(dict)
    metrics.observe_latency(-3600)
    metrics.observe_latency(0.2)
    assert samples(metrics)["fadecast_latency_seconds_sum",] == pytest.approx(0.2)
    assert samples(metrics)["fadecast_latency_seconds_bucket", "0.1"] == 1
