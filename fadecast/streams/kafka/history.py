"""A partition's past: its input and its journal, read together in the order in which they first happened."""

import contextlib
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import dataclass, field

from pydantic import ValidationError

from fadecast.errors import StateError, explain
from fadecast.streams.kafka.cursor import Cursor, open_cursor
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.kafka.runner import Role
from fadecast.streams.state.stored import Checkpoint, Position, Step, StepReader

Batch = tuple[str, list[ConsumerRecord]]


@dataclass
class Span:
    """From where to where the journal's steps lead."""

    start: Checkpoint = field(default_factory=Checkpoint)
    end: Position = field(default_factory=Position)
    first_step: int = 0
    growths: list[int] = field(default_factory=list)  # the numbers of partitions that it grew to


@dataclass
class History:
    role: Role
    inputs: dict[str, Cursor]
    journal: Cursor

    def replaced(self, position: Position, ids: Mapping[str, str]) -> list[str]:
        """The inputs that are no longer those which were read: other topics of the same name, or ones cut short."""
        return [
            kind
            for kind, cursor in self.inputs.items()
            if position.names_another(kind, ids.get(kind, "")) or position.offsets.get(kind, 0) > cursor.end
        ]

    async def span(self) -> Span:
        """Read the whole journal, and go back to its start."""
        span = Span()
        async for step in self._steps():
            span.first_step = span.first_step or step.number
            span.start.offsets = step.offsets | span.start.offsets
            span.end.follow(step)
            if step.event == "grow":
                span.growths.append(int(step.value))
        self.journal.seek(0)
        return span

    async def retrace(self, start: Position, end: Position, without: list[str]) -> AsyncIterator[Batch | Step]:
        """The records and steps between two positions, from where the cursors stand, but for some inputs."""
        inputs = {kind: cursor for kind, cursor in self.inputs.items() if kind not in without}
        later_inputs, reached = self.role.inputs[1:], start.offsets

        def is_readable(kind: str, number: int) -> bool:
            """Before its last restart, an input's offsets were another topic's."""
            return kind in inputs and number > end.restarts.get(kind, 0)

        async def read_to(offsets: dict[str, int], number: int) -> AsyncIterator[Batch]:
            for kind, cursor in inputs.items():
                if is_readable(kind, number):
                    async for records in cursor.read(offsets.get(kind, 0)):
                        yield kind, records

        if start.steps < end.steps:
            async for step in self._steps():
                if not start.steps < step.number <= end.steps:
                    continue
                # The first input is read first, so what it alone has moved can wait, and make a larger batch.
                if step.event != "read" or any(step.offsets.get(kind) != reached.get(kind) for kind in later_inputs):
                    async for batch in read_to(step.offsets, step.number):
                        yield batch
                reached = step.offsets
                if step.event == "skip" and is_readable(step.name, step.number):
                    inputs[step.name].seek(int(step.value))
                yield step
        async for batch in read_to(end.offsets, end.steps + 1):
            yield batch

    async def _steps(self) -> AsyncIterator[Step]:
        reader = StepReader(self.role.name)
        async for records in self.journal.read(self.journal.end):
            with loading("the journal"):
                steps = [step for record in records if (step := reader.add(record.key, record.value))]
            for step in steps:
                yield step


@contextlib.asynccontextmanager
async def open_history(options: KafkaOptions, role: Role, partition: int) -> AsyncIterator[History]:
    async with contextlib.AsyncExitStack() as stack:
        inputs = {kind: await stack.enter_async_context(open_cursor(options, kind, partition)) for kind in role.inputs}
        yield History(role, inputs, await stack.enter_async_context(open_cursor(options, role.journal, partition)))


@contextlib.contextmanager
def loading(what: str) -> Iterator[None]:
    """Work on bytes already fetched. It would fail in the same way every time, so its failure ends the worker."""
    try:
        yield
    except (StateError, MemoryError):
        raise
    except Exception as error:
        cause = explain(error) if isinstance(error, ValidationError) else str(error) or repr(error)
        raise StateError(f"{what}: {cause}") from error
