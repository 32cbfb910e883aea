"""Headless Chromium, and a fleet page whose topics a test writes to."""

import asyncio
import queue
import shutil
import threading
from contextlib import contextmanager

from aiohttp.test_utils import TestServer
from playwright.sync_api import expect, sync_playwright

from fadecast.view.follower import Follower
from fadecast.view.pulse import Pulse
from fadecast.view.server import make_app

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@contextmanager
def serving(*batches, pulse=None):
    """Yields the page's URL, and a function that takes the next batch of records or an error to raise."""
    waiting, ready = queue.SimpleQueue(), queue.SimpleQueue()

    async def read():
        while True:
            if waiting.empty():
                await asyncio.sleep(0.02)
            elif isinstance(batch := waiting.get(), Exception):
                raise batch
            else:
                yield batch

    async def serve():
        follower = Follower(read, pulse or Pulse(), retry_seconds=0)
        async with TestServer(make_app(follower)) as server:
            task = asyncio.create_task(follower.run())
            ready.put((str(server.make_url("/")), asyncio.get_running_loop(), task))
            await asyncio.wait([task])

    for batch in batches:
        waiting.put(batch)
    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    url, loop, task = ready.get(timeout=60)
    try:
        yield url, waiting.put
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
