"""A planner that holds what the daemon would, had it been sent the files."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import date
from functools import partial
from pathlib import Path

from fadecast.api.bom import product_messages, read_boms
from fadecast.api.catalog_files import Sources
from fadecast.api.ltb import Progress, load_catalog
from fadecast.api.supply_files import read_cases, read_supply
from fadecast.api.workers import meanwhile
from fadecast.domain.catalog.identity import MAKER_MARK
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.supply.cases import KeptCase
from fadecast.domain.supply.facts import names_in
from fadecast.domain.supply.ledger import Ledger
from fadecast.domain.supply.planner import Planner
from fadecast.errors import InputError
from fadecast.messages.outputs import Message
from fadecast.spelling.text import quoted
from fadecast.tables import ReadOptions, Source, read_table

log = logging.getLogger(__name__)

Pair = tuple[bytes | None, bytes]
LARGE_FILE_BYTES = 5_000_000  # of readings. A smaller one takes less time than a process does to start


def supply_messages(kind: str, source: Source, options: ReadOptions | None = None) -> list[tuple[bytes, bytes]]:
    """A file of bom, products, supply or cases as messages, all of which the daemon will take."""
    if kind == "products":
        return product_messages(source, options)
    if kind == "bom":
        boms = read_boms([source], options)
        for name, row in boms.rows:
            if row.outcome == "rejected":
                log.warning("%s, row %s: row left out: %s", name, row.number, row.reason)
        log.info(
            "Products, whose earlier BOMs these replace: %s",
            ", ".join(quoted(one["product"]) for one in boms.products.values()),
        )
        return boms.messages({})
    table = read_table(source, kind, options)
    if kind == "supply":
        return read_supply(table).messages
    read_cases(table)
    return list(table.messages())


def take(ledger: Ledger, topic: str, messages: Iterable[Pair]) -> None:
    for key, value in messages:
        for (kind, name), entry in ledger.read(topic, Message(key, value)).items():
            ledger.put(kind, name, entry)


def load_planner(
    ledger: Ledger,
    catalog: Sources | None,
    supply: Source | None,
    today: date,
    policy: LtbPolicy | None,
    options: ReadOptions | None,
    progress: Progress | None,
    cases: Iterable[KeptCase] = (),
) -> Planner:
    """Add the supply to the ledger. The planner has gathered its facts, and has yet to plan, or be asked of `cases`."""
    if supply is not None:
        read = read_supply(read_table(supply, "supply", options))
        take(ledger, "supply", read.messages)
        for record in read.faulty:
            ledger.put("supply", f"{record.part_number}{MAKER_MARK}{record.manufacturer}", record)
    listing = load_catalog([] if catalog is None else catalog, as_of=today, policy=policy, options=options)
    listing.look_up([*names_in(ledger), *((case.part_number, None) for case in cases if case.part_number)], progress)
    planner = Planner(ledger, listing)
    planner.gather(catalog_changed=True)
    return planner


@contextmanager
def measuring_wear(
    readings: Source | None,
    today: date,
    model: str | Path | None,
    policy: LightPolicy | None,
    options: ReadOptions | None,
    progress: Progress | None,
) -> Iterator[Callable[[], list[Pair]]]:
    """Gives a function that gives the messages of the demand topic. A large file is worked on in the meantime."""
    job = partial(_wear_messages, readings, today, model, policy, options)
    path = Path(readings) if isinstance(readings, str | Path) else None
    if path and path.is_file() and path.stat().st_size > LARGE_FILE_BYTES:
        with meanwhile(job) as messages:
            yield messages
    else:
        yield partial(job, progress)


def _wear_messages(
    readings: Source | None,
    today: date,
    model: str | Path | None,
    policy: LightPolicy | None,
    options: ReadOptions | None,
    progress: Progress | None = None,
) -> list[Pair]:
    if readings is None:
        return []
    from fadecast.api.light import demand

    wear = demand(readings, as_of=today, model=model, policy=policy, options=options, progress=progress)
    if not wear:
        raise InputError("no reading names its part, so none can be planned for: add a part_number column")
    return [(None, value) for value in wear]
