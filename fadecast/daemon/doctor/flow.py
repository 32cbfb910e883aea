"""Checks of a deployment at work: its workers, its state, its lag and what it rejects."""

import asyncio
import re
import time
from collections import Counter
from dataclasses import dataclass

from fadecast.daemon.doctor.report import Line, counted
from fadecast.streams.kafka import inspection
from fadecast.streams.kafka.cluster import Cluster
from fadecast.streams.kafka.cursor import open_cursor
from fadecast.streams.kafka.group import describe_workers
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.kafka.runner import ROLES

REBALANCE_SECONDS = 10
LATE_SECONDS = 300
PARTITIONS_AT_ONCE = 12
REJECTED_DAYS = 7
REJECTED_READ = 10_000
CAUSES_SHOWN = 5
# What differs between two rejections with one cause.
PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|-?\b\d[\d.,:e+-]*""")
REMEDIES = {
    "malformed": "send JSON objects, or set schema_registry_url for Avro and Protobuf",
    "invalid": "correct that field at its source, or name its column or unit as in docs/tasks/connect-a-collector.md",
    "too_large": "send smaller messages",
    "conflict": "two messages disagree: correct the one that is wrong, and send it again",
    "expired": "raise that topic's retention.ms, and send the input again if its source still has it",
    "recreated": "send again what the deleted topic held and no worker had read",
    "internal": "this is a fault of fadecast: report it, with the worker's log",
}


async def workers(options: KafkaOptions) -> list[Line]:
    deadline = time.monotonic() + REBALANCE_SECONDS
    while (members := await describe_workers(options)) is None:
        if time.monotonic() > deadline:
            remedy = "run this again. If that goes on, look for a worker that keeps restarting"
            return [Line("warning", "the workers are sharing out their partitions", remedy)]
        await asyncio.sleep(0.5)
    if not members:
        return [Line("warning", "no worker is running", "start one with `fadecast run`")]
    lines = []
    for member in members:
        if member.overruled:
            finding = f"the worker at {member.host} follows the others' settings: {'; '.join(member.overruled)}"
            lines.append(Line("warning", finding, "give every worker the same settings"))
        if member.other_release:
            finding = f"the worker at {member.host} is of another release, and follows its own settings"
            lines.append(Line("warning", finding, "finish the upgrade"))
    return lines or [Line("ok", f"{counted(len(members), 'worker')} running, with the same settings")]


async def state(options: KafkaOptions) -> list[Line]:
    remedy = "start a worker and read its log (docs/reference/guarantees.md)"
    lines = [Line("warning", sentence, remedy) for sentence in await inspection.findings(options)]
    return lines or [Line("ok", "the stored state fits the topics")]


@dataclass
class Backlog:
    """One topic's input that no worker has processed."""

    offsets: int = 0
    oldest_seconds: float = 0
    expired: int = 0


async def lag(options: KafkaOptions, cluster: Cluster) -> list[Line]:
    processed = await inspection.stored_offsets(options)
    lines = []
    for kind in (kind for role in ROLES for kind in role.inputs if kind in cluster.topics):
        backlog, name = Backlog(), options.topic(kind)
        partitions = range(cluster.topics[kind].partitions)
        for start in partitions[::PARTITIONS_AT_ONCE]:
            some = partitions[start : start + PARTITIONS_AT_ONCE]
            await asyncio.gather(*(_add_backlog(backlog, options, kind, n, processed.get((kind, n))) for n in some))
        if backlog.expired:
            finding = f"{counted(backlog.expired, 'offset')} of {name} expired before a worker read them"
            lines.append(Line("error", finding, REMEDIES["expired"]))
        if backlog.offsets:
            finding = (
                f"{name} has {counted(backlog.offsets, 'offset')} waiting, for up to {backlog.oldest_seconds:,.0f} s"
            )
            remedy = "see that a worker is running and ready. If their CPU is near 100%, add workers"
            lines.append(
                Line("warning", finding, remedy) if backlog.oldest_seconds > LATE_SECONDS else Line("ok", finding)
            )
    return lines or [Line("ok", "all input has been processed")]


async def _add_backlog(
    backlog: Backlog, options: KafkaOptions, kind: str, partition: int, processed: int | None
) -> None:
    async with open_cursor(options, kind, partition) as cursor:
        if processed is not None:
            backlog.expired += max(0, cursor.first - processed)
            cursor.seek(processed)
        async for first, *_ in cursor.read(cursor.end):  # offsets with no record are transactions' markers
            backlog.offsets += cursor.end - first.offset
            backlog.oldest_seconds = max(backlog.oldest_seconds, time.time() - first.timestamp / 1000)
            return


async def rejected(options: KafkaOptions, cluster: Cluster) -> list[Line]:
    if "rejected" not in cluster.topics:
        return []
    counts: Counter[tuple[str, str, str]] = Counter()
    examples = {}
    since_ms = (time.time() - REJECTED_DAYS * 86_400) * 1000
    async with open_cursor(options, "rejected", 0) as cursor:
        cursor.seek(cursor.end - REJECTED_READ)
        async for records in cursor.read(cursor.end):
            for topic, reason, detail in (_cause(record) for record in records if record.timestamp > since_ms):
                cause = topic, reason, PARTICULARS.sub("", detail)
                counts[cause] += 1
                examples[cause] = detail
    lines = []
    for cause, count in counts.most_common(CAUSES_SHOWN):
        topic, reason, _ = cause
        finding = f"{count:,} of the last {counts.total():,} were on {topic}, {reason}, such as: {examples[cause]}"
        remedy = REMEDIES.get(reason, "see `fadecast tail rejected`")
        lines.append(Line("warning", finding, remedy))
    return lines or [Line("ok", f"no message was rejected in the last {REJECTED_DAYS} days")]


def _cause(record: ConsumerRecord) -> tuple[str, str, str]:
    headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
    return headers.get("topic", ""), headers.get("reason", ""), headers.get("detail", "")
