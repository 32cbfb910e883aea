"""A replay's own handovers. The parcels on the routed topic hold what the live models made of each device, so a
replay under another model passes on its own in their place."""

import asyncio
from collections import defaultdict

from msgspec.structs import replace

from fadecast.messages.outputs import Outputs
from fadecast.streams.kafka.partitioning import destination_of, is_addressed, subject_of
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.kafka.runner import Runner
from fadecast.streams.kafka.writer import Keyed
from fadecast.streams.light.handover import NOTICE, PARCEL, Notice

Sending = tuple[int, int]  # a partition, and the number of partitions that it hands over for


class Relay:
    def __init__(self, counts: list[int]) -> None:
        self._counts = counts
        self._parcels: dict[Sending, list[Keyed]] = {}
        self._settled: defaultdict[Sending, asyncio.Event] = defaultdict(asyncio.Event)
        self._recorded: defaultdict[int, list[ConsumerRecord]] = defaultdict(list)  # by the partition that they reached

    async def process(self, runner: Runner, records: list[ConsumerRecord]) -> Outputs:
        """Run records of the routed topic."""
        outputs, start = Outputs(), 0
        for index, record in enumerate(records):
            if not is_addressed(record.key) or subject_of(record.key) not in (PARCEL, NOTICE):
                continue
            outputs.extend(await runner.process("routed", records[start:index]))
            start = index + 1
            if subject_of(record.key) == PARCEL:
                self._recorded[runner.partition].append(record)
            else:
                await self._take_notice(runner, record)
        outputs.extend(await runner.process("routed", records[start:]))
        return outputs

    def ended(self, partition: int) -> None:
        for count in self._counts:
            self._settled[partition, count].set()

    async def _take_notice(self, runner: Runner, record: ConsumerRecord) -> None:
        notice = Notice.model_validate_json(record.value)
        own = runner.partition, notice.partitions
        if notice.stage == "handed":
            self._settled[own].set()  # it comes after every `drained`, so this partition has sent all that it will
            await runner.process("routed", await self._parcels_from(notice, record))
        if sent := (await runner.process("routed", [record])).messages["routed"]:
            self._parcels[own] = [message for message in sent if subject_of(message[0]) == PARCEL]
            self._settled[own].set()

    async def _parcels_from(self, notice: Notice, record: ConsumerRecord) -> list[ConsumerRecord]:
        """The recorded ones serve where the sender's replay did not come so far."""
        sending = notice.sender, notice.partitions
        await self._settled[sending].wait()
        if sending not in self._parcels:
            return self._recorded.pop(record.partition, [])
        return [
            replace(record, key=key, value=value)
            for key, value in self._parcels[sending]
            if destination_of(key, notice.partitions) == record.partition
        ]
