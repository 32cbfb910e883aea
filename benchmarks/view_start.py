"""How soon `fadecast view` is ready, and how fast `fadecast tail` is, on real Kafka.

    python -m benchmarks.view_start [--devices 100000] [--weeks 52] [--tail]

A real worker takes a simulated fleet's weekly readings, and ten more alerts a device are raised and cleared by hand.
After the worker's round of charts, every device reports once more, so the page starts at a bad moment: with a forecast
for each device still to read. Ready means that the page's tables have been downloaded.
"""

import argparse
import json
import resource
import statistics
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from itertools import islice

from benchmarks.rig import counter, cpu_seconds, machine, open_broker, peak_memory_mb, prepared, simulated
from fadecast.messages.charts import PROGRESS_KEY
from fadecast.streams.kafka.digests import LEAST_GROWTH
from tools.broker import free_port
from tools.deployment import FADECAST, Deployment, wait_for

EPISODES_PER_DEVICE = 10
PARTITIONS = 6


def past_alerts(devices: int) -> Iterator[tuple[str, bytes]]:
    for episode in range(EPISODES_PER_DEVICE):
        for device in range(devices):
            for state in ("raised", "cleared"):
                name = f"past-{device}"
                alert = {"id": f"device_silent:{name}:{episode}", "kind": "device_silent", "state": state}
                yield (
                    name,
                    json.dumps(alert | {"severity": "warning", "message": "No reading", "device_id": name}).encode(),
                )


def fill(deployment: Deployment, devices: int, weeks: int) -> None:
    readings = simulated(devices, weeks + 1)
    deployment.send("readings", islice(readings, devices * weeks))
    deployment.send("alerts", past_alerts(devices))
    worker = deployment.start(model="generic").wait_ready()

    def consumed() -> float:
        return worker.metric("fadecast_messages_consumed_total", topic="readings")

    def has_charted() -> bool:
        notes = {each.key(): each.value() for each in deployment.records("charts") if each.key()[:1] == PROGRESS_KEY}
        return sum(json.loads(note).get("finished") is not None for note in notes.values()) == PARTITIONS

    wait_for(lambda: consumed() >= devices * weeks, "the history", 3600, every=2)
    wait_for(has_charted, "a round of charts", 600, every=5)
    if counter(deployment, "alerts")() >= LEAST_GROWTH:
        wait_for(counter(deployment, "digests"), "the digest of the alerts", 600, every=2)
    deployment.send("readings", readings)
    wait_for(lambda: consumed() >= devices * (weeks + 1), "the last week", 600, every=1)
    worker.end()


def fetch(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=600) as response:
            return response.read()
    except OSError:
        return b""


def time_view(deployment: Deployment, devices: int) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and megabytes."""
    port, began = free_port(), time.monotonic()
    url = f"http://127.0.0.1:{port}/"
    with subprocess.Popen([*FADECAST, "view", f"--port={port}", "--no-browser"], env=deployment.environment()) as view:
        try:
            wait_for(lambda: b'"loading":false' in fetch(url + "status"), "the page", 3600, every=0.05)
            overview = fetch(url + "overview")
            figures = time.monotonic() - began, cpu_seconds(view.pid), peak_memory_mb(view.pid)
        finally:
            view.terminate()
    if (shown := len(json.loads(overview)["tables"]["forecasts"]["rows"])) != devices:
        raise RuntimeError(f"the page shows {shown:,} of {devices:,} devices")
    return figures


def time_tail(deployment: Deployment, format: str) -> tuple[float, float]:
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    command, began, before = [*FADECAST, "tail", "forecasts", "--once", f"--format={format}"], time.monotonic(), used()
    subprocess.run(command, env=deployment.environment(), stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - began, used() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--devices", type=int, default=100_000)
    parser.add_argument("--weeks", type=int, default=52)
    parser.add_argument("--tail", action="store_true", help="also time `tail forecasts --once`")
    asked = parser.parse_args()
    print(machine())
    with open_broker() as broker, prepared(broker, partitions=PARTITIONS) as deployment:
        fill(deployment, asked.devices, asked.weeks)
        print(", ".join(f"{counter(deployment, kind)():,} {kind}" for kind in ("forecasts", "alerts", "charts")))
        runs = [time_view(deployment, asked.devices) for _ in range(3)]
        wall, cpu, memory = map(statistics.median, zip(*runs, strict=True))
        print(f"view: {asked.devices:,} devices ready in {wall:.1f} s ({cpu:.1f} s of CPU), in {memory:,.0f} MB")
        for format in ("jsonl", "table", "csv") if asked.tail else ():
            wall, cpu = time_tail(deployment, format)
            print(f"tail as {format}: {wall:.1f} s ({cpu:.1f} s of CPU)")


if __name__ == "__main__":
    main()
