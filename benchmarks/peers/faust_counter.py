"""An idiomatic Faust agent with a Table: a trivial update of 1 KB of state per device, and one message per reading.

It has its fast options: at-least-once, an in-memory table of raw bytes, large buffers and batches, and no web server.
"""

import sys

import faust

broker, source, sink, folder, partitions = sys.argv[1:]
app = faust.App(
    sink,
    broker=f"kafka://{broker}",
    store="memory://",
    datadir=folder,
    topic_partitions=int(partitions),
    topic_disable_leader=True,
    web_enabled=False,
    stream_buffer_maxsize=50_000,
    broker_max_poll_records=5000,
    broker_check_crcs=False,
    producer_max_batch_size=500_000,
    producer_linger=0.05,
)


class Reading(faust.Record):
    device_id: str
    hours: float
    relative_output: float


readings = app.topic(source, key_type=str, value_type=Reading)
counts = app.topic(sink, key_type=str)
devices = app.Table("devices", default=lambda: bytes(1024), value_type=bytes)


@app.agent(readings)
async def update(stream):
    async for reading in stream:
        old = devices[reading.device_id]
        count = int.from_bytes(old[:8]) + 1
        devices[reading.device_id] = count.to_bytes(8) + old[8:]
        value = {"device_id": reading.device_id, "hours": reading.hours, "count": count}
        await counts.send(key=reading.device_id, value=value)


sys.argv[1:] = ["worker", "--loglevel", "error"]
app.main()
