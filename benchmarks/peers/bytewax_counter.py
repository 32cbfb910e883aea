"""Bytewax: a trivial update of 1 KB of state per device, and one message per reading.

It has its fast options: at-least-once with a snapshot every 10 s, orjson, and large batches in and out.
"""

import sys
from datetime import timedelta
from pathlib import Path

import bytewax.operators as op
import orjson
from bytewax.connectors.kafka import KafkaSink, KafkaSinkMessage, KafkaSource
from bytewax.dataflow import Dataflow
from bytewax.recovery import RecoveryConfig, init_db_dir
from bytewax.run import cli_main

broker, source, sink, folder = sys.argv[1:]


def keyed(messages):
    return [(reading["device_id"], reading) for reading in (orjson.loads(message.value) for message in messages)]


def update(old, reading):
    old = old or bytes(1024)
    count = int.from_bytes(old[:8]) + 1
    answer = {"device_id": reading["device_id"], "hours": reading["hours"], "count": count}
    return count.to_bytes(8) + old[8:], orjson.dumps(answer)


def addressed(answers):
    return [KafkaSinkMessage(key, value) for key, value in answers]


flow = Dataflow("counter")
readings = op.flat_map_batch("decode", op.input("in", flow, KafkaSource([broker], [source], batch_size=5000)), keyed)
answers = op.flat_map_batch("encode", op.stateful_map("count", readings, update), addressed)
op.output("out", answers, KafkaSink([broker], sink, add_config={"linger.ms": "50"}))

Path(folder).mkdir(parents=True)
init_db_dir(Path(folder), 1)
cli_main(flow, epoch_interval=timedelta(seconds=10), recovery_config=RecoveryConfig(Path(folder)))
