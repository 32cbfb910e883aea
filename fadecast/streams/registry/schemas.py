"""The schemas that a runner has been given, and the records that they turn into JSON."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from pydantic import BaseModel

from fadecast import limits
from fadecast.messages.envelopes import Refusal
from fadecast.messages.outputs import Outputs, Record, Rejection
from fadecast.streams.kafka.record import FetchedRecord
from fadecast.streams.registry.framing import (
    FRAME_BYTES,
    KEY_HEADER,
    SCHEMA,
    VALUE_HEADER,
    framed,
    has_named_keys,
    name_of,
)

__all__ = ["SCHEMA", "Definition", "Schemas"]

Decode = Callable[[bytes], Any]  # from what follows the frame, to JSON's types
_encode = msgspec.json.Encoder().encode


class Definition(BaseModel):
    """A schema with all that it refers to, as the journal and the checkpoint keep it."""

    type: str
    text: str = ""
    references: dict[str, str] = {}
    fault: str = ""


class _AsJson(msgspec.Struct, gc=False):
    key: bytes | None
    value: bytes | None
    timestamp: int
    original: FetchedRecord


class Schemas:
    """A record whose schema has not been given goes on as it is. So a recovery rejects what was rejected before."""

    def __init__(self) -> None:
        self._definitions: dict[str, Definition] = {}
        self._decoders: dict[bytes, Decode | Refusal] = {}  # by frame

    def configure(self, name: str, value: str) -> None:
        self._definitions[name] = Definition.model_validate_json(value)
        self._decoders.clear()

    def process(
        self, process: Callable[[str, Sequence[Record]], Outputs], kind: str, records: Sequence[FetchedRecord]
    ) -> Outputs:
        """Give `process` the records as JSON. Rejections name the records as they came."""
        if not self._definitions:
            return process(kind, records)
        opened, refused = [], []
        with_keys = has_named_keys(kind)
        for record in records:
            try:
                value = self._as_json(record.value, record, VALUE_HEADER, with_nulls=with_keys)
            except Refusal as refusal:
                refused.append(Rejection(record, refusal.reason, str(refusal)))
            else:
                key = self._key(record) if with_keys else record.key
                opened.append(_AsJson(key, value, record.timestamp, record))
        outputs = process(kind, opened)
        refused += (Rejection(record.original, *cause) for record, *cause in outputs.rejections)  # type: ignore[attr-defined]
        outputs.rejections = sorted(refused, key=lambda rejection: rejection.record.offset)  # type: ignore[attr-defined]
        return outputs

    def _key(self, record: FetchedRecord) -> bytes | None:
        try:
            return self._as_json(record.key, record, KEY_HEADER, with_nulls=True)
        except Refusal:  # a binary number can look like a frame. Such a key names nothing, but the value still may
            return record.key

    def _as_json(self, sent: bytes | None, record: FetchedRecord, header: str, with_nulls: bool) -> bytes | None:
        """To a reading a null is nothing, and without nulls it takes the decoder's short cut."""
        if not (data := framed(sent, record, header)):
            return sent
        size = FRAME_BYTES[data[0]]
        frame = data[:size]
        if not (decode := self._decoders.get(frame) or self._decoder(frame)):
            return sent
        if isinstance(decode, Refusal):
            raise Refusal(decode.reason, str(decode))
        if len(data) > limits.MESSAGE_BYTES:
            raise Refusal("too_large", f"the message has over {limits.MESSAGE_BYTES:,} bytes")
        try:
            content = decode(data[size:])
            if not with_nulls and type(content) is dict:
                content = {name: value for name, value in content.items() if value is not None}
            return _encode(content)
        except Exception as error:  # the codecs raise all kinds on bytes that they did not write
            cause = str(error)[:200] or type(error).__name__
            raise Refusal("malformed", f"the message does not fit its {_spoken(frame)}: {cause}") from None

    def _decoder(self, frame: bytes) -> Decode | Refusal | None:
        if not (definition := self._definitions.get(name_of(frame))):
            return None
        from fadecast.streams.registry import avro, json_schema, protobuf

        codecs = {"AVRO": avro.decoder, "PROTOBUF": protobuf.decoder, "JSON": json_schema.decoder}
        try:
            if definition.fault:
                raise ValueError(definition.fault)
            self._decoders[frame] = codecs[definition.type](definition.text, definition.references)
        except Exception as error:  # as above
            self._decoders[frame] = Refusal("malformed", f"{_spoken(frame)} cannot be used: {str(error)[:200]}")
        return self._decoders[frame]


def _spoken(frame: bytes) -> str:
    return name_of(frame).replace("/", " ")
