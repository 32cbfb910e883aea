"""Noticing a topic's settings change for the worse while a worker runs."""

import asyncio
import logging

from fadecast.errors import BrokerError
from fadecast.messages.outputs import Series
from fadecast.streams.kafka.checks import merged
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.streams.kafka.topics import topic_faults

log = logging.getLogger(__name__)

CHECK_SECONDS = 600
UNSAFE = ("unsafe_topic_settings", "")


class SettingsWatch:
    """It only reports: a worker that stopped would leave input waiting on a topic that may delete it."""

    def __init__(self, options: KafkaOptions) -> None:
        self.gauges: dict[Series, float] = {UNSAFE: 0}
        self._options = options

    async def run(self) -> None:
        while True:
            await asyncio.sleep(CHECK_SECONDS)
            await self.check()

    async def check(self) -> None:
        try:
            faults = await topic_faults(self._options)
        except BrokerError as error:
            log.warning("cannot check the topics' settings: %s", error)
            return
        self.gauges[UNSAFE] = len(faults)
        for fault in merged(faults):
            log.error("%s", fault)
