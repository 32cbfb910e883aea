"""Kafka's record batches, opened so that none can fill the memory or stop a consumer.

aiokafka unpacks a compressed batch whole, and gives up on a batch in which a header's name is not UTF-8. Here an
ordinary batch still goes through its compiled parser, and the others are read as a stream, a record at a time.
The layout is that of https://kafka.apache.org/documentation/#recordbatch.
"""

import gzip
import io
import struct
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import lz4.frame
import zstandard
from aiokafka.codec import snappy_decode
from aiokafka.record.default_records import DefaultRecordBase, DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords

from fadecast.streams.kafka.record import PlainRecord

WHOLE_BYTES = 4 * 2**20  # a batch up to this size is unpacked at once, and a record is cut to it
MOST_HEADERS = 1000
RUN_RECORDS = 500
HEADER = DefaultRecordBase.HEADER_STRUCT
_START = struct.Struct(">qi")  # of a batch: its offset, and the length of the rest
_MAGIC_AT, _CODEC_AT = 16, DefaultRecordBase.ATTRIBUTES_OFFSET + 1

_OPENERS: dict[int, Callable[[io.BytesIO], Any]] = {
    DefaultRecordBase.CODEC_NONE: lambda packed: packed,
    DefaultRecordBase.CODEC_GZIP: lambda packed: gzip.GzipFile(fileobj=packed),
    DefaultRecordBase.CODEC_SNAPPY: lambda packed: io.BytesIO(snappy_decode(packed.read())),  # at most 22 times as much
    DefaultRecordBase.CODEC_LZ4: lz4.frame.LZ4FrameFile,
    DefaultRecordBase.CODEC_ZSTD: lambda packed: io.BufferedReader(
        zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
    ),
}


class Run(NamedTuple):
    """Some records of a batch, which aiokafka takes for one."""

    offset: int  # of the last
    records: list[Any]
    size: int  # about, in bytes


class Batches:
    """In place of aiokafka's MemoryRecords: the batches that a fetch brought for one partition."""

    def __init__(self, fetched: bytes) -> None:
        self._fetched, self._start = fetched, 0

    def size_in_bytes(self) -> int:
        return len(self._fetched)

    def has_next(self) -> bool:
        """The last batch may be cut off."""
        return self._start + _START.size <= len(self._fetched) and self._end() <= len(self._fetched)

    def next_batch(self) -> Any:
        end = self._end()
        packed, self._start = self._fetched[self._start : end], end
        batch: Any = MemoryRecords(packed).next_batch()
        return batch if packed[_MAGIC_AT] < 2 or batch.is_control_batch else Batch(batch, packed)

    def _end(self) -> int:
        return self._start + _START.size + _START.unpack_from(self._fetched, self._start)[1]


class Batch:
    def __init__(self, batch: Any, packed: bytes) -> None:
        self._batch, self._packed = batch, packed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def __iter__(self) -> Iterator[Run]:
        """Records may come twice. The consumer passes over offsets that it has had."""
        if (unpacked := self._unpacked()) is None:
            yield from self._streamed()
            return
        whole, size = unpacked
        try:
            records = chain(whole)  # `islice` would start the batch itself again
            while run := list(islice(records, RUN_RECORDS)):
                yield Run(run[-1].offset, run, size * len(run) // self._count())
        except UnicodeDecodeError:
            yield from self._streamed()

    def _count(self) -> int:
        return HEADER.unpack_from(self._packed)[-1]

    def _unpacked(self) -> tuple[Any, int] | None:
        """The batch without compression and its size, or None if that is too large."""
        if not self._batch.compression_type:
            return self._batch, len(self._packed)
        body = self._open().read(WHOLE_BYTES + 1)
        if len(body) > WHOLE_BYTES:
            return None
        header = bytearray(self._packed[: HEADER.size])
        header[_CODEC_AT] &= ~DefaultRecordBase.CODEC_MASK
        return DefaultRecordBatch(bytes(header) + body), len(body)

    def _open(self) -> Any:
        return _OPENERS[self._batch.compression_type](io.BytesIO(self._packed[HEADER.size :]))

    def _streamed(self) -> Iterator[Run]:
        stream = self._open()
        for _ in range(self._count()):
            size = _varint(stream)
            kept = stream.read(min(size, WHOLE_BYTES))
            for skipped in range(len(kept), size, WHOLE_BYTES):
                stream.read(min(size - skipped, WHOLE_BYTES))
            record = self._record(io.BytesIO(kept))
            yield Run(record.offset, [record], len(kept))

    def _record(self, fields: io.BytesIO) -> PlainRecord:
        """Of a record that was cut, what is missing is empty. Its size gets it rejected."""
        batch = self._batch
        fields.read(1)  # attributes, which are not used
        own_timestamp = batch.first_timestamp + _varint(fields)
        timestamp = batch.max_timestamp if batch.timestamp_type else own_timestamp
        offset = batch.base_offset + _varint(fields)
        key, value = _sized(fields), _sized(fields)
        count = min(_varint(fields), MOST_HEADERS)
        headers = [((_sized(fields) or b"").decode(errors="replace"), _sized(fields)) for _ in range(count)]
        return PlainRecord(offset, timestamp, batch.timestamp_type, key, value, headers)


def _sized(stream: io.BytesIO) -> bytes | None:
    size = _varint(stream)
    return None if size < 0 else stream.read(size)


def _varint(stream: Any) -> int:
    """A zigzag number, seven bits to a byte. It is 0 at the end of the stream."""
    number = shift = 0
    while byte := stream.read(1):
        number |= (byte[0] & 0x7F) << shift
        shift += 7
        if byte[0] < 0x80:
            break
    return (number >> 1) ^ -(number & 1)
