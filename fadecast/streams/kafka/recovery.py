"""Rebuilding a partition's state: load its checkpoint, then run the input again up to the committed position."""

import contextlib
import mmap
from collections.abc import AsyncIterable, AsyncIterator
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord

from fadecast.errors import BrokerError
from fadecast.streams.kafka.cursor import Cursor, open_cursor
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.runner import Role, Runner
from fadecast.streams.state import stored
from fadecast.streams.state.stored import Checkpoint, Position, Step

Batch = tuple[str, list[ConsumerRecord]]
LARGE_PIECE = 100_000


@dataclass
class Stored:
    """A state topic's partition after its last transaction, with each key's newest value."""

    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    position: Position = field(default_factory=Position)
    pieces: dict[str, bytes | mmap.mmap] = field(default_factory=dict)


@dataclass
class Recovered:
    position: Position
    replayed: int = 0
    expired: dict[str, int] = field(default_factory=dict)
    """By kind of topic, how many offsets the replay needed that the broker no longer has."""


async def recover(machine: Runner, options: KafkaOptions, partition: int, state_end: int) -> Recovered:
    """Bring a new machine to the state that its last committed transaction left. Outputs on the way are dropped."""
    async with open_cursor(options, machine.role.state, partition) as cursor:
        state = await read_state(cursor.read(state_end))
    await load(machine, state)
    checkpoint, position = state.checkpoint, state.position

    async with open_history(options, machine.role, partition) as (inputs, journal):
        recovered = Recovered(position)
        for kind, cursor in inputs.items():
            start = checkpoint.offsets.get(kind, cursor.first)
            end = position.offsets.setdefault(kind, start)
            if end > cursor.end:
                raise BrokerError(
                    f"{options.topic(kind)} partition {partition} ends at {cursor.end}, but {end} offsets were read: "
                    "the topic was deleted or cut short, so start again under a new prefix"
                )
            if (gone := min(cursor.first, end) - start) > 0:
                recovered.expired[kind] = gone
            cursor.seek(start)
        journal.seek(checkpoint.journal_offset)
        steps_left = position.steps - checkpoint.steps
        async for item in retrace(inputs, journal, checkpoint, position):
            if isinstance(item, Step):
                await machine.apply(item)
                steps_left -= 1
            else:
                await machine.process(*item)
                recovered.replayed += len(item[1])
        if steps_left:
            recovered.expired[machine.role.journal] = steps_left
    return recovered


async def read_state(batches: AsyncIterable[list[ConsumerRecord]], *, pieces: bool = True) -> Stored:
    state, heads = Stored(), {stored.CHECKPOINT: b"{}", stored.POSITION: b"{}"}
    async for records in batches:
        for record in records:
            stored.check_version(record.key or b"", record.topic)
            name = record.key.removeprefix(stored.PIECE).decode()
            if not record.key.startswith(stored.PIECE):
                heads[record.key] = record.value
            elif record.value is None:
                state.pieces.pop(name, None)
            elif pieces:
                state.pieces[name] = _held(record.value)
    state.checkpoint = Checkpoint.model_validate_json(heads[stored.CHECKPOINT])
    state.position = Position.model_validate_json(heads[stored.POSITION])
    return state


def _held(value: bytes) -> bytes | mmap.mmap:
    """A large piece waits in memory of its own, which, unlike the heap, goes back to the system once it is loaded."""
    if len(value) < LARGE_PIECE:
        return value
    held = mmap.mmap(-1, len(value), flags=mmap.MAP_PRIVATE)
    held.write(value)
    return held


async def load(machine: Runner, state: Stored) -> None:
    """Give a new machine a checkpoint, letting go of each piece once it is loaded."""
    for name, value in state.checkpoint.config.items():
        await machine.configure(name, value)

    def restore() -> None:
        for name in list(state.pieces):
            machine.processor.restore(name, state.pieces.pop(name)[:])
        machine.processor.restored()

    await machine.call(restore)


@contextlib.asynccontextmanager
async def open_history(
    options: KafkaOptions, role: Role, partition: int
) -> AsyncIterator[tuple[dict[str, Cursor], Cursor]]:
    """Cursors on a partition's inputs, and on its journal."""
    async with contextlib.AsyncExitStack() as stack:
        inputs = {kind: await stack.enter_async_context(open_cursor(options, kind, partition)) for kind in role.inputs}
        yield inputs, await stack.enter_async_context(open_cursor(options, role.journal, partition))


async def retrace(
    inputs: dict[str, Cursor], journal: Cursor, start: Position, end: Position
) -> AsyncIterator[Batch | Step]:
    """The records and steps between two positions, in the order in which they first happened."""

    async def read_to(offsets: dict[str, int]) -> AsyncIterator[Batch]:
        for kind, cursor in inputs.items():
            async for records in cursor.read(offsets.get(kind, 0)):
                yield kind, records

    if start.steps < end.steps:
        async for records in journal.read(journal.end):
            for step in (Step.model_validate_json(record.value) for record in records):
                if start.steps < step.number <= end.steps:
                    async for batch in read_to(step.offsets):
                        yield batch
                    if step.event == "skip":
                        inputs[step.name].seek(int(step.value))
                    yield step
    async for batch in read_to(end.offsets):
        yield batch
