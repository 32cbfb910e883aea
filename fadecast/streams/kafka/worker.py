"""One worker: it keeps a lane running for each partition that the group gives it."""

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from aiokafka.errors import BrokerResponseError

from fadecast.errors import BrokerError, FadecastError
from fadecast.messages.outputs import Series
from fadecast.streams.kafka.agreement import SharedSettings
from fadecast.streams.kafka.assignor import VotingAssignor
from fadecast.streams.kafka.clients import DEADLINE_SECONDS, TRANSIENT, BrokerAwayError, describe, is_refusal
from fadecast.streams.kafka.follow import follow_records
from fadecast.streams.kafka.group import Assignment, Group, group_name, open_group
from fadecast.streams.kafka.lane import Lane, Shared
from fadecast.streams.kafka.models import CurrentModels
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.poison import PoisonRecords
from fadecast.streams.kafka.runner import LIGHT, ROLES, SUPPLY, Role
from fadecast.streams.kafka.topics import Topics

log = logging.getLogger(__name__)

STOP_SECONDS = 20
CANCEL_AGAIN_SECONDS = 5  # longer than a client takes to close
PING_SECONDS = 2
SILENT_SECONDS = 10  # brokers that take longer to answer count as gone
PACE_SECONDS_PER_LANE = 0.012
LONGEST_PACE_SECONDS = 0.12


@dataclass
class OwnedPartition:
    """A partition that the group gave this worker. It outlives the lanes that serve it."""

    task: asyncio.Task[None] = field(init=False)
    lane: Lane | None = None
    poison: PoisonRecords = field(default_factory=PoisonRecords)


