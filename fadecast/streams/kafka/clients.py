"""aiokafka clients made from the settings, and the repairs that they need."""

import asyncio
import contextlib
import functools
import ssl
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord

from fadecast.errors import BrokerError, InputError
from fadecast.streams.kafka.options import KafkaOptions

BATCH_BYTES = 950_000  # under a broker's default limit of 1 MiB
DEADLINE_SECONDS = 30  # aiokafka retries most calls for ever
CONNECT_SECONDS = 10
TRANSIENT = (errors.KafkaError, OSError, TimeoutError)


def _is_abort_marker(_: PartitionRecords, batch: Iterator[Any]) -> bool:
    """Compaction can leave a control batch empty. aiokafka raises on one, and then never gets past it."""
    marker = next(batch, None)
    return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


PartitionRecords._contains_abort_marker = _is_abort_marker


@functools.cache
def _tls(ca_file: Path | None, cert_file: Path | None, key_file: Path | None, password: str) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=ca_file)
        if cert_file:
            context.load_cert_chain(cert_file, key_file, password)
    except OSError as error:
        raise InputError(
            f"cannot load ssl_ca_file, ssl_cert_file or ssl_key_file (wrong key password?): {error}"
        ) from None
    return context


def _security(options: KafkaOptions) -> dict[str, Any]:
    security: dict[str, Any] = {"security_protocol": options.protocol}
    if options.protocol.endswith("SSL"):
        password = options.ssl_key_password.get_secret_value() if options.ssl_key_password else ""
        security["ssl_context"] = _tls(options.ssl_ca_file, options.ssl_cert_file, options.ssl_key_file, password)
    if options.sasl_password:
        security["sasl_mechanism"] = options.sasl_mechanism
        security["sasl_plain_username"] = options.sasl_username
        security["sasl_plain_password"] = options.sasl_password.get_secret_value()
    return security


async def probe(options: KafkaOptions) -> None:
    """Raise a BrokerError that names the cause unless a broker lets us in. aiokafka's own error hides the cause."""
    try:
        hosts = collect_hosts(options.broker, randomize=False)
    except ValueError:
        raise InputError(f"broker: write host:port, such as localhost:9092, not {options.broker!r}") from None
    security = _security(options)
    cause = "no address given"
    for host, port, _ in hosts:
        try:
            connection = await create_conn(host, port, request_timeout_ms=CONNECT_SECONDS * 1000, **security)
        except (errors.SaslAuthenticationFailed, errors.AuthenticationFailedError):
            raise BrokerError(f"Kafka at {options.broker} refused the user name or password") from None
        except (errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError):
            raise BrokerError(f"Kafka at {options.broker} does not offer SASL {options.sasl_mechanism}") from None
        except ssl.SSLCertVerificationError as error:
            cause = f"its certificate is not trusted ({error.verify_message}); check ssl_ca_file"
        except TimeoutError:
            cause = f"no answer within {CONNECT_SECONDS} s"
        except (errors.KafkaError, ssl.SSLError, ConnectionResetError):
            cause = f"it closed the {options.protocol} connection; check security_protocol and the client certificate"
        except OSError as error:
            cause = f"{error.strerror or 'connection refused'}; is it running? Set --broker or FADECAST_BROKER"
        else:
            connection.close()
            return
    raise BrokerError(f"cannot reach Kafka at {options.broker}: {cause}")


@contextlib.contextmanager
def explained(options: KafkaOptions) -> Iterator[None]:
    """Turn a client's failure into one line, for the commands that do not retry."""
    try:
        yield
    except (errors.KafkaError, TimeoutError) as error:
        raise BrokerError(f"Kafka at {options.broker} failed: {describe(error)}") from None


def describe(error: BaseException) -> str:
    return "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__


def _connection(options: KafkaOptions) -> dict[str, Any]:
    return {"bootstrap_servers": options.broker, "client_id": "fadecast", **_security(options)}


@contextlib.asynccontextmanager
async def open_admin(options: KafkaOptions) -> AsyncIterator[AIOKafkaAdminClient]:
    admin = AIOKafkaAdminClient(**_connection(options))
    try:
        await admin.start()
        yield admin
    finally:
        await admin.close()


@contextlib.asynccontextmanager
async def open_consumer(options: KafkaOptions, **settings: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """A read-committed consumer that never commits or resets an offset by itself."""
    defaults = {"auto_offset_reset": "none", "consumer_timeout_ms": 5000, "isolation_level": "read_committed"}
    defaults["fetch_max_wait_ms"] = options.fetch_wait_ms
    consumer = AIOKafkaConsumer(enable_auto_commit=False, **_connection(options), **defaults | settings)
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            await consumer.start()
        # While one partition's records wait to be taken, a long poll for the others would hold up its next fetch.
        consumer._fetcher._prefetch_backoff = 3600
        yield consumer
    finally:
        try:
            await _try_briefly(consumer.stop())
        finally:
            await consumer._client.close()


@contextlib.asynccontextmanager
async def open_producer(options: KafkaOptions, transactional_id: str | None = None) -> AsyncIterator[AIOKafkaProducer]:
    """An idempotent producer. With a transactional id, starting it fences every earlier producer of that id.

    Closing it flushes nothing: await each send.
    """
    producer = AIOKafkaProducer(
        transactional_id=transactional_id,
        transaction_timeout_ms=300_000,  # a large checkpoint is one transaction
        enable_idempotence=True,
        max_batch_size=BATCH_BYTES,
        max_request_size=2**27,  # the topic's own limit decides
        retry_backoff_ms=50,
        **_connection(options),
    )
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            await producer.start()
        yield producer
    finally:
        # `stop` would wait for ever on a broker that is gone. The sender's first cancellation awaits its requests.
        sender = producer._sender.sender_task
        while sender and not sender.done():
            sender.cancel()
            await asyncio.wait([sender], timeout=0.05)
        await _try_briefly(producer.stop())
        await producer.client.close()


async def _try_briefly(closing: Any) -> None:
    """Close a client that may be broken, and whose own tasks may have been cancelled."""
    task = asyncio.ensure_future(closing)
    await asyncio.wait([task], timeout=3)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
