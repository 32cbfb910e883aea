"""The formats of a model file. Every file that a release has written opens in every later one."""

import json
from collections.abc import Callable
from typing import Any

import pydantic_core

from fadecast.errors import InputError

Document = dict[str, Any]

# The fields that format 2 added, at the values under which a model forecasts as it did without them.
_ADDED_IN_2: Document = {"extrapolation": None, "bank": None, "learned": False}
_ADDED_TO_WEAR_IN_2: Document = {"early_onset": 0.0, "shape_by_clock": False}


def _from_1_to_2(document: Document) -> Document:
    if isinstance(document.get("wear"), dict):
        document = document | {"wear": document["wear"] | _ADDED_TO_WEAR_IN_2}
    return document | _ADDED_IN_2 | {"format": 2}


MIGRATIONS: list[Callable[[Document], Document]] = [_from_1_to_2]
"""The first takes format 1 to format 2, and so on."""
NEWEST = len(MIGRATIONS) + 1


def upgraded(text: bytes) -> Document:
    """A model file's JSON, in the newest format."""
    try:
        document = pydantic_core.from_json(text.decode("utf-8-sig", "replace"))
    except ValueError as error:
        raise InputError(f"not a light model: it is not JSON ({error})") from None
    if not isinstance(document, dict):
        raise InputError("not a light model: it is not a JSON object")
    found = document.get("format", 1)
    if isinstance(found, float) and found.is_integer():
        found = document["format"] = int(found)
    if type(found) is not int or found < 1:
        raise InputError(f"not a light model: its format is {json.dumps(found)[:40]}, not a whole number from 1")
    if found > NEWEST:
        raise InputError(
            f"a light model of format {found}, and this release reads formats up to {NEWEST}. Upgrade fadecast"
        )
    for migrate in MIGRATIONS[found - 1 :]:
        document = migrate(document)
    return document


def in_oldest_format(document: Document) -> bytes:
    """The model as the oldest format that can hold it would write it, so that a migration changes no version."""
    first = _without(document, _ADDED_IN_2) | {"format": 1, "wear": _without(document["wear"], _ADDED_TO_WEAR_IN_2)}
    return pydantic_core.to_json(first if _from_1_to_2(first) == document else document)


def _without(document: Document, added: Document) -> Document:
    return {name: value for name, value in document.items() if name not in added}
