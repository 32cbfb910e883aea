"""What `fadecast demo` feeds the embedded daemon, and how it shows the answers."""

import asyncio
import contextlib
import sys
import webbrowser
from collections.abc import AsyncIterator
from datetime import date

import polars as pl

from fadecast.cli.common import note
from fadecast.cli.records import print_records, summarise
from fadecast.daemon.app import free_port
from fadecast.daemon.embedded import Embedded, open_embedded
from fadecast.domain.equipment.sample import DEVICES, WEEKS, sample_readings
from fadecast.domain.supply.sample import sample_messages, sample_products
from fadecast.messages.reading_checks import OTHER_UNITS
from fadecast.settings import Settings
from fadecast.streams.kafka.record import ConsumerRecord
from fadecast.tables import read_table
from fadecast.tables.reader import Table
from fadecast.view.server import DEFAULT_PORT, serve_view

SECONDS_PER_WEEK = 0.4


def simulated_readings() -> Table:
    units = {unit.setting: pl.lit(unit.usual) for unit in OTHER_UNITS}
    readings = pl.DataFrame(sample_readings(date.today())).with_columns(**units)
    return read_table(readings, "readings")


async def show_once(settings: Settings, readings: Table | None, format: str) -> None:
    """Print every published forecast. Alerts and rejections go to standard error."""
    if readings is None:
        note("The readings are simulated.")
    forecasts = []
    async with open_embedded(settings) as embedded:
        async for record in embedded.feed("readings", (readings or simulated_readings()).messages()):
            kind = record.topic.removeprefix(settings.prefix)
            if kind == "forecasts":
                forecasts.append(record)
            elif kind in ("alerts", "rejected"):
                note(summarise(kind, record))
    print_records("forecasts", sorted(forecasts, key=lambda record: record.key), format)


async def show_live(settings: Settings, readings: Table | None, view_port: int | None, browser: bool) -> None:
    """Print what flows, and serve the fleet page until stopped."""
    host = settings.http_host
    port = free_port(host, DEFAULT_PORT if view_port is None else view_port, insist=view_port is not None)
    address = f"http://{host}:{port}/"
    async with open_embedded(settings) as embedded:
        page = asyncio.create_task(serve_view(embedded.daemon.settings, host, port))
        try:
            while not embedded.daemon.worker.ready:
                await embedded.pause(0.1)
            note(f"Fleet page: {address}   Embedded broker: {embedded.daemon.settings.broker}")
            if browser and sys.stdout.isatty():
                webbrowser.open(address)
            flow = embedded.feed("readings", readings.messages()) if readings else _simulate(embedded)
            async for record in flow:
                _show(settings, record)
            note(f"All readings are in. The fleet page stays at {address} until you press Ctrl-C.")
            while not page.done():
                await embedded.pause(1)
                for record in await embedded.published():
                    _show(settings, record)
        finally:
            page.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await page


async def _simulate(embedded: Embedded) -> AsyncIterator[ConsumerRecord]:
    note(f"The data is simulated: {DEVICES} LEDs over {WEEKS} weeks, and three products. One forecast in 20 is shown.")
    messages = list(simulated_readings().messages())
    for start in range(0, len(messages), DEVICES):
        async for record in embedded.feed("readings", messages[start : start + DEVICES]):
            if not record.topic.endswith(("forecasts", "units")) or record.offset % 20 == 0:
                yield record
        await embedded.pause(SECONDS_PER_WEEK)
    for kind, sample in [*sample_messages(date.today()).items(), *sample_products(date.today()).items()]:
        async for record in embedded.feed(kind, sample):
            yield record


def _show(settings: Settings, record: ConsumerRecord) -> None:
    kind = record.topic.removeprefix(settings.prefix)
    if kind != "ltb":  # a whole catalog would bury the rest
        print(summarise(kind, record), flush=True)