class Worker:
    def __init__(
        self,
        options: KafkaOptions,
        topics: Topics,
        policies: Mapping[str, str],
        generic: bool,
        count: Callable[[Mapping[Series, float]], None],
        observe_latency: Callable[[float], None],
    ) -> None:
        self._options = options
        self._topics = topics
        self._settings = SharedSettings(policies=dict(policies), generic=generic, tick_seconds=options.tick_seconds)
        self._assignor = VotingAssignor(self._settings, options.topic(LIGHT.assigned_by))
        self._overruled: list[str] = []
        self._models = CurrentModels(options)
        self._configs: dict[Role, dict[str, str]] = {}
        self._shared = Shared(options, topics, lambda role: self._configs[role], count, observe_latency)
        self._owned: dict[Assignment, OwnedPartition] = {}
        self._assignments: set[Assignment] | None = None
        self._group: Group | None = None
        self._brokers_answer = True
        self._reported: dict[Assignment, int] = {}
        self._stopping = asyncio.Event()
        self._has_models = asyncio.Event()
        self._last_commit = 0.0

    @property
    def ready(self) -> bool:
        """In touch with the brokers and any Schema Registry, in the group, and serving all that it was given."""
        return (
            self._assignments is not None
            and self._brokers_answer
            and not self._shared.registry.away
            and not self._stopping.is_set()
            and len(self._serving()) == len(self._assignments)
        )

    @property
    def owns_supply(self) -> bool:
        return (SUPPLY, 0) in self._owned

    def committed(self, kind: str) -> int:
        """The sum of this worker's committed offsets on one kind of input."""
        return sum(lane.committed.get(kind, 0) for lane in self._serving().values())

    def gauges(self) -> dict[Series, float]:
        lanes = self._serving().values()
        totals: defaultdict[Series, float] = defaultdict(float)
        for lane in lanes:
            for series, value in lane.gauges.items():
                totals[series] = max(totals[series], value) if "timestamp" in series[0] else totals[series] + value
            for kind, lag in lane.lag.items():
                totals["lag_messages", kind] += lag
        totals["partitions_owned", ""] = len(lanes)
        totals["partitions_restoring", ""] = len(self._owned) - len(lanes)
        totals["schema_registry_waiting", ""] = bool(self._shared.registry.away)
        totals["settings_overruled", ""] = len(self._overruled)
        self._last_commit = max([self._last_commit, *(lane.committed_at for lane in lanes)])
        totals["last_commit_timestamp_seconds", ""] = self._last_commit
        return totals

    def stop(self) -> None:
        """Have `run` finish the open transactions, checkpoint, leave the group and return."""
        self._stopping.set()

    async def run(self) -> None:
        """Serve until stopped. It waits out a broker that is away, and raises what a retry cannot mend."""
        try:
            async with asyncio.TaskGroup() as self._tasks:
                models = self._tasks.create_task(self._follow_models())
                group = self._tasks.create_task(self._stay_in_group())
                pings = self._tasks.create_task(self._ping_brokers())
                try:
                    await self._stopping.wait()
                    await self._finish()
                finally:
                    for task in (models, group, pings, *(owned.task for owned in self._owned.values())):
                        _cancel(task)
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _finish(self) -> None:
        if serving := [self._owned[assignment].task for assignment in self._serving()]:
            await asyncio.wait(serving, timeout=STOP_SECONDS)
        with contextlib.suppress(*TRANSIENT):
            async with asyncio.timeout(2):
                await self._report()

    def _configure(self) -> None:
        settings = self._settings
        for role in ROLES:
            config = {"clock": "wall" if settings.tick_seconds else "topic"}
            if role.name in settings.policies:
                config["policy"] = settings.policies[role.name]
            self._configs[role] = config | self._models.config(role, settings.generic)
        self._shared.options = self._options.model_copy(update={"tick_seconds": settings.tick_seconds})

    def _follow_settings(self) -> None:
        """Take the settings that the group has elected, whether or not they are this worker's own."""
        elected = self._assignor.elected or self._settings
        self._overruled = self._assignor.own.differences(elected)
        if self._overruled:
            log.warning(
                "the workers' settings differ, and this one follows the others until most have its own: here %s",
                "; ".join(self._overruled),
            )
        if changes := elected.differences(self._settings):
            log.info("from now on %s", "; ".join(changes))
            self._settings = elected
            self._configure()

    def _serving(self) -> dict[Assignment, Lane]:
        return {
            assignment: owned.lane for assignment, owned in self._owned.items() if owned.lane and owned.lane.serving
        }

    async def _follow_models(self) -> None:
        while True:
            try:
                # Models count only once the topics have been read to their end, or old ones would come back.
                models, caught_up = CurrentModels(self._options), False
                async for records in follow_records(self._options, ["models", "learned"]):
                    models.take(records)
                    if caught_up == bool(records):  # the end of the backlog, or news after it
                        caught_up = True
                        self._models = models
                        self._configure()
                        self._has_models.set()
            except BrokerError as error:
                log.warning("%s", error)
                await asyncio.sleep(2)

    async def _stay_in_group(self) -> None:
        await self._has_models.wait()
        if not self._topics.durable:
            counts = self._topics.partitions
            return self._take_assignments({(role, n) for role in ROLES for n in range(counts[role.assigned_by])})
        while True:
            try:
                async with open_group(self._options, self._assignor, self._take_assignments) as self._group:
                    while True:
                        await self._group.poll(1)
                        with contextlib.suppress(*TRANSIENT):
                            async with asyncio.timeout(DEADLINE_SECONDS):
                                await self._report()
            except TRANSIENT as error:
                self._group = None
                _raise_if_refused(error)
                log.warning("cannot join the group %s: %s", group_name(self._options), describe(error))
                await asyncio.sleep(2)

    async def _ping_brokers(self) -> None:
        """An idle lane sends nothing, and aiokafka retries in silence, so nothing else tells that they are gone."""
        while self._topics.durable:
            await asyncio.sleep(PING_SECONDS)
            if self._assignments is not None:
                answered, self._brokers_answer = self._brokers_answer, await self._ping()
                if answered and not self._brokers_answer:
                    log.warning("Kafka at %s does not answer, so this worker is not ready", self._options.broker)
                if self._brokers_answer and not answered:
                    log.info("Kafka answers again")

    async def _ping(self) -> bool:
        with contextlib.suppress(*TRANSIENT):
            if self._group:
                async with asyncio.timeout(SILENT_SECONDS):
                    await self._group.ping()
                return True
        return False

    async def _report(self) -> None:
        offsets = {
            (role, partition): lane.committed[role.assigned_by]
            for (role, partition), lane in self._serving().items()
            if role.assigned_by in role.inputs
        }
        if self._group and offsets and offsets != self._reported:
            await self._group.report(offsets)
            self._reported = offsets

    def _take_assignments(self, assignments: set[Assignment]) -> None:
        if self._stopping.is_set():
            return
        self._follow_settings()
        self._assignments = assignments
        self._shared.pace_seconds = min(len(assignments) * PACE_SECONDS_PER_LANE, LONGEST_PACE_SECONDS)
        log.info(
            "serving %s", ", ".join(sorted(f"{role.name}-{number}" for role, number in assignments)) or "no partition"
        )
        for assignment in self._owned.keys() - assignments:
            _cancel(self._owned.pop(assignment).task)
        for assignment in assignments - self._owned.keys():
            owned = self._owned[assignment] = OwnedPartition()
            owned.task = self._tasks.create_task(self._hold(assignment, owned))

    async def _hold(self, assignment: Assignment, owned: OwnedPartition) -> None:
        role, partition = assignment
        if partition and role is not LIGHT:
            topic = self._options.topic(role.assigned_by)
            raise BrokerError(f"{topic} was given more partitions, which have no order: make it again with one")
        failures = 0
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                if failures:  # a worker that has lost the assignment must not fence its rightful owner
                    await self._confirm(assignment)
                owned.lane = Lane(role, partition, self._shared, owned.poison)
                return await owned.lane.run(self._stopping)
            except Exception as error:
                _raise_if_refused(error)
                expected = isinstance(error, (*TRANSIENT, BrokerAwayError))
                if not self._topics.durable or (isinstance(error, FadecastError) and not expected):
                    raise
                log.warning("%s-%d will restore: %s", role.name, partition, describe(error), exc_info=not expected)
                self._shared.count({("transactions", "failed"): 1})
            owned.lane = None
            failures = failures + 1 if time.monotonic() - began < 60 else 1
            await asyncio.sleep(min(0.25 * failures, 5))
        return None

    async def _confirm(self, assignment: Assignment) -> None:
        while True:
            with contextlib.suppress(*TRANSIENT):
                if self._group:
                    async with asyncio.timeout(DEADLINE_SECONDS):
                        return await self._group.confirm(assignment)
            await asyncio.sleep(0.5)


def _cancel(task: asyncio.Task[None]) -> None:
    """Cancel it until it ends. aiokafka swallows a cancellation that comes while it closes a client."""
    if task.cancel():
        task.get_loop().call_later(CANCEL_AGAIN_SECONDS, _cancel, task)


def _raise_if_refused(error: Exception) -> None:
    if isinstance(error, BrokerResponseError) and is_refusal(error):
        raise BrokerError(f"Kafka refused the worker: {describe(error)}") from None
