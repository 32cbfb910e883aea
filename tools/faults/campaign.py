"""The faults, and one run of the script with or without them."""

import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from fadecast.streams.kafka.runner import LIGHT, ROLES
from tools.broker import Broker
from tools.deployment import FADECAST, Deployment, WorkerProcess, is_position, wait_for
from tools.faults.script import PARTITIONS, Send, ticks

SESSION_SECONDS = 3
SLICE_SECONDS = 3
LANES = PARTITIONS + len(ROLES) - 1  # every role but the light one runs once
EAGER_COMPACTION = {"segment.ms": "2000", "min.cleanable.dirty.ratio": "0.01", "delete.retention.ms": "5000"}
# Each round of faults holds all of these, shuffled.
ROUND = ("kill", "kill", "kill", "kill", "freeze", "freeze", "add", "remove", "compact", "restart_broker")


class Run(Deployment):
    def __init__(self, broker: Broker, folder: Path, seed: int, *, learning: bool, broken: bool = False) -> None:
        settings = {
            "model": None if learning else "generic",
            "partitions": PARTITIONS,
            "tick_seconds": 0,
            "checkpoint_seconds": 4,
            "session_seconds": SESSION_SECONDS,
        }
        super().__init__(broker.address, folder, **settings)
        self.faults: Counter[str] = Counter()
        self._broker = broker
        self._learning = learning
        self._chance = random.Random(seed)
        self._program = [sys.executable, "-m", "tools.faults.broken"] if broken else FADECAST
        self._alive: list[WorkerProcess] = []

    def play(self, script: list[list[Send]], end: datetime, *, disturbed: bool) -> None:
        self.add().wait_ready()
        plan = [fault for _ in script for fault in self._chance.sample(ROUND, len(ROUND))]
        with ThreadPoolExecutor(1) as feeder:
            for number, (sends, fault) in enumerate(zip(script, plan, strict=False), 1):
                feeding = feeder.submit(self._feed, sends, SLICE_SECONDS if disturbed else 0)
                if disturbed:
                    time.sleep(self._chance.uniform(0.3, 2))
                    print(f"fault {number} of {len(script)}: {fault}", file=sys.stderr, flush=True)
                    getattr(self, fault)()
                    self.faults[fault] += 1
                feeding.result()
                if disturbed and self._chance.random() < 0.7:  # otherwise the next fault may strike a restore
                    self._wait_until_served()
                if self._learning and number == len(script) // 2:  # so that later faults strike learned models
                    self.read("learned", at_least=1)
        for closing in ([], ticks(end)):  # the last tick must follow all routed readings, in both runs
            self._feed(closing, 0)
            wait_for(self.quiet, f"the workers to finish; see the logs in {self.folder}", 300, every=1)

    def replayed(self) -> Deployment:
        """This run's input and journal, run again in one undisturbed pass under another prefix."""
        again = Deployment(self.broker, self.folder)
        self.command("replay", "--into", again.prefix)
        return again

    def add(self) -> WorkerProcess:
        if len(self._alive) == 3:
            self.remove()
        self._alive.append(self.start(program=self._program))
        return self._alive[-1]

    def remove(self) -> None:
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        self._end(signal.SIGKILL)

    def freeze(self) -> None:
        """Stop a worker until another has taken its partitions, and then let it go on as a zombie."""
        victim = self._chance.choice(self._alive)
        victim.process.send_signal(signal.SIGSTOP)
        others = [worker for worker in self._alive if worker is not victim] or [self.add()]
        time.sleep(SESSION_SECONDS + 1)
        self._wait_until_served(others)
        victim.process.send_signal(signal.SIGCONT)

    def restart_broker(self) -> None:
        # A worker that finds no broker when it starts says so and exits, as it should.
        wait_for(lambda: all(worker.get("/live") for worker in self._alive), "every worker to have started")
        self._broker.restart()

    def compact(self) -> None:
        """Have the state topics compacted from now on, see it happen, and make a worker restore from them."""
        entries = [ConfigEntry(*item, incremental_operation=AlterConfigOpType.SET) for item in EAGER_COMPACTION.items()]
        admin = AdminClient({"bootstrap.servers": self.broker, "log_level": 0})
        for role in ROLES:
            resource = ConfigResource("topic", self.prefix + role.state, incremental_configs=entries)
            admin.incremental_alter_configs([resource])[resource].result()

        def positions() -> set[tuple[int, int]]:
            records = self.records(LIGHT.state)
            return {(record.partition(), record.offset()) for record in records if is_position(record)}

        before = positions()

        def compacted() -> object:
            self.kill()  # the next owner's writes roll the segment
            self._wait_until_served()
            return before - positions()

        wait_for(compacted, "compaction", 300, every=2)
        self.kill()

    def _end(self, number: int) -> None:
        victim = self._alive.pop(self._chance.randrange(len(self._alive)))
        if not self._alive:
            self.add()
        if victim.process.poll() is not None:
            raise RuntimeError(f"a worker exited by itself:\n{victim.log.read_text()[-3000:]}")
        victim.end(number)

    def _wait_until_served(self, workers: list[WorkerProcess] | None = None) -> None:
        def served() -> bool:
            return sum(worker.metric("fadecast_partitions_owned") for worker in workers or self._alive) >= LANES

        wait_for(served, f"every partition to be served; see the logs in {self.folder}", 300, every=0.3)

    def _feed(self, sends: list[Send], seconds: float) -> None:
        for index, send in enumerate(sends):
            stamp = int(send.time.timestamp() * 1000)
            self.producer.produce(self.prefix + send.kind, send.value, send.key, send.partition, timestamp=stamp)
            if seconds and index % 10 == 0:
                time.sleep(seconds * 10 / len(sends))
        if self.producer.flush(280):
            raise TimeoutError("could not send the input")
