"""Messages as collectors send them: plain JSON, Telegraf, Kafka Connect, and JSON in Schema Registry framing."""

from typing import Any

from pydantic_core import from_json

from fadecast import limits
from fadecast.errors import InputError

REGISTRY_HEADER_BYTES = 5  # a zero byte, then the schema's id


class Refusal(InputError):
    """A message that cannot be opened. `reason` is the label of its rejection."""

    def __init__(self, reason: str, detail: str) -> None:
        super().__init__(detail)
        self.reason = reason


def unwrap(value: bytes | None) -> list[dict[str, Any]]:
    """The plain objects in a message: one, or several from a Telegraf batch or a JSON array.

    A Telegraf metric becomes its tags and fields together, with its timestamp as `time`. Raises `Refusal`.
    """
    if not value:
        raise Refusal("malformed", "the message is empty")
    if len(value) > limits.MESSAGE_BYTES:
        raise Refusal("too_large", f"the message has {len(value):,} bytes, and the limit is {limits.MESSAGE_BYTES:,}")
    framed = value[0] == 0
    try:
        content = from_json(value[REGISTRY_HEADER_BYTES:] if framed else value.removeprefix(b"\xef\xbb\xbf"))
    except ValueError as error:
        if "recursion" in str(error):
            raise _too_deep() from None
        what = "has Schema Registry framing around something other than JSON" if framed else "is not JSON"
        raise Refusal("malformed", f"the message {what}: {error}") from None
    if value.count(b"{") + value.count(b"[") > limits.NESTING:
        _check_depth(content)
    return _opened(content)


def _opened(content: Any) -> list[dict[str, Any]]:
    match content:
        case {"schema": _, "payload": payload}:
            return _opened(payload)
        case {"metrics": [_, *_] as items} | ([_, *_] as items):
            return [plain for item in items for plain in _opened(item)]
        case {"fields": dict(fields)} if isinstance(tags := content.get("tags") or {}, dict):
            stamp = {"time": content["timestamp"]} if "timestamp" in content else {}
            return [stamp | tags | fields]
        case dict():
            return [content]
    raise Refusal("malformed", "the message holds no JSON object")


def _check_depth(content: Any) -> None:
    level = [content]
    for _ in range(limits.NESTING):
        inner = (item for outer in level for item in (outer.values() if isinstance(outer, dict) else outer))
        level = [item for item in inner if isinstance(item, dict | list)]
    if level:
        raise _too_deep()


def _too_deep() -> Refusal:
    return Refusal("too_large", f"the message is nested more than {limits.NESTING} levels deep")
