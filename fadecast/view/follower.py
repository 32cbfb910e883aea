"""Keeps the page's contents up to date with the topics, and knows whether they are."""

import asyncio
import contextlib
import logging
import secrets
from collections.abc import AsyncGenerator, Callable
from typing import Any

from fadecast.errors import BrokerError
from fadecast.streams.kafka.follow import NoTopicError, TopicChangedError
from fadecast.view.contents import Contents, page_json
from fadecast.view.devices import Devices, Entry
from fadecast.view.pulse import Pulse

log = logging.getLogger(__name__)


class Follower:
    def __init__(
        self, read: Callable[[], AsyncGenerator[list[Entry], None]], pulse: Pulse, retry_seconds: float
    ) -> None:
        """`read` gives the topics' records in batches, with an empty one when it has caught up."""
        self.loading = True
        self.error: str | None = None
        self._read = read
        self._pulse = pulse
        self._retry_seconds = retry_seconds
        self._overview = "", b""  # the last that was asked for, after its version
        self._show(Contents(), Devices())

    async def run(self) -> None:
        while True:
            try:
                await self._follow()
            except TopicChangedError as change:
                log.info("%s. Reading the topics again.", change)
                self._show(Contents(), Devices())
                self.loading = True
                continue
            except BrokerError as error:
                if str(error) != self.error:
                    log.warning("%s. Trying again.", error)
                self.error = str(error)
                if isinstance(error, NoTopicError):  # what a lost broker held is still true, but this is not
                    self._show(Contents(), Devices())
            await asyncio.sleep(self._retry_seconds)

    async def _follow(self) -> None:
        """The contents show once they have caught up, since the backlog's figures are stale."""
        contents, devices = Contents(), Devices()
        async with contextlib.aclosing(self._read()) as batches:
            async for batch in batches:
                self.error = None
                contents.take(devices.take(batch))
                self.loading = bool(batch) and self._contents is not contents
                if not self.loading:
                    contents.take(devices.news())
                    if self._contents is not contents:
                        self._show(contents, devices)
                await asyncio.sleep(0)

    def _show(self, contents: Contents, devices: Devices) -> None:
        self._contents, self._devices, self._run = contents, devices, secrets.token_hex(4)

    @property
    def version(self) -> str:
        """It changes whenever the contents do."""
        return f"{self._run}-{self._contents.taken + self._devices.taken}"

    def status(self) -> dict[str, object]:
        """Small enough to poll."""
        status = {"version": self.version, "loading": self.loading, "error": self.error, **self._pulse.status()}
        return status | {"daemon": "unknown"} if self.error or self.loading else status

    def overview(self) -> bytes:
        if self._overview[0] != self.version:
            self._overview = self.version, page_json(self._contents.overview(self._devices.scores))
        return self._overview[1]

    def detail(self, kind: str, key: str) -> dict[str, Any]:
        """Raises KeyError where there is no such row."""
        detail = self._contents.detail(kind, key)
        return detail | {"chart": self._devices.chart(key)} if kind == "forecasts" else detail
