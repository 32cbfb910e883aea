"""The CPU time of a tick, in a readings partition and in the work across devices, for fleets of two sizes."""

import argparse
import time
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

import polars as pl

from fadecast.api.light_readings import FileReadings
from fadecast.domain.devices.model_set import ModelSet
from fadecast.domain.devices.records import UNREPORTED
from fadecast.domain.equipment.summaries import Summariser
from fadecast.messages.outputs import Message, Outputs
from fadecast.models.light.simulator import simulate_fleet
from fadecast.streams.equipment import EquipmentProcessor

NOW = datetime(2027, 1, 1, tzinfo=UTC)
FEW = 10


def timed(work: Callable) -> tuple:
    began = time.process_time()
    result = work()
    return result, round(1000 * (time.process_time() - began), 1)


def measure(devices: int, labelled: bool) -> dict:
    readings = pl.DataFrame(simulate_fleet(devices, 12).readings).drop("site")
    if labelled:
        number = pl.col("device_id").str.extract(r"(\d+)").cast(int)
        readings = readings.with_columns(
            unit_id=pl.format("u{}", number // 40),
            lot=pl.format("l{}", number % 20),
            site=pl.format("s{}", number // 400),
        )
    valid = FileReadings(readings, None, None)
    engine, equipment = valid.new_engine(ModelSet()), EquipmentProcessor()
    for _ in engine.place(valid.records(slice(None)), Outputs()):
        pass
    summariser = Summariser(engine)

    def drain() -> list[Message]:
        return [Message(*pair) for changes in iter(partial(summariser.changes, 0), []) for pair in changes]

    def across(messages: list[Message]) -> None:
        equipment.process("summaries", messages)
        equipment.tick(NOW)

    row = {"devices": devices, "labelled": labelled}
    for case in ("all", "few"):
        messages, row[f"{case}_partition_ms"] = timed(drain)
        _, row[f"{case}_across_ms"] = timed(partial(across, messages))
        engine.table.changed[: devices : devices // FEW] |= UNREPORTED
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", type=int, default=20_000)
    devices = parser.parse_args().devices
    measure(200, True)  # loads the compiled code
    print(pl.DataFrame([measure(devices // 10, True), measure(devices, True), measure(devices, False)]))


if __name__ == "__main__":
    main()
