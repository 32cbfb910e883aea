import asyncio
import base64
import logging
from collections import Counter
from datetime import UTC, datetime

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from fadecast.daemon import alertmanager as forwarding
from fadecast.messages.alerts import Alert
from tests.monitoring.servers import alertmanager, get_json
from tools.broker import free_port


def alert(device, state="raised", episode=1, **fields):
    fields = {"severity": "warning", "message": f"{device} is {state}", "site": "Lyon", **fields}
    made = Alert(
        id=f"threshold_near:{device}:{episode}", kind="threshold_near", state=state, device_id=device, **fields
    )
    return made.model_dump_json().encode()


def forward(url, script):
    """Run the forwarder on a generator of batches. The code after a `yield` runs once that batch has been handled."""
    counts = Counter()

    async def batches():
        for batch in script:
            yield batch

    asyncio.run(forwarding.forward_alerts(url, batches(), counts.update))
    return counts


def firing(url):
    return {found["labels"]["episode"]: found for found in get_json(f"{url}/api/v2/alerts")}


@pytest.fixture
def url(tmp_path):
    with alertmanager(tmp_path, free_port()) as url:
        yield url


def test_an_alert_fires_with_its_labels_and_resolves_when_cleared(url):
    def script():
        yield []
        yield [alert('<b>"é"</b>')]
        [found] = firing(url).values()
        assert found["labels"] == {
            "alertname": "FadecastThresholdNear",
            "episode": 'threshold_near:<b>"é"</b>:1',
            "kind": "threshold_near",
            "severity": "warning",
            "device_id": '<b>"é"</b>',
            "site": "Lyon",
        }
        assert found["annotations"] == {"summary": '<b>"é"</b> is raised'}
        assert datetime.fromisoformat(found["startsAt"]) <= datetime.now(UTC)
        yield [alert('<b>"é"</b>', "cleared", severity="info", site="moved")]
        assert firing(url) == {}

    assert forward(url + "/", script()) == {("alertmanager_posts", "ok"): 2}


def test_of_the_backlog_only_open_episodes_are_posted(url):
    many = [alert(f"led-{number}") for number in range(450)]

    def script():
        yield [
            *many,
            *(alert(f"led-{number}", "cleared") for number in range(100)),
            b"not json",
            alert("led-0", episode=2),
        ]
        yield []

    assert forward(url, script()) == {("alertmanager_posts", "ok"): 2}
    assert set(firing(url)) == {"threshold_near:led-0:2", *(f"threshold_near:led-{n}:1" for n in range(100, 450))}


def test_an_open_alert_has_its_lease_renewed(url, monkeypatch):
    monkeypatch.setattr(forwarding, "REFRESH_SECONDS", 0)
    seen = []

    def script():
        yield [alert("a")]
        for _ in range(5):
            yield []
            seen.extend(firing(url).values())

    forward(url, script())
    assert seen[-1]["endsAt"] > seen[0]["endsAt"]
    assert seen[-1]["startsAt"] == seen[0]["startsAt"]


def test_an_alertmanager_that_restarts_empty_gets_every_open_alert_again(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(forwarding, "RETRY_SECONDS", 0.01)
    port = free_port()

    def script():
        with alertmanager(tmp_path, port) as url:
            yield []
            yield [alert("a"), alert("b")]
        yield [alert("c"), alert("b", "cleared")]
        with alertmanager(tmp_path, port):
            yield []
            assert set(firing(url)) == {"threshold_near:a:1", "threshold_near:c:1"}

    counts = forward(f"http://127.0.0.1:{port}", script())
    assert counts["alertmanager_posts", "failed"] == 1
    assert "does not take alerts" in caplog.text


@pytest.mark.parametrize("status", [302, 401, 503])
def test_a_refusal_is_a_failure_that_is_logged_once_without_the_password(status, monkeypatch, caplog):
    monkeypatch.setattr(forwarding, "RETRY_SECONDS", 0.01)
    caplog.set_level(logging.DEBUG)
    requests, counts = [], Counter()

    async def refuse(request):
        requests.append(request.headers["Authorization"])
        return web.Response(status=status, headers={"Location": "/login"})

    async def batches():
        yield [alert("a")]
        while len(requests) < 3:
            await asyncio.sleep(0.01)
            yield []

    async def run():
        app = web.Application()
        app.router.add_post("/behind/api/v2/alerts", refuse)
        async with TestServer(app) as server:
            url = f"http://ops:hunter%402@127.0.0.1:{server.port}/behind"
            await forwarding.forward_alerts(url, batches(), counts.update)

    asyncio.run(run())
    assert set(requests) == {"Basic " + base64.b64encode(b"ops:hunter@2").decode()}
    assert counts == {("alertmanager_posts", "failed"): 3}
    assert caplog.text.count(f"HTTP {status})") == 1
    assert "hunter" not in caplog.text
