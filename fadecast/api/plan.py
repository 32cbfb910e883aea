"""Plans for the parts and the products of some bills of materials."""

import logging
from collections import defaultdict
from contextlib import closing
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from pydantic import ValidationError

from fadecast.api.bom import Boms, product_messages, read_boms
from fadecast.api.catalog_files import Sources, each_source
from fadecast.api.framed_studies import FramedStudies
from fadecast.api.ltb import day_of, load_catalog
from fadecast.api.shared_studies import SharedStudies
from fadecast.api.supply import LARGE_READINGS_BYTES, make_changes, measure_wear, take, take_supply
from fadecast.api.supply_files import read_cases
from fadecast.api.workers import OtherProcess, Worker, are_large_files, collector_paused, other_process_if
from fadecast.domain.catalog.policy import LtbPolicy
from fadecast.domain.devices.policy import LightPolicy
from fadecast.domain.supply.facts import PartFacts, names_on_boms
from fadecast.domain.supply.ledger import Ledger
from fadecast.domain.supply.planner import Planner
from fadecast.domain.supply.policy import PlanPolicy
from fadecast.errors import InputError, explain
from fadecast.messages.bom import Product, plain_name
from fadecast.messages.frames import frame_schema, message_frame
from fadecast.messages.plans import Plan, ProductPlan
from fadecast.progress import Progress
from fadecast.spelling.text import quoted
from fadecast.tables import ReadOptions, Source, read_table

log = logging.getLogger(__name__)

LARGE_BOMS_BYTES = 250_000  # with their supply. From about 4,000 lines on, a second process repays its start


class Plans(NamedTuple):
    parts: pl.DataFrame
    """A row for each part, the most urgent first, and then one for each BOM row that gives no part to buy.

    The columns are the fields of the `plans` topic, with the part's `bom_rows` and the `bom_files` that they are in.
    """
    products: pl.DataFrame
    """A row for each product, with the fields of the `redesigns` topic."""


class _Row(NamedTuple):
    """What the result needs of a BOM row."""

    file: str
    number: int
    part_number: str | None
    manufacturer: str | None
    description: str | None
    outcome: str | None
    reason: str | None


def plan_purchases(bom: Sources, catalog: Sources | None = None, **arguments: Any) -> pl.DataFrame:
    """The `parts` of `plan_products`, whose arguments it takes."""
    return plan_products(bom, catalog, **arguments).parts


def plan_products(
    bom: Sources,
    catalog: Sources | None = None,
    *,
    products: Source | None = None,
    supply: Source | None = None,
    readings: Source | None = None,
    cases: Source | None = None,
    products_in_service: float | None = None,
    builds_per_year: float | None = None,
    failure_rate: float | None = None,
    production_until: date | str | None = None,
    support_until: date | str | None = None,
    redesign_cost: float | None = None,
    as_of: date | str | None = None,
    model: str | Path | None = None,
    policy: PlanPolicy | None = None,
    ltb_policy: LtbPolicy | None = None,
    light_policy: LightPolicy | None = None,
    options: ReadOptions | None = None,
    progress: Progress | None = None,
) -> Plans:
    """Plan each part of one BOM or a list of them, and each product's redesign. Later catalogs lie over earlier ones.

    `products` is a table of each product's figures. The arguments from `products_in_service` to `redesign_cost` serve
    for products that state none. Plans follow the decisions in `cases`. `model` is a light model's file.
    """
    defaults = {
        "products_in_service": products_in_service,
        "builds_per_year": builds_per_year,
        "failure_rate": failure_rate,
        "production_until": production_until,
        "support_until": support_until,
        "redesign_cost": redesign_cost,
    }
    defaults = {name: value for name, value in defaults.items() if value is not None}
    try:
        Product.model_validate({"product": "-", **defaults})
    except ValidationError as error:
        raise InputError(explain(error)) from None
    today, policy, boms = day_of(as_of), policy or PlanPolicy(), each_source(bom)
    has_many_readings = are_large_files([readings], LARGE_READINGS_BYTES)
    has_many_parts = are_large_files([*boms, products, supply, cases], LARGE_BOMS_BYTES)
    with collector_paused(), closing(other_process_if(has_many_readings or has_many_parts)) as worker:
        # While this process learns from the catalog, the other does the longer of two jobs.
        for_wear, for_ledger = (worker, Worker()) if has_many_readings else (Worker(), worker)
        wear_messages = measure_wear(for_wear, readings, today, model, light_policy, options, progress)
        ledger_and_rows = for_ledger.start(partial(_read_ledger, boms, products, supply, cases, defaults, options))
        listing = load_catalog([] if catalog is None else catalog, as_of=today, policy=ltb_policy, options=options)
        ledger, rows = ledger_and_rows()
        listing.look_up(names_on_boms(ledger), progress)
        listing.stop_forecasting()  # an inventory has many more parts, which are not planned
        take(ledger, "demand", wear_messages())
        is_shared = has_many_parts and isinstance(worker, OtherProcess)
        studies = SharedStudies(worker) if is_shared else FramedStudies()
        planner = Planner(ledger, listing, studies)
        planner.gather(catalog_changed=True)
        _note_parts_off_boms(planner)
        rows_of, others = _rows_by_part(planner, rows)
        listing.close()
        planner.plan(policy, _on_boms(planner), progress)
        by_product = message_frame(ProductPlan, (product.message for product in planner.products.values()))
        ranked = planner.ranked()
        del planner, ledger, listing  # before the collector resumes, and searches them
    ids = pl.DataFrame({"id": [gist.id for _, gist in ranked]}, {"id": pl.String})
    planned = ids.join(pl.concat([frame_schema(Plan).to_frame(), *studies.take_frames()]), "id", maintain_order="left")
    unplanned = pl.DataFrame([_unplanned(row) for row in others], planned.schema)
    places = _places([rows_of[key] for key, _ in ranked] + [[row] for row in others])
    return Plans(pl.concat([planned, unplanned]).hstack(places), by_product)


