"""Bringing back a partition's state: load its checkpoint, then run the input again up to the committed position.

Where the state topic has been deleted, the journal gives the position, and the whole history is run again.
"""

import logging
from collections.abc import AsyncIterable, Mapping
from dataclasses import dataclass, field

from fadecast.errors import StateError
from fadecast.streams.kafka.cursor import open_cursor
from fadecast.streams.kafka.history import History, loading, open_history
from fadecast.streams.kafka.layout import Standing
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.recall import recall_alerts, recall_forecasts
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.kafka.runner import LIGHT, Role, Runner
from fadecast.streams.state.stored import Checkpoint, Position, State, StateReader, Step

log = logging.getLogger(__name__)

CLOCK_SKEW_MS = 600_000  # between the workers and the brokers


@dataclass
class Recovered:
    runner: Runner
    position: Position
    replayed: int = 0
    lost: dict[str, int] = field(default_factory=dict)
    """By kind of topic, how many offsets were needed that the broker no longer has."""
    replaced: list[str] = field(default_factory=list)
    """The inputs that must be read from their start, since they are not the topics that the offsets belong to."""
    started_over: bool = False
    """Its state and its journal are both gone, and the operator has accepted that."""


@dataclass
class Recovery:
    options: KafkaOptions
    standing: Standing
    role: Role
    partition: int

    async def run(self, state_end: int, config: Mapping[str, str]) -> Recovered:
        """A runner in the state that its last committed transaction left. Outputs on the way are dropped.

        `config` stands in for what has been lost with the start of the journal.
        """
        async with open_cursor(self.options, self.role.state, self.partition) as cursor:
            state = await read_state(self.role, cursor.read(state_end))
        async with open_history(self.options, self.role, self.partition) as history:
            return await (self._rebuild(history, config) if state.is_empty else self._resume(history, state))

    async def _resume(self, history: History, state: State) -> Recovered:
        runner = Runner(self.role, self.partition, self.standing.layout.first_count_of(self.partition))
        await load(runner, state)
        checkpoint, journal = state.checkpoint, history.journal
        is_replaced = checkpoint.names_another(self.role.journal, self.standing.id_of(self.role.journal))
        journal.seek(0 if is_replaced or checkpoint.journal_offset > journal.end else checkpoint.journal_offset)
        recovered = self._aim(history, runner, checkpoint, state.position)
        if state.outdated_keys:
            log.info("%s-%d has state of an earlier release, and upgrades it", self.role.name, self.partition)
        await self._run_muted(history, recovered, checkpoint, recall=bool(state.outdated_keys))
        return recovered

    async def _rebuild(self, history: History, config: Mapping[str, str]) -> Recovered:
        """With no state: a new partition, or one whose state topic was deleted."""
        role, layout, state_id = self.role, self.standing.layout, self.standing.id_of(self.role.state)
        span = await history.span()
        is_new = not history.journal.first and layout.first_id_of(role.state, self.partition) in ("", state_id)
        has_start = span.first_step == 1 or (is_new and not span.first_step)
        accepted = layout.acceptance(role.state, state_id, self.partition)
        if not (has_start or accepted):
            raise self._cannot_rebuild([role.journal])

        count = accepted.partitions if accepted and not has_start else layout.first_count_of(self.partition)
        runner = Runner(role, self.partition, count)
        span.start.steps = max(span.first_step - 1, 0)
        recovered = self._aim(history, runner, span.start, span.end)
        if recovered.lost and not accepted:
            raise self._cannot_rebuild(list(recovered.lost))
        if not has_start:
            recovered.started_over = not span.first_step
            recovered.lost |= {role.journal: span.start.steps} if span.first_step else {}
            for name, value in config.items():
                await runner.configure(name, value)
        if span.first_step:
            where = f"{self.options.topic(role.state)} partition {self.partition}"
            log.warning("the state in %s is gone, and is being rebuilt from the journal with outputs muted", where)
        await self._run_muted(history, recovered, span.start, recall=True)
        return recovered

    def _cannot_rebuild(self, incomplete: list[str]) -> StateError:
        return StateError(
            f"its state has been deleted, and cannot be rebuilt whole, since Kafka no longer has all of "
            f"{' and '.join(map(self.options.topic, incomplete))}. Restore the topic from a backup, or run "
            f"`fadecast accept-loss {self.role.state}` to go on with the history that is left"
        )

    def _aim(self, history: History, runner: Runner, start: Position, end: Position) -> Recovered:
        """Put the inputs' cursors at the start, and count what is missing from there to the end."""
        ids = {kind: self.standing.id_of(kind) for kind in history.inputs}
        recovered = Recovered(runner, end, replaced=history.replaced(end, ids))
        for kind, cursor in history.inputs.items():
            first = start.offsets.get(kind, cursor.first)
            last = end.offsets.setdefault(kind, first)
            lost = 0
            if end.restarts.get(kind, 0) > start.steps:
                lost = end.read_before_restarts[kind] - start.read_before_restarts.get(kind, 0) - first
                first = 0
            lost += last - first if kind in recovered.replaced else max(min(cursor.first, last) - first, 0)
            if lost > 0:
                recovered.lost[kind] = lost
            cursor.seek(first)
        return recovered

    async def _run_muted(self, history: History, recovered: Recovered, start: Checkpoint, *, recall: bool) -> None:
        """`recall` is for a history that may have run under an older release's rules, and given other alerts."""
        runner, end = recovered.runner, recovered.position
        muted: list[bytes] = []  # the alerts that it gives again
        steps_left = end.steps - start.steps
        async for item in history.retrace(start, end, without=recovered.replaced):
            if isinstance(item, Step):
                with loading(f"step {item.number} of the journal"):
                    outputs = await runner.apply(item)
                steps_left -= 1
            else:
                with loading(f"the {item[0]} from offset {item[1][0].offset}, which it had processed before"):
                    outputs = await runner.process(*item)
                recovered.replayed += len(item[1])
            muted += (value for _, value in outputs.messages["alerts"] if value)
        if steps_left:
            recovered.lost[self.role.journal] = recovered.lost.get(self.role.journal, 0) + steps_left
        if self.role is not LIGHT:
            return
        has_gaps = bool(recovered.lost or recovered.started_over)
        if has_gaps:
            since_ms = max(start.written_ms - CLOCK_SKEW_MS, 0)
            await recall_forecasts(runner, self.options, self.standing.topics.partitions["forecasts"], since_ms)
        if has_gaps or (recall and recovered.replayed):
            await recall_alerts(runner, self.options, muted)


async def read_state(role: Role, batches: AsyncIterable[list[ConsumerRecord]], *, pieces: bool = True) -> State:
    reader = StateReader(role.name, keep_pieces=pieces)
    async for records in batches:
        with loading("its records"):
            for record in records:
                reader.add(record.key or b"", record.value)
    with loading("its checkpoint"):
        return reader.state()


async def load(runner: Runner, state: State) -> None:
    """Give a new runner a checkpoint."""
    for name, value in state.config.items():
        with loading(f"the configuration {name!r}"):
            await runner.configure(name, value)
    runner.loaded(state)

    def restore() -> None:
        with loading("its pieces"):
            for name, value in state.pieces:
                with loading(f"the piece {name!r}"):
                    runner.processor.restore(name, value)
            runner.processor.restored()

    await runner.call(restore)
