"""The wear filter before each device's last measurement, kept so that a reading need not run it over the whole ring.

An entry holds the very numbers that the ring would give, so no result depends on what is cached, and none of it is
stored. Only a partition's first devices have an entry of their own. The others share the last, and so a large fleet
pays with a little time for a seventh less memory.
"""

from fadecast.domain.devices import ring
from fadecast.domain.devices.records import Array, CachedFilter, Device
from fadecast.models.light.wear import inner


@inner
def entry_of(filters: Array, slot: int) -> CachedFilter:
    cached = filters[min(slot, len(filters) - 1)]
    if cached.slot != slot:
        cached.slot, cached.is_filled = slot, False
    return cached


@inner
def filter_now(cached: CachedFilter, device: Device, p: Array, state: Array) -> None:
    """As `ring.filter_now`."""
    if cached.is_filled and cached.ring_edits == device.ring_edits:
        ring.copy_filter(cached.state, state)
    else:
        ring.filter_before_last(device, p, state)
        keep(cached, device, state)
    ring.observe_last(device, p, state)


@inner
def keep(cached: CachedFilter, device: Device, state: Array) -> None:
    ring.copy_filter(state, cached.state)
    cached.ring_edits, cached.is_filled = device.ring_edits, True
