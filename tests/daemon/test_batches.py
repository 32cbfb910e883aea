"""Record batches that aiokafka's builder made, opened whole and as a stream."""

import tracemalloc

import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder
from hypothesis import given
from hypothesis import strategies as st

from fadecast.streams.kafka import batches

CODECS = {"none": 0, "gzip": 1, "snappy": 2, "lz4": 3, "zstd": 4}
FIELD = st.none() | st.binary(max_size=40).map(lambda text: text * 5)
RECORDS = st.lists(
    st.tuples(st.integers(0, 2**41), FIELD, FIELD, st.lists(st.tuples(st.text("abé", max_size=4), FIELD), max_size=2)),
    min_size=1,
    max_size=30,
)


def built(records, codec):
    builder = DefaultRecordBatchBuilder(2, codec, False, -1, -1, -1, 2**30)
    for offset, record in enumerate(records):
        builder.append(offset, *record)
    return bytes(builder.build())


def opened(fetched):
    fetched = batches.Batches(fetched)
    while fetched.has_next():
        for run in fetched.next_batch():
            yield from run.records


@given(RECORDS, st.sampled_from(list(CODECS.values())), st.sampled_from([700, batches.WHOLE_BYTES]))
def test_records_are_the_same_whole_or_streamed(records, codec, whole_bytes):
    packed = built(records, codec)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "WHOLE_BYTES", whole_bytes + 200)
        found = [
            (each.timestamp, each.key, each.value, list(each.headers)) for each in opened(packed * 2 + packed[:-1])
        ]
    assert found == records * 2


@pytest.mark.parametrize("count", [batches.RUN_RECORDS + n for n in (-1, 0, 1, batches.RUN_RECORDS)])
@pytest.mark.parametrize("codec", ["none", "zstd"])
def test_a_long_batch_gives_each_record_once(count, codec):
    packed = built([(0, None, b"value", [])] * count, CODECS[codec])
    assert [record.offset for record in opened(packed)] == list(range(count))


@pytest.mark.parametrize("codec", ["gzip", "lz4", "zstd"])
def test_a_huge_batch_and_a_huge_record_take_little_memory(codec):
    values = [b" " * 400_000] * 100 + [b" " * 40_000_000, b"last"]
    packed = built([(0, None, value, []) for value in values], CODECS[codec])
    tracemalloc.start()
    sizes = [len(record.value) for record in opened(packed)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sizes == [400_000] * 100 + [pytest.approx(batches.WHOLE_BYTES, abs=20), 4]
    assert peak < 30_000_000
