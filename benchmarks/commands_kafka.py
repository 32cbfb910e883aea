"""The rows of `commands` that need a broker. They share one worker, so each follows those before it."""

import json
import subprocess
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks import rig, stopwatch
from benchmarks.commands_inputs import provide
from tools.broker import free_port
from tools.deployment import FADECAST, Deployment, wait_for

TICK_SECONDS = 2  # with the default, a row would mostly measure the wait for the next tick
SECONDS = 300
_PLAN = "parts small/catalog.csv", "bom small/bom.csv", "products small/products.csv", "supply small/supply.csv"


class Session:
    def __init__(self, deployment: Deployment, folder: Path, times: int) -> None:
        self.deployment, self.folder, self.times = deployment, folder, times
        deployment.settings["tick_seconds"] = TICK_SECONDS
        self.worker = deployment.start().wait_ready()
        self.began = time.perf_counter()

    def command(self, line: str) -> str:
        words = line.format(prefix=self.deployment.prefix).split()
        provide(self.folder, self.times, words)
        return str(stopwatch.run([*FADECAST, *words], self.folder, self.deployment.environment()))

    def send(self, *files: str) -> str:
        """Each is a kind and a name. Gives the cost of sending the last."""
        provide(self.folder, self.times, " ".join(files).split())
        self.began = time.perf_counter()
        return [self.command(f"send {file}") for file in files][-1]

    def until(self, kind: str, count: int, *files: str) -> str:
        """The time from the start of sending until the topic has so many messages, and the worker's peak so far."""
        if files:
            self.send(*files)
        published = rig.counter(self.deployment, kind)
        wait_for(lambda: published() >= count * self.times, f"the topic {kind}", SECONDS, every=0.1)
        return self._spent(self.began, self.worker.process.pid)

    def plans(self) -> str:
        """Only the supply, which is sent last, gives a part its stock."""

        def stocked() -> int:
            return len({one["part_number"] for one in self.deployment.read("plans") if "stock" not in one["missing"]})

        self.send(*_PLAN)
        self.until("plans", 500)
        wait_for(lambda: stocked() >= 500 * self.times, "the plans", SECONDS)
        return self._spent(self.began, self.worker.process.pid)

    def resolutions(self) -> str:
        """The parts' own cases share the topic, so a count would not do."""

        def answered() -> int:
            return len({one["case_id"] for one in self.deployment.read("resolutions") if "open-" in one["case_id"]})

        self.send("cases decided.csv", "cases open.csv")
        wait_for(lambda: answered() >= 100 * self.times, "the recommendations", SECONDS)
        return self._spent(self.began, self.worker.process.pid)

    def metrics(self) -> str:
        began = time.perf_counter()
        if not self.worker.get("/metrics"):
            raise OSError("the worker gave no metrics")
        return f"{time.perf_counter() - began:.3f} s"

    def view(self) -> str:
        """The time from its start until it has read the topics and given the whole overview."""
        port, began = free_port(), time.perf_counter()

        def get(path: str) -> bytes:
            with urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=SECONDS) as response:
                return response.read()

        def is_ready() -> bool:
            with suppress(OSError):
                return not json.loads(get("/status"))["loading"]
            return False

        command = [*FADECAST, "view", "--no-browser", f"--port={port}"]
        with subprocess.Popen(command, env=self.deployment.environment(), stderr=subprocess.DEVNULL) as server:
            try:
                wait_for(is_ready, "the fleet page", SECONDS, every=0.1)
                get("/overview")
                return self._spent(began, server.pid)
            finally:
                server.terminate()

    @staticmethod
    def _spent(began: float, pid: int) -> str:
        return f"{time.perf_counter() - began:.1f} s, {rig.peak_memory_mb(pid):,.0f} MB"


class KafkaRow(NamedTuple):
    name: str
    usual: str
    measure: Callable[[Session], str]
    needs_readings: bool = True


_READINGS, _DEVICES = "40,000 readings", "2,000 devices"
SEND = KafkaRow("send", _READINGS, lambda session: session.send("readings stream.csv"))
FORECASTS = KafkaRow("topic forecasts", _READINGS, lambda session: session.until("forecasts", 39_900))
KAFKA_ROWS = [
    SEND,
    FORECASTS,
    KafkaRow("topic units", "100 units of those", lambda session: session.until("units", 100)),
    KafkaRow("tail", "40,000 forecasts", lambda session: session.command("tail forecasts --once --format jsonl")),
    KafkaRow(
        "tail --format csv", "40,000 forecasts", lambda session: session.command("tail forecasts --once --format csv")
    ),
    KafkaRow("replay", _READINGS, lambda session: session.command("replay --into {prefix}again.")),
    KafkaRow("http view", _DEVICES, Session.view),
    KafkaRow("http metrics", _DEVICES, Session.metrics),
    KafkaRow("doctor", _READINGS, lambda session: session.command("doctor")),
    KafkaRow(
        "remove",
        "10 devices",
        lambda session: session.command("remove device " + " ".join(f"u{n}-00" for n in range(10 * session.times))),
    ),
    KafkaRow("topic ltb", "1,500 parts", lambda session: session.until("ltb", 1500, _PLAN[0]), False),
    KafkaRow("topic plans", "500 lines", Session.plans, False),
    KafkaRow("topic resolutions", "100 open, 300 decided", Session.resolutions, False),
]
