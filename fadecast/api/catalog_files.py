"""Catalogs and notices from files, laid over each other as they would be on the `parts` topic."""

import logging
from collections.abc import Sequence
from datetime import date

from pydantic import ValidationError

from fadecast.domain.catalog.identity import Revision, chain_of
from fadecast.errors import explain
from fadecast.messages.envelopes import Refusal
from fadecast.messages.parts import PartUpdate
from fadecast.models.ltb.parts import Part, stage_of, withdraws_notice
from fadecast.spelling.text import quoted
from fadecast.tables import ReadOptions, Source, Table
from fadecast.tables.filled import filled_rows
from fadecast.tables.parts import read_several

log = logging.getLogger(__name__)

Sources = Source | Sequence[Source]
SHOWN = 5


def read_catalog(sources: Sources, options: ReadOptions | None = None) -> dict[str, Part]:
    """The parts by key."""
    return revise_catalog(sources, options).parts()


def revise_catalog(sources: Sources, options: ReadOptions | None = None) -> Revision:
    """The catalog as the daemon would hold it after `fadecast send parts` of each source in turn."""
    revision = Revision({})
    tables = read_several(each_source(sources), options)
    _note_order(tables)
    parts: dict[str, Part] = {}
    for table in tables:
        lay_over(revision, table)
        earlier, parts = parts, revision.parts()
        _note_contradictions(table.name, earlier, parts)
    for key, part in parts.items():
        if part.same_as and len(chain_of(revision.namesakes, key, part)) == 1:
            log.warning("%s is the same as %s, which is not one part of the catalog", quoted(key), quoted(part.same_as))
    return revision


def each_source(sources: Sources) -> list[Source]:
    return list(sources) if isinstance(sources, Sequence) and not isinstance(sources, str) else [sources]


def lay_over(revision: Revision, table: Table) -> list[tuple[str, str | None]]:
    """Returns the number and maker of each row that was taken. An empty cell says nothing, so it clears nothing."""
    taken = []
    for row in filled_rows(table.frame):
        try:
            update = PartUpdate.model_validate(row)
            revision.update(update)
        except (ValidationError, Refusal) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            log.warning("%s, row %s: row left out: %s", table.name, row["_row"], cause)
        else:
            taken.append((update.part_number, update.manufacturer))
    return taken


def _note_contradictions(name: str, earlier: dict[str, Part], parts: dict[str, Part]) -> None:
    """An export that lags behind a notice looks just like one that has seen it withdrawn."""
    revived = {
        key: part
        for key, part in parts.items()
        if key in earlier and earlier[key].is_ending() and part.status != earlier[key].status
        if stage_of(part.status) in ("active", "declining") and not withdraws_notice(part.status or "")
    }
    if dated := [key for key, part in revived.items() if part.ltb_date]:
        log.info(
            "%s calls parts on sale that keep an LTB date: %s. The status 'Notice withdrawn' would clear it",
            name,
            _some(dated),
        )
    if undated := [key for key, part in revived.items() if not part.ltb_date]:
        log.warning("%s puts parts back on sale that an earlier file had ending: %s", name, _some(undated))


def _some(keys: list[str]) -> str:
    more = f" and {len(keys) - SHOWN:,} more" if len(keys) > SHOWN else ""
    return ", ".join(map(quoted, keys[:SHOWN])) + more


def _note_order(tables: list[Table]) -> None:
    newest, newest_name = date.min, ""
    for table in tables:
        day = table.frame["snapshot_date"].max()
        if isinstance(day, date) and day < newest:
            log.warning("%s is older than %s, but comes after it, so its statuses stand", table.name, newest_name)
        elif isinstance(day, date):
            newest, newest_name = day, table.name
