"""Records written by confluent-kafka's own serializers."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any

from confluent_kafka.schema_registry import Schema, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import descriptor_pool, json_format, message_factory, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from fadecast.streams.kafka.record import ConsumerRecord

Write = Callable[..., bytes]  # from the content, and perhaps a list to which headers are added

AVRO_READING = {
    "type": "record",
    "name": "Reading",
    "fields": [
        {"name": "device_id", "type": "string"},
        {"name": "hours", "type": "double"},
        {"name": "relative_output", "type": "float"},
        {"name": "temperature_c", "type": ["null", "double"], "default": None},
        {"name": "current_ma", "type": ["null", "double"], "default": None},
        {"name": "time", "type": {"type": "long", "logicalType": "timestamp-millis"}},
    ],
}
PROTOBUF_READING = """
    name: "reading.proto" syntax: "proto3" dependency: "google/protobuf/timestamp.proto"
    message_type {
        name: "Reading"
        field { name: "device_id" number: 1 type: TYPE_STRING }
        field { name: "hours" number: 2 type: TYPE_DOUBLE }
        field { name: "relative_output" number: 3 type: TYPE_FLOAT }
        field { name: "temperature_c" number: 4 type: TYPE_DOUBLE }
        field { name: "current_ma" number: 5 type: TYPE_DOUBLE }
        field { name: "time" number: 6 type: TYPE_MESSAGE type_name: ".google.protobuf.Timestamp" }
        field { name: "event" number: 7 type: TYPE_ENUM type_name: ".Event" }
    }
    enum_type { name: "Event" value { name: "EVENT_UNSPECIFIED" number: 0 } value { name: "EVENT_REPLACED" number: 1 } }
"""


def avro(url: str, schema: Any, references: list | None = None, part: str = "value", **config: Any) -> Write:
    registered = Schema(json.dumps(schema), "AVRO", references or [])
    return _writer(AvroSerializer(SchemaRegistryClient({"url": url}), registered, conf=config), part)


def json_schema(url: str, schema: Any) -> Write:
    return _writer(JSONSerializer(json.dumps(schema), SchemaRegistryClient({"url": url})), "value")


def protobuf(url: str, message: str, *files: str, part: str = "value", **config: Any) -> Write:
    """`files` are descriptors in Protobuf's text format. The content is in Protobuf's JSON form."""
    for file in files:
        _load(file)
    message_class = message_factory.GetMessageClass(descriptor_pool.Default().FindMessageTypeByName(message))
    write = _writer(ProtobufSerializer(message_class, SchemaRegistryClient({"url": url}), config), part)
    return lambda content, headers=None: write(json_format.ParseDict(content, message_class()), headers)


@cache
def _load(file: str) -> None:
    descriptor_pool.Default().Add(text_format.Parse(file, FileDescriptorProto()))


def _writer(serializer: Any, part: str) -> Write:
    return lambda content, headers=None: serializer(content, SerializationContext("t", MessageField(part), headers))


def record(value: bytes | None, key: bytes | None = None, offset: int = 0, headers: Any = ()) -> ConsumerRecord:
    return ConsumerRecord(offset, 0, 0, key, value, list(headers), "t", 0)
