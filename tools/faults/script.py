"""The campaign's input: simulated readings, parts, supply and cases, bad messages and clock ticks, in slices."""

import json
import random
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import polars as pl

from fadecast.domain.supply.sample import sample_messages
from fadecast.models.light.simulator import simulate_fleet
from fadecast.streams.processor import TICK_KEY
from fadecast.tables import read_table

PARTITIONS = 4
WEEKS = 100
UNITS, LOTS = 8, 4
SPAN = timedelta(days=60)  # of the records' timestamps and the ticks, and within the topics' retention
BAD = (b"", b"not json", b"\xff\xfe", b"[1, 2]", b'{"device_id": "x"}', b'{"part_number": ""}', b"[" * 5000)


@dataclass(frozen=True)
class Send:
    kind: str
    key: bytes | None
    value: bytes | None
    time: datetime
    partition: int = -1  # by key


def ticks(now: datetime) -> list[Send]:
    places = [("parts", 0), *(("readings", number) for number in range(PARTITIONS))]
    return [Send(kind, TICK_KEY, now.isoformat().encode(), now, partition) for kind, partition in places]


def write_script(slices: int, seed: int, end: datetime) -> list[list[Send]]:
    chance = random.Random(seed)
    start = end - SPAN
    fleet = simulate_fleet(
        max(40, 15 * slices), WEEKS, seed, start=(start - timedelta(weeks=WEEKS + 2)).date().isoformat()
    )
    readings = list(read_table(_in_equipment(pl.DataFrame(fleet.readings)), "readings").messages())
    others = [(kind, *message) for kind, messages in sample_messages(end.date()).items() for message in messages]
    others = chance.sample(others, len(others)) + _changes(others, chance, end)
    script = []
    for index in range(slices):
        now = start + SPAN * index / slices
        sends = []
        for key, value in readings[len(readings) * index // slices : len(readings) * (index + 1) // slices]:
            draw = zlib.crc32(key) % 100
            if draw < 5:  # a collector that keys by its host
                sends.append(Send("readings", b"gateway", value, now))
            elif draw >= 10 or not 0.3 < index / slices < 0.8:  # the others fall silent for a while
                sends += [Send("readings", key, value, now)] * (2 if chance.random() < 0.01 else 1)
        extra = [
            Send(*other, now) for other in others[len(others) * index // slices : len(others) * (index + 1) // slices]
        ]
        extra += [
            Send(chance.choice(["readings", "parts", "cases", "supply"]), b"bad", chance.choice(BAD), now)
            for _ in range(3)
        ]
        places = sorted(chance.choices(range(len(sends)), k=len(extra)))
        for place, send in reversed(list(zip(places, extra, strict=True))):
            sends.insert(place, send)
        script.append(ticks(now) + sends)
    return script


def _in_equipment(readings: pl.DataFrame) -> pl.DataFrame:
    """Units that span the partitions, a lot that wears fast, a site that runs hot, and a unit that is retired."""
    number, output = pl.col("device_id").str.extract(r"(\d+)").cast(int), pl.col("relative_output")
    lot, unit = number % LOTS, number // LOTS % UNITS
    readings = readings.with_columns(
        unit_id=pl.format("reactor-{}", unit),
        lot=pl.format("lot-{}", lot),
        relative_output=pl.when(lot == 0).then((output**2).round(4)).otherwise(output),
        temperature_c=pl.col("temperature_c") + 15 * (pl.col("site") == "works"),
    )
    is_last = pl.col("time") == pl.col("time").max().over("device_id")
    return readings.with_columns(event=pl.when(is_last & (unit == 0)).then(pl.lit("retired")))


def _changes(
    sent: list[tuple[str, bytes, bytes]], chance: random.Random, end: datetime
) -> list[tuple[str, bytes, bytes | None]]:
    """Notices, withdrawn notices and removals."""
    keys = chance.sample([key for kind, key, _ in sent if kind == "parts" and not key.startswith(b"UV")], 12)
    soon = (end + timedelta(days=200)).date().isoformat()

    def notice(key: bytes, day: str | None) -> tuple[str, bytes, bytes]:
        return "parts", key, json.dumps({"part_number": key.decode(), "ltb_date": day}).encode()

    removals = [("parts", key, None) for key in keys[8:]]
    return [*(notice(key, soon) for key in keys[:8]), *(notice(key, None) for key in keys[:4]), *removals]


def today() -> datetime:
    return datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
