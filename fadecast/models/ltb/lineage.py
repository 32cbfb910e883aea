"""The groups in which parts are made, and tend to end."""

from collections.abc import Hashable, Iterable
from functools import lru_cache

from fadecast.models.features import canonical
from fadecast.models.ltb.parts import Part


def maker_of(part: Part) -> str:
    return canonical(part.manufacturer or "")


def family_of(part: Part) -> Hashable:
    return _family(part.manufacturer, part.family)


@lru_cache(maxsize=2**15)
def _family(manufacturer: str | None, family: str | None) -> tuple[str, str]:
    return canonical(manufacturer or ""), canonical(family or "")


def launch_of(part: Part) -> Hashable:
    """The family's parts that were introduced in the same month."""
    return family_of(part), part.introduced and (part.introduced.year, part.introduced.month)


def numbered(keys: Iterable[Hashable]) -> dict[Hashable, int]:
    return {key: number for number, key in enumerate(dict.fromkeys(keys))}
