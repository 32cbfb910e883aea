"""A kind of table and its fields, with the fields that several kinds share."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fadecast.spelling.numbers import Unit


@dataclass(frozen=True)
class Field:
    name: str
    type: Literal["id", "label", "word", "text", "number", "date", "time"]
    """Spellings of one label are made alike, a word is folded, and ids and text stay as they are."""
    aliases: str = ""
    """Other headers, folded and separated by spaces. Where a file has several, the earliest here wins."""
    units: Mapping[str, Unit] = field(default_factory=dict)
    """What may follow the header or a number, folded."""
    is_runner_up: bool = False
    """It gets only a column that is left over once the other fields have theirs."""


@dataclass(frozen=True)
class Kind:
    name: str
    fields: tuple[Field, ...]
    """The first is the key."""
    required: tuple[str, ...]
    vital: tuple[str, ...] = ()
    """Fields that may be empty, but whose row would mislead if an unreadable value were taken as empty."""
    keeps_other_columns: bool = True
    keeps_faulty_rows: bool = False
    """A row that cannot be used stays, with the reason in `_problem`, since each must be accounted for."""

    @property
    def key(self) -> str:
        return self.fields[0].name


def units(names: str, scale: float = 1, offset: float = 0) -> dict[str, Unit]:
    return dict.fromkeys(names.split(), Unit(scale, offset))


PIECES = units("pcs pc pieces ea each units x")

PART_NUMBER = Field(
    "part_number",
    "id",
    "mpn manufacturerpartnumber manufacturerpartnumber1 manufacturerpartno manufacturerpn mfrpartnumber mfrpartno "
    "mfrpn mfrno mfgpartnumber mfgpartno mfgpn manfno partno partnum pn ordercode productnumber productid "
    "modelnumber affectedpartnumber affectedpart componentpartnumber part model sku component",
)
MANUFACTURER = Field(
    "manufacturer", "label", "manufacturername manufacturer1 mfr mfg manf maker brand fabricant hersteller"
)
