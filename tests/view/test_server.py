import asyncio
import http.client
import re
import socket
import subprocess

import pytest
from yarl import URL

from fadecast.errors import InputError
from fadecast.settings import Settings
from fadecast.view import server
from tests.monitoring.servers import get_json, running
from tools.broker import free_port
from tools.deployment import FADECAST, wait_for


def status_of(url, method="GET", path="/", **headers):
    connection = http.client.HTTPConnection(URL(url).host, URL(url).port, timeout=30)
    try:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status
    finally:
        connection.close()


def test_the_command_serves_on_loopback_without_a_broker_and_stops_cleanly():
    broker = f"127.0.0.1:{free_port()}"
    command = [*FADECAST, "view", "--port=0", f"--broker={broker}", "--allow-host=Fleet.example"]
    with running(*command, stderr=subprocess.PIPE, text=True) as process:
        [url] = re.findall(r"http://127\.0\.0\.1:\d+/", process.stderr.readline())
        assert f"cannot reach Kafka at {broker}" in wait_for(lambda: get_json(url + "status")["error"], "the error")
        assert status_of(url) == status_of(url, Host="localhost:1") == status_of(url, Host="fleet.example") == 200
        assert status_of(url, Host="other.example") == 403
        assert status_of(url, "POST", "/overview") == 405
        assert status_of(url, path="/static/page.html") == 404
        process.terminate()
        assert process.wait(30) == 0
        assert len(process.stderr.readlines()) == 1


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(InputError, match=f"cannot serve the fleet page on 127.0.0.1:{port}.*in use"):
            asyncio.run(server.serve_view(Settings(broker=f"127.0.0.1:{port}"), "127.0.0.1", port))


def test_the_page_waits_for_its_topics_and_follows_real_kafka(deployment):
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    with running(*FADECAST, "view", f"--port={port}", env=deployment.environment()):
        assert "there is no topic" in wait_for(lambda: (get_json(url + "status") or {}).get("error"), "the error")
        deployment.start().wait_ready()
        readings = [{"device_id": "a/b é", "hours": 168 * week, "relative_output": 1 - week / 100} for week in range(3)]
        deployment.send("readings", [("a/b é", reading) for reading in readings])

        def shown():
            chart = (get_json(url + "detail", kind="forecasts", key="a/b é") or {}).get("chart", {})
            return chart.get("hours"), chart.get("outputs")

        wait_for(lambda: shown() == ([0, 168, 336], [1, 0.99, 0.98]), "the device's readings")
        assert get_json(url + "status")["error"] is None
