"""Input that once stopped a partition or filled the memory, on real Kafka."""

import asyncio
import json
import re
import signal
import struct
import sys
from pathlib import Path

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import DefaultRecordBase
from aiokafka.record.util import calc_crc32c
from confluent_kafka import Producer

from fadecast.models.light.model import builtin_model
from fadecast.streams.kafka.models import model_message, withdrawal_message
from tests.daemon.operating import assert_undisturbed, rejections
from tests.daemon.support import reading
from tools.deployment import wait_for


def test_hundreds_of_models_are_stored_and_one_can_be_withdrawn(deployment):
    deployment.settings["partitions"] = 1
    models = {f"P{number}": builtin_model().changed(generic=False, devices=number + 1) for number in range(400)}
    worker = deployment.start().wait_ready()

    def has_journalled(count):
        return sum(b'"model/P' in record.value() for record in deployment.records("journal")) == count

    def versions(week):
        deployment.send("readings", [reading(part, week, part_number=part) for part in models])
        forecasts = deployment.read("forecasts", at_least=(week + 1) * len(models))
        return {each["part_number"]: each["model_version"] for each in forecasts}

    deployment.send("models", [model_message(model, part) for part, model in models.items()])
    wait_for(lambda: has_journalled(400), "the models")
    expected = {part: model.version for part, model in models.items()}
    assert versions(0) == expected
    assert worker.end() == 0

    deployment.send("models", [withdrawal_message("P7"), (model_message(models["P8"], "P8")[0], None)])
    deployment.start()
    assert versions(1) == expected | dict.fromkeys(["P7", "P8"], builtin_model().version)
    assert (
        max(len(record.value() or b"") for record in deployment.records("state") if b"/piece/" not in record.key())
        < 10_000
    )


def peak_megabytes(worker):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{worker.process.pid}/status").read_text())[1]) / 1000


async def send_with_a_header_name_that_is_not_text(deployment, value):
    """No client library writes one, and the broker does not look."""
    async with AIOKafkaProducer(bootstrap_servers=deployment.broker) as producer:
        batch = producer.create_batch()
        batch.append(timestamp=None, key=None, value=value, headers=[("name", b"")])
        packed = bytearray(bytes(batch._build()).replace(b"name", b"\xff\xfe\xfd\xfc"))
        checksum = calc_crc32c(bytes(packed[DefaultRecordBase.ATTRIBUTES_OFFSET :]))
        struct.pack_into(">I", packed, DefaultRecordBase.CRC_OFFSET, checksum)
        batch._build = lambda: bytes(packed)
        batch._set_producer_state = lambda *_: None
        await (await producer.send_batch(batch, deployment.prefix + "readings", partition=0))


def test_a_backlog_that_compresses_well_takes_little_memory(deployment):
    """300 MB in batches of 1 MB, and 100 MB in one batch."""
    deployment.settings["partitions"] = 1
    worker = deployment.start().wait_ready()
    readings = [reading(f"d{number % 50}", number // 50) for number in range(1051)]
    deployment.send("readings", readings[:50])
    deployment.read("forecasts", at_least=50)
    before = peak_megabytes(worker)

    worker.process.send_signal(signal.SIGSTOP)
    for part, batch_bytes in [(readings[50:800], 10**6), (readings[800:1050], 2 * 10**8)]:
        sizes = dict.fromkeys(["message.max.bytes", "batch.size"], batch_bytes)
        producer = Producer(
            {"bootstrap.servers": deployment.broker, "compression.type": "zstd", "linger.ms": 60_000, **sizes}
        )
        for key, value in part:
            producer.produce(deployment.prefix + "readings", json.dumps(value) + " " * 400_000, key)
        assert not producer.flush(120)
    asyncio.run(send_with_a_header_name_that_is_not_text(deployment, json.dumps(readings[-1][1]).encode()))
    worker.process.send_signal(signal.SIGCONT)

    assert_undisturbed(deployment, readings)
    assert peak_megabytes(worker) < before + 60


TROUBLESOME = """
from fadecast.cli.main import main
from fadecast.streams.light.processor import LightProcessor as Light

process, tick, checkpoint, restore = Light.process, Light.tick, Light.checkpoint, Light.restore
HUGE = bytes(range(250)) * 10_000

def has(self, device):
    return device in self._engine.table.ids

def process_with_a_huge_output(self, kind, records):
    outputs = process(self, kind, records)
    outputs.messages["plans"] += [(b"huge", HUGE) for record in records if record.key == b"huge"]
    return outputs

def tick_or_fail(self, now):
    return 1 / 0 if has(self, "breaks-ticks") else tick(self, now)

def checkpoint_or_fail(self, whole=False):
    yield from checkpoint(self, whole)
    if has(self, "huge"):
        yield "huge", HUGE
    if has(self, "breaks-checkpoints"):
        1 / 0

def restore_huge(self, name, value):
    if name != "huge":
        return restore(self, name, value)
    print("restored whole:", value == HUGE, flush=True)

Light.process, Light.tick = process_with_a_huge_output, tick_or_fail
Light.checkpoint, Light.restore = checkpoint_or_fail, restore_huge
main()
"""


def test_no_output_piece_tick_or_checkpoint_stops_a_partition(deployment):
    deployment.settings |= {"partitions": 1, "tick_seconds": 0.2, "checkpoint_seconds": 0.2}
    worker = deployment.start(program=[sys.executable, "-c", TROUBLESOME]).wait_ready()
    readings = [reading(name, 0) for name in ("huge", "breaks-ticks", "breaks-checkpoints", "after")]

    deployment.send("readings", readings[:1])
    wait_for(lambda: any(b"/more/" in record.key() for record in deployment.records("state")), "the huge piece")
    for count in (2, 3):
        deployment.send("readings", [readings[count - 1]])
        wait_for(lambda count=count: len(rejections(deployment)) == count, "the fault's report")
    deployment.send("readings", readings[3:])

    assert_undisturbed(deployment, readings)
    [withheld, ticks, checkpoints] = rejections(deployment)
    assert withheld[0] == "too_large" and "plans" in withheld[1]
    assert "failed on a tick" in ticks[1] and "failed on a checkpoint" in checkpoints[1]
    assert "restored whole: True" in worker.log.read_text()


def test_cases_with_huge_feature_names_do_not_stop_the_supply_role(deployment):
    deployment.start().wait_ready()
    deployment.send("cases", [("huge", {"x" * 400_000 + str(number): "yes"}) for number in range(4)])
    deployment.send("cases", [("plain", {"part_number": "P", "safety_related": "yes"})])
    assert [each["case_id"] for each in deployment.read("resolutions", at_least=1)] == ["plain"]
    assert [reason for reason, _ in rejections(deployment)] == ["invalid"] * 4
