"""JSON lines as a frame for CSV, with each nested value as JSON text.

The cells are those that polars gives when it infers a schema from all the lines. But it is slow to infer, and to build
nested columns. So it sees only the few lines that each add something to the schema, and msgspec reads by that schema.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import astuple

MOST_EXAMPLES = 200  # lines that add to the schema
_SCALARS: dict[Any, Any] = {pl.String: str, pl.Int64: int, pl.Float64: float, pl.Boolean: bool}
_encode = msgspec.json.Encoder().encode


def flat_frame(batches: Sequence[bytes]) -> pl.DataFrame:
    """Each batch has whole lines. A list of texts stays a list."""
    try:
        return _by_growing_schema(batches)
    except (ValueError, TypeError, RecursionError, msgspec.DecodeError, pl.exceptions.PolarsError):
        return _inferred(b"".join(batches))  # as where a field is a number in one line, and text in another


def _by_growing_schema(batches: Sequence[bytes]) -> pl.DataFrame:
    reader = _Reader(batches[0].splitlines()[:1])
    frames, schemas = [], []
    for batch in batches:
        try:
            frames.append(reader.read(batch))
        except msgspec.ValidationError:
            for line in batch.splitlines():
                reader = reader.fitted_to(line)
            frames.append(reader.read(batch))
        schemas.append(reader.schema)
    for place, schema in enumerate(schemas):  # a nested value's text follows its type, which may have widened since
        if any(type_.is_nested() and type_ != reader.schema[name] for name, type_ in schema.items()):
            frames[place] = reader.read(batches[place])
    return pl.concat(frames, how="diagonal_relaxed")


def _inferred(lines: bytes) -> pl.DataFrame:
    return pl.read_ndjson(lines, infer_schema_length=None)


class _Reader:
    def __init__(self, examples: list[bytes]) -> None:
        self._examples = examples
        self.schema = _inferred(b"\n".join(examples)).schema
        self._decoder = msgspec.json.Decoder(_python_type(pl.Struct(self.schema)))

    def fitted_to(self, line: bytes) -> "_Reader":
        try:
            self._decoder.decode(line)
        except msgspec.ValidationError:
            if len(self._examples) == MOST_EXAMPLES:
                raise
            return _Reader([*self._examples, line])
        return self

    def read(self, lines: bytes) -> pl.DataFrame:
        """Raises msgspec's ValidationError where a line does not fit the schema."""
        columns = zip(*map(astuple, self._decoder.decode_lines(lines)), strict=True)
        return pl.DataFrame([_column(*field, cells) for field, cells in zip(self.schema.items(), columns, strict=True)])


def _column(name: str, type_: pl.DataType, cells: Sequence[Any]) -> pl.Series:
    if not type_.is_nested():
        return pl.Series(name, cells, type_)
    texts = pl.Series(name, [None if cell is None else _encode(cell) for cell in cells], pl.Binary).cast(pl.String)
    return texts.str.json_decode(type_) if type_ == pl.List(pl.String) else texts


def _python_type(type_: Any) -> Any:
    """Raises TypeError for a type that JSON lines seldom have."""
    if isinstance(type_, pl.Struct) and type_.fields:
        names = {f"field_{place}": field.name for place, field in enumerate(type_.fields)}
        fields = [(name, _optional(field.dtype), None) for name, field in zip(names, type_.fields, strict=True)]
        return msgspec.defstruct("Object", fields, rename=names, forbid_unknown_fields=True, gc=False)
    if isinstance(type_, pl.List):
        return list[_optional(type_.inner)]  # type: ignore[misc]
    if type_.base_type() not in _SCALARS:
        raise TypeError(type_)
    return _SCALARS[type_.base_type()]


def _optional(type_: Any) -> Any:
    return None if type_ == pl.Null else _python_type(type_) | None
