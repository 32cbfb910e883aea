"""The rules for brokers and topics. A worker applies them as it starts, and `fadecast doctor` reports them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from fadecast.streams.kafka.cluster import FULL_REPLICATION, INTERNAL_TOPICS, Cluster, TopicState
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.topic_table import DAY_MS, HOUR_MS, TOPICS, UNLIMITED, Config, Holds, Topic

Level = Literal["ok", "warning", "error"]

LEAST_MESSAGE_BYTES = 1_000_000
USUAL_MESSAGE_BYTES = 1_048_588  # Kafka's default
LONG_OUTAGE_MS = 7 * DAY_MS
LONGEST_RESTORE_MS = HOUR_MS // 6
LEAST_HISTORY_MS = 365 * DAY_MS
CHECKPOINTS_KEPT = 4
# A large checkpoint is one transaction, so a producer asks for the longest of these that the broker grants.
TRANSACTION_TIMEOUTS_MS = (300_000, 120_000, 60_000, 30_000, 10_000)
AMPLE_TRANSACTION_MS = 60_000
NAMES_SHOWN = 4


@dataclass(frozen=True)
class Finding:
    """It reads as "SUBJECT has PROBLEM: REMEDY". A worker does not start with an error."""

    level: Level
    subject: str
    problem: str
    remedy: str
    setting: str = ""  # Kafka's name for what is wrong
    mend: Config = field(default_factory=dict, compare=False)  # the topic settings that a worker will set for it

    @property
    def statement(self) -> str:
        return f"{self.subject} has {self.problem}"

    def __str__(self) -> str:
        return f"{self.statement}: {self.remedy}"


def merged(findings: Iterable[Finding]) -> list[Finding]:
    """One finding for all the topics that have the same fault."""
    subjects: dict[Finding, list[str]] = {}
    for finding in findings:
        subjects.setdefault(replace(finding, subject=""), []).append(finding.subject)
    return [replace(finding, subject=_listed(names)) for finding, names in subjects.items()]


def _listed(names: list[str]) -> str:
    if len(names) == 1:
        return names[0]
    if len(names) > NAMES_SHOWN:
        return f"each of {', '.join(names[: NAMES_SHOWN - 1])} and {len(names) - NAMES_SHOWN + 1} more topics"
    return f"each of {', '.join(names[:-1])} and {names[-1]}"


def wanted_replicas(options: KafkaOptions, cluster: Cluster) -> int:
    return options.replication or min(FULL_REPLICATION, cluster.size)


def wanted_in_sync(replicas: int) -> int:
    """Two copies of each commit, where that still lets a broker be down."""
    return 2 if replicas >= FULL_REPLICATION else 1


def check_brokers(options: KafkaOptions, cluster: Cluster) -> Iterator[Finding]:
    """The broker settings that we may read."""

    def finding(level: Level, setting: str, consequence: str, remedy: str) -> Finding:
        return Finding(level, "Kafka", f"{setting}={cluster.config[setting]}, {consequence}", remedy, setting)

    def number(setting: str, otherwise: float) -> float:
        return int(cluster.config[setting]) if setting in cluster.config else otherwise

    for setting, name in INTERNAL_TOPICS.items():
        if name not in cluster.topics and number(setting, 0) > cluster.size:
            together = f"{setting}={cluster.size}"
            if name == "__transaction_state":
                together += f" and transaction.state.log.min.isr={wanted_in_sync(cluster.size)}"
            brokers = "one broker" if cluster.size == 1 else f"{cluster.size} brokers"
            remedy = f"start the other brokers, or set {together} and restart Kafka"
            yield finding("error", setting, f"so with {brokers} it cannot create {name}", remedy)
        elif name in cluster.topics and cluster.topics[name].replicas == 1 and cluster.size >= FULL_REPLICATION:
            problem = "one replica, so that one broker's failure stops every worker"
            yield Finding("warning", name, problem, "add replicas with kafka-reassign-partitions.sh")

    setting, remedy = "transaction.max.timeout.ms", f"set it to {TRANSACTION_TIMEOUTS_MS[0]} or more on the brokers"
    if number(setting, float("inf")) < TRANSACTION_TIMEOUTS_MS[-1]:
        yield finding("error", setting, "too short for a checkpoint", remedy)
    elif number(setting, float("inf")) < AMPLE_TRANSACTION_MS:
        yield finding("warning", setting, "which a large fleet's checkpoint may outlast", remedy)

    session_ms = options.session_seconds * 1000
    if session_ms < (least := number("group.min.session.timeout.ms", 0)):
        remedy = f"set session_seconds to {least / 1000:g} or more"
        yield finding("error", "group.min.session.timeout.ms", "so it would refuse a worker", remedy)
    if session_ms > (most := number("group.max.session.timeout.ms", float("inf"))):
        remedy = f"set session_seconds to {most / 1000:g} or less"
        yield finding("error", "group.max.session.timeout.ms", "so it would refuse a worker", remedy)

    if cluster.config.get("log.cleaner.enable") == "false":
        yield finding("warning", "log.cleaner.enable", "so state grows and restores slow down", "set it to true")


def check_topics(options: KafkaOptions, cluster: Cluster) -> Iterator[Finding]:
    """Whatever in our topics could lose data. A risk that the settings accept is only a warning."""
    for kind in cluster.hidden:
        yield missing_right(options, options.topic(kind), "Describe")
    for kind in TOPICS:
        if kind in cluster.topics:
            for finding in _TopicCheck(options, cluster, kind).findings():
                accepted = finding.setting in options.accept_risks
                yield replace(finding, level="warning", mend={}) if accepted else finding


def missing_right(options: KafkaOptions, subject: str, operation: str, resources: str = "topics") -> Finding:
    remedy = f"grant {operation} on {resources} with the prefix {options.prefix}"
    return Finding("error", subject, f"no ACL that gives this user {operation}", remedy)


class _TopicCheck:
    """A setting that a service does not report is not judged."""

    def __init__(self, options: KafkaOptions, cluster: Cluster, kind: str) -> None:
        self._options = options
        self._cluster = cluster
        self._kind = kind
        self._name = options.topic(kind)
        self._topic: Topic = TOPICS[kind]
        self._state: TopicState = cluster.topics[kind]
        self._config = self._state.config

    def findings(self) -> Iterator[Finding]:
        if "DescribeConfigs" in self._state.denied:
            yield missing_right(self._options, self._name, "DescribeConfigs")
        yield from self._partitions()
        yield from self._replicas()
        yield from self._compaction()
        yield from self._retention()
        yield from self._timestamps()
        yield from self._sizes()

    def _partitions(self) -> Iterator[Finding]:
        count, asked = self._state.partitions, self._options.partitions
        if self._kind == "readings" and asked and asked > count:
            problem = f"{count} partitions, but the setting `partitions` is {asked}"
            yield Finding("error", self._name, problem, f"run `fadecast grow {asked}`")
        if self._topic.exact and not self._topic.wide and count != 1:
            remedy = "its messages have no order across partitions, so make it again with one"
            yield Finding("error", self._name, f"{count} partitions and must have one", remedy)

    def _replicas(self) -> Iterator[Finding]:
        replicas, wanted = self._state.replicas, wanted_replicas(self._options, self._cluster)
        if replicas < wanted:
            level: Level = "error" if replicas == 1 and wanted >= FULL_REPLICATION else "warning"
            problem = f"{replicas} of {wanted} replicas, so one broker's failure can lose messages"
            remedy = "add replicas with kafka-reassign-partitions.sh"
            yield Finding(level, self._name, problem, remedy, "replication.factor")
        in_sync = wanted_in_sync(replicas)
        if self._number("min.insync.replicas", in_sync) < in_sync:
            yield self._wrong("min.insync.replicas", "so a commit may be on one broker alone", in_sync)
        if self._number("min.insync.replicas", in_sync) > replicas:
            # Kafka takes the smaller of the two from 3.7 on. Before that, it refuses every write.
            yield self._wrong("min.insync.replicas", "more than its replicas", in_sync, level="warning")
        if replicas > 1 and self._config.get("unclean.leader.election.enable") == "true":
            yield self._wrong("unclean.leader.election.enable", "so a replica that lacks commits may lead", "false")

    def _compaction(self) -> Iterator[Finding]:
        holds, policies = self._topic.holds, self._policies()
        if holds is Holds.STATE:
            if policies != {"compact"}:
                yield self._wrong("cleanup.policy", "which would lose what it stores", "compact")
            if self._number("delete.retention.ms", LONGEST_RESTORE_MS) < LONGEST_RESTORE_MS:
                yield self._wrong("delete.retention.ms", "so a restore could miss a deletion", HOUR_MS)
        elif "compact" not in policies:
            return
        elif holds is Holds.LATEST:
            if self._number("min.compaction.lag.ms", HOUR_MS) < HOUR_MS:
                consequence = "so a consumer that is behind sees only the last message of a key"
                yield self._wrong("min.compaction.lag.ms", consequence, self._topic.days * DAY_MS, level="warning")
        else:
            yield self._wrong("cleanup.policy", "but every message on it counts", "delete")

    def _retention(self) -> Iterator[Finding]:
        holds = self._topic.holds
        if holds is Holds.STATE or "delete" not in self._policies():
            return
        if self._number("retention.bytes", UNLIMITED) >= 0:
            level: Level = "warning" if holds is Holds.REJECTED else "error"
            yield self._wrong("retention.bytes", "which deletes messages however new", UNLIMITED, level=level)
        kept_ms = self._number("retention.ms", UNLIMITED)
        if kept_ms < 0:
            return
        if holds in (Holds.HISTORY, Holds.LATEST):
            level = "error" if kept_ms < LEAST_HISTORY_MS else "warning"
            yield self._wrong("retention.ms", "too short for messages that hold until the next", UNLIMITED, level=level)
        elif holds is Holds.RECENT and kept_ms < max(
            HOUR_MS, CHECKPOINTS_KEPT * self._options.checkpoint_seconds * 1000
        ):
            yield self._wrong("retention.ms", "too short to recover from", self._topic.days * DAY_MS)
        elif kept_ms < LONG_OUTAGE_MS:
            yield self._wrong(
                "retention.ms", "which a week's outage would outlast", self._topic.days * DAY_MS, level="warning"
            )

    def _timestamps(self) -> Iterator[Finding]:
        if self._topic.is_input and self._config.get("message.timestamp.type") == "CreateTime":
            consequence = "so a backfill is deleted as old, and a fast clock is refused"
            yield self._wrong("message.timestamp.type", consequence, "LogAppendTime")

    def _sizes(self) -> Iterator[Finding]:
        for setting, enough in (("max.message.bytes", USUAL_MESSAGE_BYTES), ("segment.bytes", 64 * 2**20)):
            if self._number(setting, enough) < LEAST_MESSAGE_BYTES:
                yield self._wrong(setting, "too small for a batch of messages", enough)

    def _wrong(self, setting: str, consequence: str, right: int | str, level: Level = "error") -> Finding:
        """A worker mends an error that is only the broker's default. What was set on the topic is the operator's."""
        changes: Config = {setting: right}
        if changes == {"cleanup.policy": "delete"}:  # the broker's retention would then begin to count
            changes |= {name: self._topic.config[name] for name in ("retention.ms", "retention.bytes")}
        mendable = level == "error" and self._state.own_settings.isdisjoint(changes)
        problem = f"{setting}={self._config[setting]}, {consequence}"
        remedy = "set " + ",".join(f"{name}={value}" for name, value in changes.items())
        return Finding(level, self._name, problem, remedy, setting, changes if mendable else {})

    def _policies(self) -> set[str]:
        policy = self._config.get("cleanup.policy", self._topic.config["cleanup.policy"])
        return {word.strip() for word in str(policy).split(",")}

    def _number(self, setting: str, otherwise: int) -> int:
        return int(self._config.get(setting, otherwise))
