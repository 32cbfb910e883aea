"""How a consumer unpacks what it has fetched. Importing this module applies it to every consumer.

aiokafka takes each record through several layers of Python, which costs more than decoding a reading. Here its loop
sees a run of records as one, and still deals with checksums, aborted transactions and markers.

One call unpacks a bounded amount. Fetch sizes count compressed bytes, and readings can compress a thousandfold.
"""

from bisect import bisect_left
from operator import attrgetter

import aiokafka.consumer.fetcher
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import FetchResult, PartitionRecords

from fadecast.streams.kafka.batches import Batches, Run
from fadecast.streams.kafka.record import FetchedRecord

MOST_RECORDS = 5000
MOST_BYTES = 2 * 2**20  # of one partition's records. Either limit may be passed by one run


def _records_of(fetched: PartitionRecords, where: TopicPartition, run: Run) -> tuple[list[FetchedRecord], int]:
    """The run's records from the consumer's position on, and about how many bytes they take."""
    first = bisect_left(run.records, fetched.next_fetch_offset, key=attrgetter("offset"))
    return run.records[first:] if first else run.records, run.size


def _take_bounded(result: FetchResult, max_records: None = None) -> list[FetchedRecord]:
    """In place of aiokafka's `getall`, with limits of its own. What is left waits for the next call."""
    if not (result.check_assignment(result._topic_partition) and result.has_more()):
        return []
    taken, taken_bytes = [], 0
    for records, size in result._partition_records:
        taken += records
        taken_bytes += size
        if taken_bytes >= MOST_BYTES or len(taken) >= MOST_RECORDS:
            result._update_position()
            return taken
    result._update_position()
    result._partition_records = None
    return taken


PartitionRecords._consumer_record = _records_of
FetchResult.getall = _take_bounded
aiokafka.consumer.fetcher.MemoryRecords = Batches
