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
from fadecast.view.server import make_app, serve_view

FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@contextmanager
def serving(*batches, pulse=None):
    """Yields the page's URL, and a function that takes the next batch of records or an error to raise."""
    waiting = queue.SimpleQueue()

    async def read():
        while True:
            if waiting.empty():
                await asyncio.sleep(0.02)
            elif isinstance(batch := waiting.get(), Exception):
                raise batch
            else:
                yield batch

    async def serve(started):
        follower = Follower(read, pulse or Pulse(), retry_seconds=0)
        async with TestServer(make_app(follower)) as server:
            started(str(server.make_url("/")))
            await follower.run()

    for batch in batches:
        waiting.put(batch)
    with _in_thread(serve) as url:
        yield url, waiting.put


def viewing(settings):
    """Yields the URL of a page that follows real Kafka, in this process."""
    return _in_thread(lambda started: serve_view(settings, "127.0.0.1", 0, started=started))


@contextmanager
def _in_thread(serve):
    """`serve` takes a function to call with its URL, and runs until it is cancelled."""
    ready = queue.SimpleQueue()

    async def run():
        task = asyncio.create_task(serve(lambda url: ready.put((url, asyncio.get_running_loop(), task))))
        await asyncio.wait([task])

    thread = threading.Thread(target=asyncio.run, args=[run()])
    thread.start()
    url, loop, task = ready.get(timeout=60)
    try:
        yield url
    finally:
        loop.call_soon_threadsafe(task.cancel)
        thread.join()
