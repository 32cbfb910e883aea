"""A partition's runner, with all that happens to it written down for the next commit."""

import logging
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime

from aiokafka import TopicPartition

from fadecast.messages.outputs import Rejection
from fadecast.streams.kafka import arrivals
from fadecast.streams.kafka.layout import Standing
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.poison import PoisonRecords
from fadecast.streams.kafka.record import FetchedRecord, locate_rejections, located
from fadecast.streams.kafka.runner import Runner
from fadecast.streams.kafka.transaction import Work
from fadecast.streams.kafka.writer import stand_in
from fadecast.streams.light.models import LEARNED, SENT
from fadecast.streams.state.stored import Event, Pieces, Position, Step

log = logging.getLogger(__name__)

TICKS, RETRAINS, CHECKPOINTS = "a tick", "a retrain", "a checkpoint"  # tasks that can be suspended

CALL_RECORDS = 100  # a call costs as much as this many records. A restore makes few calls, with large batches


class Recorder:
    def __init__(self, runner: Runner, position: Position, options: KafkaOptions, poison: PoisonRecords) -> None:
        self.runner = runner
        self.position = position
        self.work = Work()
        self.unsaved = 0  # records and steps since the last checkpoint
        self._spared_seconds = 0.0  # of the runner's time, what a restore would not spend again
        self._options = options
        self._partition = runner.partition
        self._poison = poison
        self._config: Mapping[str, str] = {}  # the last that was followed
        for fault in poison.unreported:
            self.report(runner.role.journal, "internal", fault)

    async def take(self, batches: Mapping[str, list[FetchedRecord]], offsets: Mapping[str, int]) -> None:
        """Process what one fetch brought, which has led to these offsets."""
        if any(arrivals.has_producers_stamps(kind, records) for kind, records in batches.items()):
            await self._tell_time()
        for kind, records in batches.items():
            await self._process(kind, records)
        self.position.offsets.update(offsets)
        if batches:
            await self.happen("read")  # how far, and how the inputs interleaved

    async def _tell_time(self) -> None:
        now = datetime.now(UTC)
        if abs(now.timestamp() * 1000 - (self.runner.clock.read_ms or 0)) > arrivals.PRECISION_MS:
            await self.happen("time", value=now.isoformat())

    async def _process(self, kind: str, records: list[FetchedRecord]) -> None:
        poison, outputs, end = self._poison, self.work.outputs, records[-1].offset + 1
        where = TopicPartition(self._options.topic(kind), self._partition)
        if len(records) > 1 and poison.is_suspected(kind, records):
            for record in records:
                await self._process(kind, [record])
        elif fault := poison.fault_of(kind, records[0]):
            outputs.rejections.append(Rejection(located(where, records)[0], "internal", fault))
            await self.happen("skip", kind, str(end))
        else:
            before = self.runner.busy_seconds
            with poison.processing(kind, records):
                outputs.extend(locate_rejections(where, await self.runner.process(kind, records)))
            self._spared_seconds += (self.runner.busy_seconds - before) * CALL_RECORDS / (CALL_RECORDS + len(records))
            self.position.offsets[kind] = end
            self.unsaved += len(records)
            outputs.counts["messages_consumed", kind] += len(records)

    async def happen(self, event: Event, name: str = "", value: str = "") -> None:
        """Let something happen that the input does not determine, and write it in the journal."""
        step = Step(number=self.position.steps + 1, offsets=self.position.offsets, event=event, name=name, value=value)
        self.position.follow(step)
        self.unsaved += 1
        self.work.steps.append(step)
        if event != "job":
            self.work.outputs.extend(await self.runner.apply(step))

    async def tick(self) -> None:
        if not self._poison.is_suspended(TICKS):
            with self._poison.attempting(TICKS):
                await self.happen("tick", value=datetime.now(UTC).isoformat())

    async def start_job(self) -> bool:
        if self.runner.job or self._poison.is_suspended(RETRAINS):
            return False
        with self._poison.attempting(RETRAINS):
            started = await self.runner.start_job()
        if started:
            await self.happen("job")
        return started

    @property
    def job_is_done(self) -> bool:
        return self.runner.job is not None and self.runner.job.done()

    async def finish_job(self) -> None:
        if not self._poison.is_suspended(RETRAINS):
            with self._poison.attempting(RETRAINS):
                await self.happen("finish")

    def follows(self, config: Mapping[str, str]) -> bool:
        return config is self._config

    async def follow_config(self, wanted: Mapping[str, str]) -> None:
        self._config = wanted
        unlearned = {name: "" for name in self.runner.config if name.startswith(LEARNED)}  # unless they are wanted
        for name, value in {**unlearned, **wanted}.items():
            if self.runner.config.get(name, "") != value:
                await self.happen("configure", name, value)
                if name.startswith((SENT, LEARNED)):
                    self.position.model_since = time.time()
        await self.runner.call(self.runner.processor.configured)

    async def skip_expired(self, kind: str, oldest: int) -> None:
        self.report_loss(kind, oldest - self.position.offsets[kind], "they expired before they were read")
        await self.happen("skip", kind, str(oldest))

    async def adopt_topics(self, standing: Standing, replaced: list[str]) -> None:
        """Note the topics' ids, and go back to the start of the inputs that were replaced.

        The next commit must be a checkpoint, since what came before can no longer be run again.
        """
        for kind in replaced:
            await self._restart(kind)
        for kind in (*self.runner.role.inputs, self.runner.role.journal):
            if standing.id_of(kind) != self.position.topic_ids.get(kind, ""):
                await self.happen("topic", kind, standing.id_of(kind))

    async def _restart(self, kind: str) -> None:
        detail = (
            f"{self._options.topic(kind)} partition {self._partition} was deleted and made again, or cut short, after "
            f"offset {self.position.offsets[kind]}. It is read from its start. Send again what was still unread"
        )
        self.report(kind, "recreated", detail)
        self._poison.forget(kind)
        await self.happen("restart", kind)

    def report_loss(self, kind: str, gone: int, consequence: str) -> None:
        topic = self._options.topic(kind)
        self.report(kind, "expired", f"DATA LOST: {gone} offsets of {topic} partition {self._partition}: {consequence}")
        self.work.outputs.counts["messages_lost", ""] += gone

    def report(self, kind: str, reason: str, detail: str) -> None:
        """Tell the log and the rejected topic of a fault that is not one record's."""
        log.error("%s", detail)
        absent = stand_in(self._options.topic(kind), self._partition, self.position.offsets.get(kind, 0))
        self.work.outputs.rejections.append(Rejection(absent, reason, detail))

    @property
    def replay_seconds(self) -> float:
        """About how long a restore would take to run again what has happened since the last checkpoint."""
        return self.runner.busy_seconds - self._spared_seconds

    @property
    def can_checkpoint(self) -> bool:
        return not self._poison.is_suspended(CHECKPOINTS)

    async def take_work(self, *, checkpoint: bool) -> Work:
        """All that has happened since the last call."""
        if checkpoint:
            await self.happen("read")  # marks the checkpoint's place in the journal
            with self._poison.attempting(CHECKPOINTS):
                self.work.changes = changes = await self.runner.changes()
            changes.pieces, self.work.thread = self._attempted(changes.pieces), self.runner.thread
            self.unsaved, self._spared_seconds = 0, self.runner.busy_seconds
        self.position.partitions = self.runner.processor.spread().partitions
        work, self.work = self.work, Work()
        return work

    def _attempted(self, pieces: Pieces) -> Iterator[tuple[str, bytes | None]]:
        """Pieces may be made only as they are sent."""
        with self._poison.attempting(CHECKPOINTS):
            yield from pieces
