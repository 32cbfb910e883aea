"""Devices on their way from one partition to another.

A parcel holds what a checkpoint would hold of a partition with only these devices, and the models that they were
under. So it opens through the same migrations as stored state, and the devices are carried over to the models that
their new partition has by then.
"""

from collections.abc import Iterator

import msgspec
import numpy as np

from fadecast.domain.devices.engine import Engine
from fadecast.domain.devices.model_set import ModelSet
from fadecast.domain.devices.records import CHANGED, PART_NUMBER, UNSAVED, Array
from fadecast.domain.devices.table import WHOLE_DEVICE
from fadecast.messages.texts import UNKNOWN
from fadecast.streams.light.models import read_model
from fadecast.streams.state.devices import DevicePieces
from fadecast.streams.state.migrations import current_format, migrate_record
from fadecast.streams.state.stored import PIECE, RECORD_BYTES, known_format

MOST_DEVICES = 256


class Parcel(msgspec.Struct):
    format: int
    pieces: dict[str, bytes]
    models: list[tuple[bytes, list[str]]]  # each model's file, with the part numbers that it served


def pack(engine: Engine, slots: Array) -> Iterator[bytes]:
    """Parcels that hold copies of these devices. Each fits in a record."""
    slots = slots[np.argsort(engine.table.devices["labels"][slots, PART_NUMBER], kind="stable")]
    for first in range(0, len(slots), MOST_DEVICES):
        yield from _pack_to_size(engine, slots[first : first + MOST_DEVICES])


def _pack_to_size(engine: Engine, slots: Array) -> Iterator[bytes]:
    chosen = Engine(engine.policy)
    pieces = DevicePieces(chosen.table, chosen.paths)
    _copy(engine, slots, chosen)
    parts_of: dict[bytes, list[str]] = {}
    for part_number in sorted(chosen.part_numbers()):
        parts_of.setdefault(engine.models.model_for(part_number).to_json(), []).append(part_number)
    whole = {name: value for name, value in pieces.changed(whole=True) if value is not None}
    parcel = msgspec.msgpack.encode(Parcel(current_format(), whole, list(parts_of.items())))
    if len(parcel) <= RECORD_BYTES or len(slots) == 1:
        yield parcel
        return
    for half in np.array_split(slots, 2):
        yield from _pack_to_size(engine, half)


def unpack(value: bytes, engine: Engine) -> None:
    """Add a parcel's devices. Where a device has a history on both sides, the longer one is kept."""
    parcel = msgspec.msgpack.decode(value, type=Parcel)
    models = {part_number: read_model(file) for file, part_numbers in parcel.models for part_number in part_numbers}
    arrived = Engine(engine.policy, ModelSet(learned=models))
    pieces = DevicePieces(arrived.table, arrived.paths)
    for old_name, old_piece in parcel.pieces.items():
        for name, piece in migrate_record("light", known_format(parcel.format), PIECE + old_name, old_piece):
            pieces.load(name.removeprefix(PIECE), piece)
    pieces.loaded()
    arrived.set_models(engine.models)

    table = engine.table
    wanted, outdone = np.ones(len(arrived.table), bool), np.zeros(len(table), bool)
    for slot, device_id in enumerate(arrived.table.ids):
        if (own := table.ids.find(device_id)) != UNKNOWN:
            is_longer = arrived.table.records[slot]["forecast_count"] > table.records[own]["forecast_count"]
            wanted[slot] = outdone[own] = is_longer
    remove(engine, outdone)
    _copy(arrived, np.flatnonzero(wanted), engine)


def remove(engine: Engine, gone: Array) -> None:
    if gone.any():
        engine.paths.renumber(engine.table.remove(gone), engine.table)


def _copy(source: Engine, slots: Array, target: Engine) -> None:
    """Add devices with their paths. A record names its slot, labels and path by numbers, which all change."""
    old, new = source.table, target.table
    devices = old.records.view(WHOLE_DEVICE)[slots].view(old.records.dtype)
    path_indexes = np.flatnonzero(np.isin(source.paths.paths["slot"], slots))
    paths = source.paths.paths[path_indexes]

    new_slots = np.zeros(len(old), np.int64)
    new_slots[slots] = len(new) + np.arange(len(slots))
    new.add(map(bytes.decode, old.ids.encoded(slots)))
    devices["held_reading"]["slot"] = new_slots[slots]
    devices["wear"]["part"] = 0  # so that the next tick sums it up
    paths["slot"] = new_slots[paths["slot"]]

    for labels in (devices["labels"], devices["held_reading"]["labels"], paths["part"]):
        numbers, places = np.unique(labels, return_inverse=True)
        renumbered = np.array([new.label(old.labels[number]) for number in numbers.tolist()], np.int64)
        labels[...] = renumbered[places].reshape(labels.shape)

    room = target.paths.arrays(len(paths), len(new.labels))
    first = int(room.count[0])
    followed = devices["path"] > 0
    devices["path"][followed] = first + 1 + np.searchsorted(path_indexes, devices["path"][followed] - 1)
    paths["changed"] |= UNSAVED
    room.records[first : first + len(paths)] = paths
    room.count[0] += len(paths)
    np.add.at(room.count_by_part, paths["part"], 1)

    new.records.view(WHOLE_DEVICE)[new_slots[slots]] = devices.view(WHOLE_DEVICE)
    new.changed[new_slots[slots]] = old.changed[slots] | CHANGED
    if old.weights is not None:
        new.weights[new_slots[slots]] = old.weights[slots]
