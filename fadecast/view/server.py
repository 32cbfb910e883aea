"""Serves the fleet page from the output topics. It only reads, and joins no consumer group."""

import asyncio
import gzip
import ipaddress
from collections.abc import Callable, Collection

from aiohttp import web
from aiohttp.typedefs import Handler

from fadecast.errors import InputError
from fadecast.streams.kafka.options import KafkaOptions
from fadecast.view import assets
from fadecast.view.contents import page_json
from fadecast.view.follower import Follower
from fadecast.view.pulse import Pulse
from fadecast.view.reading import read_topics

DEFAULT_PORT = 8067
RETRY_SECONDS = 5.0
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def make_app(follower: Follower, names: Collection[str] = ()) -> web.Application:
    """The page answers to IP addresses, to localhost and to `names`."""
    allowed = {"localhost", *(name.lower() for name in names)}
    html = assets.live_page()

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
        path = assets.SERVED.get(request.match_info["name"])
        if path is None:
            raise web.HTTPNotFound
        return web.FileResponse(path)

    async def status(request: web.Request) -> web.Response:
        return _json(follower.status())

    async def overview(request: web.Request) -> web.Response:
        response = web.Response(body=follower.overview(), content_type="application/json")
        if "gzip" in request.headers.get("Accept-Encoding", "") and not _is_local(request):
            response.body = await asyncio.to_thread(gzip.compress, follower.overview(), compresslevel=1)
            response.headers["Content-Encoding"] = "gzip"
        return response

    async def detail(request: web.Request) -> web.Response:
        try:
            return _json(follower.detail(request.query["kind"], request.query["key"]))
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
    pulse = Pulse(settings.tick_seconds)
    follower = Follower(lambda: read_topics(settings, pulse), pulse, RETRY_SECONDS)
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


def _is_local(request: web.Request) -> bool:
    return _is_address(remote := request.remote or "") and ipaddress.ip_address(remote).is_loopback


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True
