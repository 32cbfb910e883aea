"""One worker's limits on real Kafka, with simulated readings: `python -m benchmarks.scale [STUDY...]`."""

import gc
import json
import signal
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from datetime import date
from itertools import chain, islice

import numpy as np
from confluent_kafka import TopicPartition

from benchmarks import rig
from fadecast.models.ltb.simulate import simulate_catalog
from tools.broker import Broker
from tools.deployment import Deployment, WorkerProcess, wait_for

Figures = dict[str, object]
FIRST_TICKS_SECONDS = 20  # after a backlog, in which each partition sums up all its devices


def _cost(deployment: Deployment, workers: list[WorkerProcess], first: int, last: int) -> float:
    """CPU microseconds a reading, at saturation."""
    pids = [worker.process.pid for worker in workers]
    sent = rig.counter(deployment, "forecasts")
    for worker in workers:
        worker.process.send_signal(signal.SIGCONT)
    return round(1e6 / rig.steady_rate(sent, pids, first, last, seconds=600).per_cpu_second, 2)


def _wait_done(worker: WorkerProcess, readings: int) -> None:
    def done() -> bool:
        return worker.metric("fadecast_messages_consumed_total", topic="readings") >= readings

    wait_for(done, f"{readings} readings; see {worker.log}", 900, every=0.5)


def cost(broker: Broker) -> Figures:
    """Cost a reading at 10,000 devices: as it comes, with 48 partitions, in progressing mode, and on two workers."""
    readings, figures = list(rig.simulated(10_000, 100)), {}
    for name, partitions, workers, settings in [
        ("default", 6, 1, {}),
        ("48_partitions", 48, 1, {}),
        ("progressing", 6, 1, {"light__mode": "progressing"}),
        ("two_workers", 6, 2, {}),
    ]:
        with rig.prepared(broker, partitions=partitions) as deployment:
            started = [deployment.start(**settings).wait_ready() for _ in range(workers)]
            for worker in started:  # until the backlog is there
                worker.process.send_signal(signal.SIGSTOP)
            deployment.send("readings", readings)
            figures[f"{name}_us"] = _cost(deployment, started, 100_000, 900_000)
            if workers > 1:
                figures["two_workers_partitions"] = [worker.metric("fadecast_partitions_owned") for worker in started]
    return figures


def million(broker: Broker, partitions: int = 6) -> Figures:
    """A million devices: 5 million readings behind, then 4 minutes at 10,000 a second, then killed and restored.

    Every reading is a full update.
    """
    readings = rig.simulated(1_000_000, 8)
    with rig.prepared(broker, islice(readings, 5_000_000), partitions) as deployment:
        live = list(islice(readings, 2_400_000))
        worker = deployment.start()
        figures: Figures = {"cost_us": _cost(deployment, [worker], 1_200_000, 4_800_000)}
        _wait_done(worker, 5_000_000)
        before = _chores(deployment)
        latencies = _latencies_ms(deployment, live, 10_000)
        figures |= _quantiles(latencies)
        figures["after_first_ticks"] = _quantiles(latencies[FIRST_TICKS_SECONDS * 10_000 :])
        figures["meanwhile"] = _chores(deployment) - before
        figures["peak_mb"] = round(rig.peak_memory_mb(worker.process.pid))
        worker.end(signal.SIGKILL)
        time.sleep(32)  # until the group has given it up
        began = time.monotonic()
        worker = deployment.start().wait_ready()
        figures["start_to_ready_s"] = round(time.monotonic() - began, 1)
        figures["restored_devices"] = wait_for(lambda: (n := worker.metric("fadecast_devices")) >= 1e6 and n, "gauges")
        figures["restored_peak_mb"] = round(rig.peak_memory_mb(worker.process.pid))
    return figures


def million_on_24(broker: Broker) -> Figures:
    """The same on 24 partitions."""
    return million(broker, 24)


def _chores(deployment: Deployment) -> Counter[str]:
    """How many ticks, checkpoints and new models the readings partitions have had, and how many trainings."""
    chores: Counter[str] = Counter()
    offsets: dict[int, object] = {}
    for record in deployment.records("journal"):
        step = json.loads(record.value())
        marks_checkpoint = step["event"] == "read" and step["offsets"] == offsets.get(record.partition())
        chores["checkpoint" if marks_checkpoint else step["event"]] += 1
        offsets[record.partition()] = step["offsets"]
    chores["training"] = sum(b'"finish"' in record.value() for record in deployment.records("learner-journal"))
    del chores["read"]
    return chores


def backlog(broker: Broker) -> Figures:
    """Peak memory when the same 50,000 devices start 500,000 and 5 million readings behind."""
    figures = {}
    for periods in (10, 100):
        with rig.prepared(broker, rig.simulated(50_000, periods)) as deployment:
            _wait_done(worker := deployment.start(), 50_000 * periods)
            figures[f"peak_mb_{50_000 * periods}_behind"] = round(rig.peak_memory_mb(worker.process.pid))
    return figures


