import asyncio
import http.client
import re
import socket
import subprocess

import pytest
from yarl import URL

from fadecast.errors import InputError
from fadecast.settings import Settings
from fadecast.view.server import serve_view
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
            asyncio.run(serve_view(Settings(broker=f"127.0.0.1:{port}"), "127.0.0.1", port))
