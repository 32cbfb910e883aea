"""The Faust app that hosts a worker, with its metrics and health pages.

Faust gives the life cycle and the web server. The data path is the batch loop in `streams.kafka`, run as a Faust
service: Faust's own agents and tables are far slower, and can lose or repeat messages.
"""

import asyncio
import contextlib
import gc
import logging
import socket
import sys
from collections.abc import AsyncIterator

from fadecast.daemon.alertmanager import forward_alerts
from fadecast.daemon.host import Host, Request, Response, Service, View
from fadecast.daemon.metrics import CONTENT_TYPE, Metrics
from fadecast.daemon.settings_watch import SettingsWatch
from fadecast.daemon.warm_up import warm_up
from fadecast.domain.devices.policy import is_generic
from fadecast.errors import BrokerError, InputError
from fadecast.settings import Settings
from fadecast.streams.kafka.digests import keep_digests
from fadecast.streams.kafka.follow import follow_records
from fadecast.streams.kafka.runner import in_daemon_thread
from fadecast.streams.kafka.topics import Topics
from fadecast.streams.kafka.worker import Worker

log = logging.getLogger(__package__)

# While a training runs Python in another thread, the readings wait this long after each call that lets go of the GIL.
SWITCH_SECONDS = 0.0005


class Daemon(Service):
    def __init__(self, settings: Settings, topics: Topics) -> None:
        super().__init__()
        self.settings = settings
        self.settings_watch = SettingsWatch(settings)
        self._durable = topics.durable
        self.metrics = Metrics(gauges=lambda: self.worker.gauges() | self.settings_watch.gauges)
        self.worker: Worker = Worker(
            settings,
            topics,
            settings.policies(),
            is_generic(settings.model),
            self.metrics.count,
            self.metrics.observe_latency,
        )
        self._working = False

    async def on_start(self) -> None:
        self.running = asyncio.create_task(self._run())
        if self._durable:
            self.add_future(self.settings_watch.run())
            self.add_future(keep_digests(self.settings, lambda: self.worker.owns_supply))
        if self.settings.alertmanager_url:
            self.add_future(self._forward_alerts())

    async def on_stop(self) -> None:
        self.worker.stop()
        if not self._working:
            self.running.cancel()
        await asyncio.wait([self.running])

    async def _run(self) -> None:
        log.info("loading the kernels; the first start compiles them, which takes a while")
        await in_daemon_thread(lambda: warm_up(self.settings.policies()))
        gc.freeze()  # all that has been loaded stays, so no collection need look at it again
        sys.setswitchinterval(SWITCH_SECONDS)
        self._working = True
        await self.worker.run()

    async def _forward_alerts(self) -> None:
        """The owner of the supply partition forwards for all workers."""
        while True:
            if self.worker.owns_supply:
                try:
                    await forward_alerts(str(self.settings.alertmanager_url), self._alerts(), self.metrics.count)
                except BrokerError as error:
                    log.warning("%s", error)
            await asyncio.sleep(1)

    async def _alerts(self) -> AsyncIterator[list[bytes]]:
        values: list[bytes] = []
        caught_up = False
        async with contextlib.aclosing(follow_records(self.settings, ["alerts"])) as batches:
            async for records in batches:
                if not self.worker.owns_supply:
                    return
                values += (record.value for record in records if record.value)
                if caught_up := caught_up or not records:
                    yield values
                    values = []


def free_port(host: str, port: int, *, insist: bool) -> int:
    """The port if it is free. Otherwise any free one, unless the user asked for this very port."""
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as server:
            return server.getsockname()[1]
    except OSError as error:
        if insist:
            raise InputError(f"cannot listen on {host}:{port}: {error.strerror}") from None
        return free_port(host, 0, insist=True)


@contextlib.asynccontextmanager
async def open_daemon(settings: Settings, topics: Topics) -> AsyncIterator[Daemon]:
    """A running daemon, which stops cleanly when the block ends. Await its `running` to learn of a failure."""
    host = settings.http_host
    port = free_port(host, settings.http_port, insist="http_port" in settings.model_fields_set)
    app = Host(host, port)
    daemon = Daemon(settings, topics)
    app.service(daemon)

    @app.page("/metrics")
    async def metrics(view: View, request: Request) -> Response:
        return view.bytes(daemon.metrics.render(), headers={"Content-Type": CONTENT_TYPE})

    @app.page("/live")
    async def live(view: View, request: Request) -> Response:
        return view.text("live\n")

    @app.page("/ready")
    async def ready(view: View, request: Request) -> Response:
        return view.text("ready\n") if daemon.worker.ready else view.text("not ready\n", status=503)

    await app.start()
    log.info("metrics on http://%s:%d/metrics", host, port)
    try:
        yield daemon
    finally:
        await app.stop()
