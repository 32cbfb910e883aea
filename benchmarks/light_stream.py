"""CPU time and memory of the readings processor alone, with no Kafka, on simulated readings.

python benchmarks/light_stream.py [--million]
"""

import json
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import psutil

from fadecast.domain.devices.policy import LightPolicy
from fadecast.messages.outputs import Message
from fadecast.streams.light.processor import LightProcessor

START = datetime(2026, 1, 5, tzinfo=UTC)
RNG = np.random.default_rng(0)


def readings(devices: range, hours: float) -> list[Message]:
    stamp = (START + timedelta(hours=hours)).strftime("%Y-%m-%dT%H:%M:%SZ")
    noise = RNG.normal(0, 0.003, (len(devices), 2)).tolist()
    return [
        Message(
            None,
            f'{{"device_id":"led-{n:07}","hours":{hours:.3f},"temperature_c":{45 + n % 20 + 100 * heat:.1f},'
            f'"relative_output":{1 / (1 + hours * (1 + n % 7) / 100_000) + error:.4f},"current_ma":350,'
            f'"time":"{stamp}","part_number":"UV365-A","site":"site-{n % 50}"}}'.encode(),
            1,
        )
        for n, (error, heat) in zip(devices, noise, strict=True)
    ]


def started(**policy: str) -> LightProcessor:
    processor = LightProcessor()
    processor.configure("policy", LightPolicy.model_validate(policy).model_dump_json().encode())
    return processor


def seconds(work: Callable[[], object]) -> float:
    begun = time.process_time()
    work()
    return time.process_time() - begun


def cost(processor: LightProcessor, records: list[Message], batch: int = 2000) -> float:
    """Microseconds a reading."""

    def work() -> None:
        for first in range(0, len(records), batch):
            processor.process("readings", records[first : first + batch])

    return round(seconds(work) / len(records) * 1e6, 2)


def fleet_cost(devices: int, batch: int = 2000, **policy: str) -> float:
    """The median over the weeks after the rings have filled."""
    processor = started(**policy)
    weeks = [cost(processor, readings(range(devices), 168 * week), batch) for week in range(20)]
    return float(np.median(weeks[13:]))


def busy_cost(**policy: str) -> float:
    return cost(started(**policy), [record for minute in range(50_000) for record in readings(range(1), minute / 60)])


def million() -> dict[str, float]:
    processor, empty_mb = started(), resident_mb()
    for week in range(5):
        costs = [cost(processor, readings(range(n, n + 50_000), 168 * week)) for n in range(0, 1_000_000, 50_000)]
    figures = {
        "us_a_reading": float(np.median(costs)),
        "tick_after_all_changed_s": seconds(lambda: processor.tick(START)),
        "quiet_tick_s": seconds(lambda: processor.tick(START)),
        "gauges_s": seconds(processor.gauges),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }
    folder = Path(tempfile.mkdtemp())  # in place of the state topic, so that the pieces take no memory here
    figures["checkpoint_s"] = seconds(lambda: store(processor, folder))
    figures["checkpoint_mb"] = sum(piece.stat().st_size for piece in folder.iterdir()) / 2**20
    restored = processor = started()
    figures["restore_s"] = seconds(lambda: load(restored, folder))
    figures["restored_mb"] = resident_mb()

    for first in range(0, 1_000_000, 50_000):
        retirements = (b'{"device_id":"led-%07d","event":"retired"}' % n for n in range(first, first + 50_000))
        restored.process("readings", [Message(None, value) for value in retirements])
    restored.tick(START)
    figures["all_retired_mb"] = resident_mb()
    store(restored, folder)
    figures["all_retired_stored_mb"] = sum(piece.stat().st_size for piece in folder.iterdir()) / 2**20
    shutil.rmtree(folder)
    return {name: round(value, 3) for name, value in ({"empty_mb": empty_mb} | figures).items()}


def store(processor: LightProcessor, folder: Path) -> None:
    for name, value in processor.checkpoint():
        path = folder / name.replace("/", " ")
        path.unlink() if value is None else path.write_bytes(value)


def load(processor: LightProcessor, folder: Path) -> None:
    for path in folder.iterdir():
        processor.restore(path.name.replace(" ", "/"), path.read_bytes())
    processor.restored()


def resident_mb() -> float:
    return psutil.Process().memory_info().rss / 2**20


if __name__ == "__main__":
    for mode in ("back-to-original", "progressing"):  # compile
        warm = started(mode=mode)
        cost(warm, readings(range(2), 0)), warm.tick(START), warm.gauges()
    if "--million" in sys.argv:
        print(json.dumps(million()))
    else:
        costs = {
            "10,000 devices": fleet_cost(10_000),
            "progressing": fleet_cost(10_000, mode="progressing"),
            "one busy device": busy_cost(),
            "one busy device, progressing": busy_cost(mode="progressing"),
            "batches of 100": fleet_cost(2000, batch=100),
            "batches of 1": fleet_cost(200, batch=1),
        }
        print(json.dumps({"us_a_reading": costs}))
