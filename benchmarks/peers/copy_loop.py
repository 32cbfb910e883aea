"""A bare aiokafka loop that copies each message, with no decoding, state or transaction: the ceiling."""

import asyncio
import sys

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


async def copy(broker, source, sink):
    async with (
        AIOKafkaConsumer(source, bootstrap_servers=broker, auto_offset_reset="earliest") as consumer,
        AIOKafkaProducer(bootstrap_servers=broker, max_batch_size=950_000) as producer,
    ):
        while True:
            for where, records in (await consumer.getmany(timeout_ms=500, max_records=2000)).items():
                batch = producer.create_batch()
                for record in records:
                    batch.append(key=record.key, value=record.value, timestamp=record.timestamp)
                await producer.send_batch(batch, sink, partition=where.partition)


asyncio.run(copy(*sys.argv[1:]))
