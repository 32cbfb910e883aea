"""`python -m benchmarks.volume`: the bytes written for a fleet that reports each minute, beside release 0.1's.

Both run at once, in real time and with default settings, on the same simulated readings. Today's worker is stopped
at the end, so that a short run counts a checkpoint too. Compaction is off, so a topic's files hold all that it got.
"""

import argparse
import json
import time
from collections import Counter
from contextlib import ExitStack
from itertools import islice

from benchmarks import rig
from fadecast.streams.kafka.topic_table import TOPICS
from tools import releases
from tools.broker import Broker
from tools.deployment import FADECAST, Deployment, wait_for

SENDS_PER_MINUTE = 1200
SETTLING_MINUTES = 3  # in which the fleet's history is learned from and charted


def written(broker: Broker, deployment: Deployment) -> Counter[str]:
    """Bytes by kind of topic, but for the inputs."""
    sizes: Counter[str] = Counter()
    for file in (broker.folder / "data").glob(f"{deployment.prefix}*/*.log"):
        kind = file.parent.name.removeprefix(deployment.prefix).rpartition("-")[0]
        if not TOPICS[kind].is_input:
            sizes[kind] += file.stat().st_size
    return sizes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=24_000, help=f"a multiple of {SENDS_PER_MINUTE}")
    parser.add_argument("--minutes", type=int, default=60)
    arguments = parser.parse_args()
    devices, minutes = arguments.devices, arguments.minutes

    readings = rig.by_the_minute(devices, SETTLING_MINUTES + minutes)
    history = list(islice(readings, rig.WEEKS_BEFORE * devices))
    with rig.open_broker({"log.cleaner.enable": "false"}) as broker, ExitStack() as stack:
        deployments = {}
        for name, program in (("0.1", releases.program_of(releases.FIRST)), ("now", FADECAST)):
            deployment = Deployment(broker.address, broker.folder, partitions=6, session_seconds=None)
            done = rig.readings_done(stack.enter_context(deployment).start(program=program).wait_ready())
            deployment.send("readings", history)
            wait_for(lambda done=done: done() == len(history), "the history", 600, every=1)
            deployments[name] = deployment

        def send(minutes: int) -> None:
            began = time.monotonic()
            for number in range(1, minutes * SENDS_PER_MINUTE + 1):
                chunk = list(islice(readings, devices // SENDS_PER_MINUTE))
                for deployment in deployments.values():
                    deployment.send("readings", chunk)
                time.sleep(max(0, began + number * 60 / SENDS_PER_MINUTE - time.monotonic()))

        send(SETTLING_MINUTES)
        before = {name: written(broker, deployment) for name, deployment in deployments.items()}
        send(minutes)
        time.sleep(5)
        deployments["now"].workers[0].end()
        sizes = {name: written(broker, deployment) - before[name] for name, deployment in deployments.items()}

    count = devices * minutes
    figures = {
        name: {kind: round(size / count, 1) for kind, size in each.most_common()} for name, each in sizes.items()
    }
    ratio = round(sizes["0.1"].total() / sizes["now"].total(), 1)
    print(json.dumps({"bytes_a_reading": figures, "times_fewer": ratio}))


if __name__ == "__main__":
    main()
