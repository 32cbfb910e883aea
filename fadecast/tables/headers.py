"""Which column holds which field."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fadecast.errors import InputError
from fadecast.messages.readings import OUTPUTS
from fadecast.spelling.numbers import Unit
from fadecast.spelling.text import fold, quoted
from fadecast.tables.kinds import KINDS
from fadecast.tables.kinds.field import Field, Kind
from fadecast.tables.loggers import plain_header

ALL = "*"
_BRACKETS = re.compile(r"(.*?) ?[(\[]([^()\[\]]*)[)\]]")
# These name a field only with one of its units.
_SYMBOLS: dict[str, tuple[str, ...]] = {"t": ("hours", "temperature_c"), "i": ("current_ma",)}
_SYMBOLS |= dict.fromkeys(["light", "uv", "uva", "uvb", "uvc"], ("sensor_output",))
_ROUNDABOUT = 100  # added to the rank of a header that is known only by a part of it
_LONGEST_HEADER = 200
_DATA = re.compile(r"(^|[,;\t|])[-+0-9.:/ TZ]+($|[,;\t|])")  # a number, or a line with one: not worth a closer look

Claim = tuple[Field, int, Unit | None]
"""The field that a header names, its rank among that field's headers, and its unit."""


class Match(NamedTuple):
    position: int
    unit: Unit | None = None
    prefixes: tuple[int, ...] = ()
    """Columns whose cells go before this one's, where it takes several to make an id."""
    fallback: int | None = None
    """The column that serves where this one is empty."""


class Matcher:
    """Knows the headers of one kind of table, and those that the user named."""

    def __init__(
        self, kind: Kind, named: Mapping[str, str], paths: Mapping[str, str], named_may_lack: bool = False
    ) -> None:
        self.kind, self.named_may_lack = kind, named_may_lack
        self.fields = {field.name: field for field in kind.fields}
        known = {fold(field.name): field.name for each in (*KINDS.values(), kind) for field in each.fields}
        self.named = {known[fold(name)]: header for name, header in named.items() if fold(name) in known}
        self.named = {name: header for name, header in self.named.items() if name in self.fields}
        self.paths = {name: path for name, path in paths.items() if name in self.fields and name not in self.named}
        self.renamed = {name: header for name, header in named.items() if fold(name) not in known}
        if self.renamed and not kind.keeps_other_columns:
            raise InputError(f"{kind.name} have no field {next(iter(self.renamed))!r}, only {', '.join(self.fields)}")
        self._headers: dict[str, Claim] = {}
        self._claims: dict[str, Claim | None] = {}
        for field in (field for field in kind.fields if not field.is_runner_up):
            for rank, alias in enumerate([fold(field.name), *field.aliases.split()]):
                self._headers.setdefault(alias, (field, rank, None))
                # A unit after two letters spells too much by chance, such as "tck" or "this".
                for suffix, unit in field.units.items():
                    if len(alias) > 2 or unit == Unit():
                        self._headers.setdefault(alias + suffix, (field, rank, unit))
        self._named_by_header = {
            fold(part): name
            for name, header in (self.paths | self.named).items()
            for part in (header, *header.split("+"))
            if fold(part)
        }

    def fields_in(self, row: Sequence[str | None]) -> set[str]:
        """The fields that a row would name, if it were the header."""
        names = set()
        for cell in row:
            if not cell or len(cell) > _LONGEST_HEADER:
                continue
            if name := self._named_by_header.get(fold(cell)):
                names.add(name)
            elif found := self._look_up(cell):
                names.add(found[0].name)
        return names | {"device_id"} if "unit_id" in names else names

    def count(self, row: Sequence[str | None]) -> int:
        return len(self.fields_in(row))

    def measure_in(self, header: str) -> str | None:
        """The field that a header names, if that is a number or the event."""
        name = next(iter(self.fields_in([header])), None)
        return name if name in self.fields and (name == "event" or self.fields[name].type == "number") else None

    def precedence(self, header: str) -> tuple[int, int]:
        """Lower for the user's choice, then for an earlier field, then for a more usual name."""
        if fold(header) in self._named_by_header or not (claim := self._look_up(header)):
            return -1, 0
        return list(self.fields).index(claim[0].name), claim[1]

    def is_unit(self, cell: str) -> bool:
        return any(fold(cell) in field.units for field in self.kind.fields)

    def match(
        self, header: Sequence[str | None], units: Mapping[int, str] | None = None, final: bool = True
    ) -> dict[str, Match]:
        """`units` are by position. If `final`, raises InputError where a named column is absent, or two have an
        equal claim.
        """
        units = units or {}
        matches = self._match_named(header, final)
        for name, rivals in self._claims_in(header, units, matches).items():
            (rank, best), *others = sorted(rivals)
            if final and others and others[0][0] == rank:
                names = unique_names(header)
                first, second = names[best.position], names[others[0][1].position]
                raise InputError(f"{name} can be {first!r} or {second!r}. Choose with --column {name}={first!r}")
            matches[name] = best
        matches |= self._runners_up(header, matches)
        for name, match in matches.items():
            if unit := self.fields[name].units.get(fold(units.get(match.position, ""))):
                matches[name] = match._replace(unit=unit)
        return matches

    def _runners_up(self, header: Sequence[str | None], matches: Mapping[str, Match]) -> dict[str, Match]:
        taken = {match.position for match in matches.values()}
        left = [(position, fold(cell)) for position, cell in enumerate(header) if cell and position not in taken]
        return {
            field.name: Match(position)
            for field in self.kind.fields
            if field.is_runner_up and field.name not in self.named
            for position, name in reversed(left)
            if name in (field.name, *field.aliases.split())
        }

    def _match_named(self, header: Sequence[str | None], final: bool) -> dict[str, Match]:
        matches = {}
        for name, wanted in self.named.items():
            if wanted in ("", ALL):
                continue
            if (position := position_of(wanted, header)) is not None:
                matches[name] = Match(position, unit_in(header[position] or "", self.fields[name]))
            elif len(parts := _positions(wanted.split("+"), header)) > 1 and self.fields[name].type == "id":
                matches[name] = Match(parts[-1], prefixes=parts[:-1])
            elif final and not self.named_may_lack and position_of(name, header) is None:
                raise InputError(
                    f"there is no column {wanted!r} for {name}. The columns are {listed(header)}. "
                    f"If it is in another file, say which kind, as in --column parts.{name}={wanted!r}"
                )
        for name, path in self.paths.items():
            if (position := position_of(path, header)) is not None:
                unit = self.fields[name].units.get(split_unit(header[position] or "")[1])
                own = position_of(name, header)
                matches[name] = Match(position, unit, fallback=None if own == position else own)
        return matches

    def _claims_in(
        self, header: Sequence[str | None], units: Mapping[int, str], matches: dict[str, Match]
    ) -> dict[str, list[tuple[int, Match]]]:
        """The columns that could hold each field that is not yet matched, with their ranks."""
        taken = {match.position for match in matches.values()}
        claims: dict[str, list[tuple[int, Match]]] = {}
        names = unique_names(header)
        for position, cell in enumerate(header):
            if not cell or position in taken:
                continue
            with_unit = self._look_up(f"{cell} ({units[position]})") if position in units else None
            # A second "MPN" is "MPN (2)", which may be a field of its own.
            if found := with_unit or self._headers.get(fold(names[position])) or self._look_up(cell):
                field, rank, unit = found
                if field.name not in matches and self.named.get(field.name) not in ("", ALL):
                    claims.setdefault(field.name, []).append((rank, Match(position, unit)))
        # A lab calls each LED a unit. Beside another id, `unit_id` is the equipment that the device is in.
        if "device_id" not in claims.keys() | matches.keys() and "unit_id" in claims:
            ids = [claim for claim in claims["unit_id"] if fold(header[claim[1].position] or "") == "unitid"]
            if ids and self.named.get("device_id") not in ("", ALL):
                claims["device_id"] = ids
                del claims["unit_id"]
        return claims

    def _look_up(self, cell: str) -> Claim | None:
        if cell not in self._claims:
            is_name = len(cell) <= _LONGEST_HEADER and not _DATA.search(cell)
            self._claims[cell] = self._headers.get(fold(cell)) or (self._read_closely(cell) if is_name else None)
        return self._claims[cell]

    def _read_closely(self, cell: str) -> Claim | None:
        plain = plain_header(cell)
        if found := self._headers.get(fold(plain)):
            return found[0], found[1] + _ROUNDABOUT, found[2]
        bare, unit = split_unit(plain)
        found = self._headers.get(fold(bare))
        symbols = [self.fields[name] for name in _SYMBOLS.get(fold(bare), ()) if name in self.fields]
        for field in [found[0]] if found else symbols:
            if unit in field.units:
                return field, _ROUNDABOUT + (found[1] if found else _ROUNDABOUT), field.units[unit]
        # The last name of a path, as in deviceInfo.deviceName. Whose number it is, only the other paths can tell.
        if not found and (path := re.fullmatch(r"\S+\.(\w{3,})", plain)):
            found = self._headers.get(fold(path[1]))
        # A remark in brackets changes nothing about a text or a date, but after a number it may be an unknown unit.
        return (found[0], found[1] + _ROUNDABOUT, None) if found and found[0].type != "number" else None


