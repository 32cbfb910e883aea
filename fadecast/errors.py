"""Errors that a user can act on. The command line prints them as one line, with no traceback."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class FadecastError(Exception):
    """Something the user can put right. The message names the cause and, where there is one, the remedy."""


class InputError(FadecastError, ValueError):
    """A file, message, model or setting that cannot be used as it is."""


class BrokerError(FadecastError):
    """Kafka cannot be reached, refuses us, or is set up in a way that would lose data."""


class StateError(FadecastError):
    """What a worker stored cannot be loaded. Trying again would not help."""


def explain(error: "ValidationError") -> str:
    """One line that names each field at fault. It never quotes a value, which may be a secret."""
    faults = []
    for fault in error.errors(include_url=False, include_input=False)[:5]:
        field = ".".join(map(str, fault["loc"]))
        text = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {text}" if field else text)
    return "; ".join(faults)
