"""`make bench`: fadecast beside its peers, on real Kafka and the same simulated readings. The last line is JSON."""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks import light_kernel, rig
from tools.deployment import Deployment

DEVICES, PERIODS, PARTITIONS = 10_000, 100, 6
WARM, LAST = 3 * DEVICES, int(0.95 * DEVICES * PERIODS)
PEERS = Path(__file__).parent / "peers"


def race_fadecast(deployment: Deployment) -> rig.Rate:
    worker = deployment.start()
    rate = rig.steady_rate(rig.counter(deployment, "forecasts"), [worker.process.pid], WARM, LAST)
    worker.end()
    return rate


def race_peer(deployment: Deployment, name: str, python: str, script: str, *arguments: object) -> rig.Rate:
    sink = deployment.prefix + name
    admin = AdminClient({"bootstrap.servers": deployment.broker, "log_level": 0})
    admin.create_topics([NewTopic(sink, PARTITIONS)])[sink].result()
    sent = rig.counter(deployment, name)
    command = [python, PEERS / script, deployment.broker, deployment.prefix + "readings", sink, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            return rig.steady_rate(sent, [process.pid], DEVICES if name == "faust" else WARM, LAST)
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--quix-python", default=".venv-peers/bin/python", help="a Python that has quixstreams")
    arguments = parser.parse_args()

    readings = list(rig.simulated(DEVICES, PERIODS))
    print(f"{len(readings):,} simulated readings of {DEVICES:,} devices, {PARTITIONS} partitions; {rig.machine()}")
    rounds = []
    with rig.open_broker() as broker:
        for number in range(arguments.repeats):
            with rig.prepared(broker, readings, PARTITIONS) as deployment:
                folder = broker.folder / f"state{number}"
                rates = {
                    "copy": race_peer(deployment, "copy", sys.executable, "copy_loop.py"),
                    "fadecast": race_fadecast(deployment),
                    "quix": race_peer(deployment, "quix", arguments.quix_python, "quix_counter.py", folder / "quix"),
                    "faust": race_peer(deployment, "faust", sys.executable, "faust_counter.py", folder, PARTITIONS),
                }
            print(
                f"round {number + 1}:", {name: round(rate.per_cpu_second) for name, rate in rates.items()}, flush=True
            )
            rounds.append(rates)
    kernel = light_kernel.measure()

    figures: dict[str, object] = {}
    print(f"{'readings':<10} {'per CPU-second (lowest - highest)':>36} {'per wall second':>34}")
    for name in rounds[0]:
        columns = [sorted(column) for column in zip(*(rates[name] for rates in rounds), strict=True)]
        cells = (f"{statistics.median(c):,.0f} ({c[0]:,.0f} - {c[-1]:,.0f})" for c in columns)
        print(f"{name:<10}", *(f"{cell:>35}" for cell in cells))
        figures[f"{name}_per_cpu_second"] = round(statistics.median(columns[0]))
    ratios = {
        f"daemon_vs_{peer}": round(
            statistics.median(r["fadecast"].per_cpu_second / r[peer].per_cpu_second for r in rounds), 2
        )
        for peer in ("quix", "faust")
    }
    print(json.dumps(ratios | kernel | figures))


if __name__ == "__main__":
    main()
