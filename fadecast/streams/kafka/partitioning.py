"""Which partition a key belongs to."""

from aiokafka.partitioner import murmur2


def partition_for(key: bytes, partitions: int) -> int:
    """The partition that Kafka's Java client gives this key."""
    return (murmur2(key) & 0x7FFFFFFF) % partitions
