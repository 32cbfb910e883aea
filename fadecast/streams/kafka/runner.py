"""One processor with its configuration, driven in the same way by the live loop, a recovery and a replay."""

import asyncio
import logging
import sys
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from pydantic import AwareDatetime, TypeAdapter

from fadecast.messages.outputs import Outputs, Rejection
from fadecast.streams.kafka.arrivals import dated_by_ticks, dated_by_wall
from fadecast.streams.kafka.record import FetchedRecord
from fadecast.streams.processor import TICK_KEY, Processor
from fadecast.streams.registry.schemas import SCHEMA, Schemas
from fadecast.streams.state.stored import Changes, Clock, State, Step

log = logging.getLogger(__name__)
T = TypeVar("T")

REST_SECONDS = 60  # after a job that failed
YIELD_SECONDS = 0.05  # a long run of calls, as for thousands of models, must let the heartbeats through
ZONED_TIME: TypeAdapter[datetime] = TypeAdapter(AwareDatetime)


@dataclass(frozen=True)
class Role:
    """A kind of processor, and the topics that belong to it."""

    name: str
    inputs: tuple[str, ...]
    state: str
    journal: str
    build: Callable[[int, int], Processor]  # from the partition and the number of partitions
    assigned_by: str  # the topic whose partitions the group shares out. Who holds one serves this role's partition
    threaded: bool = False  # its calls may take long, so they leave the event loop
    replays: bool = False  # a restore runs its input again from a checkpoint. Otherwise each transaction is one
    refits: bool = False  # its models are not stored, so it learns the date and fits them before it serves


def _light(partition: int, partitions: int) -> Processor:
    from fadecast.streams.light.processor import LightProcessor

    return LightProcessor(partition, partitions)


def _supply(partition: int, partitions: int) -> Processor:
    from fadecast.streams.supply import SupplyProcessor

    return SupplyProcessor()


def _learner(partition: int, partitions: int) -> Processor:
    from fadecast.streams.learner import LearnerProcessor

    return LearnerProcessor()


def _equipment(partition: int, partitions: int) -> Processor:
    from fadecast.streams.equipment import EquipmentProcessor

    return EquipmentProcessor()


LIGHT = Role("light", ("readings", "routed"), "state", "journal", _light, assigned_by="readings", replays=True)
SUPPLY = Role(
    "supply",
    ("parts", "supply", "demand", "cases", "bom"),
    "supply-state",
    "supply-journal",
    _supply,
    assigned_by="parts",
    threaded=True,
    refits=True,
)
LEARNER = Role("learner", ("paths",), "learner-state", "learner-journal", _learner, assigned_by="parts", threaded=True)
EQUIPMENT = Role(
    "equipment",
    ("summaries",),
    "equipment-state",
    "equipment-journal",
    _equipment,
    assigned_by="parts",
    threaded=True,
    replays=True,
)
ROLES = (LIGHT, SUPPLY, LEARNER, EQUIPMENT)


