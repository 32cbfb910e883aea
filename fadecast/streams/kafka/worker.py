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
from fadecast.streams.kafka.clients import DEADLINE_SECONDS, TRANSIENT, describe
from fadecast.streams.kafka.follow import follow_records
from fadecast.streams.kafka.group import Assignment, Group, open_group
from fadecast.streams.kafka.lane import Lane, PoisonRecords, Shared
from fadecast.streams.kafka.models import CurrentModels
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.runner import LIGHT, SUPPLY, Role
from fadecast.streams.kafka.topics import Topics

log = logging.getLogger(__name__)

STOP_SECONDS = 20
PACE_SECONDS_PER_LANE = 0.012
LONGEST_PACE_SECONDS = 0.12


@dataclass
class OwnedPartition:
    """A seat that this worker holds."""

    task: asyncio.Task[None] = field(init=False)
    lane: Lane | None = None
    poison: PoisonRecords = field(default_factory=PoisonRecords)


class Worker:
    def __init__(
        self,
        options: KafkaOptions,
        layout: Topics,
        policies: Mapping[str, str],
        count: Callable[[Mapping[Series, float]], None],
        observe_latency: Callable[[float], None],
    ) -> None:
        self._options = options
        self._layout = layout
        self._policies = policies
        self._shelf = CurrentModels()
        self._shared = Shared(options, layout, self._config, count, observe_latency)
        self._posts: dict[Assignment, OwnedPartition] = {}
        self._seats: set[Assignment] | None = None
        self._group: Group | None = None
        self._reported: dict[Assignment, int] = {}
        self._stopping = asyncio.Event()
        self._has_models = asyncio.Event()
        self._last_commit = 0.0

    @property
    def ready(self) -> bool:
        """In the group, and serving every partition that it was given."""
        return self._seats is not None and not self._stopping.is_set() and len(self._serving()) == len(self._seats)

    @property
    def owns_supply(self) -> bool:
        return (SUPPLY, 0) in self._posts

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
        totals["partitions_restoring", ""] = len(self._posts) - len(lanes)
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
                await self._stopping.wait()
                if serving := [self._posts[seat].task for seat in self._serving()]:
                    await asyncio.wait(serving, timeout=STOP_SECONDS)
                with contextlib.suppress(*TRANSIENT):
                    await asyncio.wait_for(self._report(), 2)
                for task in (models, group, *(post.task for post in self._posts.values())):
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    def _config(self, role: Role) -> dict[str, str]:
        config = {"clock": "wall" if self._options.tick_seconds else "topic", "policy": self._policies[role.name]}
        return config | self._shelf.current if role is LIGHT else config

    def _serving(self) -> dict[Assignment, Lane]:
        return {seat: post.lane for seat, post in self._posts.items() if post.lane and post.lane.serving}

    async def _follow_models(self) -> None:
        while True:
            try:
                shelf = CurrentModels()  # a new one, or reading the topic again would bring old models back
                async for records in follow_records(self._options, ["models"]):
                    shelf.take(records)
                    if not records:
                        self._shelf = shelf
                        self._has_models.set()
            except BrokerError as error:
                log.warning("%s", error)
                await asyncio.sleep(2)

    async def _stay_in_group(self) -> None:
        await self._has_models.wait()
        if not self._layout.durable:
            return self._take_seats({(SUPPLY, 0), *((LIGHT, n) for n in range(self._layout.partitions["readings"]))})
        while True:
            try:
                async with open_group(self._options, self._take_seats) as self._group:
                    while True:
                        await self._group.poll(1)
                        with contextlib.suppress(*TRANSIENT):
                            await asyncio.wait_for(self._report(), DEADLINE_SECONDS)
            except TRANSIENT as error:
                self._group = None
                _raise_if_refused(error)
                log.warning("cannot join the group %sworkers: %s", self._options.prefix, describe(error))
                await asyncio.sleep(2)

    async def _report(self) -> None:
        offsets = {seat: lane.committed[seat[0].inputs[0]] for seat, lane in self._serving().items()}
        if self._group and offsets and offsets != self._reported:
            await self._group.report(offsets)
            self._reported = offsets

    def _take_seats(self, seats: set[Assignment]) -> None:
        if self._stopping.is_set():
            return
        self._seats = seats
        self._shared.pace_seconds = min(len(seats) * PACE_SECONDS_PER_LANE, LONGEST_PACE_SECONDS)
        log.info("serving %s", ", ".join(sorted(f"{role.name}-{number}" for role, number in seats)) or "no partition")
        for seat in self._posts.keys() - seats:
            self._posts.pop(seat).task.cancel()
        for seat in seats - self._posts.keys():
            post = self._posts[seat] = OwnedPartition()
            post.task = self._tasks.create_task(self._hold(seat, post))

    async def _hold(self, seat: Assignment, post: OwnedPartition) -> None:
        role, partition = seat
        if partition >= self._layout.partitions[role.inputs[0]]:
            raise BrokerError(
                f"partitions were added to {self._options.topic(role.inputs[0])}, which parts devices from their state"
            )
        failures = 0
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                if failures:  # a worker that has lost the seat must not fence its rightful owner
                    await self._confirm(seat)
                post.lane = Lane(role, partition, self._shared, post.poison)
                return await post.lane.run(self._stopping)
            except FadecastError:
                raise
            except Exception as error:
                _raise_if_refused(error)
                if not self._layout.durable:
                    raise
                expected = isinstance(error, TRANSIENT)
                log.warning("%s-%d will restore: %s", role.name, partition, describe(error), exc_info=not expected)
                self._shared.count({("transactions", "failed"): 1})
            post.lane = None
            failures = failures + 1 if time.monotonic() - began < 60 else 1
            await asyncio.sleep(min(0.25 * failures, 5))
        return None

    async def _confirm(self, seat: Assignment) -> None:
        while True:
            with contextlib.suppress(*TRANSIENT):
                if self._group:
                    return await asyncio.wait_for(self._group.confirm(seat), DEADLINE_SECONDS)
            await asyncio.sleep(0.5)


def _raise_if_refused(error: Exception) -> None:
    """Waiting does not mend missing rights, or a session that the broker will not grant."""
    name = type(error).__name__
    if isinstance(error, BrokerResponseError) and ("Authorization" in name or "InvalidSessionTimeout" in name):
        raise BrokerError(f"Kafka refused the worker: {describe(error)}") from None
