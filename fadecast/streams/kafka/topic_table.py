"""Every topic: what it holds, and the settings that it is created with."""

from enum import Enum, auto
from typing import NamedTuple

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
UNLIMITED = -1

USUAL_DAYS = 90
# For what comes with every forecast, and so is most of the disk. It outlasts a week's outage of a reader, and older
# forecasts can be made again from the readings.
BULK_DAYS = 14

Config = dict[str, int | str]


class Holds(Enum):
    RECENT = auto()  # every message for a time. Recovery reads it again
    HISTORY = auto()  # every message for ever
    LATEST = auto()  # every message for a time, and the last one of each key for ever
    STATE = auto()  # the only copy of something, by key
    REJECTED = auto()  # for people to look into. The daemon never reads it


_CONFIGS: dict[Holds, Config] = {
    Holds.RECENT: {"cleanup.policy": "delete"},
    Holds.HISTORY: {"cleanup.policy": "delete", "retention.ms": UNLIMITED},
    Holds.LATEST: {"cleanup.policy": "compact"},
    # A restore reads all that compaction has not yet removed, so have it run soon.
    Holds.STATE: {
        "cleanup.policy": "compact",
        "segment.bytes": 64 * 2**20,
        "segment.ms": HOUR_MS // 6,
        "min.cleanable.dirty.ratio": "0.25",
        "delete.retention.ms": HOUR_MS,
    },
    Holds.REJECTED: {"cleanup.policy": "delete", "max.message.bytes": 8_000_000},
}


class Topic(NamedTuple):
    holds: Holds
    is_input: bool = False  # other programs write to it, by clocks of their own
    wide: bool = False  # as many partitions as the readings topic, not one
    exact: bool = True  # we decide its number of partitions. An output may have any
    days: int = USUAL_DAYS  # for which it has every message, where that is for a time

    @property
    def config(self) -> Config:
        config = _CONFIGS[self.holds] | {"unclean.leader.election.enable": "false"}
        if self.holds is Holds.LATEST:
            config["min.compaction.lag.ms"] = self.days * DAY_MS
        if config["cleanup.policy"] == "delete":
            config.setdefault("retention.ms", self.days * DAY_MS)
            config["retention.bytes"] = UNLIMITED
        if self.is_input:  # retention counts from a record's timestamp, which must be its arrival
            config["message.timestamp.type"] = "LogAppendTime"
        return config


TOPICS = {
    "readings": Topic(Holds.RECENT, is_input=True, wide=True),
    "parts": Topic(Holds.HISTORY, is_input=True),
    "cases": Topic(Holds.HISTORY, is_input=True),
    "supply": Topic(Holds.HISTORY, is_input=True),
    "bom": Topic(Holds.HISTORY, is_input=True),
    "models": Topic(Holds.STATE, is_input=True),
    "forecasts": Topic(Holds.LATEST, wide=True, exact=False, days=BULK_DAYS),
    "ltb": Topic(Holds.LATEST, exact=False),
    "resolutions": Topic(Holds.LATEST, exact=False),
    "plans": Topic(Holds.LATEST, exact=False),
    "redesigns": Topic(Holds.LATEST, exact=False),
    "units": Topic(Holds.LATEST, exact=False, days=BULK_DAYS),
    "alerts": Topic(Holds.HISTORY, exact=False),
    "rejected": Topic(Holds.REJECTED, exact=False),
    "charts": Topic(Holds.STATE, exact=False),
    "digests": Topic(Holds.STATE),
    "layout": Topic(Holds.HISTORY),
    "routed": Topic(Holds.RECENT, wide=True),
    "demand": Topic(Holds.RECENT),
    "state": Topic(Holds.STATE, wide=True),
    "journal": Topic(Holds.RECENT, wide=True),
    "supply-state": Topic(Holds.STATE),
    "supply-journal": Topic(Holds.RECENT),
    "paths": Topic(Holds.RECENT, days=BULK_DAYS),
    "learned": Topic(Holds.STATE),
    "learner-state": Topic(Holds.STATE),
    "learner-journal": Topic(Holds.RECENT),
    "summaries": Topic(Holds.RECENT, days=BULK_DAYS),
    "equipment-state": Topic(Holds.STATE),
    "equipment-journal": Topic(Holds.RECENT),
}
