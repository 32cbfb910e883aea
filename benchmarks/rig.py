"""What the Kafka benchmarks share: a broker, simulated readings, and measuring a process from outside."""

import asyncio
import contextlib
import os
import platform
import re
import signal
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import psutil
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, OffsetSpec

from fadecast.models.light.simulator import simulate_fleet
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.topics import ensure_topics
from fadecast.tables import read_table
from tools.broker import Broker
from tools.deployment import Deployment, WorkerProcess, wait_for

WEEKS_BEFORE = 14
Readings = list[tuple[bytes, bytes]]


class Rate(NamedTuple):
    per_cpu_second: float
    per_wall_second: float


def machine() -> str:
    described = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M))
    processor = f"{described.get('model name', platform.machine())}, family {described.get('cpu family')}"
    cores = f"{os.cpu_count()} cores shared with the broker"
    return f"{processor}, model {described.get('model')}: {cores}, Python {platform.python_version()}"


def simulated(devices: int, periods: int, period_hours: float = 168.0) -> Iterator[tuple[bytes, bytes]]:
    """Readings with every field, one period apart, so that each is a new measurement and a full update."""
    fleet = simulate_fleet(devices, periods, period_hours=period_hours, start="2020-01-06")
    for frame in pl.DataFrame(fleet.readings).iter_slices(500_000):
        yield from read_table(frame, "readings").messages()


def by_the_minute(devices: int, minutes: int, weeks: int = WEEKS_BEFORE) -> Iterator[tuple[bytes, bytes]]:
    """So many weeks of the same, to give the devices a history, and then a reading of each every minute."""
    past = pl.DataFrame(simulate_fleet(devices, weeks, start="2020-01-06").readings)
    yield from read_table(past, "readings").messages()
    last, rng = past.tail(devices), np.random.default_rng(0)
    for first in range(1, minutes + 1, step := max(500_000 // devices, 1)):
        chosen = np.arange(first, min(first + step, minutes + 1))
        minute, count = pl.lit(np.repeat(chosen, devices)), len(chosen) * devices
        frame = pl.concat([last] * len(chosen)).with_columns(
            hours=(pl.col("hours") + minute / 60).round(4),
            time=pl.col("time") + pl.duration(minutes=minute),
            relative_output=(pl.col("relative_output") + rng.normal(0, 0.004, count)).round(4),
            temperature_c=(pl.col("temperature_c") + rng.normal(0, 0.7, count)).round(1),
        )
        yield from read_table(frame, "readings").messages()


@contextlib.contextmanager
def open_broker(properties: dict[str, object] | None = None) -> Iterator[Broker]:
    with tempfile.TemporaryDirectory() as folder, Broker(Path(folder), properties, tuned=True) as broker:
        yield broker


def prepared(broker: Broker, readings: Iterable[tuple[bytes, bytes]] = (), partitions: int = 6) -> Deployment:
    """A deployment with default settings, its topics made, and readings waiting."""
    deployment = Deployment(broker.address, broker.folder, partitions=partitions, session_seconds=None)
    asyncio.run(ensure_topics(KafkaOptions(broker=broker.address, prefix=deployment.prefix, partitions=partitions)))
    deployment.send("readings", readings)
    return deployment


def cpu_seconds(*pids: int) -> float:
    return sum(sum(psutil.Process(pid).cpu_times()[:2]) for pid in pids)


def memory_mb(pid: int) -> float:
    return psutil.Process(pid).memory_info().rss / 1e6


def peak_memory_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e6


def counter(deployment: Deployment, kind: str) -> Callable[[], int]:
    """A function that gives how many messages a topic has been sent, with its few transaction markers."""
    admin = AdminClient({"bootstrap.servers": deployment.broker, "log_level": 0})
    asked = {TopicPartition(where.topic, where.partition): OffsetSpec.latest() for where in deployment.partitions(kind)}
    wait_for(lambda: not any(future.exception() for future in admin.list_offsets(asked).values()), "leaders")
    return lambda: sum(future.result().offset for future in admin.list_offsets(asked).values())


def readings_done(worker: WorkerProcess) -> Callable[[], int]:
    """A function that gives how many readings a worker has committed. Answering it counts in the worker's time."""
    return lambda: int(worker.metric("fadecast_messages_consumed_total", topic="readings"))


def backlog_rate(deployment: Deployment, worker: WorkerProcess, readings: Readings) -> Rate:
    """The rate of an idle worker that suddenly has all these readings before it, until it has committed the last."""
    done, pid = readings_done(worker), worker.process.pid
    last = done() + len(readings)
    worker.process.send_signal(signal.SIGSTOP)
    deployment.send("readings", readings)
    cpu, began = cpu_seconds(pid), time.monotonic()
    worker.process.send_signal(signal.SIGCONT)
    wait_for(lambda: done() >= last, f"{last} readings", 600, every=0.4)
    return Rate(len(readings) / (cpu_seconds(pid) - cpu), len(readings) / (time.monotonic() - began))


def steady_rate(sent: Callable[[], int], pids: list[int], first: int, last: int, seconds: float = 20) -> Rate:
    """The rate of output from message `first` until message `last`, or for so many seconds. Start-up is left out."""
    wait_for(lambda: sent() >= first, f"{first} messages", 600, every=0.1)
    count, cpu, began = sent(), cpu_seconds(*pids), time.monotonic()
    while (now := sent()) < last and time.monotonic() - began < seconds:
        time.sleep(0.4)
    return Rate((now - count) / (cpu_seconds(*pids) - cpu), (now - count) / (time.monotonic() - began))
