"""`make bench`: fadecast beside its peers, on real Kafka and the same simulated readings. The last line is JSON."""

import argparse
import json
import statistics
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from confluent_kafka.admin import AdminClient, NewTopic

from benchmarks import light_kernel, rig
from tools.deployment import Deployment, wait_for

DEVICES, PERIODS, MINUTES, PARTITIONS = 10_000, 100, 200, 6
HISTORY = rig.WEEKS_BEFORE * DEVICES
PEERS = Path(__file__).parent / "peers"
RIVALS = ("bytewax", "bytewax_usual", "quix", "faust")


class Workload(NamedTuple):
    prefix: str  # of its figures' names
    title: str
    readings: Callable[[], Iterable[tuple[bytes, bytes]]]  # the first HISTORY of them are not timed


WORKLOADS = {
    "weekly": Workload("", "Each reading a full update", lambda: rig.simulated(DEVICES, PERIODS)),
    "minute": Workload("minute_", "Readings each minute", lambda: rig.by_the_minute(DEVICES, MINUTES)),
}


def race_fadecast(deployment: Deployment, readings: rig.Readings) -> rig.Rate:
    """It first learns the fleet's models from the history, since that is how it runs for most of its life."""
    deployment.send("readings", readings[:HISTORY])
    worker = deployment.start()
    wait_for(lambda: worker.metric("fadecast_retrains_total", model="light") and deployment.quiet(), "a model", 600)
    rate = rig.backlog_rate(deployment, worker, readings[HISTORY:])
    worker.end()
    return rate


def race_peer(deployment: Deployment, name: str, python: str, last: int) -> rig.Rate:
    """A peer does the same for every reading, so its clock starts as soon as it has met each device."""
    kind, folder = f"{name}-out", deployment.folder / uuid.uuid4().hex
    admin = AdminClient({"bootstrap.servers": deployment.broker, "log_level": 0})
    admin.create_topics([NewTopic(sink := deployment.prefix + kind, PARTITIONS)])[sink].result()
    script, *arguments = {
        "copy": ["copy_loop.py"],
        "bytewax": ["bytewax_counter.py", folder, "tuned"],
        "bytewax_usual": ["bytewax_counter.py", folder, "usual"],
        "quix": ["quix_counter.py", folder],
        "faust": ["faust_counter.py", folder, PARTITIONS],
    }[name]
    python = sys.executable if name in ("copy", "faust") else python
    command = [python, PEERS / script, deployment.broker, deployment.prefix + "readings", sink, *map(str, arguments)]
    sent = rig.counter(deployment, kind)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            return rig.steady_rate(sent, [process.pid], DEVICES if name == "faust" else 3 * DEVICES, last)
        finally:
            process.kill()


def race(workload: Workload, peers: list[str], python: str, repeats: int) -> list[dict[str, rig.Rate]]:
    readings = list(workload.readings())
    last = int(0.95 * len(readings))
    print(f"{workload.title}: {len(readings):,} simulated readings of {DEVICES:,} devices, {PARTITIONS} partitions")
    rounds = []
    with rig.open_broker() as broker:
        for number in range(repeats):
            with rig.prepared(broker, partitions=PARTITIONS) as deployment:
                own = race_fadecast(deployment, readings)
                rates = {name: race_peer(deployment, name, python, last) for name in peers} | {"fadecast": own}
            rounded = {name: round(rate.per_cpu_second) for name, rate in rates.items()}
            print(f"round {number + 1}: {rounded}", flush=True)
            rounds.append(rates)
    return rounds


def summed_up(rounds: list[dict[str, rig.Rate]]) -> dict[str, float]:
    """Print a table, and give the medians. Ratios are taken within each round."""
    figures: dict[str, float] = {}
    print(f"{'readings':<14} {'per CPU-second (lowest - highest)':>36} {'per wall second':>34}")
    for name in rounds[0]:
        columns = [sorted(column) for column in zip(*(rates[name] for rates in rounds), strict=True)]
        cells = (f"{statistics.median(c):,.0f} ({c[0]:,.0f} - {c[-1]:,.0f})" for c in columns)
        print(f"{name:<14}", *(f"{cell:>35}" for cell in cells))
        figures[f"{name}_per_cpu_second"] = round(statistics.median(columns[0]))
    rivals = [name for name in RIVALS if name in rounds[0]]
    groups = {"fastest": rivals} | {name: [name] for name in rivals} if rivals else {}
    for title, names in groups.items():
        ratios = [
            rates["fadecast"].per_cpu_second / max(rates[name].per_cpu_second for name in names) for rates in rounds
        ]
        figures[f"daemon_vs_{title}"] = round(statistics.median(ratios), 2)
        if title == "fastest":
            figures["lowest_vs_fastest"] = round(min(ratios), 2)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--peers", nargs="*", choices=("copy", *RIVALS), default=["copy", *RIVALS])
    parser.add_argument(
        "--peers-python", "--quix-python", default=".venv-peers/bin/python", help="one that has bytewax and quixstreams"
    )
    arguments = parser.parse_args()

    print(rig.machine())
    figures = {}
    for workload in map(WORKLOADS.__getitem__, arguments.workloads):
        rounds = race(workload, arguments.peers, arguments.peers_python, arguments.repeats)
        figures |= {workload.prefix + name: figure for name, figure in summed_up(rounds).items()}
    print(json.dumps(figures | light_kernel.measure()))


if __name__ == "__main__":
    main()
