"""How a producer compresses. Importing this module applies it to every producer.

aiokafka takes no level, and its own is zstd's third. On forecasts the first is half as dear, and packs them tighter.
"""

import zstandard
from aiokafka import errors
from aiokafka.record._crecords import default_records

# A small table of matches stays in the processor's cache, and a forecast's best match is the one just before it.
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(1, window_log=17, hash_log=10, min_match=7)


class UnsupportedCompressionError(errors.BrokerResponseError):
    """aiokafka does not know this code."""

    errno = 76
    message = "UNSUPPORTED_COMPRESSION_TYPE"


def compress(data: bytes | memoryview) -> bytes:
    return zstandard.ZstdCompressor(compression_params=_PARAMETERS).compress(data)


default_records.zstd_encode = compress
errors.kafka_errors[UnsupportedCompressionError.errno] = UnsupportedCompressionError