def lacking(kind: Kind, found: set[str]) -> list[str]:
    """The fields that a table needs and has no column for. Readings need hours or times, and some output."""
    absent = [name for name in kind.required if name not in found]
    if kind.name == "readings":
        absent += [choices[0] for choices in (("hours", "time"), OUTPUTS) if found.isdisjoint(choices)]
    return absent


def split_unit(header: str) -> tuple[str, str]:
    """ "Power (mW)" is "Power" and "mw"."""
    found = _BRACKETS.fullmatch(header)
    return (found[1], fold(found[2])) if found else (header, "")


def unit_in(header: str, field: Field) -> Unit | None:
    """The unit with which a header ends, in brackets or as its last word."""
    header = plain_header(header)
    words = re.split(r"[ _/]", header)
    return field.units.get(split_unit(header)[1] or (fold(words[-1]) if len(words) > 1 else ""))


def position_of(wanted: str, header: Sequence[str | None]) -> int | None:
    names = unique_names(header)
    if wanted in names:
        return names.index(wanted)
    for spelled in (str, plain_header):
        for position, name in enumerate(names):
            if fold(spelled(name)) == fold(wanted) != "":
                return position
    return None


def _positions(names: list[str], header: Sequence[str | None]) -> tuple[int, ...]:
    """Of all these columns, or of none."""
    found = tuple(position for name in names if (position := position_of(name, header)) is not None)
    return found if len(found) == len(names) else ()


def unique_names(header: Sequence[str | None]) -> list[str]:
    """A name for every column: "column 3" where it has none, and "Qty (2)" for the second Qty."""
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = base = " ".join((cell or "").split()) or f"column {position + 1}"
        while name in names:
            copies[base] = copies.get(base, 1) + 1
            name = f"{base} ({copies[base]})"
        names[name] = None
    return list(names)


def listed(header: Sequence[str | None]) -> str:
    names = [quoted(cell) for cell in header if cell]
    return ", ".join(names[:25]) + (f" and {len(names) - 25} more" if len(names) > 25 else "")
