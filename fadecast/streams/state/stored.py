"""What a partition keeps in Kafka. These are stored formats: a change needs a new VERSION and a migration.

The state topic is compacted. Its keys are `v1/position`, `v1/checkpoint`, `v1/claim` and `v1/piece/<name>`.
The journal holds one Step for everything that the input topics alone do not determine.
"""

from collections.abc import Iterable, Iterator
from typing import Literal

from pydantic import BaseModel

from fadecast.errors import BrokerError

VERSION = b"v1"
POSITION, CHECKPOINT, CLAIM, PIECE = (
    VERSION + b"/" + name for name in (b"position", b"checkpoint", b"claim", b"piece/")
)

Event = Literal["read", "tick", "configure", "job", "finish", "skip"]


class Step(BaseModel):
    """Read each input up to its offset, in the role's order, and then let the event happen."""

    number: int
    offsets: dict[str, int]
    event: Event
    name: str = ""  # configure: what is set. skip: the kind of input
    value: str = ""  # configure: its JSON. tick: the time. skip: the offset to go on from


class Position(BaseModel):
    """How far a partition has come. Written in every transaction, with the outputs."""

    offsets: dict[str, int] = {}
    steps: int = 0
    model_since: float = 0  # when the last light model took effect, in seconds since 1970


class Checkpoint(Position):
    """How far it had come when its pieces were written, in the same transaction as this."""

    journal_offset: int = 0
    config: dict[str, str] = {}


def encode(value: BaseModel) -> bytes:
    return value.model_dump_json().encode()


def checkpoint_records(
    head: Checkpoint, pieces: Iterable[tuple[str, bytes | None]]
) -> Iterator[tuple[bytes, bytes | None]]:
    for name, value in pieces:
        yield PIECE + name.encode(), value
    yield CHECKPOINT, encode(head)


def check_version(key: bytes, topic: str) -> None:
    if not key.startswith(VERSION + b"/"):
        raise BrokerError(
            f"{topic} holds the key {key[:40]!r}, which is not state format {VERSION.decode()}: "
            "it was written by a newer fadecast or by another program"
        )
