"""Asking the Schema Registry. Only the live loop does: the journal keeps its answers for recovery and replay."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from fadecast import limits
from fadecast.errors import InputError
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.record import FetchedRecord
from fadecast.streams.registry.framing import SCHEMA, names_in
from fadecast.streams.registry.schemas import Definition

if TYPE_CHECKING:
    from confluent_kafka.schema_registry import Schema, SchemaRegistryClient

log = logging.getLogger(__name__)

TIMEOUT_SECONDS = 5
RETRY_SECONDS = 2.0
REMIND_SECONDS = 60
UNKNOWN_SECONDS = 30  # for so long, an id that the registry did not have is not asked for again
NO_SUCH_SCHEMA = 40403  # any other 404 comes from a wrong address


class Registry:
    """One for a worker. With no URL it asks nothing."""

    def __init__(self, options: KafkaOptions) -> None:
        self.away: str | None = None
        """Why a lane is waiting for the registry, if one is."""
        self._url = options.schema_registry_url
        # A client keeps one text for each id, and Protobuf's is needed in a second format.
        self._clients = {format: _client(options) for format in (None, "serialized")} if self._url else {}
        self._found: dict[str, str] = {}
        self._unknown_since: dict[str, float] = {}
        self._asking = asyncio.Lock()

    async def schemas_for(
        self, batches: Mapping[str, Sequence[FetchedRecord]], config: Mapping[str, str], stopping: asyncio.Event
    ) -> dict[str, str] | None:
        """The configuration that these records need and `config` lacks. None if the worker stops while it waits."""
        if not self._url:
            return {}
        names = {name for kind, records in batches.items() for name in names_in(kind, records)}
        if self._to_ask(names):
            async with self._asking:
                await self._ask_until_answered(self._to_ask(names), stopping)
            if stopping.is_set():
                return None
        found = {name: self._found[name] for name in sorted(names) if name in self._found}
        return {name: value for name, value in found.items() if config.get(name) != value}

    def fault(self) -> str | None:
        """Why the registry does not answer, or None if it does. It blocks."""
        try:
            self._definition(f"{SCHEMA}1")
        except Exception as error:
            return _describe(error)
        return None

    def _to_ask(self, names: set[str]) -> list[str]:
        recent = time.monotonic() - UNKNOWN_SECONDS
        self._unknown_since = {name: since for name, since in self._unknown_since.items() if since > recent}
        return sorted(name for name in names if name not in self._found and name not in self._unknown_since)

    async def _ask_until_answered(self, names: list[str], stopping: asyncio.Event) -> None:
        """An id counts as unknown only the second time, since a replica may not have had a new one yet."""
        denied: set[str] = set()
        reminded = -float("inf")
        try:
            while names and not stopping.is_set():
                try:
                    names = [name for name in names if not await self._ask(name, denied)]
                except Exception as error:  # whatever it is, the message is not to blame
                    self.away = f"waiting for the Schema Registry at {self._url}: {_describe(error)}"
                    if time.monotonic() - reminded > REMIND_SECONDS:
                        reminded = time.monotonic()
                        log.warning("%s", self.away)
                if names:
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(stopping.wait(), RETRY_SECONDS)
            if self.away and not names:
                log.info("the Schema Registry answers again")
        finally:
            self.away = None

    async def _ask(self, name: str, denied: set[str]) -> bool:
        """Whether the name is settled."""
        if definition := await asyncio.to_thread(self._definition, name):
            self._found[name] = definition.model_dump_json(exclude_defaults=True)
        elif name in denied:
            self._unknown_since[name] = time.monotonic()
        else:
            denied.add(name)
            return False
        return True

    def _definition(self, name: str) -> Definition | None:
        from confluent_kafka.schema_registry.error import SchemaRegistryError

        try:
            schema = self._schema(name, None)
        except SchemaRegistryError as error:
            if error.error_code == NO_SUCH_SCHEMA:
                return None
            raise
        format = "serialized" if schema.schema_type == "PROTOBUF" else None
        if format:
            schema = self._schema(name, format)
        if not schema.schema_str:
            raise ValueError("its answer holds no schema")
        definition = Definition(type=schema.schema_type or "AVRO", text=schema.schema_str)
        self._add_references(schema, format, definition.references, set())
        if len(definition.model_dump_json().encode()) > limits.MESSAGE_BYTES:
            return Definition(type=definition.type, fault=f"it has over {limits.MESSAGE_BYTES:,} bytes")
        return definition

    def _schema(self, name: str, format: str | None) -> "Schema":
        client, key = self._clients[format], name.removeprefix(SCHEMA)
        return client.get_schema(int(key), fmt=format) if key.isdecimal() else client.get_schema_by_guid(key, format)

    def _add_references(self, schema: "Schema", format: str | None, texts: dict[str, str], seen: set[str]) -> None:
        """Each comes after those that it needs."""
        for reference in schema.references or ():
            if reference.name and reference.subject and reference.version and reference.name not in seen:
                seen.add(reference.name)
                inner = self._clients[format].get_version(reference.subject, reference.version, True, format).schema
                self._add_references(inner, format, texts, seen)
                texts[reference.name] = inner.schema_str or ""


def _client(options: KafkaOptions) -> "SchemaRegistryClient":
    from confluent_kafka.schema_registry import SchemaRegistryClient

    files = {
        "ssl.ca.location": options.schema_registry_ca_file,
        "ssl.certificate.location": options.schema_registry_cert_file,
        "ssl.key.location": options.schema_registry_key_file,
    }
    config = {name: str(path) for name, path in files.items() if path}
    if options.schema_registry_username:
        password = options.schema_registry_password.get_secret_value() if options.schema_registry_password else ""
        config["basic.auth.user.info"] = f"{options.schema_registry_username}:{password}"
    try:
        return SchemaRegistryClient(
            {"url": options.schema_registry_url, "timeout": TIMEOUT_SECONDS, "max.retries": 0, **config}
        )
    except (ValueError, OSError) as error:
        raise InputError(f"wrong schema_registry_* setting: {error}") from None


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"
