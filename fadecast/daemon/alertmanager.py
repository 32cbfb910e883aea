"""Forwards the alerts topic to Alertmanager.

Alertmanager keeps alerts in memory only, each until its `endsAt`. So an open episode is posted again and again with a
lease that outlasts a restart of the worker, and a cleared one is posted once with an end of now.
"""

import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

import aiohttp
from pydantic import ValidationError
from yarl import URL

from fadecast.errors import explain
from fadecast.messages.alerts import Alert
from fadecast.messages.outputs import Series

LEASE = timedelta(minutes=10)
REFRESH_SECONDS = 60.0
RETRY_SECONDS = 5.0
TIMEOUT_SECONDS = 10.0
ALERTS_PER_POST = 200
LABELS = {"kind", "severity", "device_id", "part_number", "site", "unit_id", "lot"}

log = logging.getLogger(__name__)


class _Episode(NamedTuple):
    """Alertmanager tells alerts apart by their labels, so an episode keeps those that it was raised with."""

    labels: dict[str, str]
    summary: str
    started: datetime
    ended: datetime | None = None

    @classmethod
    def begin(cls, alert: Alert, now: datetime) -> "_Episode":
        labels = alert.model_dump(include=LABELS, exclude_none=True)
        name = "Fadecast" + alert.kind.title().replace("_", "")
        return cls({"alertname": name, "episode": alert.id, **labels}, alert.message, now)

    def postable(self, now: datetime) -> dict[str, Any]:
        return {
            "labels": self.labels,
            "annotations": {"summary": self.summary},
            "startsAt": self.started.isoformat(),
            "endsAt": (self.ended or now + LEASE).isoformat(),
        }


class _Outbox:
    """The open episodes, and the episodes that Alertmanager has yet to hear of, oldest first."""

    def __init__(self) -> None:
        self.open: dict[str, _Episode] = {}
        self.unsent: dict[str, _Episode] = {}

    def take(self, values: list[bytes], now: datetime) -> None:
        for value in values:
            try:
                alert = Alert.model_validate_json(value)
            except ValidationError as error:
                log.warning("A message on the alerts topic is not an alert and is not forwarded: %s", explain(error))
                continue
            if alert.state == "raised":
                self.open[alert.id] = self.unsent[alert.id] = self.open.get(alert.id) or _Episode.begin(alert, now)
            elif episode := self.open.pop(alert.id, None):
                self.unsent[alert.id] = episode._replace(ended=now)

    def refresh(self, now: datetime) -> None:
        """Queue every open episode. One that ended a lease ago has lapsed in Alertmanager and needs no post."""
        ended = {key: episode for key, episode in self.unsent.items() if episode.ended and episode.ended > now - LEASE}
        self.unsent = ended | self.open


async def forward_alerts(
    url: str, alerts: AsyncIterator[list[bytes]], count: Callable[[Mapping[Series, float]], None]
) -> None:
    """Run until `alerts` ends. Its first batch is the topic's whole backlog, and it yields about once a second.

    A failed post is counted, logged once per outage and tried again. It never raises.
    """
    endpoint = URL(url).joinpath("api/v2/alerts")
    address = f"{endpoint.host}:{endpoint.port}"  # the rest of the URL may hold a secret
    outbox = _Outbox()
    outbox.take(await anext(alerts, []), datetime.now(UTC))
    outbox.unsent.clear()  # episodes that are over would be announced as resolved a second time
    refresh_at = retry_at = 0.0
    last_failure = None
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS)) as session:
        async for values in alerts:
            outbox.take(values, datetime.now(UTC))
            if time.monotonic() >= refresh_at:
                outbox.refresh(datetime.now(UTC))
                refresh_at = time.monotonic() + REFRESH_SECONDS
            while outbox.unsent and time.monotonic() >= retry_at:
                keys = list(islice(outbox.unsent, ALERTS_PER_POST))
                failure = await _post(session, endpoint, [outbox.unsent[key] for key in keys])
                count({("alertmanager_posts", "failed" if failure else "ok"): 1})
                if failure:
                    # It may come back empty from a restart, so the next try sends everything.
                    refresh_at = retry_at = time.monotonic() + RETRY_SECONDS
                    if failure != last_failure:
                        log.warning("Alertmanager at %s does not take alerts (%s). Trying again.", address, failure)
                else:
                    for key in keys:
                        del outbox.unsent[key]
                    if last_failure:
                        log.info("Alertmanager at %s takes alerts again.", address)
                last_failure = failure


async def _post(session: aiohttp.ClientSession, endpoint: URL, episodes: list[_Episode]) -> str | None:
    """Why the post failed, or None. An exception's own text is not used, since it may quote the URL."""
    now = datetime.now(UTC)
    body = [episode.postable(now) for episode in episodes]
    try:
        # A redirect to a login page would end in a 200 with nothing delivered.
        async with session.post(endpoint, json=body, allow_redirects=False) as response:
            return None if response.status // 100 == 2 else f"HTTP {response.status}"
    except aiohttp.ClientSSLError:
        return "TLS failed: check its certificate"
    except aiohttp.ClientConnectorError:
        return "cannot connect"
    except TimeoutError:
        return f"no answer in {TIMEOUT_SECONDS:g} s"
    except (aiohttp.ClientError, ValueError) as error:
        return type(error).__name__
