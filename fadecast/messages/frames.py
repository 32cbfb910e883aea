"""Messages as polars frames, whose columns are made from the message's type."""

from collections.abc import Iterable
from functools import cache
from itertools import islice
from typing import Any

import polars as pl
from pydantic import TypeAdapter

MESSAGES_AT_ONCE = 250  # reading JSON takes ten times its size in memory
_PLAIN_TYPES: dict[str, pl.DataType] = {
    "string": pl.String(),
    "integer": pl.Int64(),
    "number": pl.Float64(),
    "boolean": pl.Boolean(),
    "date": pl.Date(),
    "date-time": pl.Datetime("ms", "UTC"),
}


def message_frame(message_type: type, messages: Iterable[bytes]) -> pl.DataFrame:
    """A row for each message's JSON, and a column for each field of the type."""
    schema, unread = frame_schema(message_type), filter(None, messages)
    frames = []
    while some := list(islice(unread, MESSAGES_AT_ONCE)):
        texts = pl.Series(some, dtype=pl.Binary).cast(pl.String)
        frames.append(texts.str.json_decode(pl.Struct(schema)).struct.unnest())
    return pl.concat(frames) if frames else schema.to_frame()


@cache
def frame_schema(message_type: type) -> pl.Schema:
    schema: dict[str, Any] = TypeAdapter(message_type).json_schema(mode="serialization")
    return pl.Schema(_columns(schema, schema.get("$defs", {})))


def _columns(schema: dict[str, Any], definitions: dict[str, Any]) -> dict[str, pl.DataType]:
    if "properties" in schema:
        return {name: _column_type(field, definitions) for name, field in schema["properties"].items()}
    # A mapping whose keys are a fixed set of words has a column for each word.
    return dict.fromkeys(schema["propertyNames"]["enum"], _column_type(schema["additionalProperties"], definitions))


def _column_type(schema: dict[str, Any], definitions: dict[str, Any]) -> pl.DataType:
    schema = schema.get("anyOf", [schema])[0]  # the other choice is null
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if schema["type"] == "array":
        return pl.List(_column_type(schema["items"], definitions))
    if schema["type"] == "object":
        return pl.Struct(_columns(schema, definitions))
    return _PLAIN_TYPES[schema.get("format", schema["type"])]
