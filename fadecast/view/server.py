"""Serves the fleet page from the output topics. It only reads, and joins no consumer group."""

import asyncio
import ipaddress
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable, Collection

from aiohttp import web
from aiohttp.typedefs import Handler

from fadecast.errors import BrokerError, InputError
from fadecast.streams.kafka.clients import probe
from fadecast.streams.kafka.follow import follow
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.view import assets
from fadecast.view.contents import KINDS, Contents, page_json

DEFAULT_PORT = 8067
RETRY_SECONDS = 5.0
PROBE_SECONDS = 15.0
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}

Batches = AsyncIterator[list[tuple[str, bytes | None, bytes | None]]]
log = logging.getLogger(__name__)


class Follower:
    """Keeps a fleet up to date with the topics, and knows whether it is."""

    def __init__(self, read: Callable[[], Batches]) -> None:
        self.fleet = Contents()
        self.loading = True
        self.error: str | None = None
        self._read = read
        self._run = secrets.token_hex(4)

    async def run(self) -> None:
        while True:
            try:
                await self._follow()
            except BrokerError as error:
                if str(error) != self.error:
                    log.warning("%s. Trying again.", error)
                self.error = str(error)
            await asyncio.sleep(RETRY_SECONDS)

    async def _follow(self) -> None:
        """Read from the start. The fleet shows once it has caught up, since the backlog's figures are stale."""
        fleet = Contents()
        async for batch in self._read():
            fleet.take(batch)
            self.error = None
            if self.fleet is not fleet:
                self.loading = bool(batch)
                if not batch:
                    self.fleet, self._run = fleet, secrets.token_hex(4)
            await asyncio.sleep(0)

    def status(self) -> dict[str, object]:
        """Small enough to poll. The version changes whenever the fleet does."""
        return {"version": f"{self._run}-{self.fleet.taken}", "loading": self.loading, "error": self.error}


async def _read_topics(options: KafkaOptions) -> Batches:
    """A consumer waits out a lost broker in silence, so the broker is asked directly whenever the topics are quiet."""
    heard = time.monotonic()
    async for batch in follow(options, KINDS):
        yield batch
        if batch:
            heard = time.monotonic()
        elif time.monotonic() - heard > PROBE_SECONDS:
            await probe(options)
            heard = time.monotonic()


def make_app(follower: Follower, names: Collection[str] = ()) -> web.Application:
    """The page answers to IP addresses, to localhost and to `names`."""
    allowed = {"localhost", *(name.lower() for name in names)}
    files = {path.name: path for path in [assets.STYLE, assets.PLOTLY, *assets.SCRIPTS]}
    scripts = "".join(f'<script src="static/{script.name}"></script>' for script in assets.SCRIPTS)
    html = assets.page(f'<link rel="stylesheet" href="static/{assets.STYLE.name}">', scripts)

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site could otherwise point its own name at this address, and read the page through the browser.
        name = request.url.host or ""
        if name not in allowed and not _is_address(name):
            raise web.HTTPForbidden(text=f"To use this name, start `fadecast view` with --allow-host {name}")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    async def index(request: web.Request) -> web.Response:
        return web.Response(text=html, content_type="text/html")

    async def static(request: web.Request) -> web.FileResponse:
        path = files.get(request.match_info["name"])
        if path is None:
            raise web.HTTPNotFound
        return web.FileResponse(path)

    async def status(request: web.Request) -> web.Response:
        return _json(follower.status())

    async def overview(request: web.Request) -> web.Response:
        return _json({"tables": follower.fleet.tables(), "unreadable": follower.fleet.unreadable})

    async def detail(request: web.Request) -> web.Response:
        try:
            return _json(follower.fleet.detail(request.query["kind"], request.query["key"]))
        except KeyError:
            return _json(None)

    app = web.Application(middlewares=[guard])
    routes = {"/": index, "/static/{name}": static, "/status": status, "/overview": overview, "/detail": detail}
    app.add_routes(web.get(path, handler) for path, handler in routes.items())
    return app


async def serve_view(
    settings: KafkaOptions,
    host: str,
    port: int,
    *,
    names: Collection[str] = (),
    started: Callable[[str], object] | None = None,
) -> None:
    """Run until cancelled. `started` gets the page's URL. A broker that is away only shows on the page."""
    follower = Follower(lambda: _read_topics(settings))
    runner = web.AppRunner(make_app(follower, [host, *names]), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise InputError(f"cannot serve the fleet page on {host}:{port}: {error.strerror}") from None
        if started:
            shown = f"[{host}]" if ":" in host else host
            started(f"http://{shown}:{runner.addresses[0][1]}/")
        await follower.run()
    finally:
        await runner.cleanup()


def _json(value: object) -> web.Response:
    return web.Response(body=page_json(value), content_type="application/json")


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
