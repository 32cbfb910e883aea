"""CPU seconds that the catalog processor takes on a simulated catalog: `python benchmarks/ltb_scale.py [PARTS]`."""

import json
import resource
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from fadecast.messages.outputs import Message
from fadecast.models.ltb.simulate import simulate_catalog
from fadecast.streams.catalog import CatalogProcessor

NOW = datetime(2027, 1, 1, tzinfo=UTC)
PAUSE = 0.1
figures: dict[str, float] = {}


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.process_time()
    yield
    figures[name] = round(time.process_time() - start, 5)


def retrain(processor: CatalogProcessor, name: str) -> None:
    with timed(f"{name}_retrain"):
        job = processor.job()
        assert job
        result = job()
    with timed(f"{name}_finish"):
        outputs = processor.finish(result)
    with timed(f"{name}_checkpoint"):
        processor.checkpoint()
    figures[f"{name}_published"] = len(outputs.messages["ltb"])


def slowest_update_during_a_retrain(processor: CatalogProcessor, part_number: str) -> float:
    """In wall seconds, since the two threads share the interpreter."""
    job, waits = processor.job(), []
    assert job
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while not running.done():
            start = time.perf_counter()
            time.sleep(PAUSE)
            processor.process("parts", [Message(part_number.encode(), b'{"voltage": %d}' % len(waits))])
            waits.append(time.perf_counter() - start - PAUSE)
    return round(max(waits), 3)


def main(parts: int) -> None:
    rows = simulate_catalog(parts, 1, NOW.date()).rows
    processor = CatalogProcessor()
    processor.tick(NOW)
    with timed("load"):
        processor.process("parts", [Message(None, json.dumps(row).encode()) for row in rows])
    retrain(processor, "first")
    active = next(row["part_number"] for row in rows if row["status"] == "Active" and row["grade"] != "automotive")
    with timed("update"):
        assert processor.process("parts", [Message(active.encode(), b'{"grade": "automotive"}')]).messages["ltb"]
        processor.checkpoint()
    retrain(processor, "update")
    with timed("idle_tick"):
        processor.tick(NOW + timedelta(minutes=1))
        assert processor.job() is None
    processor.tick(NOW + timedelta(days=1))
    retrain(processor, "next_day")
    processor.tick(NOW + timedelta(days=2))
    figures["slowest_update_during_a_retrain"] = slowest_update_during_a_retrain(processor, active)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(json.dumps({"parts": parts, **figures, "peak_mb": peak_mb}))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
