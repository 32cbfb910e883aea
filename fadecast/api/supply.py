"""A ledger that holds what the daemon's would, had it been sent the files."""

import logging
from collections.abc import Callable, Iterable
from datetime import date
from functools import partial
from pathlib import Path

from pydantic_core import to_json

from fadecast.api.bom import product_messages, read_boms
from fadecast.api.supply_files import read_cases, read_supply
from fadecast.api.workers import OtherProcess, Worker
from fadecast.domain.catalog.identity import MAKER_MARK
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.supply.ledger import Changes, Ledger
from fadecast.errors import InputError
from fadecast.messages.outputs import Message
from fadecast.progress import Progress
from fadecast.spelling.text import quoted
from fadecast.tables import ReadOptions, Source, read_table

log = logging.getLogger(__name__)

Pair = tuple[bytes | None, bytes]
LARGE_READINGS_BYTES = 5_000_000  # a smaller file takes less time than a process does to start


def supply_messages(kind: str, source: Source, options: ReadOptions | None = None) -> list[tuple[bytes, bytes]]:
    """A file of bom, products, supply or cases as messages, all of which the daemon will take."""
    if kind == "products":
        return product_messages(source, options)
    if kind == "bom":
        boms = read_boms([source], options)
        rejected = [(name, row) for name, row in boms.rows if row.outcome == "rejected"]
        for name, row in rejected:
            if not row.cells["_problem"]:  # which the reader has named
                log.warning("%s, row %s: %s", name, row.number, row.reason)
        if rejected:
            log.warning("Rows that cannot be used, and are not sent: %s", f"{len(rejected):,}")
        log.info(
            "Products, whose earlier BOMs these replace: %s",
            ", ".join(quoted(one["product"]) for one in boms.products.values()),
        )
        return [(page.product.encode(), page.model_dump_json(exclude_unset=True).encode()) for page in boms.pages({})]
    table = read_table(source, kind, options)
    if kind == "supply":
        updates = read_supply(table).updates
        return [(update["part_number"].encode(), to_json(dict(sorted(update.items())))) for update in updates]
    read_cases(table)
    return list(table.messages())


def take(ledger: Ledger, topic: str, messages: Iterable[Pair]) -> None:
    for key, value in messages:
        make_changes(ledger, ledger.read(topic, Message(key, value)))


def make_changes(ledger: Ledger, changes: Changes) -> None:
    for (kind, name), entry in changes.items():
        ledger.put(kind, name, entry)


def take_supply(ledger: Ledger, supply: Source, options: ReadOptions | None) -> None:
    read = read_supply(read_table(supply, "supply", options))
    for update in read.updates:
        make_changes(ledger, ledger.changes_of_supply(update))
    for record in read.faulty:
        ledger.put("supply", f"{record.part_number}{MAKER_MARK}{record.manufacturer}", record)


def measure_wear(
    worker: Worker,
    readings: Source | None,
    today: date,
    model: str | Path | None,
    policy: LightPolicy | None,
    options: ReadOptions | None,
    progress: Progress | None,
) -> Callable[[], list[Pair]]:
    """Gives a function that gives the messages of the demand topic. Another process works on them in the meantime."""
    shown = None if isinstance(worker, OtherProcess) else progress
    return worker.start(partial(_wear_messages, readings, today, model, policy, options, shown))


def _wear_messages(
    readings: Source | None,
    today: date,
    model: str | Path | None,
    policy: LightPolicy | None,
    options: ReadOptions | None,
    progress: Progress | None,
) -> list[Pair]:
    if readings is None:
        return []
    from fadecast.api.light import demand

    wear = demand(readings, as_of=today, model=model, policy=policy, options=options, progress=progress)
    if not wear:
        raise InputError("no reading names its part, so none can be planned for: add a part_number column")
    return [(None, value) for value in wear]