def _send_paced(deployment: Deployment, readings: Iterator[tuple[bytes, bytes]], rate: int, sent: list[float]) -> None:
    began, topic = time.time(), deployment.prefix + "readings"
    while chunk := list(islice(readings, rate // 100)):
        sent.append(time.time())
        for key, value in chunk:
            deployment.producer.produce(topic, value, key)
        deployment.producer.poll(0)
        time.sleep(max(0, began + len(sent) / 100 - time.time()))
    deployment.producer.flush()


def _latencies_ms(deployment: Deployment, readings: rig.Readings, rate: int) -> np.ndarray:
    """From handing each reading to a producer until a read-committed consumer has its forecast, in the order sent."""
    waiting: dict[bytes, list[int]] = {}
    for index, (key, _) in reversed(list(enumerate(readings))):
        waiting.setdefault(key, []).append(index)
    consumer = deployment.consumer(**{"fetch.wait.max.ms": 5})
    starts = deployment.partitions("forecasts")
    for start in starts:
        start.offset = consumer.get_watermark_offsets(start)[1]
    consumer.assign(starts)
    gc.freeze()  # or the pauses of this process would count
    sent: list[float] = []
    arrived, left = np.zeros(len(readings)), len(readings)
    feeder = threading.Thread(target=_send_paced, args=(deployment, iter(readings), rate, sent))
    feeder.start()
    deadline = time.time() + len(readings) / rate + 60
    while left and time.time() < deadline:
        records, now = consumer.consume(5000, 0.005), time.time()
        for record in records:
            arrived[waiting[record.key()].pop()] = now
        left -= len(records)
    feeder.join()
    consumer.close()
    if left:
        raise RuntimeError(f"{left} readings got no forecast")
    return 1000 * (arrived - np.repeat(sent, rate // 100)[: len(readings)])


def _quantiles(latencies: np.ndarray) -> Figures:
    return {f"p{level}_ms": round(float(np.percentile(latencies, level))) for level in (50, 95, 99, 100)}


def latency(broker: Broker) -> Figures:
    """70 seconds at 10,000 readings a second, checkpoints included, and then a minute of idleness."""
    with rig.prepared(broker) as deployment:
        pid = deployment.start().wait_ready().process.pid
        figures = _quantiles(_latencies_ms(deployment, list(rig.simulated(10_000, 70)), 10_000))
        before = rig.cpu_seconds(pid)
        time.sleep(60)
        return figures | {"idle_percent": round((rig.cpu_seconds(pid) - before) / 60 * 100, 2)}


def busy(broker: Broker) -> Figures:
    """Half of 10,000 readings a second come from one device. The latencies are those of the others."""
    others = list(rig.simulated(10_000, 35))
    one = (
        (b"busy", json.dumps({"device_id": "busy", "hours": n / 60, "relative_output": 1 - n * 1e-6}).encode())
        for n in range(len(others))
    )
    with rig.prepared(broker) as deployment:
        deployment.start(light__refresh_hours=0).wait_ready()
        return _quantiles(_latencies_ms(deployment, list(chain(*zip(others, one, strict=True))), 10_000)[::2])


def catalog(broker: Broker) -> Figures:
    """A catalog of 100,000 parts: how soon one notice is published, and the readings' latency while it retrains."""
    rows = simulate_catalog(100_000, as_of=date.today()).rows
    active = [row["part_number"] for row in rows if not row.get("ltb_date")]
    with rig.prepared(broker) as deployment:
        worker = deployment.start().wait_ready()
        began = time.monotonic()
        deployment.send("parts", ((row["part_number"], row) for row in rows))
        wait_for(lambda: worker.metric("fadecast_messages_consumed_total", topic="parts") == len(rows), "parts", 900)
        wait_for(deployment.quiet, "the retrain", 900, every=2)
        figures: Figures = {"load_s": round(time.monotonic() - began), "notice_ms": (waits := [])}
        consumer = deployment.consumer()
        consumer.assign([TopicPartition(deployment.prefix + "ltb", 0, rig.counter(deployment, "ltb")())])
        for part in active[:5]:  # the first starts a retrain, so the others arrive during one
            began = time.monotonic()
            deployment.send("parts", [(part, {"part_number": part, "ltb_date": f"{date.today().year + 1}-06-30"})])
            while not any(r.key().decode() == part and b"announced" in r.value() for r in consumer.consume(5000, 0.01)):
                if time.monotonic() - began > 120:
                    raise TimeoutError(part)
            waits.append(round(1000 * (time.monotonic() - began)))
        consumer.close()
        figures |= _quantiles(_latencies_ms(deployment, list(rig.simulated(2000, 20)), 1000))
        return figures | {"peak_mb": round(rig.peak_memory_mb(worker.process.pid))}


def soak(broker: Broker) -> Figures:
    """Memory each minute through 20 minutes at 1,000 readings a second."""
    with rig.prepared(broker) as deployment:
        pid = deployment.start().wait_ready().process.pid
        feeder = threading.Thread(target=_send_paced, args=(deployment, rig.simulated(10_000, 120), 1000, []))
        feeder.start()
        memory = []
        while feeder.is_alive():
            feeder.join(60)
            memory.append(round(rig.memory_mb(pid)))
        return {"mb_by_minute": memory}


STUDIES = {study.__name__: study for study in (cost, million, million_on_24, backlog, latency, busy, catalog, soak)}

if __name__ == "__main__":
    print(rig.machine())
    for name in sys.argv[1:] or STUDIES:
        with rig.open_broker() as broker:
            print(json.dumps({"study": name, **STUDIES[name](broker)}), flush=True)
