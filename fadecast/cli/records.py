"""Showing Kafka records: as JSON lines, as a table, or as one short line each."""

import base64
import contextlib
import sys
from typing import Any, TypedDict

import msgspec
import polars as pl
from pydantic_core import from_json, to_json

from fadecast.cli.common import print_table
from fadecast.cli.flat_lines import flat_frame
from fadecast.messages.frames import message_frame
from fadecast.messages.unreadable import UNREADABLE
from fadecast.streams.kafka.follow import follow_records
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.streams.schemas import CHANNELS

RECORDS_A_BATCH = 2000  # whose objects stay in the processor's cache
# What a line of each kind shows. Other kinds show everything.
FIELDS = {
    "forecasts": (
        "device_id",
        "hours",
        "measured_output",
        "health",
        "trusted_hours",
        "remaining_hours_p50",
        "model_version",
    ),
    "units": ("unit_id", "devices", "output", "health", "remaining_hours_p50", "limit_date_p50", "replace_count"),
    "alerts": ("state", "id", "message"),
    "ltb": ("part_number", "source", "ltb_date", "earliest", "latest"),
    "resolutions": ("case_id", "part_number", "resolution"),
    "plans": ("part_number", "urgency", "lifecycle", "status", "last_buy_quantity", "act_by", "runs_out"),
    "redesigns": ("product", "start_by", "redesign_date", "cost", "cost_part_by_part"),
    "rejected": ("id", "reason", "detail"),
}
_FIELD_READERS = {
    kind: msgspec.json.Decoder(TypedDict(kind, dict.fromkeys(names, Any), total=False)).decode  # type: ignore[operator]
    for kind, names in FIELDS.items()
    if kind != "rejected"  # whose fields are in its headers
}
_check_object = msgspec.json.Decoder(msgspec.defstruct("Object", [])).decode
_encode_lines = msgspec.json.Encoder().encode_lines


def as_object(kind: str, record: ConsumerRecord) -> dict[str, Any]:
    """A record's JSON object, or else an object that describes the record and keeps its bytes."""
    if kind != "rejected" and record.value:
        with contextlib.suppress(ValueError):
            if isinstance(message := from_json(record.value, allow_inf_nan=False), dict):
                return message
    described: dict[str, Any] = {name: (value or b"").decode(errors="replace") for name, value in record.headers}
    described["key"] = record.key and record.key.decode(errors="replace")
    try:
        described["value"] = record.value if record.value is None else record.value.decode()
    except UnicodeDecodeError:
        described["value_base64"] = base64.b64encode(record.value).decode()
    return described


def as_line(kind: str, record: ConsumerRecord) -> bytes:
    """`as_object`, as one line of JSON. Most messages are that already, and are only checked."""
    value = record.value
    if kind != "rejected" and value and value.isascii() and b"\n" not in value and b"\r" not in value:
        try:
            _check_object(value)
        except UNREADABLE:
            pass
        else:
            return value
    return to_json(as_object(kind, record))


def main_fields(kind: str, record: ConsumerRecord) -> dict[str, Any]:
    """Those of `FIELDS`, in its order, for which the rest of a message need not be parsed. With none, all fields."""
    if record.value is None and kind in _FIELD_READERS:
        return {FIELDS[kind][0]: as_object(kind, record)["key"], "note": "withdrawn"}
    try:
        message = _FIELD_READERS[kind](record.value or b"")
    except (KeyError, *UNREADABLE):
        message = {}
    message = message or as_object(kind, record)
    return {name: message[name] for name in FIELDS.get(kind, ()) if name in message} or message


def summarise(kind: str, record: ConsumerRecord) -> str:
    fields = [f"{name}={value}" for name, value in main_fields(kind, record).items() if value is not None]
    line = f"{kind:<11} " + "  ".join(fields)
    if line.isprintable():
        return line
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


def print_records(kind: str, records: list[ConsumerRecord], format: Any) -> None:
    _print_lines(kind, [_lines(kind, records, format)], format)


def _lines(kind: str, records: list[ConsumerRecord], format: str) -> bytes:
    """JSON lines with what the format shows."""
    if format == "table":
        return _encode_lines([main_fields(kind, record) for record in records])
    return b"\n".join([*(as_line(kind, record) for record in records), b""])


def _print_lines(kind: str, batches: list[bytes], format: str) -> None:
    if format == "csv" and any(batches):
        return print_table(flat_frame(list(filter(None, batches))), format)
    lines = b"".join(batches)
    if format == "jsonl":
        sys.stdout.buffer.write(lines)
        sys.stdout.buffer.flush()
    elif format == "xlsx" and kind in CHANNELS and not CHANNELS[kind].is_input:  # its type knows which texts are dates
        messages = [line for line in lines.splitlines() if "id" in from_json(line)]
        print_table(message_frame(CHANNELS[kind].message, messages), format)
    elif lines or format == "xlsx":
        frame = pl.read_ndjson(lines, infer_schema_length=None) if lines else pl.DataFrame()
        main = [name for name in FIELDS.get(kind, ()) if name in frame.columns]
        print_table(frame, format, columns=[*main, "note"] if main else None)
    return None


async def watch(options: KafkaOptions, kind: str, format: str, *, once: bool, new: bool) -> None:
    held: list[bytes] = []
    async with contextlib.aclosing(follow_records(options, [kind], from_start=not new)) as batches:
        async for records in batches:
            if once and not records:
                break
            if format == "jsonl":
                print_records(kind, records, format)
            elif once:
                starts = range(0, len(records), RECORDS_A_BATCH)
                held += [_lines(kind, records[start : start + RECORDS_A_BATCH], format) for start in starts]
            else:
                print("".join(summarise(kind, record) + "\n" for record in records), end="", flush=True)
    _print_lines(kind, held, format)
