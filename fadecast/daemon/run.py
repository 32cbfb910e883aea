"""`fadecast run`."""

import asyncio

from fadecast.api.model_files import load_model
from fadecast.daemon.app import open_daemon
from fadecast.domain.devices.policy import is_generic
from fadecast.settings import Settings
from fadecast.streams.kafka.follow import read_backlog
from fadecast.streams.kafka.models import model_message
from fadecast.streams.kafka.topics import Topics, ensure_topics
from fadecast.streams.kafka.writer import send_messages


async def run(settings: Settings) -> None:
    topics = await ensure_topics(settings)
    await publish_model(settings, topics)
    async with open_daemon(settings, topics) as daemon:
        await asyncio.shield(daemon.running)


async def publish_model(settings: Settings, topics: Topics) -> None:
    """Make the settings' model the default, unless it was before: a restart must not undo a model sent since."""
    if settings.model and not is_generic(settings.model):
        key, value = model_message(load_model(settings.model))
        if key not in {record.key async for record in read_backlog(settings, ["models"])}:
            await send_messages(settings, topics, "models", [(key, value)])
