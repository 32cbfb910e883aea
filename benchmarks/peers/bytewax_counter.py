"""Bytewax: a trivial update of 1 KB of state per device, and one message per reading.

It is at-least-once, with a snapshot every 10 s. `tuned` is the fastest that we could make it: operators that take whole
batches, orjson, and large batches in and out. `usual` has an operator for each step, json, and the default settings.
"""

import json
import sys
from datetime import timedelta
from pathlib import Path

import bytewax.operators as op
import orjson
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main

broker, source, sink, folder, style = sys.argv[1:]


def keyed(messages):
    return [(reading["device_id"], reading) for reading in (orjson.loads(message.value) for message in messages)]


def update(old, reading):
    old = old or bytes(1024)
    count = int.from_bytes(old[:8]) + 1
    answer = {"device_id": reading["device_id"], "hours": reading["hours"], "count": count}
    return count.to_bytes(8) + old[8:], answer


def addressed(answers):
    return [KafkaSinkMessage(key, orjson.dumps(answer)) for key, answer in answers]


flow = Dataflow("counter")
if style == "tuned":
    messages = op.input("in", flow, KafkaSource([broker], [source], batch_size=5000))
    answers = op.stateful_map("count", op.flat_map_batch("decode", messages, keyed), update)
    encoded = op.flat_map_batch("encode", answers, addressed)
    op.output("out", encoded, KafkaSink([broker], sink, add_config={"linger.ms": "50"}))
else:
    messages = op.input("in", flow, KafkaSource([broker], [source]))
    readings = op.map("decode", messages, lambda message: json.loads(message.value))
    answers = op.stateful_map("count", op.key_on("key", readings, lambda reading: reading["device_id"]), update)
    encoded = op.map("encode", answers, lambda keyed: KafkaSinkMessage(keyed[0], json.dumps(keyed[1])))
    op.output("out", encoded, KafkaSink([broker], sink))

Path(folder).mkdir(parents=True)
init_db_dir(Path(folder), 1)
cli_main(flow, epoch_interval=timedelta(seconds=10), recovery_config=RecoveryConfig(Path(folder)))
