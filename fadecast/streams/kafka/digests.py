"""Digests of the output topics that grow with history, so that a reader need not begin at their start.

A digest holds the records of a topic that still count, and the offsets up to which it stands in for the topic. One
worker renews it whenever the topic has grown by more than the digest holds. It follows from the topic alone, so nothing
is lost with it, and two workers that write it at once write the same.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import msgspec

from fadecast.errors import BrokerError
from fadecast.messages.unreadable import UNREADABLE
from fadecast.streams.kafka.follow import Offsets, Reader, open_reader, with_short_waits
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.kafka.topics import Topics
from fadecast.streams.kafka.writer import send_messages

log = logging.getLogger(__name__)

DIGESTED = ("alerts", "units", "ltb", "plans", "redesigns", "resolutions")
LEAST_GROWTH = 20_000  # offsets. Fewer are read in no time
CHECK_SECONDS = 30
PIECE_BYTES = 500_000

Pair = tuple[bytes | None, bytes]  # a record's key and value


class _Piece(msgspec.Struct):
    """A record of the digests topic, in MessagePack, under the key `<kind>/<number>`."""

    kind: str
    topic_id: str
    offsets: tuple[int, ...]  # by partition
    number: int
    count: int
    records: list[Pair]


class _Episode(msgspec.Struct):
    id: str
    state: str | None = None


_read_episode = msgspec.json.Decoder(_Episode).decode


@dataclass
class Digest:
    offsets: Offsets = field(default_factory=dict)
    groups: list[list[Pair]] = field(default_factory=list)  # the records of each piece


async def read_digests(reader: Reader) -> dict[str, Digest]:
    """By kind, the newest whole digest that fits the topic as it is now."""
    digests: dict[str, Digest] = {}
    if "digests" not in reader.topics:
        return digests
    await reader.start("digests")
    whole: dict[str, list[_Piece]] = {}
    gathering: defaultdict[tuple[object, ...], dict[int, _Piece]] = defaultdict(dict)
    async for records in reader.backlog():
        for piece in _pieces_in(records):
            pieces = gathering[name := (piece.kind, piece.topic_id, piece.offsets)]
            pieces[piece.number] = piece
            if len(pieces) == piece.count:
                whole[piece.kind] = [pieces[number] for number in sorted(gathering.pop(name))]
    reader.stop("digests")
    for kind in whole.keys() & reader.topics.keys():
        first, ends = whole[kind][0], await reader.ends(reader.partitions(kind))
        offsets = dict(zip(reader.partitions(kind), first.offsets, strict=False))
        if first.topic_id == reader.topics[kind].id and all(offsets[where] <= ends[where] for where in offsets):
            digests[kind] = Digest(offsets, [piece.records for piece in whole[kind]])
    return digests


def _pieces_in(records: Iterable[ConsumerRecord]) -> Iterator[_Piece]:
    for record in records:
        try:
            if record.value is not None:
                yield msgspec.msgpack.decode(record.value, type=_Piece)
        except UNREADABLE:
            log.warning("ignoring the message at offset %d of %s, which is no digest", record.offset, record.topic)


class DigestKeeper:
    def __init__(self, options: KafkaOptions) -> None:
        self._options = with_short_waits(options)
        self._due_at: dict[tuple[str, str], int] = {}  # the sum of the end offsets, by kind and topic id

    async def renew(self) -> None:
        """Renew the digests that are due. Raises BrokerError."""
        async with open_reader(self._options, ["digests", *DIGESTED]) as reader:
            digests = None
            for kind in DIGESTED:
                name, ends = (kind, reader.topics[kind].id), await reader.ends(reader.partitions(kind))
                if sum(ends.values()) >= self._due_at.get(name, LEAST_GROWTH):
                    digests = await read_digests(reader) if digests is None else digests
                    held = await self._renew(reader, kind, digests.pop(kind, Digest()), ends)
                    self._due_at[name] = sum(ends.values()) + max(held, LEAST_GROWTH)

    async def _renew(self, reader: Reader, kind: str, old: Digest, ends: Offsets) -> int:
        """Gives the number of records in the new digest."""
        standing: dict[object, Pair] = {}
        for pairs in old.groups:
            _take(kind, pairs, standing)
            await asyncio.sleep(0)
        await reader.start(kind, old.offsets, ends)
        end_of = {where.partition: end for where, end in ends.items()}
        async for records in reader.backlog():
            _take(kind, ((each.key, each.value) for each in records if each.offset < end_of[each.partition]), standing)
        reader.stop(kind)

        offsets = tuple(end_of[number] for number in sorted(end_of))
        messages = await asyncio.to_thread(_as_messages, kind, reader.topics[kind].id, offsets, standing)
        messages += [(f"{kind}/{number}".encode(), None) for number in range(len(messages), len(old.groups))]
        await send_messages(self._options, Topics({"digests": 1}), "digests", messages)
        return len(standing)


def _take(kind: str, records: Iterable[tuple[bytes | None, bytes | None]], standing: dict[object, Pair]) -> None:
    """An alert counts until it is cleared, and anything else until the next record with its key."""
    for key, value in records:
        name: object = key or value
        if kind == "alerts":
            try:
                episode = _read_episode(value or b"")
            except UNREADABLE:
                continue
            name, value = episode.id, None if episode.state == "cleared" else value
        standing.pop(name, None)
        if value is not None:
            standing[name] = key, value


def _as_messages(
    kind: str, topic_id: str, offsets: tuple[int, ...], standing: dict[object, Pair]
) -> list[tuple[bytes, bytes | None]]:
    groups = _in_groups(standing)
    pieces = (_Piece(kind, topic_id, offsets, number, len(groups), group) for number, group in enumerate(groups))
    return [(f"{kind}/{piece.number}".encode(), msgspec.msgpack.encode(piece)) for piece in pieces]


def _in_groups(standing: dict[object, Pair]) -> list[list[Pair]]:
    """At least one. Their order does not depend on how the partitions were interleaved."""
    groups: list[list[Pair]] = [[]]
    size = 0
    for key, value in sorted(standing.values(), key=lambda pair: pair[0] or b""):
        size += (own := len(key or b"") + len(value))
        if size > PIECE_BYTES and groups[-1]:
            groups.append([])
            size = own
        groups[-1].append((key, value))
    return groups


async def keep_digests(options: KafkaOptions, is_keeper: Callable[[], bool]) -> None:
    """Run until cancelled."""
    keeper = DigestKeeper(options)
    while True:
        await asyncio.sleep(CHECK_SECONDS)
        if is_keeper():
            try:
                await keeper.renew()
            except BrokerError as error:
                log.warning("cannot renew the digests, from which the fleet page starts: %s", error)
