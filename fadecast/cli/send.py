"""A table's rows as messages, tried on the daemon's own code before any is sent."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl

from fadecast.errors import InputError
from fadecast.messages.outputs import Message, Outputs, Record
from fadecast.settings import Settings
from fadecast.tables.grid import ROW
from fadecast.tables.options import ReadOptions
from fadecast.tables.parts import read_parts
from fadecast.tables.reader import Table
from fadecast.tables.readings import read_readings

log = logging.getLogger(__name__)

Process = Callable[[str, Sequence[Record]], Outputs]


def accepted_messages(
    kind: str, file: Path, options: ReadOptions, settings: Settings
) -> tuple[Iterator[tuple[bytes, bytes]], int]:
    """Keys and values, and their number. A row that the daemon would reject is logged and left out, or raises."""
    if kind == "readings":
        return _accepted_readings(read_readings(file, settings.light, options), settings)
    if kind == "parts":
        from fadecast.streams.catalog import CatalogProcessor

        return _accepted(read_parts(file, options), CatalogProcessor().process)
    from fadecast.api.supply import supply_messages

    messages = supply_messages(kind, file, options)
    return iter(messages), len(messages)


def _accepted_readings(table: Table, settings: Settings) -> tuple[Iterator[tuple[bytes, bytes]], int]:
    from fadecast.domain.devices.table import DeviceTable
    from fadecast.streams.light.decoding import Decoder
    from fadecast.streams.light.joiner import Joiner

    decoder = Decoder(DeviceTable(), settings.light, joiner=Joiner())

    def decode(kind: str, records: Sequence[Record]) -> Outputs:
        decoder.decode(records, outputs := Outputs())
        return outputs

    return _accepted(table, decode)


def _accepted(table: Table, process: Process) -> tuple[Iterator[tuple[bytes, bytes]], int]:
    rows_by_fault = defaultdict(list)
    accepted = []
    for chunk in table.encoded():
        records = list(map(Message, chunk["key"].to_list(), chunk["value"].to_list()))
        if rejections := process(table.kind, records).rejections:
            places = {id(record): place for place, record in enumerate(records)}
            rejected = [places[id(rejection.record)] for rejection in rejections]
            for rejection, row in zip(rejections, chunk[ROW].gather(rejected), strict=True):
                rows_by_fault[rejection.detail].append(row)
            chunk = chunk.filter(~pl.int_range(pl.len()).is_in(rejected))
        accepted.append(chunk.drop(ROW))
    count = sum(map(len, accepted))
    if count < len(table.frame) / 2:  # the rest may be misread too, as when the unit is wrong
        fault, (row, *_) = next(iter(rows_by_fault.items()))
        raise InputError(f"{table.name}: the daemon would reject most rows, so none is sent. Row {row}: {fault}")
    for fault, (row, *others) in rows_by_fault.items():
        more = f" (and {len(others):,} more like it)" if others else ""
        log.warning("%s, row %s not sent: %s%s", table.name, row, fault, more)
    return (message for chunk in accepted for message in chunk.iter_rows()), count
