"""aiokafka clients made from the settings, and what their failures mean."""

import asyncio
import contextlib
import ssl
from collections.abc import AsyncIterator, Iterator
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.conn import collect_hosts, create_conn

from fadecast.errors import BrokerError, InputError
from fadecast.streams.kafka import packing, unpacking  # noqa: F401, since it takes effect on import
from fadecast.streams.kafka.admin import Admin
from fadecast.streams.kafka.checks import TRANSACTION_TIMEOUTS_MS
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.repairs import CONNECT_SECONDS
from fadecast.streams.kafka.security import security
from fadecast.streams.kafka.tokens import TokenError

BATCH_BYTES = 950_000  # under a broker's default limit of 1 MiB
DEADLINE_SECONDS = 30  # aiokafka retries most calls for ever
REQUEST_SECONDS = 10  # then a broker counts as frozen, and the client turns to another
# IllegalOperation comes from a producer that was fenced in mid-transaction.
TRANSIENT = (errors.KafkaError, errors.IllegalOperation, OSError, TimeoutError)
CODEC_REFUSED = (packing.UnsupportedCompressionError, errors.UnsupportedForMessageFormatError)
NO_COORDINATOR = (
    "Kafka has no coordinator for transactions or groups. If it has fewer than three brokers, set "
    "transaction.state.log.replication.factor=1, transaction.state.log.min.isr=1 and "
    "offsets.topic.replication.factor=1 on them"
)


class BrokerAwayError(BrokerError):
    """Kafka does not answer. Unlike a wrong setting, that may pass."""


async def probe(options: KafkaOptions) -> None:
    """Raise a BrokerError that names the cause unless a broker lets us in. aiokafka's own error hides the cause."""
    try:
        hosts = collect_hosts(options.broker, randomize=False)
    except ValueError:
        raise InputError(f"broker: write host:port, such as localhost:9092, not {options.broker!r}") from None
    attempts = [asyncio.create_task(_obstacle(options, host, port)) for host, port, _ in hosts]
    cause: str | None = "no address given"
    try:
        for attempt in asyncio.as_completed(attempts):
            if (cause := await attempt) is None:
                return
    finally:
        for task in attempts:
            task.cancel()
        await asyncio.gather(*attempts, return_exceptions=True)
    raise BrokerAwayError(f"cannot reach Kafka at {options.broker}: {cause}")


async def _obstacle(options: KafkaOptions, host: str, port: int) -> str | None:
    """Why one broker cannot be reached, if so. It raises what would be the same for every broker."""
    try:
        connection = await create_conn(host, port, **security(options))
    except TokenError as error:
        raise BrokerAwayError(f"cannot sign in to Kafka: {error.args[0]}") from None
    except (errors.SaslAuthenticationFailed, errors.AuthenticationFailedError):
        what = "the token; check its audience, scope and rights" if options.uses_tokens else "the user name or password"
        raise BrokerError(f"Kafka at {options.broker} refused {what}") from None
    except (errors.UnsupportedSaslMechanismError, errors.IllegalSaslStateError):
        raise BrokerError(f"Kafka at {options.broker} does not offer SASL {options.mechanism}") from None
    except ssl.SSLCertVerificationError as error:
        return f"its certificate is not trusted ({error.verify_message}); check ssl_ca_file"
    except TimeoutError:
        return f"no answer within {CONNECT_SECONDS} s"
    except (errors.KafkaError, ssl.SSLError, ConnectionResetError):
        return f"it closed the {options.protocol} connection; check security_protocol and the client certificate"
    except OSError as error:
        return f"{error.strerror or 'connection refused'}; is it running? Set --broker or FADECAST_BROKER"
    connection.close()
    return None


@contextlib.contextmanager
def explained(options: KafkaOptions) -> Iterator[None]:
    """Turn a client's failure into one line, for the commands that do not retry."""
    try:
        yield
    except (errors.KafkaError, TimeoutError) as error:
        kind = BrokerError if is_refusal(error) else BrokerAwayError
        raise kind(f"Kafka at {options.broker} failed: {describe(error)}") from None


def is_refusal(error: BaseException) -> bool:
    """Waiting does not mend missing rights, a session that the broker will not grant, or a codec that it lacks."""
    name = type(error).__name__
    return isinstance(error, CODEC_REFUSED) or "Authorization" in name or "InvalidSessionTimeout" in name


def describe(error: BaseException) -> str:
    if isinstance(error, CODEC_REFUSED):
        return "it does not take this compression: set `compression` to gzip or none"
    return str(error) or ("no answer in time" if isinstance(error, TimeoutError) else type(error).__name__)


def _connection(options: KafkaOptions) -> dict[str, Any]:
    return {"bootstrap_servers": options.broker, "client_id": "fadecast", **security(options)}


@contextlib.asynccontextmanager
async def open_admin(options: KafkaOptions) -> AsyncIterator[Admin]:
    admin = Admin(request_timeout_ms=REQUEST_SECONDS * 1000, **_connection(options))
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
    defaults["request_timeout_ms"] = options.fetch_wait_ms + REQUEST_SECONDS * 1000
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
    for timeout_ms in TRANSACTION_TIMEOUTS_MS:
        producer = AIOKafkaProducer(
            transactional_id=transactional_id,
            transaction_timeout_ms=timeout_ms,
            enable_idempotence=True,
            compression_type=None if options.compression == "none" else options.compression,
            max_batch_size=BATCH_BYTES,
            max_request_size=2**27,  # the topic's own limit decides
            retry_backoff_ms=50,
            request_timeout_ms=REQUEST_SECONDS * 1000,
            **_connection(options),
        )
        try:
            if await _started(producer, transactional=transactional_id is not None):
                yield producer
                return
        finally:
            await _close(producer)
    raise BrokerError(
        f"Kafka has transaction.max.timeout.ms under {timeout_ms}, too short for a checkpoint: "
        f"set it to {TRANSACTION_TIMEOUTS_MS[0]} or more on the brokers"
    )


async def _started(producer: AIOKafkaProducer, *, transactional: bool) -> bool:
    """False if the broker does not grant transactions of that length."""
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            await producer.start()
    except errors.InvalidTransactionTimeout:
        return False
    except TimeoutError:
        if transactional and producer.client.cluster.brokers():
            raise TimeoutError(NO_COORDINATOR) from None
        raise
    return True


async def _close(producer: AIOKafkaProducer) -> None:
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