def _read_ledger(
    sources: list[Source],
    products: Source | None,
    supply: Source | None,
    cases: Source | None,
    defaults: dict[str, Any],
    options: ReadOptions | None,
) -> tuple[Ledger, list[_Row]]:
    ledger = Ledger()
    rows = _take_boms(ledger, sources, products, defaults, options)
    for key, case in read_cases(read_table(cases, "cases", options)).items() if cases is not None else ():
        ledger.put("cases", key, case)
    if supply is not None:
        take_supply(ledger, supply, options)
    return ledger, rows


def _take_boms(
    ledger: Ledger,
    sources: list[Source],
    products: Source | None,
    defaults: dict[str, Any],
    options: ReadOptions | None,
) -> list[_Row]:
    boms = read_boms(sources, options)
    for page in boms.pages(defaults):
        make_changes(ledger, ledger.changes_of_bom(page))
    if products is not None:
        take(ledger, "bom", _of_known_products(product_messages(products, options), boms))
    return [
        _Row(
            file,
            row.number,
            row.part_number,
            row.cells["manufacturer"],
            row.cells["description"],
            row.outcome,
            row.reason,
        )
        for file, row in boms.rows
    ]


def _of_known_products(messages: list[tuple[bytes, bytes]], boms: Boms) -> list[tuple[bytes, bytes]]:
    known = [(key, value) for key, value in messages if plain_name(key.decode()) in boms.products]
    if not known:
        names = ", ".join(quoted(product["product"]) for product in list(boms.products.values())[:10])
        raise InputError(f"the table of products names none of the BOMs' products, which are {names}")
    _note_unused("products that have no BOM", [key.decode() for key, _ in set(messages) - set(known)])
    without_a_row = boms.products.keys() - {plain_name(key.decode()) for key, _ in known}
    _note_unused(
        "products that the table of products lacks", [boms.products[name]["product"] for name in without_a_row]
    )
    return known


def _on_boms(planner: Planner) -> list[PartFacts]:
    return [part for part in planner.facts.all if part.placings]


def _note_parts_off_boms(planner: Planner) -> None:
    others = [part for part in planner.facts.all if not part.placings]
    _note_unused("parts in the supply that are on no BOM", [part.key for part in others if part.supply])
    _note_unused("parts in the readings that are on no BOM", [part.key for part in others if part.demand])


def _note_unused(what: str, names: list[str]) -> None:
    if names:
        log.warning(
            "%s: %s, such as %s", what[0].upper() + what[1:], f"{len(names):,}", ", ".join(map(repr, sorted(names)[:5]))
        )


def _rows_by_part(planner: Planner, rows: list[_Row]) -> tuple[dict[str, list[_Row]], list[_Row]]:
    """The rows of each plan, by its key, and the others. One that is skipped goes with its part, if that has a plan."""
    rows_of: defaultdict[str, list[_Row]] = defaultdict(list)
    others = []
    for row in rows:
        part = row.part_number and planner.facts.of(row.part_number, row.manufacturer)
        if part and part.placings and row.outcome != "rejected":
            rows_of[part.key].append(row)
        else:
            others.append(row)
    return rows_of, sorted(others, key=lambda row: row.outcome != "rejected")


def _places(rows_of_each: list[list[_Row]]) -> pl.DataFrame:
    """The columns `bom_rows` and `bom_files`."""
    cells = pl.DataFrame(
        [(place, row.number, row.file) for place, rows in enumerate(rows_of_each) for row in rows],
        {"place": pl.Int64, "bom_rows": pl.Int64, "bom_files": pl.String},
        orient="row",
    )
    return cells.group_by("place", maintain_order=True).all().drop("place")


def _unplanned(row: _Row) -> dict[str, Any]:
    is_rejected = row.outcome == "rejected"
    return {
        "part_number": row.part_number,
        "manufacturer": row.manufacturer,
        "description": row.description,
        "match": row.outcome,
        "match_reason": row.reason,
        "status": "unplanned" if is_rejected else "covered",
        "urgency": "unknown" if is_rejected else "none",
        "reason": f"Row {row.number}: {row.reason}.",
    }