class Runner:
    def __init__(self, role: Role, partition: int, partitions: int) -> None:
        self.role = role
        self.partition = partition
        self.processor = role.build(partition, partitions)
        self.config: dict[str, str] = {}
        self.clock = Clock()
        self.job: asyncio.Task[object] | None = None
        self._schemas = Schemas()
        self._resting_until = 0.0
        self._yielded_at = 0.0
        # Where the processor's calls run, if they leave the event loop.
        self.thread: Executor | None = ThreadPoolExecutor(1) if role.threaded else None
        self.busy_seconds = 0.0  # in those calls, in all
        # How the state topic stands.
        self._is_stored = False  # in today's format, so that a checkpoint need only hold what has changed
        self._unsaved_config: dict[str, str] = {}
        self._outdated_keys: list[bytes] = []
        self._continued: dict[str, int] = {}

    def loaded(self, state: State) -> None:
        """It has been configured from this state."""
        self.clock = state.checkpoint.clock.model_copy()
        self._is_stored = not state.outdated_keys
        self._unsaved_config, self._outdated_keys, self._continued = {}, state.outdated_keys, state.continued

    def forget_stored(self) -> None:
        """The state topic is empty."""
        self._is_stored, self._outdated_keys, self._continued = False, [], {}

    async def call(self, function: Callable[..., T], *arguments: object) -> T:
        if self.thread:
            return await asyncio.get_running_loop().run_in_executor(self.thread, self._timed, function, *arguments)
        if time.monotonic() - self._yielded_at > YIELD_SECONDS:
            await asyncio.sleep(0)
            self._yielded_at = time.monotonic()
        return self._timed(function, *arguments)

    def _timed(self, function: Callable[..., T], *arguments: object) -> T:
        began = time.thread_time()
        try:
            return function(*arguments)
        finally:
            self.busy_seconds += time.thread_time() - began

    async def process(self, kind: str, records: Sequence[FetchedRecord]) -> Outputs:
        if self.config.get("clock") != "topic":
            records = dated_by_wall(kind, records, self.clock)
            return await self.call(self._schemas.process, self.processor.process, kind, records)
        return await self.call(self._process_with_ticks, kind, records)

    def _process_with_ticks(self, kind: str, records: Sequence[FetchedRecord]) -> Outputs:
        outputs, start = Outputs(), 0
        for index, record in enumerate(records):
            if record.key == TICK_KEY:
                outputs.extend(self._process_after_tick(kind, records[start:index]))
                outputs.extend(self._tick_from(record))
                start = index + 1
        outputs.extend(self._process_after_tick(kind, records[start:]))
        return outputs

    def _process_after_tick(self, kind: str, records: Sequence[FetchedRecord]) -> Outputs:
        return self._schemas.process(self.processor.process, kind, dated_by_ticks(kind, records, self.clock))

    def _tick_from(self, record: FetchedRecord) -> Outputs:
        try:
            now = ZONED_TIME.validate_python(record.value)
        except ValueError:
            return Outputs(rejections=[Rejection(record, "invalid", "a tick is an ISO 8601 time with a time zone")])
        self.clock.tick_ms = _milliseconds(now)
        return self.processor.tick(now.astimezone(UTC))

    async def configure(self, name: str, value: str) -> Outputs:
        """An empty value withdraws the name."""
        self.config[name] = self._unsaved_config[name] = value = sys.intern(value)  # every partition holds each model
        if not value:
            del self.config[name]
        if name.startswith(SCHEMA):
            self._schemas.configure(name, value)
        elif name == "clock":
            self.processor.follow_clock(value != "topic")
        else:
            return await self.call(self.processor.configure, name, value.encode())
        return Outputs()

    async def changes(self) -> Changes:
        """What the next checkpoint writes: all that changed, or else everything, in place of any older format."""
        whole, self._is_stored = not self._is_stored, True
        config, self._unsaved_config = dict(self.config) if whole else self._unsaved_config, {}
        outdated_keys, self._outdated_keys = self._outdated_keys, []
        pieces = await self.call(self.processor.checkpoint, whole)
        return Changes(config, pieces, self.clock, outdated_keys, self._continued)

    async def start_job(self) -> bool:
        """Start the processor's slow work, if any is due."""
        job = await self.call(self.processor.job) if time.monotonic() > self._resting_until else None
        self.job = asyncio.create_task(in_daemon_thread(job)) if job else None
        return job is not None

    async def apply(self, step: Step) -> Outputs:
        """Let a step's event happen."""
        match step.event:
            case "tick":
                return await self.call(self.processor.tick, datetime.fromisoformat(step.value))
            case "time":
                self.clock.read_ms = _milliseconds(datetime.fromisoformat(step.value))
            case "restart":
                return await self.call(self.processor.input_replaced, step.name)
            case "grow":
                return await self.call(self.processor.grow, int(step.value))
            case "configure":
                return await self.configure(step.name, step.value)
            case "job":  # one may be left from a worker that died before it finished
                outputs = await self._finish_job()
                await self.start_job()
                return outputs
            case "finish":
                return await self._finish_job()
        return Outputs()

    async def _finish_job(self) -> Outputs:
        job, self.job = self.job, None
        if job is None:
            return Outputs()
        try:
            result = await job
        except Exception:
            log.exception("a retrain failed, so the models in use stay as they are")
            self._resting_until = time.monotonic() + REST_SECONDS
            return Outputs()
        return await self.call(self.processor.finish, result)


def _milliseconds(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


async def in_daemon_thread(function: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, except that the process can exit without waiting for it."""
    future: Future[T] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)
