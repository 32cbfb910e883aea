"""Quix Streams: a trivial update of 1 KB of state per device, and one message per reading.

It has its fast options: at-least-once, state as raw bytes, the orjson codec, and large producer batches.
"""

import sys

from quixstreams import Application

broker, source, sink, folder = sys.argv[1:]
app = Application(
    broker,
    consumer_group=sink,
    auto_offset_reset="earliest",
    state_dir=folder,
    loglevel="WARNING",
    producer_extra_config={"linger.ms": 50},
)


def update(reading, state):
    old = state.get_bytes("device") or bytes(1024)
    count = int.from_bytes(old[:8]) + 1
    state.set_bytes("device", count.to_bytes(8) + old[8:])
    return {"device_id": reading["device_id"], "hours": reading["hours"], "count": count}


app.dataframe(app.topic(source)).apply(update, stateful=True).to_topic(app.topic(sink))
app.run()
