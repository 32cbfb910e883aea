"""Rebuilding a partition's state: load its checkpoint, then run the input again up to the committed position."""

import contextlib
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord
from pydantic import ValidationError

from fadecast.errors import BrokerError, StateError, explain
from fadecast.messages.alerts import Alert
from fadecast.streams.kafka.cursor import Cursor, open_cursor
from fadecast.streams.kafka.follow import read_backlog
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.runner import Role, Runner
from fadecast.streams.state.stored import Position, State, StateReader, Step, read_step

Batch = tuple[str, list[ConsumerRecord]]


@dataclass
class Recovered:
    position: Position
    outdated_keys: list[bytes]
    """The state's keys, if it has an older format. The next checkpoint must then be whole, and delete them."""
    replayed: int = 0
    expired: dict[str, int] = field(default_factory=dict)
    """By kind of topic, how many offsets the replay needed that the broker no longer has."""


async def recover(runner: Runner, options: KafkaOptions, partition: int, state_end: int) -> Recovered:
    """Bring a new runner to the state that its last committed transaction left. Outputs on the way are dropped."""
    async with open_cursor(options, runner.role.state, partition) as cursor:
        state = await read_state(runner.role, cursor.read(state_end))
    await load(runner, state)
    checkpoint, position = state.checkpoint, state.position

    async with open_history(options, runner.role, partition) as (inputs, journal):
        recovered = Recovered(position, state.outdated_keys)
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
        muted: list[bytes] = []  # the alerts that it gives again
        steps_left = position.steps - checkpoint.steps
        async for item in retrace(runner.role, inputs, journal, checkpoint, position):
            if isinstance(item, Step):
                with _loading(f"step {item.number} of the journal"):
                    outputs = await runner.apply(item)
                steps_left -= 1
            else:
                with _loading(f"the {item[0]} from offset {item[1][0].offset}, which it had processed before"):
                    outputs = await runner.process(*item)
                recovered.replayed += len(item[1])
            if state.outdated_keys:
                muted += (value for _, value in outputs.messages["alerts"] if value)
        if steps_left:
            recovered.expired[runner.role.journal] = steps_left
    if state.outdated_keys and recovered.replayed:
        await _recall_alerts(runner, options, muted)
    return recovered


async def _recall_alerts(runner: Runner, options: KafkaOptions, muted: list[bytes]) -> None:
    """Undo the muted alerts, newest first, and then repeat those that the older release really published."""
    alerts = [Alert.model_validate_json(value).undone() for value in reversed(muted)]
    newest: dict[tuple[str, str | None], Alert] = {}
    async for record in read_backlog(options, ["alerts"]):
        with contextlib.suppress(ValidationError):  # not one of ours
            alert = Alert.model_validate_json(record.value or b"")
            newest[alert.kind, alert.device_id] = alert
    await runner.call(runner.processor.recall_alerts, [*alerts, *newest.values()])


async def read_state(role: Role, batches: AsyncIterable[list[ConsumerRecord]], *, pieces: bool = True) -> State:
    reader = StateReader(role.name, keep_pieces=pieces)
    async for records in batches:
        with _loading("its records"):
            for record in records:
                reader.add(record.key or b"", record.value)
    with _loading("its checkpoint"):
        return reader.state()


async def load(runner: Runner, state: State) -> None:
    """Give a new runner a checkpoint."""
    for name, value in state.config.items():
        with _loading(f"the configuration {name!r}"):
            await runner.configure(name, value)
    runner.unsaved_config.clear()

    def restore() -> None:
        with _loading("its pieces"):
            for name, value in state.pieces:
                with _loading(f"the piece {name!r}"):
                    runner.processor.restore(name, value)
            runner.processor.restored()

    await runner.call(restore)


@contextlib.contextmanager
def _loading(what: str) -> Iterator[None]:
    """Work on bytes already fetched. It would fail in the same way every time, so its failure ends the worker."""
    try:
        yield
    except (StateError, MemoryError):
        raise
    except Exception as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error) or repr(error)
        raise StateError(f"{what}: {cause}") from error


@contextlib.asynccontextmanager
async def open_history(
    options: KafkaOptions, role: Role, partition: int
) -> AsyncIterator[tuple[dict[str, Cursor], Cursor]]:
    """Cursors on a partition's inputs, and on its journal."""
    async with contextlib.AsyncExitStack() as stack:
        inputs = {kind: await stack.enter_async_context(open_cursor(options, kind, partition)) for kind in role.inputs}
        yield inputs, await stack.enter_async_context(open_cursor(options, role.journal, partition))


async def retrace(
    role: Role, inputs: dict[str, Cursor], journal: Cursor, start: Position, end: Position
) -> AsyncIterator[Batch | Step]:
    """The records and steps between two positions, in the order in which they first happened."""

    async def read_to(offsets: dict[str, int]) -> AsyncIterator[Batch]:
        for kind, cursor in inputs.items():
            async for records in cursor.read(offsets.get(kind, 0)):
                yield kind, records

    if start.steps < end.steps:
        async for records in journal.read(journal.end):
            with _loading("the journal"):
                steps = [read_step(role.name, record.value) for record in records]
            for step in steps:
                if start.steps < step.number <= end.steps:
                    async for batch in read_to(step.offsets):
                        yield batch
                    if step.event == "skip":
                        inputs[step.name].seek(int(step.value))
                    yield step
    async for batch in read_to(end.offsets):
        yield batch
